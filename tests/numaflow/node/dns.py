"""The least of a name server: A records over UDP, and no recursion."""

import socket
import socketserver
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tests.numaflow.node.network import GATEWAY

_HEADER = struct.Struct("!6H")  # The id, the flags, and the number of records in four sections.
_RECORD = struct.Struct("!3HIH4s")  # The name, the type, the class, the lifetime, and the data.
_AUTHORITATIVE_ANSWER = 0x8580
_NO_SUCH_NAME = 3
_NAME_OF_THE_QUESTION = 0xC000 | _HEADER.size
_TYPE_A = _CLASS_INTERNET = 1


@contextmanager
def name_server(lookup: Callable[[str], list[str]]) -> Iterator[None]:
    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            query, channel = self.request
            channel.sendto(_answer(query, lookup), self.client_address)

    with socketserver.UDPServer((GATEWAY, 53), Handler) as server:
        threading.Thread(target=server.serve_forever, name="dns", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _answer(query: bytes, lookup: Callable[[str], list[str]]) -> bytes:
    labels, offset = [], _HEADER.size
    while length := query[offset]:
        labels.append(query[offset + 1 : offset + 1 + length].decode())
        offset += 1 + length
    (wanted,) = struct.unpack_from("!H", query, offset + 1)
    question = query[_HEADER.size : offset + 5]

    addresses = lookup(".".join(labels).lower())
    # A name that has only A records still exists for a client that asks for AAAA.
    flags = _AUTHORITATIVE_ANSWER | (0 if addresses else _NO_SUCH_NAME)
    records = [
        _RECORD.pack(_NAME_OF_THE_QUESTION, _TYPE_A, _CLASS_INTERNET, 0, 4, socket.inet_aton(each))
        for each in addresses
        if wanted == _TYPE_A
    ]
    header = _HEADER.pack(_HEADER.unpack_from(query)[0], flags, 1, len(records), 0, 0)
    return b"".join([header, question, *records])
