/* These stories make a change of each kind in docs/changes.md, and see it take its class's route.
 */
#include "tests/story/given.h"

#define CAT "vertices[cat]."
#define ON_A_CLAIM REDUCE(persistentVolumeClaim)
#define RESOURCES "resources={limits: {cpu: '1'}}"

struct change {
    const char *edit;
    const char *start; /* a field that it has before, or NULL */
};

/* A reduce's windows are given up, so that the route shows. */
static void change_a_pipeline(const struct change *change)
{
    CASE(change->edit);
    GIVEN_A_PIPELINE(ON_UNDRAINED("Proceed"), change->start);
    APPLY("p", change->edit);
}

static void expect_a_drain_for(const struct change *change, const char *class)
{
    change_a_pipeline(change);
    SKIP_TO("patch p-0 desiredPhase=Paused");
    CHECK("p", class);
    SKIP_TO("p-0 is Paused, drained");
    SKIP_TO("UpgradeFinished");
    CHECK_UPDATES_WERE_DRAINED();
}

STORY("a pipeline's direct changes are made with no pause")
{
    static const struct change changes[] = {
        {"vertices[in].source.generator.rpu=10"},
        {SCALE(cat, 2, 4)},
        {BATCH(10)},
        {CAT "udf.container." RESOURCES},
        {CAT "udf.groupBy.window.fixed.length=60s", REDUCE(emptyDir)},
        {"edges=[{from: cat, to: out}, {from: in, to: cat}]"},
        {"vertices=[{name: out, sink: {log: {}}}, {name: cat, udf: {container: {image: 'cat:v1'}}},"
         " {name: in, source: {generator: {rpu: 5}}}]"},
    };
    for (size_t i = 0; i < COUNT(changes); i++) {
        change_a_pipeline(&changes[i]);
        PLAN("p", "Update");
        SETTLE();
        CHECK("p-0", changes[i].edit, ".metadata.generation=2");
    }
}

STORY("a pipeline's risky changes are made while it is drained")
{
    static const struct change changes[] = {
        {IMAGE("cat:v2")},
        {CAT "udf.container.env=[{name: A, value: '1'}]"},
        {CAT "volumes=[{name: tmp, emptyDir: {}}]"},
        {"vertices[out].sink={blackhole: {}}"},
        {"edges[1].conditions={tags: {values: [even]}}"},
        {"in > cat > dog > out"},
        {CAT "partitions=2"},
        {"templates.vertex.priorityClassName=high"},
    };
    for (size_t i = 0; i < COUNT(changes); i++) {
        expect_a_drain_for(&changes[i], ".status.pendingChange.class=risky");
        CHECK("p-0", changes[i].edit);
    }
}

STORY("a pipeline's destructive changes are made while it is drained")
{
    static const struct change changes[] = {
        {"in > out"},
        {"in > dog > out"},
        {CAT "partitions=1", CAT "partitions=2"},
        {CAT "udf.groupBy.window.fixed.length=5s", ON_A_CLAIM},
        {"interStepBuffer.compression.type=lz4"},
    };
    for (size_t i = 0; i < COUNT(changes); i++) {
        expect_a_drain_for(&changes[i], ".status.pendingChange.class=destructive");
        CHECK("p-0", changes[i].edit);
    }
}

STORY("what Numaflow cannot change in place replaces the drained Pipeline")
{
    static const struct change changes[] = {
        {REDUCE(emptyDir)},
        {CAT "partitions=2", ON_A_CLAIM},
        {CAT "udf.groupBy.storage={no_store: {}}", ON_A_CLAIM},
    };
    for (size_t i = 0; i < COUNT(changes); i++) {
        expect_a_drain_for(&changes[i], ".status.pendingChange.class=replace");
        CHECK_GONE("p-0");
        CHECK("p-1", changes[i].edit);
    }
}

static void change_an_isb(const struct change *change)
{
    CASE(change->edit);
    GIVEN_AN_ISB(change->start);
    GIVEN_A_PIPELINE();
    APPLY("isb", change->edit);
}

STORY("an ISB's direct changes pause nothing")
{
    static const struct change changes[] = {
        {"jetstream.containerTemplate." RESOURCES},
        {"jetstream.nodeSelector={disk: ssd}"},
    };
    for (size_t i = 0; i < COUNT(changes); i++) {
        change_an_isb(&changes[i]);
        SETTLE();
        CHECK("isb-0", changes[i].edit);
        CHECK("p-0", ".metadata.generation=1");
    }
}

STORY("what an ISB cannot take in place replaces it and its pipeline")
{
    static const struct change changes[] = {
        {"jetstream.nodeSelector={disk: ssd}", ISB_REPLICAS(1)},
        {"jetstream.encryption=true"},
        {ISB_REPLICAS(5)},
        {PERSISTENT},
    };
    for (size_t i = 0; i < COUNT(changes); i++) {
        change_an_isb(&changes[i]);
        SKIP_TO("patch p-0 desiredPhase=Paused");
        CHECK("p", ".status.pendingChange.class=replace");
        SKIP_TO("isb-0 is gone");
        CHECK("isb-1", changes[i].edit);
        CHECK("p-1", "interStepBufferServiceName=isb-1");
    }
}
