#include "rollout/api/limits.h"

#include "core/text.h"
#include "core/yaml.h"
#include "heal/path.h"
#include "k8s/object.h"
#include "rollout/api/render.h"
#include "rollout/numaflow/change/pod_inputs.h"

enum {
    AS_DECLARED = 100, /* percent of a limit */
    AS_STORED = 150,
};

const struct extent spec_limit = {20000, 1280 << 10};
static const struct extent repeated_limit = {50000, 4 << 20};
const struct extent riders_limit = {7500, 512 << 10};
const struct extent analysis_limit = {10000, 1 << 20};

static struct extent scaled(struct extent limit, size_t percent)
{
    return (struct extent){limit.values * percent / AS_DECLARED,
                           limit.bytes * percent / AS_DECLARED};
}

static bool check_size(const json_t *value, size_t percent, struct problems *problems)
{
    AUTO_FREE char *excess = extent_excess(extent_of(value), scaled(spec_limit, percent));
    if (excess)
        problem_at(problems, NULL, "holds %s; split it, or move data into ConfigMaps", excess);
    return !excess;
}

static bool check_count(const json_t *holder, const char *key, size_t limit, const char *way_out,
                        struct problems *problems)
{
    size_t count = json_array_size(json_at(holder, key));
    if (count > limit)
        problem_at(problems, key, "has %zu items, and the limit is %zu; %s", count, limit, way_out);
    return count <= limit;
}

static bool check_graph(const json_t *spec, size_t percent, struct problems *problems)
{
    const char *way_out = "split the pipeline";
    return check_count(spec, "vertices", VERTEX_LIMIT * percent / AS_DECLARED, way_out, problems) &&
           check_count(spec, "edges", EDGE_LIMIT * percent / AS_DECLARED, way_out, problems);
}

static bool check_repeats(const json_t *spec, size_t percent, struct problems *problems)
{
    AUTO_FREE char *excess =
        extent_excess(pod_inputs_repeated(spec), scaled(repeated_limit, percent));
    if (excess)
        problem_at(problems, NULL,
                   "what its reduces and JetStream sources inherit, from templates.vertex, limits "
                   "and watermark, comes to %s; make those smaller, or split the pipeline",
                   excess);
    return !excess;
}

static bool check_buffer_config(const json_t *spec, struct problems *problems)
{
    const char *text = json_str_at(spec, "jetstream", "bufferConfig");
    if (!text || yaml_is_small(span_of(text)))
        return true;
    problem_at(problems, "jetstream.bufferConfig",
               "has more than %d bytes, or more than %d values of its own or from aliases; keep to "
               "Numaflow's options",
               YAML_SMALL_BYTES, YAML_SMALL_VALUES);
    return false;
}

/* It is measured again with its templates filled in, which can triple it. */
static bool check_declaration(const struct rollout_kind *kind, const json_t *rollout,
                              const char *child, struct problems *problems)
{
    const json_t *whole = json_at(rollout, "spec");
    json_array_clear(problems->path);
    path_push_key(problems->path, "spec");
    path_push_key(problems->path, "heal");
    if (!check_count(json_at(whole, "heal"), "ignore", IGNORED_PATH_LIMIT,
                     "cover many with one, as in vertices[*].scale", problems))
        return false;
    path_pop(problems->path);
    if (!check_size(whole, AS_DECLARED, problems))
        return false;
    AUTO_JSON json_t *rendered =
        render_for_child(whole, kind, str_or(k8s_namespace(rollout), "default"), child);
    return rendered == whole || check_size(rendered, AS_DECLARED, problems);
}

static void enter_spec(const struct rollout_kind *kind, struct problems *problems)
{
    json_array_clear(problems->path);
    for (const char *const *key = JSON_PATH("spec", kind->definition, "spec"); *key; key++)
        path_push_key(problems->path, *key);
}

bool limits_check_rollout(const struct rollout_kind *kind, const json_t *rollout, const char *child,
                          struct problems *problems)
{
    const json_t *spec = kind->bare ? NULL : rollout_spec(kind, rollout);
    enter_spec(kind, problems);
    if (!check_graph(spec, AS_DECLARED, problems) ||
        !check_declaration(kind, rollout, child, problems))
        return false;
    enter_spec(kind, problems);
    return check_repeats(spec, AS_DECLARED, problems) && check_buffer_config(spec, problems);
}

bool limits_check_child(const json_t *spec, struct problems *problems)
{
    return check_graph(spec, AS_STORED, problems) && check_size(spec, AS_STORED, problems) &&
           check_repeats(spec, AS_STORED, problems);
}
