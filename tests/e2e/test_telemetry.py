"""Probes, metrics, logs and Events: what the operator tells of itself."""

import json
import os
import re
import socket
import subprocess
import threading
import time
from contextlib import ExitStack
from datetime import datetime
from http import HTTPStatus
from pathlib import Path

import pytest

from tests.cluster.host import LOOPBACK
from tests.cluster.paths import PROGRAMS, REPOSITORY, TOOLS
from tests.cluster.programs import Operator, Simulator
from tests.cluster.wait import TIMEOUT, wait_until
from tests.e2e.harness.config import set_global_config
from tests.e2e.harness.controllers import NEW_VERSION, ControllerRollout, controllers_enabled
from tests.e2e.harness.manifests import run
from tests.e2e.harness.messages import stall, unstall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.proxy import Call, Proxy, Reply
from tests.e2e.harness.rollouts import (
    ALLOW_DATA_LOSS,
    MEDDLER,
    SUSPEND,
    IsbRollout,
    MonoVertexRollout,
    PipelineRollout,
    deploy,
)
from tests.e2e.harness.specs import GRACE, IMAGE, ISB_NAME, RPU, VERSION, pipeline_spec
from tests.e2e.harness.traffic import Traffic
from tests.e2e.harness.trials import (
    deploy_progressive,
    fail_trial,
    force_promote,
    set_image,
    wait_trial,
)

PIPELINES, ISBS = PipelineRollout.kind.name, IsbRollout.kind.name
HEALTH = "numaplane_pipeline_rollout_health"
PAUSING = "numaflow_pipeline_system_pausing_seconds"
COUNTERS: tuple[str, ...] = ("heals", "upgrades", "undrained_upgrades", "blocked_upgrades")
COUNTERS += ("trials", "passed_trials", "forced_trials", "failed_trials")


def counted(operator: Operator, kind: str = PIPELINES) -> dict[str, float]:
    """The counters that are above zero. Each must be served."""
    values = {name: operator.series(f"trimtab_{name}_total", kind=kind)[0] for name in COUNTERS}
    return {name: value for name, value in values.items() if value}


def wait_series(operator: Operator, metric: str, at_least: float = 1, /, **labels: str) -> float:
    __tracebackhide__ = True
    return wait_until(
        lambda: [value for value in operator.series(metric, **labels) if value >= at_least],
        f"{metric} with {labels} to reach {at_least}",
        explain=operator.metrics,
    )[0]


def test_it_is_alive_at_once_and_ready_with_its_last_list(
    proxy: Proxy, idle_operator: Operator
) -> None:
    may_list = threading.Event()

    def hold_jobs(call: Call) -> Reply | None:
        if call.resource == "jobs":
            may_list.wait(TIMEOUT)
        return call.forward()

    proxy.fault = hold_jobs
    idle_operator.kubeconfig = proxy.kubeconfig()
    idle_operator.start(wait=False)
    idle_operator.wait_for_log("is starting")

    lacking = (HTTPStatus.SERVICE_UNAVAILABLE, "waiting for a list of jobs\n")
    wait_until(lambda: idle_operator.probe("/readyz") == lacking, "only the Jobs to be missing")
    assert idle_operator.probe("/healthz") == (HTTPStatus.OK, "ok\n")
    assert idle_operator.probe("/metrics")[0] == HTTPStatus.NOT_FOUND
    assert idle_operator.series("trimtab_leader") == [0]

    may_list.set()

    idle_operator.wait_ready()
    assert idle_operator.series("trimtab_leader") == [1]


def test_the_metrics_follow_a_heal_and_a_drain(
    isb: IsbRollout, pipeline: PipelineRollout, operator: Operator, simulator: Simulator
) -> None:
    about = {"namespace": isb.ns.name, "name": "hello"}
    well = {"phase": "Deployed", "promoted_child_failure": "false", "intuit_alert": "true"}
    assert counted(operator) == counted(operator, ISBS) == {}
    wait_series(operator, HEALTH, pipeline="hello", **well)
    wait_series(operator, "numaplane_isb_services_rollout_health", isbservice="default", **well)

    began = time.monotonic()
    pipeline.edit_child({RPU: 777})
    pipeline.wait_event("DriftHealed")
    assert counted(operator) == {"heals": 1}
    assert operator.series("trimtab_heal_latency_seconds_count", kind=PIPELINES) == [1]
    assert 0 < operator.series("trimtab_heal_latency_seconds_sum")[0] < time.monotonic() - began

    stall(simulator, pipeline)
    began = time.monotonic()
    pipeline.update({IMAGE: "cat:v2", GRACE: 600})
    wait_series(operator, PAUSING, 2, **about)
    wait_series(operator, "trimtab_rollout_waiting_seconds", reason="Draining", **about)
    unstall(pipeline)
    pipeline.wait_settled()
    assert counted(operator) == {"heals": 1, "upgrades": 1}
    assert operator.series("trimtab_drain_seconds_count", kind=PIPELINES) == [1]
    assert 1 <= operator.series("trimtab_drain_seconds_sum")[0] <= time.monotonic() - began + 1

    stall(simulator, pipeline)
    isb.update({VERSION: "2.10.11"})
    wait_series(operator, "numaflow_isbservice_paused_seconds", name="default")
    unstall(pipeline)
    isb.wait_settled()
    pipeline.wait_settled()
    assert counted(operator, ISBS) == {"upgrades": 1}
    assert operator.series("trimtab_drain_seconds_count", kind=ISBS) == [1]

    # The user's own pause is nothing to alert on.
    pipeline.pause()
    pipeline.wait_settled()
    wait_until(lambda: not operator.series("trimtab_rollout_waiting_seconds"), "the waits to end")
    for pause in (PAUSING, "numaflow_pipeline_system_paused_seconds"):
        assert operator.series(pause, **about) == [0]
    assert operator.series("numaflow_isbservice_paused_seconds") == [0]


def test_the_metrics_follow_a_blocked_and_an_undrained_upgrade(
    isb: IsbRollout, operator: Operator, simulator: Simulator
) -> None:
    pipeline = PipelineRollout.settled(isb.ns, edits={GRACE: 1})
    about = {"kind": PIPELINES, "namespace": isb.ns.name, "name": "hello"}
    stall(simulator, pipeline)
    pipeline.pause()  # So the first drain that fails is also the last.
    pipeline.update(pipeline_spec())

    pipeline.wait_event("UpgradeBlocked", "Warning")
    wait_series(operator, "trimtab_rollout_upgrade_blocked", **about)
    assert counted(operator) == {"upgrades": 1, "blocked_upgrades": 1}
    assert not operator.series("trimtab_rollout_last_undrained_timestamp_seconds")

    consented = int(time.time())
    pipeline.annotate(ALLOW_DATA_LOSS)

    pipeline.wait_event("Undrained", "Warning")
    pipeline.wait_settled()
    when = wait_series(operator, "trimtab_rollout_last_undrained_timestamp_seconds", **about)
    assert consented <= when <= time.time()
    assert counted(operator).items() >= {"blocked_upgrades": 1, "undrained_upgrades": 1}.items()
    wait_until(lambda: not operator.series("trimtab_rollout_upgrade_blocked"), "the block to end")


def test_series_go_with_their_rollout(isb: IsbRollout, operator: Operator) -> None:
    """numaplane#827"""
    ns = isb.ns
    crashing = PipelineRollout.create(ns, "crashing", edits={IMAGE: "cat:crash"})
    invalid = PipelineRollout.create(ns, "invalid", edits={"edges": []})
    waiting = PipelineRollout.create(ns, "waiting", edits={ISB_NAME: "absent"})
    drifted = PipelineRollout.settled(ns, "drifted", heal={"mode": "Warn"})
    drifted.edit_child({RPU: 777})
    isb.annotate(SUSPEND)

    wait_series(operator, HEALTH, pipeline="crashing", promoted_child_failure="true")
    wait_series(operator, HEALTH, pipeline="invalid", phase="Failed")
    wait_series(operator, "trimtab_rollout_waiting_seconds", 0, name="waiting")
    wait_series(operator, "trimtab_rollout_drifted", name="drifted", reason="WarnMode")
    wait_series(operator, "trimtab_rollout_suspended", kind=ISBS, name="default")
    assert operator.series("pipeline_rollouts_running", namespace=ns.name) == [4]
    assert operator.series("isb_service_rollouts_running", namespace=ns.name) == [1]

    for rollout in (crashing, invalid, waiting, drifted, isb):
        rollout.delete()
    crashing.annotate(ALLOW_DATA_LOSS)

    wait_until(lambda: ns.name not in operator.metrics(), "them to go", explain=operator.metrics)


@pytest.mark.settings(pipeline={"maxRecyclableDurationMinutes": 0})
def test_the_metrics_follow_trials_and_keep_only_the_latest(
    isb: IsbRollout, operator: Operator, simulator: Simulator
) -> None:
    ns = isb.ns
    pipeline = deploy_progressive(ns, PipelineRollout, edits={GRACE: 1})
    mono = deploy_progressive(ns, MonoVertexRollout)
    started, completed = (
        f"numaplane_monovertex_progressive_{it}" for it in ("started", "completed")
    )
    stall(simulator, pipeline)
    set_image(pipeline, "good:v2")

    fail_trial(mono, "mono-1")
    wait_series(operator, "trimtab_rollout_on_trial", name="mono", reason="Failed")
    wait_series(operator, "numaplane_monovertex_rollout_health", progressive_failure="true")
    wait_series(
        operator, completed, name="mono-1", success="false", resource_health_success="false"
    )
    set_image(mono, "good:v3")
    wait_series(operator, "trimtab_rollout_on_trial", name="mono", reason="Assessing")
    wait_series(operator, started, rollout_name="mono", name="mono-2")
    assert (operator.series(started), operator.series(completed)) == ([1], [])
    wait_trial(mono, "mono-2")
    force_promote(mono, "mono-2")
    wait_series(operator, completed, name="mono-2", success="true", forced_success="true")
    mono.wait_event("TrialForced", "Warning")
    assert counted(operator, mono.kind.name) == {
        "trials": 2,
        "failed_trials": 1,
        "forced_trials": 1,
    }

    wait_series(operator, "trimtab_rollout_keeps_undrained", kind=PIPELINES, name="hello")
    incomplete = {"drain_result": "DrainIncomplete", "drain_complete": "false"}
    wait_series(operator, "progressive_pipeline_drains", pipeline_rollout="hello", **incomplete)
    wait_series(operator, "numaplane_pipeline_progressive_completed", forced_success="false")
    assert counted(operator) == {"trials": 1, "passed_trials": 1}
    assert operator.series("monovertex_rollouts_running", namespace=ns.name) == [1]
    run(TOOLS / "promtool", "check", "metrics", stdin=operator.metrics())

    for rollout in (pipeline, mono, isb):
        rollout.delete()
    pipeline.annotate(ALLOW_DATA_LOSS)
    wait_until(lambda: ns.name not in operator.metrics(), "them to go", explain=operator.metrics)


def test_the_metrics_follow_a_controller(
    ns: Namespace, idle_operator: Operator, simulator: Simulator
) -> None:
    with controllers_enabled(ns.plane):
        operator = idle_operator
        operator.start()
        controller = ControllerRollout.settled(ns)
        pipeline = deploy(ns, edits={GRACE: 600})
        about = {"namespace": ns.name, "numaflowcontroller": controller.name, "phase": "Deployed"}
        wait_series(operator, "numaflow_controller_rollout_health", **about)
        wait_series(operator, "numaflow_controller_health", child_healthy="true", **about)

        stall(simulator, pipeline)
        controller.update({"version": NEW_VERSION})
        wait_series(operator, "numaflow_controller_rollout_paused_seconds", name=controller.name)
        assert operator.series("numaflow_controller_rollouts_running", version=NEW_VERSION) == [1]
        assert operator.series("numaflow_controller_rollouts_running") == [1]

        for rollout in (pipeline, IsbRollout(ns), controller):
            rollout.delete()
        pipeline.annotate(ALLOW_DATA_LOSS)
        wait_until(
            lambda: ns.name not in operator.metrics(), "them to go", explain=operator.metrics
        )
        operator.stop()


def test_the_manual_lists_what_is_served_and_the_counts_are_true(
    pipeline: PipelineRollout, operator: Operator, traffic: Traffic
) -> None:
    pipeline.update({IMAGE: "cat:v2"})
    pipeline.wait_settled()
    pipeline.edit_child({RPU: 777})
    pipeline.wait_event("DriftHealed")
    manual = (REPOSITORY / "docs" / "operations.md").read_text().partition("## Metrics")[2]
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", manual, re.MULTILINE))

    served = re.findall(r"^# TYPE (\w+)", operator.metrics(), re.MULTILINE)

    assert sorted(served) == sorted(re.findall(r"`(\w+)`", first_cells))
    wait_until(
        lambda: operator.series("numaplane_kube_request_total") == [len(traffic.requests())],
        "its count of requests to be the API server's",
    )
    traffic.settle()
    stems = ("pipeline_rollout", "isb_service_rollout")
    passes = [operator.series(f"{stem}_syncs_total")[0] for stem in stems]
    assert min(passes) > 0
    assert sum(passes) == sum(operator.series("numaplane_reconciliation_duration_seconds_count"))
    assert [operator.series(f"{stem}_sync_errors_total") for stem in stems] == [[0], [0]]
    assert operator.series("pipeline_rollout_queue_length") == [0]


def test_slow_clients_hold_up_neither_a_heal_nor_a_probe(
    pipeline: PipelineRollout, operator: Operator
) -> None:
    """More of them than it keeps connections: mute, stuck in mid-request, or not reading."""
    openings = (b"", b"GET /metrics HTTP/1.1\r\nHo", b"GET /metrics HTTP/1.1\r\nHost: h\r\n\r\n")
    with ExitStack() as connections:
        for port in (operator.metrics_port, operator.probe_port):
            for opening in openings * 70:
                client = connections.enter_context(socket.create_connection((LOOPBACK, port)))
                client.sendall(opening)
        last = connections.enter_context(socket.create_connection((LOOPBACK, operator.probe_port)))
        last.sendall(b"GET /healthz HTTP/1.1\r\n")

        pipeline.edit_child({RPU: 777})

        pipeline.wait_event("DriftHealed")
        assert operator.is_ready()
        assert operator.series("trimtab_heals_total", kind=PIPELINES) == [1]
        # All that was done without waiting for the slow ones to time out.
        last.sendall(b"Host: h\r\n\r\n")
        assert last.makefile("rb").readline().startswith(b"HTTP/1.1 200")


def test_the_log_is_json_at_the_configured_level_and_quiet_at_rest(
    pipeline: PipelineRollout, operator: Operator, traffic: Traffic
) -> None:
    ns = pipeline.ns

    def levels_of_a_heal_and_a_mistake(level: str, name: str) -> set[str]:
        # The complaint about the second shows that the first has been read.
        set_global_config(ns.plane, {"logLevel": level})
        set_global_config(ns.plane, {"deadlines": {name: "1s"}})
        operator.wait_for_log(name)
        start = len(operator.records())
        pipeline.edit_child({RPU: 777})
        pipeline.wait_child_value(RPU, 5)
        pipeline.wait_settled()
        PipelineRollout.create(ns, name, edits={"edges": []}).wait_event("InvalidSpec", "Warning")
        return {record["level"] for record in operator.records()[start:]}

    assert "debug" not in {record["level"] for record in operator.records()}
    assert levels_of_a_heal_and_a_mistake("warn", "first-mistake") == {"warn"}
    assert levels_of_a_heal_and_a_mistake("debug", "second-mistake") == {"debug", "info", "warn"}

    traffic.settle()
    at_rest = operator.log.text()
    traffic.assert_silent()
    assert operator.log.text() == at_rest
    records = [json.loads(line) for line in at_rest.splitlines()]
    assert all(datetime.strptime(it["time"], "%Y-%m-%dT%H:%M:%S.%f%z") for it in records)
    [heal] = (record for record in records if record["msg"].startswith("DriftHealed"))
    assert heal["object"].endswith(f"{ns.name}/hello")
    assert MEDDLER in heal["msg"]


def test_the_log_is_text_on_a_terminal(idle_operator: Operator) -> None:
    command: list[str | Path] = [
        PROGRAMS / "trimtab",
        "run",
        f"--kubeconfig={idle_operator.kubeconfig}",
    ]
    command += ["--metrics-bind-address=0", "--health-probe-bind-address=0"]
    screen, terminal = os.openpty()
    with (
        open(screen) as lines,  # noqa: PTH123
        subprocess.Popen(command, stderr=terminal, env=idle_operator.environment) as process,
    ):
        os.close(terminal)
        try:
            first = lines.readline()
        finally:
            process.kill()

    assert re.match(r"[\d-]{10}T[\d:]{8}Z info +Trimtab \S+ is starting", first)


@pytest.mark.settings(heal={"fightCount": 100})
def test_events_are_counted_combined_and_limited(
    pipeline: PipelineRollout, operator: Operator, traffic: Traffic
) -> None:
    def heal(field: str) -> None:
        healed = len(operator.records())
        pipeline.edit_child({field: 777})
        wait_until(lambda: operator.records()[healed:], "a heal")

    def counts() -> list[int]:
        return sorted(event["count"] for event in pipeline.events("DriftHealed"))

    for _ in range(3):
        heal(RPU)
    wait_until(
        lambda: counts() == [3], "one Event for the same heal", explain=lambda: str(counts())
    )

    for number in range(27):
        heal(f"unknown{number}")

    operator.stop()  # It sends what it has queued.
    assert operator.log.text().count("DriftHealed") == 30
    assert counts() == [*[1] * 8, 3, 14], "nine different ones, then one for the rest of 25"
    assert len(traffic.writes("events")) == 25
