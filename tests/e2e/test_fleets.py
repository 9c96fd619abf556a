"""RolloutPolicies on a real API server. tests/story/test_policy.c has their rules."""

import pytest

from tests.cluster import crds, kinds
from tests.cluster.api import Api
from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import POLICY
from tests.cluster.objects import Object, dig, is_observed
from tests.cluster.programs import Operator, Simulator
from tests.cluster.wait import wait_until
from tests.e2e.harness import lua
from tests.e2e.harness.cli import FILES, Cli, account, assert_golden, declare, manifest, stream
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.planes import SYSTEM_NAMESPACE
from tests.e2e.harness.proxy import Cut, Proxy
from tests.e2e.harness.rollouts import IsbRollout, MonoVertexRollout, PipelineRollout
from tests.e2e.harness.specs import IMAGE, SINK_IMAGE

CANARY = {"tier": "canary"}
CANARY_FIRST = [{"selector": {"matchLabels": CANARY}}]


def policy(**spec: object) -> Object:
    head = {"apiVersion": POLICY.api_version, "kind": POLICY.name, "metadata": {"name": "fleet"}}
    return head | {"spec": spec}


def wait_policy(api: Api, **expected: object) -> Object:
    def holds(it: Object) -> bool:
        return is_observed(it) and expected.items() <= it["status"].items()

    return api.wait_for(POLICY, "fleet", holds, str(expected))


def govern(api: Api, selected: int, **spec: object) -> None:
    api.create(POLICY, policy(**{"gather": "0s"} | spec))
    wait_policy(api, selected=selected)


def wait_for_reason(rollout: PipelineRollout | MonoVertexRollout, reason: str) -> str:
    return str(rollout.wait_status(lambda it: it["waiting"]["reason"] == reason, reason)["message"])


def test_a_bad_image_stops_at_the_canary_and_every_tool_shows_it(
    isb: IsbRollout, operator: Operator, cli: Cli
) -> None:
    ns = isb.ns
    canary, *others = fleet = [PipelineRollout.settled(ns, name) for name in ("z", "a", "b")]
    ns.patch(canary.kind, canary.name, {"metadata": {"labels": CANARY}})
    canary.configure(strategy={"upgradeStrategy": "no-strategy"})
    govern(ns, 4, maxConcurrent=1, maxFailures=1, waves=CANARY_FIRST)
    assert lua.health(ns.get(POLICY, "fleet"))[0] == "Healthy"

    for rollout in fleet:
        rollout.update({IMAGE: "crash:v2"})
    stopped = wait_policy(ns, phase="Stopped", waiting=2, failed=1)
    assert stopped["status"]["failures"] == [
        {"kind": "PipelineRollout", "namespace": ns.name, "name": "z"}
    ]
    for rollout in others:
        assert "PipelineRollout z" in wait_for_reason(rollout, "PolicyStopped")
        assert rollout.child()["metadata"]["generation"] == 1
    assert lua.health(stopped) == ("Degraded", "Failed")
    assert lua.health(others[0].get()) == ("Progressing", "Blocked")
    assert ns.kubectl("get", "rolloutpolicies").split()[8:15] == [
        "fleet",
        "Stopped",
        "1",
        "2",
        "0",
        "0",
        "1",
    ]
    assert "PolicyStopped" in ns.kubectl("get", "pipelinerollout", "a")
    assert operator.series("trimtab_policy_phase", namespace=ns.name, phase="Stopped") == [1]
    assert operator.series("trimtab_policy_rollouts", namespace=ns.name, state="waiting") == [2]

    screen = cli.on(ns)("status", "policy/fleet")
    assert len(screen.splitlines()) < 24
    assert all(part in screen for part in ("Stopped", "1 failed", "2 waiting", f"{ns.name}/z: "))
    assert "waits for policy fleet" in cli.on(ns)("status")
    assert cli.on(ns).json("status")["policies"][0]["state"] == "Stopped"
    cli.on(ns).run("status", "a", "--wait", status=1)
    change = stream(manifest(PipelineRollout, "a", {IMAGE: "cat:v3"}))
    plan = cli.on(ns)("plan", "-f", "-", stdin=change, status=1)
    assert "Nothing would start now, as it has stopped" in " ".join(plan.split())

    for rollout in (*others, canary):
        rollout.update({IMAGE: "cat:v2"})
    wait_policy(ns, phase="Idle", done=3, failed=0)
    assert [it.child_value(IMAGE) for it in fleet] == ["cat:v2"] * 3


def test_the_limit_holds_across_a_kill_after_every_write(
    ns: Namespace, proxy: Proxy, proxied_operator: Operator, simulator: Simulator
) -> None:
    fleet = [MonoVertexRollout.settled(ns, name) for name in "abc"]
    govern(ns, 3, maxConcurrent=1)
    proxy.faults[ns.name] = cut = Cut(1)

    def kill_if_due() -> bool:
        nonlocal cut
        if cut.is_reached:
            proxied_operator.kill()
            proxy.faults[ns.name] = cut = Cut(1)
            proxied_operator.start()
        return all(dig(it.status(), "turn", "state") == "Done" for it in fleet)

    with ns.record(kinds.MONO_VERTEX_ROLLOUT) as recorder:
        for rollout in fleet:
            rollout.update({SINK_IMAGE: "sink:v2"})
        wait_until(kill_if_due, "all three to change", timeout=200, longest_interval=0.02)
    states = {}
    for change in recorder.changes:
        states[change.name] = dig(change.object, "status", "turn", "state")
        assert [*states.values()].count("Changing") <= 1
    assert [it.child_value(SINK_IMAGE) for it in fleet] == ["sink:v2"] * 3


def test_a_system_policy_selects_namespaces_and_a_tenants_stays_in_its_own(
    plane: ControlPlane, operator: Operator, simulator: Simulator, cli: Cli
) -> None:
    live, tenant = Namespace(plane), Namespace(plane)
    ours, theirs = MonoVertexRollout.settled(live), MonoVertexRollout.settled(tenant)
    govern(tenant, 1, namespaceSelector={})
    assert "only for a policy in" in wait_policy(tenant, phase="Invalid")["status"]["message"]
    theirs.update({SINK_IMAGE: "sink:v2"})
    assert "spec.namespaceSelector" in wait_for_reason(theirs, "PolicyInvalid")
    ours.update({SINK_IMAGE: "sink:v2"})
    ours.wait_child_value(SINK_IMAGE, "sink:v2")

    system = plane.api.within(SYSTEM_NAMESPACE)
    govern(system, 0, paused=True, namespaceSelector={"matchLabels": {"live": live.name}})
    plane.api.patch(kinds.NAMESPACE, live.name, {"metadata": {"labels": {"live": live.name}}})
    wait_policy(system, selected=1)
    change = stream(manifest(MonoVertexRollout, edits={SINK_IMAGE: "sink:v3"}))
    (foreseen,) = cli.on(live).json("plan", "-f", "-", stdin=change, status=1)["policies"]
    assert foreseen["namespace"] == SYSTEM_NAMESPACE
    ours.update({SINK_IMAGE: "sink:v3"})
    assert f"{SYSTEM_NAMESPACE}/fleet" in wait_for_reason(ours, "PolicyPaused")
    assert lua.health(ours.get()) == ("Suspended", "Held")

    # A tenant may not read the system's policies, and still gets a plan.
    kubeconfig, _ = account(live, "reader", "get", "list")
    assert (
        "RolloutPolicies"
        in cli.on(live, kubeconfig).run("plan", "-f", "-", stdin=change, status=1).stderr
    )
    plane.api.patch(kinds.NAMESPACE, live.name, {"metadata": {"labels": {"live": None}}})
    ours.wait_child_value(SINK_IMAGE, "sink:v3")


@pytest.mark.private_plane(rollout_crds=False)
def test_without_the_crd_nothing_is_limited_until_it_comes(
    ns: Namespace, idle_operator: Operator, simulator: Simulator, cli: Cli
) -> None:
    ours = {crds.kind_of(crd): crd for crd in crds.rollout_crds()}
    late = ours.pop(POLICY)
    crds.install(ns.plane.api, [*ours.values()])
    idle_operator.start()
    rollout = MonoVertexRollout.settled(ns)
    rollout.update({SINK_IMAGE: "sink:v2"})
    rollout.wait_child_value(SINK_IMAGE, "sink:v2")
    assert cli.on(ns).json("status")["policies"] == []
    crds.install(ns.plane.api, [late])
    govern(ns, 1)
    assert not [it for it in idle_operator.records() if it["level"] == "error"]


def test_plan_shows_the_waves_and_validate_the_mistakes(cli: Cli) -> None:
    def fleet(image: str) -> list[Object]:
        rollouts = [manifest(PipelineRollout, f"p{i}", {IMAGE: image}) for i in range(10)]
        rollouts[7]["metadata"]["labels"] = CANARY
        return rollouts

    idle = [manifest(PipelineRollout, f"idle{i}") for i in range(10)]
    waves = [CANARY_FIRST[0] | {"soak": "10m"}]
    rules = policy(maxConcurrent="10%", maxFailures=1, waves=waves)
    declare(cli, [*fleet("cat:v1"), *idle], [*fleet("cat:v2"), *idle, rules])
    assert_golden("plan-fleet.txt", cli(*FILES, status=1))
    assert "**Wave 2:** `default/p0`" in cli(*FILES, "-o", "markdown", status=1)
    (shown,) = cli.json(*FILES, status=1)["policies"]
    assert (shown["change"], shown["maxConcurrent"]) == ("added", 2)
    assert shown["waves"][0] == {"wave": 1, "soak": "10m", "rollouts": ["default/p7"]}

    assert "20 rollouts and 1 policy valid" in cli("validate", "-f", "new.json")
    typo = stream(policy(windows=[{"timezone": "UTC"}]))
    assert 'did you mean "timeZone"' in cli("validate", "-f", "-", stdin=typo, status=1)
