"""The Deployment rolls from the last release to this one, while a Pipeline is being drained."""

import pytest

from tests.cluster import kinds
from tests.cluster.objects import Object, dig
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.rollouts import PipelineRollout, desired_phase, name_of
from tests.numaflow.install.installation import Installation, container_status
from tests.numaflow.install.releases import Release
from tests.numaflow.messages import world
from tests.numaflow.messages.case import DEEP_BACKLOG, SOURCES, Case, Source
from tests.numaflow.workloads import POD

_ONE_POD = {"scale": {"min": 1, "max": 1}}
IDLE: Object = {
    "vertices": [
        {"name": "in", "source": {"http": {}}} | _ONE_POD,
        {"name": "out", "sink": {"blackhole": {}}} | _ONE_POD,
    ],
    "edges": [{"from": "in", "to": "out"}],
}


def idle_pipeline(case: Case, name: str) -> PipelineRollout:
    rollout = PipelineRollout.create(case.ns, name, spec=IDLE)
    case.settle(rollout)
    return rollout


def is_draining(rollout: PipelineRollout) -> bool:
    pausing: bool = dig(rollout.status(), "upgrade", "step") == "Pausing"
    return pausing and desired_phase(rollout.child()) == "Paused"


def roll(cluster: Installation, old: Release, new: Release) -> None:
    """Apply the new install, and check that two pods were ready throughout and each left well."""
    api, earlier = cluster.api, cluster.pods()
    with Journal(api, kinds.DEPLOYMENT, POD) as journal:
        cluster.apply(new)
        cluster.wait_rolled_out()
        for pod in earlier:
            api.wait_gone(POD, pod)

    assert min(it["status"]["availableReplicas"] for it in journal.states(kinds.DEPLOYMENT)) == 2
    gone = [journal.steps(POD, pod)[-1].before for pod in earlier]
    endings = [container_status(pod) for pod in gone]
    assert [it["image"] for it in endings] == [old.image_name] * 2
    assert [it["state"]["terminated"]["exitCode"] for it in endings] == [0, 0]
    cluster.assert_no_trouble(*gone)
    assert (cluster.process(cluster.wait_leader()) / "root").samefile(new.image.root)


@pytest.mark.parametrize("source", SOURCES)
def test_a_roll_in_a_drain(
    cluster: Installation, old: Release, new: Release, source: Source
) -> None:
    plane = cluster.plane
    plane.install_crds(world.crds_at_hand())
    cluster.apply(old)
    cluster.wait_rolled_out()

    with Case(plane, cluster.node, "shop", with_trimtab=False) as case:
        case.isb()
        bystanders = [idle_pipeline(case, "elder")]
        # The old release keeps no stable Service.
        rollout = case.pipeline(source, backlog=DEEP_BACKLOG, service="hello-0-in")

        with Journal(case.ns) as journal:
            # The first step in CHANGELOG.md. The old release has to go on under these.
            plane.kubectl("apply", "-f", new.manifests / "crds", "-f", new.manifests / "install")
            bystanders.append(idle_pipeline(case, "younger"))
            case.build_backlog(DEEP_BACKLOG)
            rollout.update(case.spec())
            case.wait(lambda: is_draining(rollout), "the old release to begin the drain")

            roll(cluster, old, new)

            # Only the new release counts, and it has to reach the daemon by name for that.
            case.wait(lambda: dig(rollout.status(), "backlog", "messages"), "the daemon's count")
            assert is_draining(rollout)
            for each in (rollout, *bystanders):
                case.settle(each, each.nth(0))
                each.wait_condition("Ready")

        case.wait_delivery(tags=("v1",))
        count = case.assert_all_arrive()
        print(count)
        assert not count.warnings
        assert [step.name for step in journal.updates()] == ["hello-0"]
        assert {step.name for step in journal.pauses()} == {"hello-0"}
        for child in (each.child() for each in bystanders):
            assert child["metadata"]["generation"] == 1
            assert not case.started("vertex", name_of(child))
        cluster.assert_no_trouble(*cluster.api.list(POD))
