"""A mutating admission webhook on loopback, whose logic is a Python function."""

import base64
import copy
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus

from tests.cluster.api import Api
from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import CONFIG_MAP, MUTATING_WEBHOOK, Kind
from tests.cluster.objects import Object
from tests.cluster.transport import ApiError
from tests.cluster.wait import wait_until
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.server import Handler, TlsServer

Mutation = Callable[[Object], object]


class DeniedError(Exception):
    """Raised by a mutation to have the request refused, with this message."""


@contextmanager
def mutating_webhook(namespace: Namespace, mutate: Mutation, *kinds: Kind) -> Iterator[None]:
    """Let `mutate` change, in place, each object of `kinds` that is written in the namespace.

    It sees creates and updates, dry runs among them, on other threads than the test's. It is in
    force from the first line of the block, and no longer after it.
    """
    plane = namespace.plane
    with _Server(plane, mutate) as server:
        plane.api.create(MUTATING_WEBHOOK, _configuration(namespace, server, kinds))
        try:
            wait_until(lambda: _is_called(plane.api, server), "the webhook to be in force")
            yield
        finally:
            plane.api.delete(MUTATING_WEBHOOK, server.name)
            wait_until(lambda: not _is_called(plane.api, server), "the webhook to be withdrawn")


class _Server(TlsServer):
    def __init__(self, plane: ControlPlane, mutate: Mutation) -> None:
        super().__init__(plane, _Handler)
        self.name = f"port-{self.server_port}.webhook.test"
        self._mutate = mutate

    def review(self, original: Object) -> Object:
        """The admission response for an object."""
        if original["metadata"].get("name") == self.name:
            return _denial(self.name)
        mutated = copy.deepcopy(original)
        try:
            self._mutate(mutated)
        except DeniedError as error:
            return _denial(str(error))
        # In a JSON patch, "add" also replaces.
        patch = [{"op": "add", "path": f"/{key}", "value": mutated[key]} for key in mutated]
        patch += [{"op": "remove", "path": f"/{key}"} for key in original if key not in mutated]
        encoded = base64.b64encode(json.dumps(patch).encode()).decode()
        return {"allowed": True, "patchType": "JSONPatch", "patch": encoded}


class _Handler(Handler):
    server: _Server

    def do_POST(self) -> None:
        review = json.loads(self.read_body())
        request = review.pop("request")
        review["response"] = {"uid": request["uid"]} | self.server.review(request["object"])
        self.send_json(HTTPStatus.OK, json.dumps(review).encode())


def _denial(message: str) -> Object:
    return {"allowed": False, "status": {"code": HTTPStatus.FORBIDDEN, "message": message}}


def _is_called(api: Api, server: _Server) -> bool:
    """The API server learns of webhooks by a watch, so try a dry run that only ours denies."""
    probe = {"metadata": {"name": server.name, "labels": {server.name: "probe"}}}
    try:
        api.within("default").create(CONFIG_MAP, probe, dry_run=True)
    except ApiError as error:
        if error.code != HTTPStatus.FORBIDDEN:
            raise
        return server.name in error.message
    return False


def _configuration(namespace: Namespace, server: _Server, kinds: Sequence[Kind]) -> Object:
    authority = namespace.plane.credentials.authority.certificate.read_bytes()
    common = {
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {
            "url": server.url,
            "caBundle": base64.b64encode(authority).decode(),
        },
    }
    mutation = {
        "name": server.name,
        "rules": [_rule(kind) for kind in kinds],
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace.name}},
    }
    probe = {
        "name": f"probe.{server.name}",
        "rules": [_rule(CONFIG_MAP)],
        "objectSelector": {"matchLabels": {server.name: "probe"}},
    }
    return {"metadata": {"name": server.name}, "webhooks": [common | mutation, common | probe]}


def _rule(kind: Kind) -> Object:
    return {
        "operations": ["CREATE", "UPDATE"],
        "apiGroups": [kind.group],
        "apiVersions": [kind.version],
        "resources": [kind.plural],
    }
