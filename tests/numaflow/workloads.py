"""What gives StatefulSets, Deployments, Jobs and pods a status on a cluster with no nodes.

Kubernetes' own workload controllers run, so only the kubelet needs a stand-in. It runs nothing and
judges a pod by its images, with the simulator's words: one with "crash" in it is in
CrashLoopBackOff, and one with "pending" or "broken" never starts. For pods that do run, see node/.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http import HTTPStatus

from tests.cluster.api import Api
from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import DEPLOYMENT, Kind
from tests.cluster.objects import Object, is_observed
from tests.cluster.paths import TOOLS
from tests.cluster.process import Process
from tests.cluster.transport import ApiError

POD = Kind("v1", "Pod", "pods")

_CONTROLLERS = "statefulset,deployment,replicaset,job,ttl-after-finished,pvc-protection"
_POLL = 0.1


@contextmanager
def running_workloads(plane: ControlPlane) -> Iterator[None]:
    with workload_controllers(plane), _kubelet(plane.api):
        yield


@contextmanager
def workload_controllers(plane: ControlPlane, *more: str) -> Iterator[None]:
    flags = [
        f"--kubeconfig={plane.kubeconfig}",
        f"--controllers={','.join([_CONTROLLERS, *more])}",
        "--kube-api-qps=200",
        "--leader-elect=false",
        "--secure-port=0",
    ]
    log = plane.logs / "kube-workloads.log"
    process = Process([TOOLS / "kube-controller-manager", *flags], log, plane.environment)
    try:
        process.wait_ready(_leave_work(plane.api.within("default")))
        yield
    finally:
        process.kill()


def _leave_work(api: Api) -> Callable[[], bool]:
    """Make a Deployment of no pods. Return a test of whether a controller has seen it."""
    labels = {"app": "probe"}
    pod = {
        "metadata": {"labels": labels},
        "spec": {"containers": [{"name": "main", "image": "none"}]},
    }
    spec = {"replicas": 0, "selector": {"matchLabels": labels}, "template": pod}
    probe = api.create(DEPLOYMENT, {"metadata": {"generateName": "probe-"}, "spec": spec})
    return lambda: is_observed(api.get(DEPLOYMENT, probe["metadata"]["name"]))


@contextmanager
def _kubelet(api: Api) -> Iterator[None]:
    stop = threading.Event()

    def run() -> None:
        while not stop.wait(_POLL):
            for pod in api.list(POD, fields="status.phase=Pending"):
                _start(api, pod)

    with ThreadPoolExecutor(max_workers=1) as pool:
        outcome = pool.submit(run)
        try:
            yield
        finally:
            stop.set()
            outcome.result()


def _start(api: Api, pod: Object) -> None:
    metadata = pod["metadata"]
    if not (status := _status(pod)):
        return
    try:
        api.within(metadata["namespace"]).patch_status(POD, metadata["name"], status)
    except ApiError as error:
        if error.code != HTTPStatus.NOT_FOUND:
            raise


def _status(pod: Object) -> Object | None:
    """What the pod comes to, or None if it stays Pending."""
    spec = pod["spec"]
    containers = spec.get("initContainers", []) + spec["containers"]
    images = " ".join(container["image"] for container in containers)
    if "pending" in images or "broken" in images:
        return None
    if spec["restartPolicy"] != "Always":
        return {"phase": "Succeeded"}
    ready = "crash" not in images
    state = {"running": {}} if ready else {"waiting": {"reason": "CrashLoopBackOff"}}
    return {
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": str(ready)}],
        "containerStatuses": [
            {"name": container["name"], "ready": ready, "state": state}
            for container in spec["containers"]
        ],
    }
