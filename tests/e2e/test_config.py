"""The three ConfigMaps, and the choice of strategy."""

import secrets

import pytest

from tests.cluster.api import Api
from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import CONFIG_MAP, EVENT
from tests.cluster.objects import Object, load_objects
from tests.cluster.paths import numaplane_file
from tests.cluster.programs import Operator
from tests.cluster.wait import wait_until
from tests.e2e.harness.config import (
    CHANGE_RULES,
    GLOBAL_CONFIG,
    NAMESPACE_CONFIG,
    set_change_rules,
    set_global_config,
    set_namespace_strategy,
)
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.numaplane import install_config
from tests.e2e.harness.parallel import side_by_side
from tests.e2e.harness.planes import SYSTEM_NAMESPACE
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout, deploy, name_of
from tests.e2e.harness.specs import IMAGE, RPU, TO_REDUCE, VERSION, Edits, pipeline_spec

PAUSE, NO_PAUSE = "pause-and-drain", "no-strategy"
GROUP_BY = TO_REDUCE["vertices[cat].udf.groupBy"]
BROKEN_YAML = "logLevel: info\nlist: [1, 2\n"

pytestmark = pytest.mark.usefixtures("simulator")


def path_taken(pipeline: PipelineRollout, edits: Edits | None = None) -> str:
    """Make a change, by default a risky one, and say how it reached the child."""
    before = name_of(pipeline.child())
    with Journal(pipeline.ns) as journal:
        pipeline.update(edits or {IMAGE: f"cat:{secrets.token_hex(4)}"})
        after = name_of(pipeline.wait_settled())
    return "replace" if after != before else PAUSE if journal.pauses() else NO_PAUSE


def wait_path(pipeline: PipelineRollout, path: str) -> None:
    """A ConfigMap reaches the operator in its own time, so keep making changes until it shows."""
    wait_until(lambda: path_taken(pipeline) == path, f"a change to take the path {path}")


def wait_complaint(api: Api, name: str) -> str:
    uid = api.get(CONFIG_MAP, name)["metadata"]["uid"]
    wanted = f"involvedObject.uid={uid},reason=InvalidConfig,type=Warning"
    return str(wait_until(lambda: api.list(EVENT, fields=wanted), "a complaint")[-1]["message"])


@pytest.mark.settings(defaultUpgradeStrategy=NO_PAUSE)
def test_the_rollout_outranks_the_namespace_which_outranks_the_cluster(
    plane: ControlPlane, idle_operator: Operator
) -> None:
    silent, choosy = Namespace(plane), Namespace(plane)
    overruled, overruled_back = Namespace(plane), Namespace(plane)
    for ns in (choosy, overruled):
        set_namespace_strategy(ns, PAUSE)
    idle_operator.start()
    cases: dict[str, tuple[Namespace, Object]] = {
        "cluster": (silent, {}),
        "namespace": (choosy, {}),
        "rollout over namespace": (overruled, {"upgradeStrategy": NO_PAUSE}),
        "rollout over cluster": (overruled_back, {"upgradeStrategy": PAUSE}),
    }

    paths = side_by_side(cases, lambda case: path_taken(deploy(case[0], strategy=case[1])))

    assert list(paths.values()) == [NO_PAUSE, PAUSE, NO_PAUSE, PAUSE]


@pytest.mark.settings(defaultUpgradeStrategy=NO_PAUSE)
def test_no_strategy_skips_every_pause_but_still_replaces(
    isb: IsbRollout, pipeline: PipelineRollout
) -> None:
    with Journal(isb.ns) as journal:
        assert path_taken(pipeline, TO_REDUCE) == "replace"
        assert path_taken(pipeline, pipeline_spec()) == NO_PAUSE
        isb.update({VERSION: "2.10.11"})
        isb.wait_settled("default-0")
        isb.update({"jetstream.replicas": 5})
        isb.wait_settled("default-1")
        pipeline.wait_settled("hello-2")
    assert not journal.pauses()


@pytest.mark.parametrize("name", [GLOBAL_CONFIG, NAMESPACE_CONFIG])
def test_a_strategy_is_watched_and_a_broken_one_changes_nothing(
    ns: Namespace, pipeline: PipelineRollout, name: str
) -> None:
    home = ns.within(SYSTEM_NAMESPACE) if name == GLOBAL_CONFIG else ns

    def choose(strategy: str) -> None:
        if name == GLOBAL_CONFIG:
            set_global_config(ns.plane, {"defaultUpgradeStrategy": strategy})
        else:
            set_namespace_strategy(ns, strategy)

    choose(NO_PAUSE)
    wait_path(pipeline, NO_PAUSE)

    choose("carefully")
    assert "upgradestrategy" in wait_complaint(home, name).lower()
    assert path_taken(pipeline) == NO_PAUSE

    home.delete(CONFIG_MAP, name)
    wait_path(pipeline, PAUSE)


def test_change_rules_replace_the_risky_list_and_add_to_the_replace_list(
    plane: ControlPlane, pipeline: PipelineRollout
) -> None:
    rules = {
        "dataLoss": [{"path": "spec.vertices.source.generator.rpu"}],
        "recreate": [{"path": "spec.watermark", "includeSubfields": True}],
    }
    set_change_rules(plane, pipeline=rules)
    wait_path(pipeline, NO_PAUSE)
    assert path_taken(pipeline, {"watermark.disabled": True}) == "replace"
    assert path_taken(pipeline, pipeline_spec("dog")) == PAUSE, "it deletes a buffer"

    set_change_rules(plane, pipeline=BROKEN_YAML)
    assert "line " in wait_complaint(plane.api.within(SYSTEM_NAMESPACE), CHANGE_RULES)
    assert path_taken(pipeline, {RPU: 10}) == PAUSE
    assert path_taken(pipeline, {"vertices[dog].udf.groupBy": GROUP_BY}) == "replace"


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("logLevel: info\ndeadlines:\n  unready: soon\n", ["line 3", "deadlines.unready"]),
        ("defaultUpgradeStrategy: careful\n", ["line 1", "defaultUpgradeStrategy"]),
        (BROKEN_YAML, ["line "]),
    ],
    ids=["duration", "strategy", "syntax"],
)
def test_a_bad_value_at_the_start_is_named_and_holds_changes_until_it_is_mended(
    ns: Namespace, idle_operator: Operator, config: str, words: list[str]
) -> None:
    set_global_config(ns.plane, config)
    idle_operator.start()

    complaint = wait_complaint(ns.within(SYSTEM_NAMESPACE), GLOBAL_CONFIG)
    assert not [each for each in words if each not in complaint], complaint

    pipeline = deploy(ns)
    with Journal(ns) as journal:
        pipeline.update({IMAGE: "cat:v2"})
        pipeline.wait_message(f"ConfigMap {SYSTEM_NAMESPACE}/{GLOBAL_CONFIG} cannot be read")
        assert pipeline.child_value(IMAGE) == "cat:v1"
        set_global_config(ns.plane, {"defaultUpgradeStrategy": NO_PAUSE})
        pipeline.wait_child_value(IMAGE, "cat:v2")
    assert not journal.pauses()


def test_the_system_namespace_can_be_chosen(ns: Namespace, idle_operator: Operator) -> None:
    set_global_config(ns.plane, {"defaultUpgradeStrategy": PAUSE})
    set_global_config(ns.plane, {"defaultUpgradeStrategy": NO_PAUSE}, ns.name)
    idle_operator.start("--system-namespace", ns.name)
    assert path_taken(deploy(ns)) == NO_PAUSE


def test_numaplanes_own_config_maps_are_understood(ns: Namespace, idle_operator: Operator) -> None:
    (own,) = load_objects(numaplane_file("config", "namespace-level-config.yaml"))
    del own["metadata"]["namespace"]
    configs = [ns.create(CONFIG_MAP, own), *install_config(ns.plane)]
    created = [each["metadata"]["uid"] for each in configs]
    idle_operator.start()

    pipeline = deploy(ns)
    assert path_taken(pipeline) == PAUSE
    assert path_taken(pipeline, {RPU: 10}) == NO_PAUSE
    complaints = ns.plane.api.list(EVENT, fields="reason=InvalidConfig")
    assert not [each for each in complaints if each["involvedObject"]["uid"] in created]
