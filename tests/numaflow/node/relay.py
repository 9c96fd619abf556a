"""TCP relays, all served by one thread."""

from __future__ import annotations

import asyncio
import ssl
import threading
from asyncio import StreamReader, StreamWriter
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")

Handler = Callable[[StreamReader, StreamWriter], Awaitable[None]]

CHUNK = 1 << 16

_loop = asyncio.new_event_loop()
threading.Thread(target=_loop.run_forever, name="relays", daemon=True).start()


class Listener:
    """Hands each connection to `handler` until it is closed. Port 0 picks a free one."""

    def __init__(
        self, address: str, port: int, handler: Handler, tls: ssl.SSLContext | None = None
    ) -> None:
        async def serve(reader: StreamReader, writer: StreamWriter) -> None:
            with suppress(OSError, asyncio.TimeoutError):  # Peers are killed on purpose.
                await handler(reader, writer)
            writer.close()

        self._server = _call(asyncio.start_server(serve, address, port, ssl=tls))
        self.port: int = self._server.sockets[0].getsockname()[1]

    def close(self) -> None:
        """Take no more connections. Those that are open stay so, as they do behind a Service."""

        async def close() -> None:
            self._server.close()

        _call(close())


async def copy(source: StreamReader, sink: StreamWriter) -> None:
    """Pass bytes on until either side ends, and then close `sink`."""
    with suppress(OSError):
        while data := await source.read(CHUNK):
            sink.write(data)
            await sink.drain()
    sink.close()


def _call(work: Coroutine[Any, Any, T]) -> T:
    return asyncio.run_coroutine_threadsafe(work, _loop).result()
