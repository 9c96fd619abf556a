"""The kinds of API object that the tests handle."""

from dataclasses import dataclass

NUMAFLOW = "numaflow.numaproj.io/v1alpha1"
NUMAPLANE = "numaplane.numaproj.io/v1alpha1"
RBAC = "rbac.authorization.k8s.io/v1"


@dataclass(frozen=True)
class Kind:
    api_version: str
    name: str
    plural: str

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    @property
    def root(self) -> str:
        return f"/apis/{self.api_version}" if self.group else f"/api/{self.api_version}"

    def path(self, namespace: str | None = None, *rest: str) -> str:
        scope = [] if namespace is None else ["namespaces", namespace]
        return "/".join([self.root, *scope, self.plural, *rest])


PIPELINE_ROLLOUT = Kind(NUMAPLANE, "PipelineRollout", "pipelinerollouts")
ISB_ROLLOUT = Kind(NUMAPLANE, "ISBServiceRollout", "isbservicerollouts")
MONO_VERTEX_ROLLOUT = Kind(NUMAPLANE, "MonoVertexRollout", "monovertexrollouts")
CONTROLLER_ROLLOUT = Kind(NUMAPLANE, "NumaflowControllerRollout", "numaflowcontrollerrollouts")
CONTROLLER = Kind(NUMAPLANE, "NumaflowController", "numaflowcontrollers")
POLICY = Kind(NUMAPLANE, "RolloutPolicy", "rolloutpolicies")

PIPELINE = Kind(NUMAFLOW, "Pipeline", "pipelines")
VERTEX = Kind(NUMAFLOW, "Vertex", "vertices")
ISB = Kind(NUMAFLOW, "InterStepBufferService", "interstepbufferservices")
MONO_VERTEX = Kind(NUMAFLOW, "MonoVertex", "monovertices")
SERVING_PIPELINE = Kind(NUMAFLOW, "ServingPipeline", "servingpipelines")

CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
EVENT = Kind("v1", "Event", "events")
NAMESPACE = Kind("v1", "Namespace", "namespaces")
SECRET = Kind("v1", "Secret", "secrets")
SERVICE = Kind("v1", "Service", "services")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts")
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")
STATEFUL_SET = Kind("apps/v1", "StatefulSet", "statefulsets")
AUTOSCALER = Kind("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers")
JOB = Kind("batch/v1", "Job", "jobs")
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases")
DISRUPTION_BUDGET = Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets")
CRD = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions")
ACCESS_REVIEW = Kind("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews")
ROLE = Kind(RBAC, "Role", "roles")
ROLE_BINDING = Kind(RBAC, "RoleBinding", "rolebindings")
CLUSTER_ROLE = Kind(RBAC, "ClusterRole", "clusterroles")
CLUSTER_ROLE_BINDING = Kind(RBAC, "ClusterRoleBinding", "clusterrolebindings")
MUTATING_WEBHOOK = Kind(
    "admissionregistration.k8s.io/v1",
    "MutatingWebhookConfiguration",
    "mutatingwebhookconfigurations",
)
