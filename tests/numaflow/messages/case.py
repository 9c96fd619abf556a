"""One case's world: a namespace with its own Trimtab, Numaflow controller and producer."""

from __future__ import annotations

import http.client
import json
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from http import HTTPStatus
from pathlib import PurePath
from typing import Any, Literal, TypeVar

from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import PIPELINE, SERVICE
from tests.cluster.objects import Object, describe, dig, is_settled
from tests.cluster.programs import Operator
from tests.cluster.transport import UNREACHABLE
from tests.cluster.wait import TIMEOUT, wait_until
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import (
    IsbRollout,
    MonoVertexRollout,
    PipelineRollout,
    Rollout,
    name_of,
)
from tests.numaflow.messages import specs
from tests.numaflow.messages.controller import NamespaceController
from tests.numaflow.messages.producers import HttpProducer, JetStreamProducer, Producer
from tests.numaflow.messages.results import Count
from tests.numaflow.messages.tally import Delivery, Tally
from tests.numaflow.node.container import UNVERIFIED
from tests.numaflow.node.node import Node
from tests.numaflow.node.pod import Life, Pod

T = TypeVar("T")

Source = Literal["http", "jetstream"]
SOURCES: tuple[Source, ...] = ("http", "jetstream")

# The first drains in half of the default grace period, and the second needs twice that period.
BACKLOG = 15 * specs.RATE
DEEP_BACKLOG = 60 * specs.RATE

# Enough to bring out the controller's races with its own cache.
LAG = 0.1

# Numaflow delivers at least once: a pod that is stopped may leave a batch to be done again.
_REDELIVERED = 2 * specs.BATCH
# So many have been delivered before a change that a replay cannot pass for that.
_WARM_UP = 3 * _REDELIVERED
# Buffers also hold watermark barriers, of which an idle pipeline always has a few on their way.
_BARRIERS = 2

# Only a failure waits this long.
_LONGEST_STEP = 420
# An ISB gives a message out again after 60 s, so only a longer silence shows that it is gone.
_SILENCE = 75

_DAEMON_PORT = 4327
_LABEL = "numaflow.numaproj.io/"
_COMPONENT = "app.kubernetes.io/component"


class Case:
    def __init__(
        self, plane: ControlPlane, node: Node, name: str, *, with_trimtab: bool = True
    ) -> None:
        self._with_trimtab = with_trimtab
        self.ns = Namespace(plane, name)
        self.counted: Count | None = None
        self._node = node
        self._record = PurePath("/records", name)
        self.tally = Tally(node.storage / self._record.relative_to("/"))

    def __enter__(self) -> Case:
        plane, name = self.ns.plane, self.ns.name
        (plane.logs / name).mkdir()
        with ExitStack() as resources:
            resources.callback(self._release_addresses)
            resources.callback(self._node.close_namespace, name)
            self.numaflow = resources.enter_context(NamespaceController(self.ns))
            self.operator = resources.enter_context(Operator(plane, f"{name}/trimtab"))
            resources.callback(self._keep_events)
            self.numaflow.start()
            if self._with_trimtab:
                self.start_operator()
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def start_operator(self, daemon_access: str = "direct", *, wait: bool = True) -> None:
        """By default as it runs inside a cluster, where it calls each daemon's Service itself."""
        flags = f"--watch-namespace={self.ns.name}", f"--daemon-access={daemon_access}"
        self.operator.start(*flags, wait=wait)

    # Setting up

    def isb(self, name: str = "default", replicas: int = 1) -> IsbRollout:
        """A settled ISB with persistence."""
        rollout = IsbRollout.create(self.ns, name, spec=specs.isb(replicas))
        self.settle(rollout)
        return rollout

    def produce(self, source: Source, service: str = "hello-in", vertex: str = "in") -> None:
        """Make ready to send. The last two say where an HTTP source is."""
        if source == "jetstream":
            self.producer: Producer = JetStreamProducer(self.tally, self.ns.name)
        else:
            self.producer = HttpProducer(self.tally, f"{service}.{self.ns.name}.svc", vertex)
        self._resources.callback(self.producer.close)

    def spec(self, *middle: Object) -> Object:
        """A Pipeline from the producer to the tally, through these vertices."""
        return specs.pipeline(self.producer.source, self._record, *middle)

    def pipeline(
        self,
        source: Source,
        *after: Object,
        backlog: int = BACKLOG,
        service: str = "hello-in",
        **how: Any,
    ) -> PipelineRollout:
        """`in -> slow -> out` with `after` before `out`, busy, on an ISB that is made if need be.

        `how` is as in `Rollout.create`.
        """
        if not self.ns.find(IsbRollout.kind, IsbRollout.default_name):
            self.isb()
        self.produce(source, service)
        rollout = PipelineRollout.create(self.ns, spec=self.spec(specs.slow(), *after), **how)
        self.settle(rollout)
        self.build_backlog(backlog)
        return rollout

    def mono_vertex(self, source: Source, **how: Any) -> MonoVertexRollout:
        name = MonoVertexRollout.default_name
        self.produce(source, name, f"{name}-0")
        spec = specs.mono_vertex(self.producer.source, self._record)
        rollout = MonoVertexRollout.create(self.ns, spec=spec, **how)
        self.settle(rollout)
        # Over HTTP none can stand: the answer comes only once the sink has the message.
        self.build_backlog(BACKLOG if source == "jetstream" else 0)
        return rollout

    def build_backlog(self, backlog: int) -> None:
        """Send until messages flow with so many on their way. What follows is the change."""
        self.wait(self._pods_are_steady, "one pod for each replica")
        self.producer.backlog = backlog
        self.producer.start()
        self.wait(lambda: len(self.tally.deliveries()) >= _WARM_UP, "messages at the sink")
        self.wait(lambda: self.tally.backlog() >= backlog - specs.BATCH, f"{backlog} to stand")
        self.began, self._backlog = time.monotonic(), self.tally.backlog()

    # Waiting

    def wait(self, probe: Callable[[], T | None], what: str) -> T:
        __tracebackhide__ = True

        def checked() -> T | None:
            self._node.check(self.ns.name)
            return probe()

        return wait_until(checked, what, timeout=_LONGEST_STEP, explain=self._describe)

    def is_settled(self, rollout: Rollout, child: str | None = None) -> bool:
        """Whether it has nothing left to do, and one child, with this name if one is given."""
        if not is_settled(rollout.get()):
            return False
        names = [name_of(each) for each in rollout.children()]
        return len(names) == 1 and child in (None, *names)

    def settle(self, rollout: Rollout, child: str | None = None) -> None:
        __tracebackhide__ = True
        self.wait(lambda: self.is_settled(rollout, child), f"{rollout.name} to settle")

    def wait_delivery(self, child: str | None = None, tags: tuple[str, ...] | None = None) -> None:
        """Wait until a message that is yet to be sent has arrived, by this way if one is given."""
        __tracebackhide__ = True
        latest = max(self.tally.sent())

        def fits(it: Delivery) -> bool:
            return it.number > latest and child in (None, it.child) and tags in (None, it.tags)

        way = f"through {child or 'any child'} with {tags or 'any tags'}"
        self.wait(lambda: any(map(fits, self.tally.deliveries())), f"a new message {way}")

    # Counting

    def _ask_daemon(self, pipeline: str, route: str) -> Object:
        """Empty while it is away."""
        host = f"{pipeline}-daemon-svc.{self.ns.name}.svc"
        daemon = http.client.HTTPSConnection(
            host, _DAEMON_PORT, timeout=TIMEOUT, context=UNVERIFIED
        )
        with suppress(*UNREACHABLE), closing(daemon):
            daemon.request("GET", f"/api/v1/pipelines/{pipeline}/{route}")
            reply = daemon.getresponse()
            if reply.status == HTTPStatus.OK:
                return dict(json.load(reply))
        return {}

    def buffered(self, pipeline: str) -> list[int]:
        """What each buffer holds, by the daemon's word."""
        buffers = self._ask_daemon(pipeline, "buffers").get("buffers", [])
        return [int(each["pendingCount"]) + int(each["ackPendingCount"]) for each in buffers]

    def reads(self, pipeline: str) -> bool:
        """Whether its daemon has seen its source read."""
        partitions = self._ask_daemon(pipeline, "vertices/in/metrics").get("vertexMetrics", [])
        return any((dig(each, "processingRates", "1m") or 0) > 0 for each in partitions)

    def lives(self, component: str, vertex: str | None = None) -> list[Life]:
        """Of the pods that there have been: "vertex", "daemon" or "isbsvc"."""
        return [
            life
            for life in self._node.lives(self.ns.name)
            if life.labels.get(_COMPONENT) == component
            and vertex in (None, life.labels.get(_LABEL + "vertex-name"))
        ]

    def started(self, component: str, pipeline: str | None = None) -> int:
        """How many such pods have been created since the change began."""
        return sum(
            life.created > self.began
            and pipeline in (None, life.labels.get(_LABEL + "pipeline-name"))
            for life in self.lives(component)
        )

    def refusals(self) -> int:
        """The requests since the change began that a second try has not mended."""
        assert isinstance(self.producer, HttpProducer)
        return sum(when > self.began for when in self.producer.refusals)

    def warnings(self) -> frozenset[str]:
        return frozenset(
            event["reason"]
            for event in self.ns.events()
            if event["type"] == "Warning" and event["involvedObject"]["kind"].endswith("Rollout")
        )

    def count(self) -> Count:
        """Once ingest goes on again, follow every message that has been sent to its end."""
        # A pod that ignores SIGTERM is part of the change until it is killed.
        self.wait(lambda: not any(pod.is_terminating for pod in self._pods()), "old pods to go")
        taken = self.tally.taken()
        self.wait(lambda: self.tally.taken() - taken, "the source to take a message")
        start, end = self.tally.longest_gap(self.began)
        owed = self.tally.sent()
        self.producer.backlog = 0
        self._wait_while_falling(lambda: len(self.tally.missing(owed) | owed - self.tally.taken()))
        # What has arrived but is still unacknowledged will come again, and counts as a duplicate.
        self.producer.stop()
        self._wait_while_falling(self._left_in_buffers)
        return self._conclude(owed, end - start)

    def count_after_deletion(self) -> Count:
        """What a stream still holds is safe there, so only what the source took is owed."""
        self.wait(lambda: not self._pods(), "the last pod to go")
        self.producer.stop()
        return self._conclude(self.tally.taken(), None)

    def assert_all_arrive(self, *, deleted: bool = False) -> Count:
        __tracebackhide__ = True
        count = self.count_after_deletion() if deleted else self.count()
        assert count.lost == 0, f"messages were lost: {count}"
        assert count.duplicated <= _REDELIVERED, f"messages were replayed: {count}"
        return count

    def _wait_while_falling(self, left: Callable[[], int]) -> None:
        least, since = left(), time.monotonic()

        def is_over() -> bool:
            nonlocal least, since
            if (now := left()) < least:
                least, since = now, time.monotonic()
            return not least or time.monotonic() - since > _SILENCE

        self.wait(is_over, "the last messages")

    def _left_in_buffers(self) -> int:
        counts = (self.buffered(name) for name in self.ns.names(PIPELINE))
        return sum(max(each - _BARRIERS, 0) for buffers in counts for each in buffers)

    def _conclude(self, owed: set[int], gap: float | None) -> Count:
        lost, duplicated = len(self.tally.missing(owed)), self.tally.duplicates()
        self.counted = Count(self._backlog, len(owed), lost, duplicated, gap, self.warnings())
        return self.counted

    def _pods(self) -> list[Pod]:
        """Those that carry messages."""
        return [
            pod
            for pod in self._node.pods()
            if pod.namespace == self.ns.name
            and dig(pod.metadata, "labels", _COMPONENT) in ("vertex", "mono-vertex")
        ]

    def _pods_are_steady(self) -> bool:
        """Numaflow may create a pod twice and then delete either, with the windows that it has."""
        pods = self._pods()
        replicas = {pod.name.rpartition("-")[0] for pod in pods}
        return len(replicas) == len(pods) > 0 and all(
            pod.is_ready and not pod.is_terminating for pod in pods
        )

    # Leaving evidence, and cleaning up

    def _describe(self) -> str:
        kinds = (IsbRollout.kind, PipelineRollout.kind, MonoVertexRollout.kind, PIPELINE)
        objects = [obj | {"spec": "..."} for kind in kinds for obj in self.ns.list(kind)]
        return "---\n".join(map(describe, objects))

    def _keep_events(self) -> None:
        logs = self.ns.plane.logs / self.ns.name
        (logs / "objects.yaml").write_text(self._describe())
        with (logs / "events.log").open("w") as file:
            for event in sorted(self.ns.events(), key=lambda it: it["lastTimestamp"] or ""):
                fields = [event[key] for key in ("lastTimestamp", "type", "reason", "message")]
                print(*fields[:3], event["involvedObject"]["name"], fields[3], file=file)

    def _release_addresses(self) -> None:
        """The control plane has only 254 for Services."""
        for name in self.ns.names(SERVICE):
            self.ns.delete(SERVICE, name)
