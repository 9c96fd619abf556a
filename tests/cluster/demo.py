"""Trimtab's story, told with the real kubectl. Each claim is checked before it is printed."""

import json
import shlex
import subprocess
import textwrap
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tests.cluster.errors import ClusterError
from tests.cluster.kinds import EVENT, ISB, ISB_ROLLOUT, PIPELINE, PIPELINE_ROLLOUT, POLICY, VERTEX
from tests.cluster.objects import (
    Object,
    dig,
    has_condition,
    has_phase,
    is_healthy,
    is_settled,
    load_objects,
)
from tests.cluster.paths import MANIFESTS, PROGRAMS
from tests.cluster.programs import RATE_ANNOTATION, Simulator
from tests.cluster.stack import running_stack
from tests.cluster.wait import wait_until

_ROLLOUT = "hello"
_FIRST_CHILD = "hello-0"
_SECOND_CHILD = "hello-1"
_RATE = 5
_EDITED_RATE = 500
_BUSY_RATE = 1000
_VERTEX_RATE = 800
_BACKLOG = 100
_NEW_VERSION = "2.10.11"
_SPEC = "/spec/pipeline/spec"
_TRIAL_CHILD = "hello-2"
_IMAGE = f"{_SPEC}/vertices/1/udf/container/image"
_STRATEGY = {"upgradeStrategy": "progressive", "progressive": {"assessmentSchedule": "0,3,2,1"}}
_FLEET = ("samples", "orders", "payments", "returns", "stock", "shipping")
_GOOD_IMAGE, _BAD_IMAGE = "map-cat:v1", "map-cat:crashes"
_SHORTCUT = [{"from": "in", "to": "out"}]


def demo() -> None:
    """Tell Trimtab's story on a cluster of its own."""
    _say("Starting a local control plane, the Numaflow simulator and Trimtab.")
    with running_stack() as (_, operator, simulator):
        try:
            Story(simulator).tell()
        except ClusterError as error:
            raise ClusterError(f"{error}\n\nTrimtab's log:\n{operator.log.tail()}") from error
    _say("\nEvery step passed, and the cluster is gone. `make up` starts one to play with.")


class Story:
    def __init__(self, simulator: Simulator, namespace: str = "default") -> None:
        self._simulator = simulator
        self._namespace = namespace
        self._api = simulator.plane.api.within(namespace)

    def tell(self) -> None:
        chapters = {
            "Apply a buffer service and a pipeline, as Git has them": self._apply,
            "Edit the Pipeline by hand": self._edit_by_hand,
            "Delete the Pipeline": self._delete_child,
            "Pause it the proper way, through its rollout": self._pause,
            "Resume it": self._resume,
            "Ship a bad image, with changes tried beside what runs": self._ship_bad_image,
            "Revert it": self._revert,
            "Make it busy, so that its buffers always hold messages": self._make_busy,
            "Ask what it would do to remove its middle vertex": self._plan,
            "Remove that vertex, and with it a buffer": self._remove_vertex,
            "Upgrade the buffer service under it": self._upgrade_isb,
            "Count the simulator's messages": self._count_messages,
            "Run a fleet of six, under a policy that lets a canary go first": self._run_fleet,
            "Commit a bad image to all six": self._ship_bad_image_to_fleet,
        }
        for number, (title, chapter) in enumerate(chapters.items(), start=1):
            _say(f"\n{number}. {title}")
            chapter()

    def _apply(self) -> None:
        self._kubectl("apply", "-f", "manifests/examples/isbservicerollout.yaml")
        self._kubectl("apply", "-f", "manifests/examples/pipelinerollout.yaml")
        self._api.wait_for(ISB_ROLLOUT, "default", is_healthy, "healthy")
        self._wait_running(_FIRST_CHILD)
        self._kubectl("get", "isbservicerollouts,pipelinerollouts")
        _confirm(f"both rollouts are healthy, and Pipeline {_FIRST_CHILD} is running")

    def _edit_by_hand(self) -> None:
        path = "/spec/vertices/0/source/generator/rpu"
        self._patch("pipeline", _FIRST_CHILD, _put(path, _EDITED_RATE))
        self._api.wait_for(PIPELINE, _FIRST_CHILD, _has_rate_from_git, "healed")
        message = self._wait_event("DriftHealed")
        self._wait_running(_FIRST_CHILD)
        _confirm(f"the generator's rate is back from {_EDITED_RATE} to {_RATE}")
        _confirm(f"Event DriftHealed: {message}")

    def _delete_child(self) -> None:
        self._kubectl("delete", "pipeline", _FIRST_CHILD, "--wait=false")
        self._api.wait_gone(PIPELINE, _FIRST_CHILD)
        self._wait_running(_SECOND_CHILD)
        self._kubectl("get", "pipelines")
        _confirm(f"it is restored as {_SECOND_CHILD}")

    def _pause(self) -> None:
        self._ask_for_phase("Paused")
        self._api.wait_for(PIPELINE, _SECOND_CHILD, lambda it: has_phase(it, "Paused"), "paused")
        self._api.wait_for(PIPELINE_ROLLOUT, _ROLLOUT, _reports_pause, "paused")
        self._kubectl("get", "pipelines")
        _confirm("the Pipeline is paused, and its rollout says so")

    def _resume(self) -> None:
        self._ask_for_phase("Running")
        self._wait_running(_SECOND_CHILD)
        self._kubectl("get", "pipelinerollouts")
        _confirm("the Pipeline is running and healthy again")

    def _ship_bad_image(self) -> None:
        scales = (_put(f"{_SPEC}/vertices/{index}/scale", {"min": 2}) for index in range(3))
        self._patch("pipelinerollout", _ROLLOUT, _put("/spec/strategy", _STRATEGY), *scales)
        self._wait_running(_SECOND_CHILD)
        self._wait_pods(2)
        with self._api.record(PIPELINE) as recorder:
            self._patch("pipelinerollout", _ROLLOUT, _put(_IMAGE, _BAD_IMAGE))
            self._api.wait_for(PIPELINE_ROLLOUT, _ROLLOUT, _reports_failed_trial, "failed")
            self._wait_pods(2)
        if not all(map(_keeps_running, recorder.history(_SECOND_CHILD))):
            raise ClusterError(f"{_SECOND_CHILD} did not keep running")
        self._trimtab("status", _ROLLOUT)
        _confirm(f"{_TRIAL_CHILD} failed its trial, and {_SECOND_CHILD} kept running throughout")

    def _revert(self) -> None:
        spec = self._api.get(PIPELINE, _SECOND_CHILD)["spec"]
        image = _put(_IMAGE, spec["vertices"][1]["udf"]["container"]["image"])
        self._patch("pipelinerollout", _ROLLOUT, image, {"op": "remove", "path": "/spec/strategy"})
        self._api.wait_gone(PIPELINE, _TRIAL_CHILD)
        self._wait_event("ForceDrain")
        self._wait_running(_SECOND_CHILD)
        _confirm(f"what {_TRIAL_CHILD} had read was drained on the good image, and it is gone")

    def _make_busy(self) -> None:
        self._kubectl("annotate", "pipeline", _SECOND_CHILD, f"{RATE_ANNOTATION}={_VERTEX_RATE}")
        rate = _put(f"{_SPEC}/vertices/0/source/generator/rpu", _BUSY_RATE)
        self._patch("pipelinerollout", _ROLLOUT, rate)
        self._wait_running(_SECOND_CHILD)
        _confirm(f"{_BUSY_RATE} messages a second come in, and the vertices move {_VERTEX_RATE}")

    def _plan(self) -> None:
        rollout = self._api.get(PIPELINE_ROLLOUT, _ROLLOUT)
        spec = rollout["spec"]["pipeline"]["spec"]
        del spec["vertices"][1]
        spec["edges"] = _SHORTCUT
        (self._simulator.plane.directory / "shorter.json").write_text(json.dumps(rollout))
        plan = self._trimtab("plan", "-f", "shorter.json", status=1)
        if f"{_SECOND_CHILD}-cat-0" not in plan:
            raise ClusterError("the plan does not name the buffer")
        _confirm("nothing has changed yet, and the plan names the buffer that would go")

    def _remove_vertex(self) -> None:
        with self._drain_expected():
            self._patch(
                "pipelinerollout",
                _ROLLOUT,
                {"op": "remove", "path": f"{_SPEC}/vertices/1"},
                _put(f"{_SPEC}/edges", _SHORTCUT),
            )
            self._api.wait_for(
                PIPELINE, _SECOND_CHILD, lambda it: len(it["spec"]["edges"]) == 1, "shorter"
            )
        self._trimtab("status", _ROLLOUT)
        _confirm("it now runs as in -> out")

    def _upgrade_isb(self) -> None:
        with self._drain_expected():
            version = _put("/spec/interStepBufferService/spec/jetstream/version", _NEW_VERSION)
            self._patch("isbservicerollout", "default", version)
            self._api.wait_for(ISB, "default-0", _has_new_version, "upgraded")
            self._api.wait_for(ISB_ROLLOUT, "default", is_settled, "settled")
        _confirm(f"the buffer service now runs version {_NEW_VERSION}")

    def _count_messages(self) -> None:
        self._ask_for_phase("Paused")
        self._api.wait_for(PIPELINE, _SECOND_CHILD, _is_drained, "drained")
        ledger = self._simulator.ledger(self._namespace)
        count = f"produced {ledger.produced}, delivered {ledger.delivered}, lost {ledger.lost}"
        if ledger.delivered != ledger.produced:
            raise ClusterError(f"messages are missing: {count}")
        _confirm(count)

    def _run_fleet(self) -> None:
        self._apply_fleet(_GOOD_IMAGE)
        for name in _FLEET:
            self._api.wait_for(PIPELINE_ROLLOUT, name, is_settled, "settled")
        self._wait_policy(lambda it: it["selected"] == len(_FLEET))
        self._kubectl("get", "rolloutpolicies", "--output=wide")

    def _ship_bad_image_to_fleet(self) -> None:
        canary, *others = _FLEET
        self._apply_fleet(_BAD_IMAGE)
        self._wait_policy(lambda it: it["phase"] == "Stopped")
        self._api.wait_for(PIPELINE_ROLLOUT, canary, _is_rolled_back, "rolled back", timeout=120)
        self._trimtab("status", "policy/shop")
        if any(self._api.get(PIPELINE, f"{it}-0")["metadata"]["generation"] > 1 for it in others):
            raise ClusterError("the bad commit has got past the canary")
        if self._simulator.ledger(self._namespace).lost:
            raise ClusterError("the rollback has lost messages")
        _confirm("the canary failed and was rolled back, and the other five were never touched")

    def _apply_fleet(self, image: str) -> None:
        file = self._simulator.plane.directory / "fleet.json"
        file.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": _fleet(image)}))
        _say(f"   $ kubectl apply -f {file.name}    # with the image {image}")
        self._simulator.plane.kubectl("--namespace", self._namespace, "apply", "-f", file)

    def _wait_policy(self, holds: Callable[[Object], bool]) -> None:
        self._api.wait_for(POLICY, "shop", lambda it: holds(it["status"]))

    @contextmanager
    def _drain_expected(self) -> Iterator[None]:
        """Around a change that meets a backlog, and so must drain the pipeline and resume it."""
        ledger = self._simulator.wait_ledger(
            self._namespace, lambda it: it.buffered >= _BACKLOG, "a backlog"
        )
        _confirm(f"{ledger.buffered} messages are in the buffers")
        with self._api.record(PIPELINE) as recorder:
            yield
            recorder.wait_for(lambda it: _is_pausing(it.object), "the Pipeline to pause")
            self._wait_running(_SECOND_CHILD)
        if self._simulator.ledger(self._namespace).lost:
            raise ClusterError("the change has lost messages")
        _confirm("Trimtab paused the pipeline, let it drain, made the change and resumed it")

    def _ask_for_phase(self, phase: str) -> None:
        self._patch("pipelinerollout", _ROLLOUT, _put(f"{_SPEC}/lifecycle/desiredPhase", phase))

    def _patch(self, kind: str, name: str, *operations: Object) -> None:
        patch = json.dumps(operations, separators=(",", ":"))
        self._kubectl("patch", kind, name, "--type=json", "-p", patch)

    def _wait_running(self, child: str) -> None:
        self._api.wait_for(PIPELINE, child, lambda it: has_phase(it, "Running"), "running")
        self._api.wait_for(PIPELINE_ROLLOUT, _ROLLOUT, is_settled, "settled")
        self._api.wait_for(PIPELINE_ROLLOUT, _ROLLOUT, is_healthy, "healthy")

    def _wait_event(self, reason: str) -> str:
        events = wait_until(
            lambda: self._api.list(EVENT, fields=f"reason={reason}"), f"a {reason} Event"
        )
        return str(events[0]["message"])

    def _wait_pods(self, count: int) -> None:
        for vertex in ("in", "cat", "out"):
            self._api.wait_for(
                VERTEX,
                f"{_SECOND_CHILD}-{vertex}",
                lambda it: it["status"]["readyReplicas"] == count,
                f"at {count} pods",
            )

    def _kubectl(self, *arguments: str) -> None:
        _say(f"   $ kubectl {shlex.join(arguments)}")
        output = self._simulator.plane.kubectl("--namespace", self._namespace, *arguments)
        _say(textwrap.indent(output.rstrip(), "     "))

    def _trimtab(self, *arguments: str, status: int = 0) -> str:
        _say(f"   $ trimtab {shlex.join(arguments)}")
        plane = self._simulator.plane
        result = subprocess.run(
            [PROGRAMS / "trimtab", *arguments, "--namespace", self._namespace],
            cwd=plane.directory,
            env=plane.environment | {"KUBECONFIG": str(plane.kubeconfig)},
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != status or result.stderr:
            raise ClusterError(f"trimtab exited with {result.returncode}: {result.stderr.strip()}")
        _say(textwrap.indent(result.stdout.rstrip(), "     "))
        return result.stdout


def _fleet(image: str) -> list[Object]:
    (rollout,) = load_objects(MANIFESTS / "examples" / "pipelinerollout.yaml")
    rollout["spec"]["pipeline"]["spec"]["vertices"][1]["udf"]["container"]["image"] = image
    rollout["spec"]["strategy"] = {"onFailure": "Rollback"}
    limits = {
        "selector": {"matchLabels": {"team": "shop"}},
        "waves": [{"selector": {"matchLabels": {"tier": "canary"}}, "soak": "10m"}],
        "maxConcurrent": 2,
        "gather": "2s",
    }
    policy = {"apiVersion": POLICY.api_version, "kind": POLICY.name, "spec": limits}
    tiers = {name: "canary" if name == _FLEET[0] else "standard" for name in _FLEET}
    return [
        policy | {"metadata": {"name": "shop"}},
        *(
            rollout | {"metadata": {"name": name, "labels": {"team": "shop", "tier": tier}}}
            for name, tier in tiers.items()
        ),
    ]


def _is_rolled_back(rollout: Object) -> bool:
    return has_condition(rollout, "RolledBack") and is_healthy(rollout)


def _has_rate_from_git(pipeline: Object) -> bool:
    return bool(pipeline["spec"]["vertices"][0]["source"]["generator"]["rpu"] == _RATE)


def _reports_pause(rollout: Object) -> bool:
    return has_condition(rollout, "PipelinePausingOrPaused", reason="PipelinePaused")


def _reports_failed_trial(rollout: Object) -> bool:
    return has_condition(rollout, "ProgressiveUpgradeSucceeded", "False")


def _keeps_running(pipeline: Object) -> bool:
    """Not by its phase, which is Failed for a moment when a write to a Vertex conflicts."""
    has_pods = all(vertex["scale"]["min"] > 0 for vertex in pipeline["spec"]["vertices"])
    return has_pods and dig(pipeline, "spec", "lifecycle", "desiredPhase") != "Paused"


def _is_pausing(pipeline: Object) -> bool:
    return has_phase(pipeline, "Pausing") or has_phase(pipeline, "Paused")


def _is_drained(pipeline: Object) -> bool:
    return has_phase(pipeline, "Paused") and bool(dig(pipeline, "status", "drainedOnPause"))


def _has_new_version(isb: Object) -> bool:
    return bool(isb["spec"]["jetstream"]["version"] == _NEW_VERSION)


def _put(path: str, value: object) -> Object:
    """In a JSON patch, "add" also replaces."""
    return {"op": "add", "path": path, "value": value}


def _confirm(claim: str) -> None:
    _say(f"   ok: {claim}")


def _say(text: str) -> None:
    print(text, flush=True)
