"""A node that runs pods as processes: scheduler, kubelet, kube-proxy and cluster DNS in one.

It is test equipment. docs/real-pods.md says what it leaves out.
"""
