"""What the tests' own HTTPS servers share."""

import ssl
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, TypeVar

from tests.cluster.control_plane import ControlPlane
from tests.cluster.host import LOOPBACK
from tests.cluster.transport import UNREACHABLE

ServerT = TypeVar("ServerT", bound="TlsServer")

_SHUTDOWN_POLL = 0.02


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def read_body(self) -> bytes:
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def send_json(self, status: int, body: bytes, retry_after: int | None = None) -> None:
        self.send_response(status)
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Keep the access log out of the test's output."""


class TlsServer(ThreadingHTTPServer):
    """Serves on loopback during a `with` block, under the control plane's certificate authority."""

    request_queue_size = 128

    def __init__(self, plane: ControlPlane, handler: type[Handler]) -> None:
        super().__init__((LOOPBACK, 0), handler)
        self.url = f"https://{LOOPBACK}:{self.server_port}"
        identity = plane.credentials.authority.server(f"port-{self.server_port}")
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(identity.certificate, identity.key)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def __enter__(self: ServerT) -> ServerT:
        threading.Thread(target=self.serve_forever, args=[_SHUTDOWN_POLL], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Peers are killed on purpose, so a broken connection is no news."""
        if not isinstance(sys.exc_info()[1], UNREACHABLE):
            super().handle_error(request, client_address)
