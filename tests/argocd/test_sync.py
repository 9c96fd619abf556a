"""From a commit to a healthy Application, and staying Synced."""

import pytest

from tests.argocd.application import SYNC_OPTIONS, Application
from tests.argocd.installation import APPLICATION, USER, ArgoCd
from tests.argocd.objects import TO_NOWHERE, annotated, isb, pipeline
from tests.cluster import kinds
from tests.cluster.objects import Object, dig, is_settled
from tests.cluster.programs import Operator, Simulator
from tests.e2e.harness import manifests
from tests.e2e.harness.cli import manifest
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import (
    ALLOW_DATA_LOSS,
    PREFIX,
    IsbRollout,
    MonoVertexRollout,
    PipelineRollout,
    Rollout,
)
from tests.e2e.harness.specs import IMAGE, RPU, TO_REDUCE, VERSION, Edits, pipeline_spec, read
from tests.e2e.harness.traffic import Traffic

pytestmark = pytest.mark.usefixtures("simulator")
both_scripts = pytest.mark.parametrize("scripts", ["shipped", "ours"])

# By a word that the message must have.
MISTAKES: dict[str, Edits] = {"x1": TO_NOWHERE, "Crash": {IMAGE: "cat:crash"}}


@both_scripts
def test_a_commit_is_progressing_until_it_runs(
    app: Application, idle_operator: Operator, simulator: Simulator
) -> None:
    hello, mono = PipelineRollout(app.ns), manifest(MonoVertexRollout)
    app.commit(isb(), pipeline(), mono)
    unseen = app.wait("Progressing")
    assert [it["health"]["status"] for it in unseen["resources"]] == ["Progressing"] * 3
    assert not unseen.get("conditions")
    assert hello.status() == {"observedGeneration": -1}

    idle_operator.start()
    app.wait_done()
    assert is_settled(hello.get())
    assert app.tree().keys() >= {("Pipeline", "hello-0"), ("Vertex", "hello-0-cat")}

    with simulator.frozen():
        app.commit(isb(), pipeline({IMAGE: "cat:v2"}), mono)
        hello.wait_step("Pausing")
        app.wait("Progressing")
    app.wait_done()
    assert is_settled(hello.get())
    assert hello.child_value(IMAGE) == "cat:v2"


@both_scripts
@pytest.mark.settings(deadlines={"failure": "1s"})
@pytest.mark.usefixtures("operator")
def test_a_bad_commit_is_degraded_until_it_is_reverted(app: Application) -> None:
    app.commit(isb(), pipeline(TO_NOWHERE))
    app.wait("Degraded")
    app.commit(isb(), pipeline())
    app.wait_done()

    for hint, mistake in MISTAKES.items():
        app.commit(isb(), pipeline(mistake))
        app.wait("Degraded")
        app.wait_health("hello", "Degraded", hint)

        app.commit(isb(), pipeline())
        app.wait_done()


@pytest.mark.usefixtures("operator")
@pytest.mark.parametrize("server_side", ["false", "true"])
def test_self_heal_and_trimtab_never_fight(
    argocd: ArgoCd, ns: Namespace, traffic: Traffic, server_side: str
) -> None:
    app = Application(argocd, ns, {SYNC_OPTIONS: [f"ServerSideApply={server_side}"]})
    hello = PipelineRollout(ns)
    requests = {
        ALLOW_DATA_LOSS: "true",
        f"{PREFIX}retry": "once",
        f"{PREFIX}approve": "v1-0",
        f"{PREFIX}abort": "v1-0",
        f"{PREFIX}restart": "2020-01-01T00:00:00Z",
    }
    commits = [
        (isb(), annotated(pipeline(), requests)),
        (isb(), annotated(pipeline(pipeline_spec("cat", "dog")), requests)),
        (isb({VERSION: "2.10.11"}), annotated(pipeline(TO_REDUCE), requests)),
    ]
    with argocd.ns.record(APPLICATION) as recorder:
        for commit in commits:
            app.commit(*commit)
            app.wait_done()
        hello.wait_settled("hello-1")
        hello.edit_child({RPU: 99})
        hello.wait_child_value(RPU, 5)
        app.refresh()

    # Once a commit is Synced, it stays so.
    states = [dig(it, "status", "sync") for it in recorder.history(app.name)]
    seen = [(it["revision"], it["status"]) for it in states if it and "revision" in it]
    for revision in {revision for revision, _ in seen}:
        assert (revision, "OutOfSync") not in seen[seen.index((revision, "Synced")) :]
    assert len(app.syncs()) == len(commits)

    # What does differ from Git is put back, once, and then both are at rest.
    hello.update({RPU: 99})
    ns.wait_for(hello.kind, hello.name, lambda it: read(it["spec"]["pipeline"]["spec"], RPU) == 5)
    hello.wait_settled()
    app.wait_done()
    assert hello.child_value(RPU) == 5
    traffic.settle()
    by_argocd = Traffic(ns.plane.audit, USER)
    app.refresh()
    traffic.assert_silent()
    assert not by_argocd.writes(kinds.PIPELINE_ROLLOUT.plural, kinds.ISB_ROLLOUT.plural)
    assert len(app.syncs()) == len(commits) + 1


@pytest.mark.parametrize("scripts", ["ours"])
@pytest.mark.settings(deadlines={"failure": "1s"})
@pytest.mark.usefixtures("operator")
def test_a_policy_has_a_health(app: Application) -> None:
    def commit(image: str, **spec: object) -> None:
        rules = {"gather": "0s", "maxConcurrent": 1, "maxFailures": 1} | spec
        policy = manifests.manifest(kinds.POLICY, "fleet", spec=rules)
        app.commit(policy, isb(), *(pipeline({IMAGE: image}, name) for name in "ab"))

    commit("cat:v1", paused=True)
    app.wait_health("fleet", "Suspended")
    for name in "ab":
        app.wait_health(name, "Healthy")
    commit("cat:crash", paused=True)
    app.wait_health("a", "Suspended", "Held: ")

    commit("cat:crash")
    app.wait_health("fleet", "Degraded", "Failed: ")
    [failure] = app.ns.get(kinds.POLICY, "fleet")["status"]["failures"]
    [other] = {"a", "b"} - {failure["name"]}
    app.wait_health(failure["name"], "Degraded", "Failed: ")
    app.wait_health(other, "Progressing", "Blocked: ")

    commit("cat:v1")
    app.wait_done()


@pytest.mark.usefixtures("operator")
def test_plain_objects_are_adopted_in_two_commits(app: Application) -> None:
    """As docs/adopting.md has it."""

    def plain(rollout: type[Rollout]) -> Object:
        child = manifests.manifest(
            rollout.child_kind, rollout.default_name, spec=rollout.default_spec
        )
        return annotated(child, {"argocd.argoproj.io/sync-options": "Prune=false"})

    def adopting(rollout: type[Rollout]) -> Object:
        return annotated(manifest(rollout), {f"{PREFIX}adopt": rollout.default_name})

    both = (IsbRollout, PipelineRollout)
    app.commit(*map(plain, both))
    app.wait_done()
    before = app.ns.get(kinds.PIPELINE, "hello")["metadata"]

    app.commit(*map(adopting, both))
    resources = app.wait_done()["resources"]

    assert {it["kind"] for it in resources} == {it.kind.name for it in both}
    after = PipelineRollout(app.ns).wait_settled("hello")["metadata"]
    assert (after["uid"], after["generation"]) == (before["uid"], before["generation"])
