"""Trimtab's story, told with the real kubectl. Each claim is checked before it is printed."""

import json
import shlex
import textwrap

from tests.cluster.control_plane import ControlPlane
from tests.cluster.errors import ClusterError
from tests.cluster.kinds import EVENT, ISB_ROLLOUT, PIPELINE, PIPELINE_ROLLOUT
from tests.cluster.objects import Object, has_condition, has_phase, is_healthy
from tests.cluster.stack import running_stack
from tests.cluster.wait import wait_until

_ROLLOUT = "hello"
_FIRST_CHILD = "hello-0"
_SECOND_CHILD = "hello-1"
_RATE = 5
_EDITED_RATE = 500


def demo() -> None:
    """Tell Trimtab's story on a cluster of its own."""
    _say("Starting a local control plane, the Numaflow simulator and Trimtab.")
    with running_stack() as (plane, operator):
        try:
            Story(plane).tell()
        except ClusterError as error:
            raise ClusterError(f"{error}\n\nTrimtab's log:\n{operator.log.tail()}") from error
    _say("\nEvery step passed, and the cluster is gone. `make up` starts one to play with.")


class Story:
    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        self._api = plane.api.within("default")

    def tell(self) -> None:
        chapters = {
            "Apply a buffer service and a pipeline, as Git has them": self._apply,
            "Edit the Pipeline by hand": self._edit_by_hand,
            "Delete the Pipeline": self._delete_child,
            "Pause it the proper way, through its rollout": self._pause,
            "Resume it": self._resume,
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
        patch = _compact([{"op": "replace", "path": path, "value": _EDITED_RATE}])
        self._kubectl("patch", "pipeline", _FIRST_CHILD, "--type=json", "-p", patch)
        self._api.wait_for(PIPELINE, _FIRST_CHILD, _has_rate_from_git, "healed")
        events = wait_until(
            lambda: self._api.list(EVENT, fields="reason=DriftHealed"), "a DriftHealed Event"
        )
        self._wait_running(_FIRST_CHILD)
        _confirm(f"the generator's rate is back from {_EDITED_RATE} to {_RATE}")
        _confirm(f"Event DriftHealed: {events[0]['message']}")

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

    def _ask_for_phase(self, phase: str) -> None:
        patch = _compact({"spec": {"pipeline": {"spec": {"lifecycle": {"desiredPhase": phase}}}}})
        self._kubectl("patch", "pipelinerollout", _ROLLOUT, "--type=merge", "-p", patch)

    def _wait_running(self, child: str) -> None:
        self._api.wait_for(PIPELINE, child, lambda it: has_phase(it, "Running"), "running")
        self._api.wait_for(PIPELINE_ROLLOUT, _ROLLOUT, is_healthy, "healthy")

    def _kubectl(self, *arguments: str) -> None:
        _say(f"   $ kubectl {shlex.join(arguments)}")
        _say(textwrap.indent(self._plane.kubectl(*arguments).rstrip(), "     "))


def _has_rate_from_git(pipeline: Object) -> bool:
    return bool(pipeline["spec"]["vertices"][0]["source"]["generator"]["rpu"] == _RATE)


def _reports_pause(rollout: Object) -> bool:
    return has_condition(rollout, "PipelinePausingOrPaused", reason="PipelinePaused")


def _compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def _confirm(claim: str) -> None:
    _say(f"   ok: {claim}")


def _say(text: str) -> None:
    print(text, flush=True)
