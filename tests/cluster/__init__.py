"""A real Kubernetes control plane on loopback, for the end-to-end tests, the demo and play."""
