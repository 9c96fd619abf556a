"""Reaching the API server, and keeping in step with it."""

import json
from http import HTTPStatus
from pathlib import Path

import pytest
import yaml

from tests.cluster.control_plane import ControlPlane
from tests.cluster.crds import numaflow_crds, rollout_crds
from tests.cluster.credentials import OPERATOR
from tests.cluster.kinds import ISB, PIPELINE
from tests.cluster.pki import Authority
from tests.cluster.programs import Operator, Simulator
from tests.cluster.wait import wait_until
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import side_by_side
from tests.e2e.harness.proxy import Call, Proxy, Reply, Tripwire
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout, deploy
from tests.e2e.harness.specs import RPU, pipeline_spec
from tests.e2e.harness.traffic import Traffic

PAGE_SIZE = 500


def assert_at_work(ns: Namespace, name: str = "default") -> None:
    IsbRollout.create(ns, name)
    ns.wait_for(ISB, f"{name}-0")


def wait_retries(proxy_calls: list[Call]) -> None:
    wait_until(lambda: len(proxy_calls) > 2 * len({it.resource for it in proxy_calls}), "retries")


def test_a_client_certificate_logs_in(ns: Namespace, idle_operator: Operator) -> None:
    idle_operator.kubeconfig = ns.plane.credentials.certificate_kubeconfig(OPERATOR)
    idle_operator.start()
    assert_at_work(ns)


def test_a_server_under_another_authority_gets_no_request(
    idle_operator: Operator, traffic: Traffic, tmp_path: Path
) -> None:
    assert idle_operator.kubeconfig
    config = yaml.safe_load(idle_operator.kubeconfig.read_text())
    cluster = config["clusters"][0]["cluster"]
    del cluster["certificate-authority-data"]
    cluster["certificate-authority"] = str(Authority(tmp_path).certificate)
    idle_operator.kubeconfig.write_text(yaml.safe_dump(config))

    idle_operator.start(wait=False)

    idle_operator.wait_for_log("certificate")
    assert not idle_operator.is_ready()
    assert not traffic.requests()


def test_a_refused_token_is_reported_once_and_read_again(
    ns: Namespace, proxy: Proxy, idle_operator: Operator, tmp_path: Path
) -> None:
    calls: list[Call] = []

    def take_note(call: Call) -> Reply | None:
        calls.append(call)
        return call.forward()

    proxy.fault = take_note
    token = tmp_path / "token"
    token.write_text("wrong")
    idle_operator.kubeconfig = proxy.kubeconfig({"tokenFile": str(token)})
    idle_operator.start(wait=False)

    wait_retries(calls)
    assert len([it for it in idle_operator.records() if it["level"] == "error"]) == 1
    assert "credential" in idle_operator.log.text()
    assert not idle_operator.is_ready()

    token.write_text(ns.plane.credentials.tokens[OPERATOR])
    idle_operator.wait_ready()
    assert_at_work(ns)


def test_a_rotated_token_is_picked_up(
    ns: Namespace, proxy: Proxy, idle_operator: Operator, tmp_path: Path
) -> None:
    """numaplane#1000"""
    old, new = (ns.plane.credentials.tokens[user] for user in (OPERATOR, "admin"))
    token = tmp_path / "token"
    token.write_text(old)
    idle_operator.kubeconfig = proxy.kubeconfig({"tokenFile": str(token)})
    idle_operator.start()

    token.write_text(new)
    expired = Reply.refusal(HTTPStatus.UNAUTHORIZED)
    proxy.fault = lambda call: expired if call.token == old else call.forward()

    assert_at_work(ns)


@pytest.mark.private_plane(rollout_crds=False)
@pytest.mark.parametrize("crds", ["none"])
def test_it_waits_for_its_server_and_its_crds_and_outlives_a_restart(
    plane: ControlPlane, ns: Namespace, idle_operator: Operator
) -> None:
    plane.stop_api_server()
    idle_operator.start(wait=False)
    assert plane.url in idle_operator.wait_for_log("cannot reach")

    plane.start_api_server()
    assert "manifests/crds" in idle_operator.wait_for_log("no kind PipelineRollout")
    assert "install Numaflow" in idle_operator.wait_for_log("no kind InterStepBufferService")
    assert not idle_operator.is_ready()

    plane.install_crds([*rollout_crds(), *numaflow_crds()])
    idle_operator.wait_ready()
    assert_at_work(ns)
    assert idle_operator.log.text().count("cannot reach") == 1
    assert idle_operator.log.text().count("no kind PipelineRollout") == 1

    IsbRollout(ns).wait_phase("Deployed")
    plane.restart_api_server()
    IsbRollout(ns).edit_child({"jetstream.priority": 1})
    IsbRollout(ns).wait_child_value("jetstream.priority", None)


def test_a_forgotten_watch_is_made_up_for_by_a_list(
    ns: Namespace, proxy: Proxy, idle_operator: Operator
) -> None:
    gone = Reply.refusal(HTTPStatus.GONE)
    forgetful = {ISB.plural}
    proxy.fault = lambda call: (
        gone if call.is_watch and call.resource in forgetful else call.forward()
    )
    idle_operator.kubeconfig = proxy.kubeconfig()
    idle_operator.start()
    isb = IsbRollout.create(ns)
    isb.wait_phase("Deployed")

    ns.delete(ISB, "default-0")
    forgetful.clear()

    ns.wait_for(ISB, "default-1")


def test_a_child_beyond_the_first_page_is_found(
    pipeline: PipelineRollout, simulator: Simulator, operator: Operator, traffic: Traffic
) -> None:
    traffic.settle()
    operator.stop()
    simulator.stop()
    others = {
        f"a{number}": {"metadata": {"name": f"a{number}"}, "spec": pipeline_spec()}
        for number in range(PAGE_SIZE)
    }
    side_by_side(others, lambda other: pipeline.ns.create(PIPELINE, other))
    traffic.mark()

    operator.start()

    traffic.settle()
    assert [it for it in traffic.requests() if it.resource == "pipelines" and "continue" in it.uri]
    assert not traffic.writes()


@pytest.mark.usefixtures("simulator", "proxied_operator")
def test_a_late_reply_does_not_replace_newer_news(ns: Namespace, proxy: Proxy) -> None:
    """argo-rollouts#4073: the reply to an update arrives after the watch has shown a hand edit."""
    pipeline = deploy(ns)

    def overtake() -> None:
        pipeline.edit_child({RPU: 99})
        pipeline.wait_child_phase("Running")

    proxy.faults[ns.name] = tripwire = Tripwire(1, overtake, ["pipelines"])
    pipeline.update({RPU: 10})
    tripwire.wait()

    pipeline.wait_child_value(RPU, 10)
    pipeline.wait_settled("hello-0")


@pytest.mark.usefixtures("simulator", "proxied_operator")
def test_a_create_whose_reply_is_lost_makes_one_child(ns: Namespace, proxy: Proxy) -> None:
    lost: list[str] = []

    def lose_replies_to_creates(call: Call) -> Reply | None:
        reply = call.forward()
        if reply and reply.status == HTTPStatus.CREATED and call.is_write:
            lost.append(json.loads(reply.body)["kind"])
            return None
        return reply

    proxy.faults[ns.name] = lose_replies_to_creates
    pipeline = deploy(ns)

    assert {ISB.name, PIPELINE.name} <= set(lost)
    assert (ns.names(ISB), ns.names(PIPELINE)) == (["default-0"], ["hello-0"])
    assert pipeline.status()["nameCount"] == 1
