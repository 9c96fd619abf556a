"""What a new user runs first: the examples, and the demo's story."""

import pytest

from tests.cluster.demo import Story
from tests.cluster.kinds import CONFIG_MAP, EVENT, PIPELINE_ROLLOUT
from tests.cluster.paths import MANIFESTS
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.planes import SYSTEM_NAMESPACE
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout


@pytest.mark.usefixtures("simulator", "operator")
def test_every_example_works(ns: Namespace) -> None:
    for path in sorted((MANIFESTS / "examples").glob("*.yaml")):
        home = SYSTEM_NAMESPACE if f"namespace: {SYSTEM_NAMESPACE}" in path.read_text() else ns.name
        ns.plane.kubectl("apply", "--namespace", home, "-f", path)

    IsbRollout(ns).wait_settled()
    assert ns.names(PIPELINE_ROLLOUT) == ["careful", "hello", "tuned"]
    for name in ns.names(PIPELINE_ROLLOUT):
        PipelineRollout(ns, name).wait_settled()
    for api in (ns, ns.within(SYSTEM_NAMESPACE)):
        for config in api.list(CONFIG_MAP):
            assert not api.list(EVENT, fields=f"involvedObject.uid={config['metadata']['uid']}")


def test_the_demo_tells_its_story(
    ns: Namespace, simulator: Simulator, operator: Operator, capsys: pytest.CaptureFixture[str]
) -> None:
    Story(simulator, ns.name).tell()

    produced = simulator.ledger(ns.name).produced
    assert produced > 0
    assert f"produced {produced}, delivered {produced}, lost 0" in capsys.readouterr().out
