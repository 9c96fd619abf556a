/* These stories keep an HTTP source at one address, whichever child takes its traffic. */
#include "tests/story/given.h"

#define SERVICE_LABEL "numaplane.numaproj.io/service"
#define BY_LABEL "selector={app.kubernetes.io/component: vertex, " SERVICE_LABEL ": p.in}"
#define BY_NAME(child)                                                                             \
    "selector={app.kubernetes.io/component: vertex, numaflow.numaproj.io/pipeline-name: " child    \
    ", numaflow.numaproj.io/vertex-name: in}"
#define IS_LABELLED "vertices[in].metadata.labels={" SERVICE_LABEL ": p.in}"
#define MONO_HTTP "source={http: {service: true}}"

STORY("a Service is named after the rollout, and outlasts a replacement")
{
    GIVEN_A_PIPELINE(HTTP);
    CHECK("Service/p-in", BY_LABEL,
          "ports=[{name: https, port: 8443, targetPort: 8443, protocol: TCP}]",
          ".metadata.ownerReferences[p].kind=PipelineRollout");
    CHECK("p-0", IS_LABELLED);
    EXPECT_REST_FOR("1h");
    HAND_EDIT("Service/p-in", "clusterIP=10.0.0.7");
    APPLY("p", REPLACING);
    SKIP_TO("[UpgradeFinished]");
    CHECK("p-1", IS_LABELLED);
    CHECK("Service/p-in", BY_LABEL, "clusterIP=10.0.0.7");
}

STORY("a Service is healed, follows the ports, and goes with its source")
{
    GIVEN_A_PIPELINE(HTTP);
    HAND_EDIT("Service/p-in", "selector.other=pod");
    EXPECT("patch Service/p-in [DriftHealed]");
    CHECK("Service/p-in", BY_LABEL);
    APPLY("p", "vertices[in].source.http.ports={http: 8090}");
    SETTLE();
    CHECK("Service/p-in", "ports[http].port=8090", "ports[https].port=8443");
    APPLY("p", "vertices[in].source.http.service=false");
    SETTLE();
    CHECK_GONE("Service/p-in");
    CHECK("p", ".status.objects=null");
}

STORY(
    "a source that runs without the label gets it only for a trial, which then shares its traffic")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, HTTP);
    HAND_EDIT("p-0", "vertices[in].metadata=null");
    SETTLE();
    CHECK("p-0", "vertices[in].metadata=null");
    CHECK("Service/p-in", BY_NAME("p-0"));
    APPLY("p", RISKY);
    SKIP_TO("update p-0");
    CHECK("Service/p-in", BY_NAME("p-0"));
    SETTLE();
    CHECK("Service/p-in", BY_LABEL);
    CHECK("p-0", IS_LABELLED, IMAGE("cat:v1"));
    CHECK("p-1", IS_LABELLED);
    SKIP_TO("p-0 is gone");
    CHECK("Service/p-in", BY_LABEL);
}

STORY("the trial that mends a crashing Pipeline gets its share of the traffic")
{
    GIVEN_A_PIPELINE(HTTP);
    APPLY("p", IMAGE("cat:crash"));
    SKIP_TO("p-0 is Running");
    APPLY("p", PROGRESSIVE, IMAGE("cat:v3"));
    SKIP_TO("create p-1");
    SETTLE();
    CHECK("Service/p-in", BY_LABEL);
}

STORY("somebody else's Service of that name is left alone")
{
    CREATE("Service", "p-in", "selector={mine: own}");
    GIVEN_A_PIPELINE(HTTP);
    CHECK("Service/p-in", "selector={mine: own}");
    CHECK("p", ".status.phase=Deployed", MESSAGE_HAS("Service p-in is somebody else's"));
    EXPECT_REST_FOR("1h");
}

STORY("the Service that Numaflow made for an adopted Pipeline is taken over, with its address")
{
    GIVEN_AN_ISB();
    CREATE("Pipeline", "p", "in > cat > out", HTTP, "interStepBufferServiceName=isb-0");
    CREATE("Service", "p-in", "clusterIP=10.0.0.7", BY_NAME("p"),
           ".metadata.labels={numaflow.numaproj.io/pipeline-name: p, "
           "numaflow.numaproj.io/vertex-name: in}",
           ".metadata.ownerReferences=[{kind: Vertex, name: p-in, uid: u, controller: true}]");
    SETTLE();
    GIVEN_A_PIPELINE(HTTP, ANNOTATED("adopt", "p"));
    CHECK("Service/p-in", BY_NAME("p"));
    CHECK("Service/p-in", "clusterIP=10.0.0.7",
          ".metadata.labels={numaplane.numaproj.io/tracking-id: p}",
          ".metadata.ownerReferences[p].kind=PipelineRollout");
    CHECK("Pipeline/p", ".metadata.generation=1");
}

STORY("new ports get no trial, as one Service cannot have both")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, HTTP);
    APPLY("p", RISKY, "vertices[in].source.http.ports={https: 9443}");
    PLAN("p", "NoTrial, Pausing, Update, Deploying, Resuming");
}

STORY("a MonoVertex with an HTTP source keeps its name")
{
    GIVEN_A_MONO_VERTEX(PROGRESSIVE, MONO_HTTP);
    CHECK("Service/mv", "selector={app.kubernetes.io/component: mono-vertex, "
                        "numaflow.numaproj.io/mono-vertex-name: mv-0}");
    APPLY("mv", SINK("sink:v2"));
    PLAN("mv", "NoTrial, Update");
    EXPECT("update mv-0 spec=sink:v2 [Updated]");
    SETTLE();
    DELETE("mv-0");
    SKIP_TO("create mv-0");
    APPLY("mv", ".spec.monoVertex.metadata.annotations={numaflow.numaproj.io/instance: other}");
    SKIP_TO("create mv-0");
    CHECK("mv-0", ".metadata.annotations~other");
}

STORY("pods that crash are not polled for the label of their Service")
{
    GIVEN_A_PIPELINE(PROGRESSIVE, HTTP, IMAGE("crash:v1"));
    VERTICES_CANNOT_BE_WATCHED();
    APPLY("p", IMAGE("crash:v2"));
    SKIP_TO("verdict=Failure");
    SKIP_TO("DrainIncomplete");
    SETTLE();
    EXPECT_REST_FOR("1h");
}
