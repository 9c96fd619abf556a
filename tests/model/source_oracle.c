#include "tests/model/source_oracle.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/numaflow/api.h"
#include "rollout/plan/api.h"
#include "tests/model/specs.h"

void source_oracle_judge(struct world *world, json_t *notes, const struct api_change *change)
{
    const json_t *child = change->after;
    const json_t *stream = spec_stream(json_at(child, "spec"));
    bool is_pipeline = streq(change->plural, numaflow_pipelines.plural);
    if (!stream || !streq(change->writer, FIELD_MANAGER) || !k8s_controller(child) ||
        !(is_pipeline || streq(change->plural, numaflow_mono_vertices.plural)) ||
        json_equal(stream, spec_stream(json_at(change->before, "spec"))))
        return;

    AUTO_FREE char *derived = xasprintf("numaflow-%s-%s-%s", k8s_name(child),
                                        is_pipeline ? "in" : "mvtx", json_str_at(stream, "stream"));
    const char *consumer = str_or(json_str_at(stream, "consumer"), derived);
    const char *rollout = json_str_at(k8s_controller(child), "name");
    if (!json_at(notes, rollout))
        json_put_at(notes, json_string(consumer), rollout);
    world_require(world, streq(consumer, json_str_at(notes, rollout)),
                  "%s replays its stream, as consumer %s", k8s_name(child), consumer);
}
