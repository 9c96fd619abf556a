"""Trimtab's own manifests, as an Application. There is no node, so its pods never start."""

import pytest

from tests.argocd.application import SELF_HEAL, SYNC_OPTIONS, Application
from tests.argocd.installation import ArgoCd
from tests.cluster.crds import rollout_crds
from tests.cluster.credentials import SYSTEM_NAMESPACE
from tests.cluster.kinds import CLUSTER_ROLE, CRD, DEPLOYMENT, NAMESPACE
from tests.cluster.paths import MANIFESTS
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import name_of


@pytest.mark.private_plane(rollout_crds=False)
@pytest.mark.parametrize("server_side", ["false", "true"])
def test_the_install_is_synced_and_its_deletion_keeps_the_crds(
    argocd: ArgoCd, ns: Namespace, server_side: str
) -> None:
    cluster, system = ns.within(None), ns.within(SYSTEM_NAMESPACE)
    edits = {
        # ArgoCD reads the whole API's schema again at each write to a CRD, so its view lags here.
        SELF_HEAL: False,
        "destination.namespace": SYSTEM_NAMESPACE,
        SYNC_OPTIONS: [f"ServerSideApply={server_side}"],
    }
    app = Application(argocd, ns, edits)

    app.commit_copy(MANIFESTS)
    app.wait_sync("Succeeded")
    app.wait_status(lambda it: it["sync"]["status"] == "Synced", "Synced")
    assert system.names(DEPLOYMENT) == ["trimtab"]

    app.delete("foreground")
    app.wait_gone()
    assert not system.names(DEPLOYMENT)
    assert not [name for name in cluster.names(CLUSTER_ROLE) if "trimtab" in name]
    kept = [cluster.get(CRD, name_of(crd)) for crd in rollout_crds()]
    for obj in (*kept, cluster.get(NAMESPACE, SYSTEM_NAMESPACE)):
        assert "deletionTimestamp" not in obj["metadata"]
