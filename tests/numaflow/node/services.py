"""Services: the names that they give, and a relay on each cluster address."""

import asyncio
import random
from asyncio import StreamReader, StreamWriter
from collections.abc import Callable
from functools import partial

from tests.cluster.host import LOOPBACK
from tests.cluster.objects import Object
from tests.numaflow.node.pod import Pod
from tests.numaflow.node.relay import Handler, Listener, copy

_DOMAIN = ".svc.cluster.local"
_CONNECT_TIMEOUT = 3
_API_SERVER = "default", "kubernetes"


class Services:
    def __init__(self, pods: Callable[[], list[Pod]]) -> None:
        self._pods = pods
        self._specs: dict[tuple[str, str], Object] = {}
        self._listeners: dict[tuple[str, str], list[Listener]] = {}

    def update(self, service: Object, is_gone: bool) -> None:
        key = service["metadata"]["namespace"], service["metadata"]["name"]
        spec = service["spec"]
        for listener in self._listeners.pop(key, []):
            listener.close()
        if is_gone or ("selector" not in spec and key != _API_SERVER):
            self._specs.pop(key, None)
            return
        self._specs[key] = spec
        if spec["clusterIP"] != "None":
            self._listeners[key] = [
                Listener(spec["clusterIP"], port["port"], self._handler(key, port["targetPort"]))
                for port in spec["ports"]
            ]

    def close(self) -> None:
        while self._listeners:
            for listener in self._listeners.popitem()[1]:
                listener.close()

    def lookup(self, name: str) -> list[str]:
        """The addresses of SERVICE.NAMESPACE or HOSTNAME.SERVICE.NAMESPACE, under the domain."""
        labels = name.removesuffix(_DOMAIN).split(".")
        if not name.endswith(_DOMAIN) or len(labels) not in (2, 3):
            return []
        *hostname, service, namespace = labels
        if not (spec := self._specs.get((namespace, service))):
            return []
        if spec["clusterIP"] != "None":
            return [] if hostname else [spec["clusterIP"]]
        return [
            pod.address
            for pod in self._endpoints(namespace, spec)
            if not hostname or [pod.hostname, pod.spec.get("subdomain")] == [*hostname, service]
        ]

    def _endpoints(self, namespace: str, spec: Object) -> list[Pod]:
        return [
            pod
            for pod in self._pods()
            if pod.address
            and pod.namespace == namespace
            and spec["selector"].items() <= pod.metadata.get("labels", {}).items()
            and (pod.is_ready or spec.get("publishNotReadyAddresses"))
        ]

    def _handler(self, key: tuple[str, str], port: int) -> Handler:
        if key == _API_SERVER:
            return partial(_connect, LOOPBACK, port)
        return partial(self._forward, key[0], self._specs[key], port)

    async def _forward(
        self, namespace: str, spec: Object, port: int, reader: StreamReader, writer: StreamWriter
    ) -> None:
        ready = self._endpoints(namespace, spec)
        # As with kube-proxy, a pod that is terminating gets connections only if no other can.
        if choices := [pod for pod in ready if not pod.is_terminating] or ready:
            await _connect(random.choice(choices).address, port, reader, writer)


async def _connect(address: str, port: int, reader: StreamReader, writer: StreamWriter) -> None:
    connection = asyncio.open_connection(address, port)
    replies, requests = await asyncio.wait_for(connection, _CONNECT_TIMEOUT)
    await asyncio.gather(copy(reader, requests), copy(replies, writer))
