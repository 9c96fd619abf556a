"""Senders of numbered messages, one for each kind of source."""

import http.client
import itertools
import threading
import time
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from queue import Empty, SimpleQueue

from tests.cluster.objects import Object
from tests.cluster.transport import UNREACHABLE
from tests.cluster.wait import TIMEOUT
from tests.numaflow.messages import nats
from tests.numaflow.messages.specs import BATCH
from tests.numaflow.messages.tally import Tally
from tests.numaflow.node.container import UNVERIFIED

_TICK = 0.25


class Producer(ABC):
    """Keeps `backlog` messages ahead of the sink, and sends at least one at every tick.

    That trickle is what shows a gap in ingest, and what makes a reduce close its windows.
    """

    source: Object  # What a spec needs in order to read from it.

    def __init__(self, tally: Tally) -> None:
        self.backlog = 0
        self._tally = tally
        self._numbers = itertools.count(1)
        self._starting, self._stopping = threading.Event(), threading.Event()
        self._pacer = ThreadPoolExecutor(1).submit(self._pace)

    def start(self) -> None:
        self._starting.set()

    def stop(self) -> None:
        """Send no more, and fail if sending has."""
        self._stopping.set()
        self._starting.set()
        self._pacer.result()

    def close(self) -> None:
        self.stop()

    @abstractmethod
    def _send(self, count: int) -> None: ...

    def _pace(self) -> None:
        self._starting.wait()
        while not self._stopping.wait(_TICK):
            self._send(max(1, min(self.backlog - self._tally.backlog(), BATCH)))


class JetStreamProducer(Producer):
    """Publishes to a stream of its own, in which a message's sequence is its number."""

    def __init__(self, tally: Tally, stream: str) -> None:
        self.source = {"jetstream": {"url": nats.URL, "stream": stream}}
        self.consumers: set[str] = set()  # Those that have taken any message.
        self._stream = stream
        self._client = nats.Client()
        self._client.request(f"$JS.API.STREAM.CREATE.{stream}", {"name": stream})
        super().__init__(tally)
        self._client.subscribe(f"$JS.ACK.{stream}.>", self._overhear)

    def close(self) -> None:
        self.stop()
        self._client.close()

    def _send(self, count: int) -> None:
        for number in itertools.islice(self._numbers, count):
            assert self._client.request(self._stream, number)["seq"] == number
            self._tally.note_sent(number)

    def _overhear(self, subject: str, verdict: bytes) -> None:
        consumer, _deliveries, sequence = subject.split(".")[3:6]
        if verdict in (b"", b"+ACK"):  # The others ask for more time, or give the message back.
            self.consumers.add(consumer)
            self._tally.note_taken(int(sequence))


class HttpProducer(Producer):
    """Posts through a Service, and tries once more if a message is refused.

    One that is refused twice is not owed, and is not sent again.
    """

    PORT = 8443
    # The source answers only once a whole batch is in its buffer, or it has waited a second.
    _CONNECTIONS = 2 * BATCH
    # Or a trial's pod would never get a connection.
    _RECONNECT_EVERY = 16

    def __init__(self, tally: Tally, host: str, vertex: str) -> None:
        self.source = {"http": {"service": True}}
        self.refusals: list[float] = []  # When each message was refused for the second time.
        self._path = f"/vertices/{vertex}"
        self._is_refused = True
        self._posters = ThreadPoolExecutor(self._CONNECTIONS)
        self._idle: SimpleQueue[http.client.HTTPSConnection] = SimpleQueue()
        for _ in range(self._CONNECTIONS):
            self._idle.put(
                http.client.HTTPSConnection(host, self.PORT, timeout=TIMEOUT, context=UNVERIFIED)
            )
        super().__init__(tally)

    def stop(self) -> None:
        super().stop()
        self._posters.shutdown()
        while not self._idle.empty():
            self._idle.get().close()

    def _send(self, count: int) -> None:
        for _ in range(1 if self._is_refused else count):
            try:
                self._posters.submit(self._post, self._idle.get_nowait(), next(self._numbers))
            except Empty:
                return

    def _try(self, connection: http.client.HTTPSConnection, number: int) -> bool:
        try:
            connection.request("POST", self._path, str(number))
            reply = connection.getresponse()
            reply.read()
            if reply.status == HTTPStatus.OK:
                return True
        except UNREACHABLE:
            pass
        connection.close()
        return False

    def _post(self, connection: http.client.HTTPSConnection, number: int) -> None:
        is_taken = self._try(connection, number) or self._try(connection, number)
        if is_taken:
            self._tally.note_sent(number)
            self._tally.note_taken(number)
        else:
            self.refusals.append(time.monotonic())
        if number % self._RECONNECT_EVERY == 0:
            connection.close()
        self._is_refused = not is_taken
        self._idle.put(connection)
