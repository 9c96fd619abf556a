"""The failures that the cluster's users handle."""


class ClusterError(Exception):
    """A failure whose message is complete without a traceback."""


class MissingDataError(ClusterError):
    """Optional data from outside the checkout is absent."""


class WaitTimeoutError(ClusterError):
    """A condition did not come true in time."""
