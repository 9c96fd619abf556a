"""What works on any workstation, and in a pod only if the image has the files for it."""

import ssl
import zoneinfo
from datetime import datetime, timedelta

import yaml

from tests.cluster import kinds
from tests.cluster.objects import Object
from tests.cluster.wait import wait_until
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import MonoVertexRollout
from tests.e2e.harness.specs import SINK_IMAGE
from tests.numaflow.install.installation import NAME, Installation
from tests.numaflow.install.releases import Release

TRUST_STORE = "etc/ssl/certs/ca-certificates.crt"


def test_a_window_opens_by_the_time_of_its_zone(running: Installation) -> None:
    # It is 5:45 ahead of UTC, so no other zone's whole hour can pass for its own.
    zone = zoneinfo.ZoneInfo("Asia/Kathmandu")
    opens = (datetime.now(zone) + timedelta(hours=3)).replace(minute=0, second=0, microsecond=0)
    window = {"from": f"{opens:%H}:00", "to": f"{opens:%H}:30", "timeZone": zone.key}
    ns = Namespace(running.plane)
    policy = {"metadata": {"name": "nights"}, "spec": {"gather": "0s", "windows": [window]}}
    ns.create(kinds.POLICY, policy)
    rollout = MonoVertexRollout.create(ns)
    rollout.wait_child(bool, "created")
    ns.wait_for(kinds.POLICY, "nights", lambda it: it["status"]["selected"], "in force")

    rollout.update({SINK_IMAGE: "sink:v2"})

    status = rollout.wait_status(lambda it: it["waiting"]["reason"] == "PolicyWindow", "held")
    assert datetime.strptime(status["waiting"]["deadline"], "%Y-%m-%dT%H:%M:%S%z") == opens


def test_a_kubeconfig_without_an_authority_goes_by_the_images_trust_store(
    running: Installation, new: Release
) -> None:
    """No public authority vouches for this server, so the store is then swapped for its own."""
    assert ssl.create_default_context(cafile=new.image.root / TRUST_STORE).get_ca_certs()
    token = "/var/run/secrets/kubernetes.io/serviceaccount/token"
    by_name = running.plane.credentials.kubeconfig(NAME, {"tokenFile": token})
    config = yaml.safe_load(by_name.read_text())
    config["clusters"][0]["cluster"] = {"server": "https://kubernetes.default.svc"}
    data = {"config": yaml.safe_dump(config)}
    running.api.create(kinds.CONFIG_MAP, {"metadata": {"name": "kubeconfig"}, "data": data})

    def mount(path: str, config_map: Object) -> None:
        name = config_map["name"].partition(".")[0]
        container = {
            "name": NAME,
            "env": [{"name": "KUBECONFIG", "value": "/kube/config"}],
            "volumeMounts": [{"name": name, "mountPath": path}],
        }
        pod = {"containers": [container], "volumes": [{"name": name, "configMap": config_map}]}
        patch = yaml.safe_dump({"spec": {"template": {"spec": pod}}})
        running.plane.kubectl(
            "patch", "deployment", NAME, f"-n{running.api.namespace}", "-p", patch
        )

    mount("/kube", {"name": "kubeconfig"})
    wait_until(
        lambda: any("unable to get local issuer" in running.log(it) for it in running.pods()),
        "a pod to refuse the server's certificate",
    )

    items = [{"key": "ca.crt", "path": "ca-certificates.crt"}]
    mount("/etc/ssl/certs", {"name": "kube-root-ca.crt", "items": items})
    running.wait_rolled_out()
    assert "is starting, on https://kubernetes.default.svc" in running.log(running.wait_leader())
