#include "tests/model/source_oracle.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/numaflow/api.h"
#include "tests/model/users.h"

void source_oracle_judge(struct world *world, json_t *notes, const struct api_change *change)
{
    const json_t *child = change->after;
    const json_t *stream = spec_stream(json_at(child, "spec"));
    bool is_pipeline = streq(change->plural, numaflow_pipelines.plural);
    if (!stream || !str_in(change->writer, FIELD_MANAGER, STRANGER) ||
        !(is_pipeline || streq(change->plural, numaflow_mono_vertices.plural)) ||
        json_equal(stream, spec_stream(json_at(change->before, "spec"))))
        return;

    AUTO_FREE char *derived = xasprintf("numaflow-%s-%s-%s", k8s_name(child),
                                        is_pipeline ? "in" : "mvtx", json_str_at(stream, "stream"));
    const char *consumer = str_or(json_str_at(stream, "consumer"), derived);
    struct name rollout = users_parent(k8s_name(child));
    if (!json_at(notes, rollout.text))
        json_put_at(notes, json_string(consumer), rollout.text);
    world_require(world, streq(consumer, json_str_at(notes, rollout.text)),
                  "%s replays its stream, as consumer %s", k8s_name(child), consumer);
}
