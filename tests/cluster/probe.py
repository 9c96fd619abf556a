"""Plain HTTP to the health and metrics listeners of local processes."""

import http.client
from contextlib import closing
from http import HTTPStatus

from tests.cluster.host import LOOPBACK
from tests.cluster.transport import UNREACHABLE
from tests.cluster.wait import TIMEOUT


def http_get(port: int, path: str) -> tuple[int, str]:
    with closing(http.client.HTTPConnection(LOOPBACK, port, timeout=TIMEOUT)) as connection:
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def answers_ok(port: int, path: str) -> bool:
    try:
        return http_get(port, path)[0] == HTTPStatus.OK
    except UNREACHABLE:
        return False
