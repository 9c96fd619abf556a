"""The alerts, the ServiceMonitor and the dashboard, against promtool and a real scrape."""

import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

from tests.cluster.kinds import CONTROLLER
from tests.cluster.objects import Object
from tests.cluster.paths import MANIFESTS, TOOLS
from tests.cluster.programs import Operator
from tests.cluster.wait import wait_until
from tests.e2e.harness.controllers import ControllerRollout
from tests.e2e.harness.manifests import kustomize, only, run, selects
from tests.e2e.harness.rollouts import SUSPEND, MonoVertexRollout, PipelineRollout

MONITORING = MANIFESTS / "monitoring"
PROMTOOL = TOOLS / "promtool"

_TARGET_LABELS = {"job", "instance"}
_KEYWORDS = {"and", "by", "on", "or"}


@pytest.fixture(scope="module")
def monitoring() -> list[Object]:
    return kustomize(MONITORING)


def alerts(monitoring: list[Object]) -> list[Object]:
    groups = only(monitoring, "PrometheusRule")["spec"]["groups"]
    return [rule for group in groups for rule in group["rules"]]


def dashboard_queries(monitoring: list[Object]) -> list[str]:
    [text] = only(monitoring, "ConfigMap")["data"].values()
    return [
        target["expr"].replace("$__rate_interval", "2m")
        for panel in json.loads(text)["panels"]
        for target in panel["targets"]
    ]


def names_in(query: str) -> set[str]:
    """The metrics and labels that a query mentions."""
    bare = re.sub(r'"[^"]*"|\[\w+\]|\w+(?: by)? ?\(', " ", query)
    return set(re.findall(r"\b[a-z_]\w*", bare)) - _KEYWORDS


def names_served(scrape: str) -> set[str]:
    families = re.findall(r"^# TYPE (\w+) (\w+)$", scrape, re.MULTILINE)
    metrics = {name + ("_bucket" if type_ == "histogram" else "") for name, type_ in families}
    return metrics | set(re.findall(r'[{,](\w+)="', scrape))


def test_every_alert_fires_when_it_should(monitoring: list[Object], tmp_path: Path) -> None:
    rules = tmp_path / "rules.yaml"
    rules.write_text(yaml.safe_dump(only(monitoring, "PrometheusRule")["spec"]))
    cases = Path(shutil.copy(MONITORING / "alerts-test.yaml", tmp_path))

    assert "SUCCESS" in run(PROMTOOL, "check", "rules", rules)
    assert "SUCCESS" in run(PROMTOOL, "test", "rules", cases)
    assert [it["alert"] for it in alerts(monitoring) if it["alert"] not in cases.read_text()] == []


def test_the_dashboards_queries_parse(monitoring: list[Object], tmp_path: Path) -> None:
    queries = dashboard_queries(monitoring)
    rules = [{"record": f"query{number}", "expr": query} for number, query in enumerate(queries)]
    path = tmp_path / "rules.yaml"
    path.write_text(yaml.safe_dump({"groups": [{"name": "dashboard", "rules": rules}]}))

    assert f"SUCCESS: {len(queries)} rules" in run(PROMTOOL, "check", "rules", path)


def test_the_service_monitor_finds_the_service(monitoring: list[Object]) -> None:
    monitor, service = only(monitoring, "ServiceMonitor"), only(kustomize(MANIFESTS), "Service")
    [endpoint], [port] = monitor["spec"]["endpoints"], service["spec"]["ports"]

    assert monitor["metadata"]["namespace"] == service["metadata"]["namespace"]
    assert selects(monitor["spec"]["selector"]["matchLabels"], service)
    assert endpoint["port"] == port["name"]


def test_a_scrape_is_well_formed_and_has_all_that_is_queried(
    monitoring: list[Object], pipeline: PipelineRollout, operator: Operator
) -> None:
    # Some series exist only once there is something to tell.
    pipeline.update({"vertices[cat].udf.container.image": "cat:v2"})
    pipeline.wait_settled()
    pipeline.edit_child({"vertices[in].source.generator.rpu": 77})
    pipeline.wait_event("DriftHealed")
    pipeline.annotate(SUSPEND)
    MonoVertexRollout.create(pipeline.ns).wait_phase("Deployed")
    ControllerRollout.create(pipeline.ns).wait_phase("Failed")
    pipeline.ns.create(CONTROLLER, {"metadata": {"name": "alone"}, "spec": {"version": "9"}})
    wait_until(lambda: operator.series("numaflow_controller_health"), "a NumaflowController")
    wait_until(lambda: "trimtab_rollout_suspended{" in operator.metrics(), "a suspended rollout")
    scrape = operator.metrics()

    run(PROMTOOL, "check", "metrics", stdin=scrape)
    queries = [*dashboard_queries(monitoring), *(alert["expr"] for alert in alerts(monitoring))]
    used = {name for query in queries for name in names_in(query)}
    assert {"trimtab_leader", "trimtab_drain_seconds_bucket", "phase", "kind"} <= used
    assert used - names_served(scrape) - _TARGET_LABELS == set()
