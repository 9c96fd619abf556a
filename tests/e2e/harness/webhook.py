"""A mutating admission webhook on loopback, whose logic is a Python function."""

import base64
import copy
import json
import ssl
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.cluster.api import Api
from tests.cluster.host import LOOPBACK
from tests.cluster.kinds import CONFIG_MAP, MUTATING_WEBHOOK, Kind
from tests.cluster.objects import Object
from tests.cluster.pki import KeyPair
from tests.cluster.transport import ApiError
from tests.cluster.wait import wait_until
from tests.e2e.harness.namespace import Namespace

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
    identity = plane.credentials.authority.server("webhook")
    with _Server(identity, mutate) as server, server.serving():
        plane.api.create(MUTATING_WEBHOOK, _configuration(namespace, server, kinds))
        try:
            wait_until(lambda: _is_called(plane.api, server), "the webhook to be in force")
            yield
        finally:
            plane.api.delete(MUTATING_WEBHOOK, server.name)
            wait_until(lambda: not _is_called(plane.api, server), "the webhook to be withdrawn")


class _Server(ThreadingHTTPServer):
    def __init__(self, identity: KeyPair, mutate: Mutation) -> None:
        super().__init__((LOOPBACK, 0), _Handler)
        self.name = f"port-{self.server_port}.webhook.test"
        self._mutate = mutate
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(identity.certificate, identity.key)
        self.socket = tls.wrap_socket(self.socket, server_side=True)

    @contextmanager
    def serving(self) -> Iterator[None]:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield
        finally:
            self.shutdown()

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


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review.pop("request")
        review["response"] = {"uid": request["uid"]} | self.server.review(request["object"])
        body = json.dumps(review).encode()
        self.send_response(HTTPStatus.OK)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Keep the access log out of the test's output."""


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
            "url": f"https://{LOOPBACK}:{server.server_port}/",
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
