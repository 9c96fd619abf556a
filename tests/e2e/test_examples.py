"""What a new user runs first: the examples, and the demo's story."""

import re
from collections.abc import Iterator

import pytest

from tests.cluster.control_plane import ControlPlane
from tests.cluster.demo import Story
from tests.cluster.kinds import CONFIG_MAP, DISRUPTION_BUDGET, EVENT
from tests.cluster.objects import load_objects
from tests.cluster.paths import MANIFESTS
from tests.cluster.programs import Operator, Simulator
from tests.cluster.wait import wait_until
from tests.e2e.harness.analysis import ANALYSIS_RUN
from tests.e2e.harness.config import set_global_config
from tests.e2e.harness.controllers import (
    ControllerRollout,
    controller_rights,
    define,
    tiny_definition,
)
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.planes import SYSTEM_NAMESPACE
from tests.e2e.harness.rollouts import IsbRollout, MonoVertexRollout, PipelineRollout
from tests.e2e.harness.trials import QUICK, set_image, set_schedule

EXAMPLES = MANIFESTS / "examples"


@pytest.fixture
def controllers(plane: ControlPlane) -> Iterator[None]:
    """What the example of a controller rollout says that it needs."""
    [example] = load_objects(EXAMPLES / "numaflowcontrollerrollout.yaml")
    version = example["spec"]["controller"]["version"]
    define(plane.api.within(SYSTEM_NAMESPACE), {version: tiny_definition(version)})
    with controller_rights(plane):
        yield


@pytest.mark.usefixtures("controllers", "simulator", "operator")
def test_every_example_works(ns: Namespace) -> None:
    for path in sorted(EXAMPLES.glob("*.yaml")):
        home = SYSTEM_NAMESPACE if f"namespace: {SYSTEM_NAMESPACE}" in path.read_text() else ns.name
        ns.plane.kubectl("apply", "--namespace", home, "-f", path)

    IsbRollout(ns).wait_settled()
    ControllerRollout(ns).wait_settled()
    PipelineRollout(ns, "guarded").wait_message("permittedRiders")
    for api in (ns, ns.within(SYSTEM_NAMESPACE)):
        for config in api.list(CONFIG_MAP):
            assert not api.list(EVENT, fields=f"involvedObject.uid={config['metadata']['uid']}")

    [setting] = re.findall(r"permittedRiders: .*", (EXAMPLES / "riders.yaml").read_text())
    set_global_config(ns.plane, setting)
    expected = {
        PipelineRollout: ["careful", "guarded", "hello", "tuned"],
        MonoVertexRollout: ["proven", "ticker"],
    }
    for rollout_type, names in expected.items():
        assert ns.names(rollout_type.kind) == names
        for name in names:
            rollout_type(ns, name).wait_settled()
    assert {"spare-guarded-0-in", "spare-guarded-0-out"} < set(ns.names(DISRUPTION_BUDGET))

    proven = MonoVertexRollout(ns, "proven")
    set_schedule(proven, QUICK)
    set_image(proven, "sink:v2")
    [run] = wait_until(lambda: ns.list(ANALYSIS_RUN), "the analysis to start")
    assert {each["value"] for each in run["spec"]["args"]} == {"proven-1", ns.name}


def test_the_demo_tells_its_story(
    ns: Namespace, simulator: Simulator, operator: Operator, capsys: pytest.CaptureFixture[str]
) -> None:
    Story(simulator, ns.name).tell()

    counted = re.search(r"produced (\d+), delivered \1, lost 0", capsys.readouterr().out)
    ledger = simulator.ledger(ns.name)  # The fleet at the end has added to it since.
    assert counted
    assert 0 < int(counted[1]) <= ledger.delivered
    assert ledger.lost == 0
