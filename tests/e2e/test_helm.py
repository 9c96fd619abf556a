"""Rollouts in a user's own chart, as docs/helm.md shows them."""

from pathlib import Path

import pytest

from tests.cluster import kinds
from tests.cluster.objects import is_healthy
from tests.cluster.programs import Simulator
from tests.cluster.wait import TIMEOUT
from tests.e2e.harness import manual
from tests.e2e.harness.cli import Cli
from tests.e2e.harness.helm import Helm
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout

RIDERS = "group=policy,kind=PodDisruptionBudget"
WAIT = ("--wait", f"--timeout={TIMEOUT:g}s")


@pytest.fixture
def chart(tmp_path: Path) -> Path:
    chart = tmp_path / "shop"
    manual.write_files("helm.md", chart)
    (chart / "Chart.yaml").write_text("{apiVersion: v2, name: shop, version: 1.0.0}")
    (chart / "values.yaml").write_text("image: enrich:v1")
    return chart


def test_the_manuals_template_is_valid(chart: Path, cli: Cli) -> None:
    rendered = Helm(cli.home)("template", "orders", chart)

    assert cli.json("validate", "--strict", "-f", "-", stdin=rendered)["checked"] == 1
    assert '"orders/{{.pipeline-namespace}}/{{.pipeline-name}}"' in rendered


@pytest.mark.settings(permittedRiders=RIDERS)
@pytest.mark.usefixtures("operator")
def test_helm_waits_until_a_rollout_is_healthy(
    chart: Path, ns: Namespace, simulator: Simulator
) -> None:
    helm, rollout = Helm(chart, ns.plane, ns.name), PipelineRollout(ns, "orders")
    IsbRollout.settled(ns)

    with simulator.frozen():
        install = helm.start("install", "orders", ".", "--debug", *WAIT)
        assert install.stderr
        assert any("actualStatus=InProgress" in line for line in install.stderr)
        rollout.wait_condition("Reconciling")
        assert install.poll() is None
    _, log = install.communicate()

    assert install.returncode == 0, log
    assert is_healthy(rollout.get())
    container = rollout.child_value("vertices[enrich].udf.container")
    assert container["env"][0]["value"] == f"orders/{ns.name}/orders-0"
    budget = ns.get(kinds.DISRUPTION_BUDGET, "spare-orders-0-enrich")
    assert set(budget["spec"]["selector"]["matchLabels"].values()) == {"orders-0", "enrich"}


@pytest.mark.settings(permittedRiders=RIDERS, deadlines={"failure": "1s"})
@pytest.mark.usefixtures("isb")
def test_helm_fails_on_an_image_that_crashes(chart: Path, ns: Namespace) -> None:
    helm = Helm(chart, ns.plane, ns.name)

    complaint = helm.fails("install", "orders", ".", "--set=image=crash:v1", *WAIT)

    assert f"PipelineRollout/{ns.name}/orders not ready. status: Failed" in complaint
    assert "deadline exceeded" not in complaint
