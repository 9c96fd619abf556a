"""Argo Rollouts' kinds. Its controller does not run: the tests play its part."""

from tests.cluster.api import Api
from tests.cluster.crds import schemaless_crd
from tests.cluster.kinds import Kind
from tests.cluster.objects import Object

_ARGO = "argoproj.io/v1alpha1"
ANALYSIS_RUN = Kind(_ARGO, "AnalysisRun", "analysisruns")
ANALYSIS_TEMPLATE = Kind(_ARGO, "AnalysisTemplate", "analysistemplates")
CLUSTER_ANALYSIS_TEMPLATE = Kind(_ARGO, "ClusterAnalysisTemplate", "clusteranalysistemplates")


def analysis_crds() -> list[Object]:
    crds = [schemaless_crd(it) for it in (ANALYSIS_RUN, ANALYSIS_TEMPLATE)]
    return [*crds, schemaless_crd(CLUSTER_ANALYSIS_TEMPLATE, scope="Cluster")]


def metric(name: str, query: str = "up") -> Object:
    return {"name": name, "provider": {"prometheus": {"query": query}}}


def create_template(api: Api, name: str = "checks", **spec: object) -> Object:
    """Create one with a metric of its name, in the scope of `api`. Return a reference to it."""
    kind = ANALYSIS_TEMPLATE if api.namespace else CLUSTER_ANALYSIS_TEMPLATE
    api.create(kind, {"metadata": {"name": name}, "spec": {"metrics": [metric(name)]} | spec})
    return {"templateName": name, "clusterScope": not api.namespace}


def end_run(api: Api, name: str, phase: str) -> None:
    """Give the run this phase, once it exists."""
    __tracebackhide__ = True
    api.wait_for(ANALYSIS_RUN, name, what="created")
    api.patch_status(ANALYSIS_RUN, name, {"phase": phase})
