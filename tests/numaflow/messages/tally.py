"""Which numbers went in, and which came out."""

import threading
import time
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path


@dataclass(frozen=True)
class Delivery:
    number: int
    child: str  # The Pipeline or MonoVertex whose sink wrote it.
    tags: tuple[str, ...]  # Of the images that it passed, in order.
    time: float  # By the monotonic clock.


class Tally:
    """Threads may share it.

    A number is *sent* once its producer may forget it, and *taken* once the source has said that
    it has it. For an HTTP source those are one moment. For JetStream they are the stream's
    acknowledgement, and the source's.
    """

    def __init__(self, record: Path) -> None:
        record.parent.mkdir(parents=True, exist_ok=True)
        record.touch()
        self._record = record
        self._read_so_far = 0
        self._deliveries: list[Delivery] = []
        self._arrivals: Counter[int] = Counter()
        self._sent: set[int] = set()
        self._taken: set[int] = set()
        self._times_taken: list[float] = []
        self._lock = threading.Lock()

    def note_sent(self, number: int) -> None:
        with self._lock:
            self._sent.add(number)

    def note_taken(self, number: int) -> None:
        with self._lock:
            self._taken.add(number)
            self._times_taken.append(time.monotonic())

    def sent(self) -> set[int]:
        with self._lock:
            return set(self._sent)

    def taken(self) -> set[int]:
        with self._lock:
            return set(self._taken)

    def deliveries(self) -> list[Delivery]:
        with self._lock:
            self._read()
            return list(self._deliveries)

    def missing(self, numbers: set[int]) -> set[int]:
        """Those of the numbers that have not reached the sink."""
        with self._lock:
            self._read()
            return numbers - self._arrivals.keys()

    def backlog(self) -> int:
        return len(self.missing(self.sent()))

    def duplicates(self) -> int:
        with self._lock:
            self._read()
            return self._arrivals.total() - len(self._arrivals)

    def longest_gap(self, since: float) -> tuple[float, float]:
        """The two times of taking that are furthest apart, of which the later is after `since`."""
        with self._lock:
            pairs = [pair for pair in pairwise(self._times_taken) if pair[1] > since]
            return max(pairs, key=lambda pair: pair[1] - pair[0], default=(since, since))

    def _read(self) -> None:
        with self._record.open("rb") as file:
            file.seek(self._read_so_far)
            # A line without its end is still being written.
            for line in (each for each in file if each.endswith(b"\n")):
                self._read_so_far += len(line)
                when, child, numbers, *tags = line.decode().split()
                for number in map(int, numbers.split(",")):
                    self._deliveries.append(Delivery(number, child, tuple(tags), float(when)))
                    self._arrivals[number] += 1
