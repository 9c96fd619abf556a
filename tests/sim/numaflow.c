#include "tests/sim/numaflow.h"

#include "core/scan.h"
#include "core/text.h"

#include <inttypes.h>
#include <xxhash.h>

const struct k8s_resource sim_pipelines = {NUMAFLOW "v1alpha1", "Pipeline", "pipelines"};
const struct k8s_resource sim_vertices = {NUMAFLOW "v1alpha1", "Vertex", "vertices"};
const struct k8s_resource sim_mono_vertices = {NUMAFLOW "v1alpha1", "MonoVertex", "monovertices"};
const struct k8s_resource sim_isbs = {NUMAFLOW "v1alpha1", "InterStepBufferService",
                                      "interstepbufferservices"};

struct short_text sim_hash(const json_t *value)
{
    AUTO_BUF struct buf text = {0};
    json_write_as(&text, value, JSON_SORT_KEYS);
    struct short_text hash;
    snprintf(hash.text, sizeof hash.text, "%016" PRIx64, XXH3_64bits(text.data, text.length));
    return hash;
}

json_t *sim_child_new(const struct k8s_resource *resource, const json_t *parent, const char *name,
                      const char *manager, const char *component)
{
    json_t *child = k8s_object_new(resource, k8s_namespace(parent), name);
    k8s_set_label(child, "app.kubernetes.io/part-of", "numaflow");
    k8s_set_label(child, "app.kubernetes.io/managed-by", manager);
    k8s_set_label(child, "app.kubernetes.io/component", component);
    return child;
}

void sim_set_written_at(json_t *object, msec_t now)
{
    k8s_set_annotation(object, KEY_WRITTEN_AT, timestamp_format_micro(now).text);
}

msec_t sim_written_at(const json_t *object)
{
    return timestamp_parse(k8s_annotation(object, KEY_WRITTEN_AT));
}

const char *sim_isb_name(const json_t *object)
{
    return str_or(json_str_at(object, "spec", "interStepBufferServiceName"), "default");
}

bool sim_wants_pause(const json_t *object)
{
    return streq(json_str_at(object, "spec", "lifecycle", "desiredPhase"), "Paused");
}
