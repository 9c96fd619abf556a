"""The user changes their mind while one of the operator's writes is still on its way."""

import json

import pytest

from tests.cluster.kinds import ISB
from tests.cluster.programs import Simulator
from tests.cluster.transport import ApiError
from tests.cluster.wait import wait_until
from tests.e2e.harness.messages import busy_pipeline
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.proxy import Call, Proxy, Reply
from tests.e2e.harness.rollouts import SUSPEND, IsbRollout
from tests.e2e.harness.specs import VERSION

pytestmark = pytest.mark.usefixtures("proxied_operator")


def test_a_lost_update_of_an_isb_cannot_land_once_its_pipelines_resume(
    proxy: Proxy, simulator: Simulator, ns: Namespace
) -> None:
    isb = IsbRollout.settled(ns)
    pipeline = busy_pipeline(simulator, ns)
    lost: list[Call] = []

    def lose_updates(call: Call) -> Reply | None:
        if call.is_write and (call.method, call.resource) == ("PUT", ISB.plural):
            lost.append(call)
            return None
        return call.forward()

    proxy.faults[ns.name] = lose_updates
    isb.update({VERSION: "2.10.11"})
    wait_until(lambda: lost, "the update of the ISB")
    isb.annotate(SUSPEND)
    isb.wait_condition("PausingPipelines", "False")
    pipeline.wait_child_phase("Running")

    for call in lost:
        with pytest.raises(ApiError, match="the object has been modified"):
            ns.transport.request("PUT", call.target, json.loads(call.body))
