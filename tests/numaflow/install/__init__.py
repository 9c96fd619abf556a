"""Trimtab's own Deployment on the node, from its image's files. See docs/real-pods.md."""
