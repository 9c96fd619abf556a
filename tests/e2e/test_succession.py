"""Taking over from an earlier version of Trimtab, wherever it has stopped."""

from collections import Counter
from contextlib import ExitStack

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.objects import Object
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.parallel import side_by_side
from tests.e2e.harness.traffic import Traffic
from tests.e2e.recordings.moments import MOMENTS
from tests.e2e.recordings.recording import CHILDREN, disturbances, load, versions


def generations(objects: list[Object]) -> dict[str, int]:
    """Of the children among these, by UID."""
    children = (it for it in objects if it["kind"] in {kind.name for kind in CHILDREN})
    return {it["metadata"]["uid"]: it["metadata"]["generation"] for it in children}


@pytest.mark.parametrize("version", versions())
def test_what_was_under_way_finishes_and_nothing_else_is_disturbed(
    plane: ControlPlane,
    idle_simulator: Simulator,
    idle_operator: Operator,
    traffic: Traffic,
    version: str,
) -> None:
    recordings = load(version)
    names = {name: name for name in recordings}
    namespaces = side_by_side(recordings, lambda it: it.restore(plane))

    def assert_left_alone(name: str) -> None:
        live = generations([obj for kind in CHILDREN for obj in namespaces[name].list(kind)])
        assert live.items() <= generations(recordings[name].objects).items()

    def assert_no_more_than_its_predecessor(name: str) -> None:
        assert not Counter(disturbances(journals[name])) - Counter(recordings[name].sequel)

    with ExitStack() as recording:
        journals = {
            name: recording.enter_context(Journal(ns, *CHILDREN)) for name, ns in namespaces.items()
        }
        idle_simulator.start()
        idle_operator.start()
        traffic.settle()
        side_by_side({name: name for name in names if not MOMENTS[name].holds}, assert_left_alone)
        side_by_side(names, lambda name: MOMENTS[name].story.finish(namespaces[name]))
    side_by_side(names, assert_no_more_than_its_predecessor)
