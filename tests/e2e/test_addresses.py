"""The Service of an HTTP source, as a real API server fills it in and collects it."""

import pytest

from tests.cluster.kinds import SERVICE
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import PREFIX, PipelineRollout
from tests.e2e.harness.traffic import Traffic
from tests.e2e.harness.trials import QUICK, deploy_progressive, set_image, wait_promotion

HTTP = {"vertices[in].source": {"http": {"service": True}}}


@pytest.mark.usefixtures("simulator", "operator")
def test_the_service_outlasts_a_child_and_goes_with_the_rollout(
    ns: Namespace, traffic: Traffic
) -> None:
    pipeline = deploy_progressive(ns, PipelineRollout, QUICK, edits=HTTP)
    first = ns.wait_for(SERVICE, "hello-in")
    selector = first["spec"]["selector"]
    assert selector[f"{PREFIX}service"] == "hello.in"

    set_image(pipeline, "good:v2")
    child = wait_promotion(pipeline, "hello-1")
    assert ns.get(SERVICE, "hello-in") == first
    assert child["spec"]["vertices"][0]["metadata"]["labels"].items() <= selector.items()
    traffic.settle()
    traffic.assert_silent()

    ns.patch(SERVICE, "hello-in", {"spec": {"selector": {"by": "hand"}}})
    ns.wait_for(SERVICE, "hello-in", lambda it: it["spec"] == first["spec"], "healed")

    pipeline.delete()
    ns.wait_gone(SERVICE, "hello-in")
