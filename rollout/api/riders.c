#include "rollout/api/riders.h"

#include "core/text.h"
#include "heal/path.h"
#include "k8s/object.h"
#include "rollout/api/limits.h"
#include "rollout/api/manifest.h"
#include "rollout/api/render.h"

#include <string.h>

enum {
    VERTEX_NAME_LIMIT = 63
};

/* `vertex` is NULL for a rider of the child as a whole. */
static json_t *render_one(const struct rollout_kind *kind, const json_t *rollout,
                          const json_t *rider, const char *child, const char *vertex)
{
    AUTO_JSON json_t *variables =
        render_variables(kind, str_or(k8s_namespace(rollout), "default"), child);
    json_put_at(variables, json_string(vertex), "vertex-name");
    return render(json_at(rider, "definition"), variables);
}

static bool is_per_vertex(const struct rollout_kind *kind, const json_t *rider)
{
    return kind->uses_isb && json_true_at(rider, "perVertex");
}

/* The names of the vertices that get a copy; one JSON null for a single copy. */
static json_t *copies_of(const struct rollout_kind *kind, const json_t *rider, const json_t *spec)
{
    if (!is_per_vertex(kind, rider))
        return json_pack("[n]");
    json_t *names = json_array();
    const json_t *vertices = json_at(spec, "vertices");
    /* Numaflow runs none with a longer name, which each template would repeat. */
    JSON_EACH (vertex, vertices)
        if (json_string_length(json_at(vertex, "name")) <= VERTEX_NAME_LIMIT)
            json_array_append(names, json_at(vertex, "name"));
    return names;
}

static void add_copies(const struct rollout_kind *kind, const json_t *rollout, const json_t *rider,
                       const char *child, const json_t *spec, json_t *manifests)
{
    AUTO_JSON json_t *copies = copies_of(kind, rider, spec);
    JSON_EACH (copy, copies) {
        const char *vertex = json_string_value(copy);
        AUTO_JSON json_t *definition = render_one(kind, rollout, rider, child, vertex);
        AUTO_FREE char *name = xasprintf("%s-%s%s%s", k8s_name(definition), child,
                                         vertex ? "-" : "", str_or(vertex, ""));
        json_array_append_new(manifests, manifest_new(definition, name));
    }
}

json_t *riders_render(const struct rollout_kind *kind, const json_t *rollout, const char *child,
                      const json_t *spec, bool only_progressive)
{
    json_t *manifests = json_array();
    const json_t *riders = json_at(rollout, "spec", "riders");
    JSON_EACH (rider, riders)
        if (!only_progressive || json_true_at(rider, "progressive"))
            add_copies(kind, rollout, rider, child, spec, manifests);
    return manifests;
}

static const char *longest_of(const json_t *names)
{
    const json_t *longest = json_array_get(names, 0);
    JSON_EACH (name, names)
        if (json_string_length(name) > json_string_length(longest))
            longest = name;
    return json_string_value(longest);
}

/* The number of riders must be within its limit. */
static struct extent extent_of_copies(const struct rollout_kind *kind, const json_t *rollout,
                                      const char *child, const json_t *spec)
{
    struct extent total = {0};
    JSON_EACH (rider, json_at(rollout, "spec", "riders")) {
        AUTO_JSON json_t *copies = copies_of(kind, rider, spec);
        AUTO_JSON json_t *largest = render_one(kind, rollout, rider, child, longest_of(copies));
        extent_add(&total, extent_of(largest), json_array_size(copies));
    }
    return total;
}

char *riders_excess(const struct rollout_kind *kind, const json_t *rollout, const char *child,
                    const json_t *spec)
{
    size_t count = 0;
    JSON_EACH (rider, json_at(rollout, "spec", "riders"))
        count += is_per_vertex(kind, rider) ? json_array_size(json_at(spec, "vertices")) : 1;
    return count > RIDER_LIMIT
               ? xasprintf("%zu objects, and the limit is %d", count, RIDER_LIMIT)
               : extent_excess(extent_of_copies(kind, rollout, child, spec), riders_limit);
}

static bool check_size(const struct rollout_kind *kind, const json_t *rollout, const char *child,
                       struct problems *problems)
{
    const char *way_out = "use fewer or smaller ones, or drop perVertex";
    const json_t *spec = rollout_spec(kind, rollout);
    AUTO_FREE char *alone = riders_excess(kind, rollout, child, spec);
    if (alone) {
        problem_at(problems, NULL, "make %s; %s", alone, way_out);
        return false;
    }
    struct extent total = extent_of_copies(kind, rollout, child, spec);
    extent_add(&total, extent_of(spec), 1);
    AUTO_FREE char *together = extent_excess(total, spec_limit);
    if (together)
        problem_at(problems, NULL, "with the %s's spec they make %s; %s", kind->noun, together,
                   way_out);
    return !together;
}

/* The kinds are checked against what is permitted once, for all children and all vertices. */
static void check_fixed_kind(const json_t *declared, const json_t *rendered,
                             struct problems *problems)
{
    for (const char *const *key = JSON_PATH("apiVersion", "kind"); *key; key++)
        if (!json_same(json_at(declared, *key), json_at(rendered, *key)))
            problem_at(problems, *key, "cannot have a template; write it out");
}

/* Text in braces may be meant for something else, and stays. One of Trimtab's own templates that
 * is left over is a mistake. */
static void check_templates(const struct rollout_kind *kind, const json_t *definition,
                            struct problems *problems)
{
    AUTO_JSON json_t *variables = json_pack("{s:s}", "vertex-name", "");
    for (const struct rollout_kind *other = rollout_kinds; other < rollout_kinds + KIND_COUNT;
         other++)
        if (other->variable)
            json_object_update_new(variables, render_variables(other, "", ""));
    AUTO_JSON json_t *again = render(definition, variables);
    if (again != definition)
        problem_at(
            problems, NULL,
            "has a template that means nothing here; use {{.%s-name}} or {{.%s-namespace}}%s",
            kind->variable, kind->variable,
            kind->uses_isb ? ", and {{.vertex-name}} only with perVertex" : "");
}

void riders_check(const struct rollout_kind *kind, const json_t *rollout, const char *child,
                  struct problems *problems)
{
    const json_t *riders = json_at(rollout, "spec", "riders");
    AUTO_JSON json_t *seen = json_object();
    if (riders && !check_size(kind, rollout, child, problems))
        return;
    if (riders && !json_is_array(riders))
        problem_at(problems, NULL, "must be a list, not %s", json_type_name(riders));
    JSON_EACH (rider, riders) {
        bool per_vertex = is_per_vertex(kind, rider);
        AUTO_JSON json_t *definition =
            render_one(kind, rollout, rider, child, per_vertex ? "v" : NULL);
        AUTO_FREE char *identity =
            xasprintf("%s %s %d", str_or(json_str_at(definition, "kind"), ""),
                      str_or(k8s_name(definition), ""), per_vertex);
        path_push_index(problems->path, rider_index);
        path_push_key(problems->path, "definition");
        manifest_validate(definition, problems);
        check_fixed_kind(json_at(rider, "definition"), definition, problems);
        check_templates(kind, definition, problems);
        if (k8s_name(definition) && json_at(seen, identity))
            problem_at(problems, "metadata.name", "another rider of this kind has it; rename one");
        json_put_at(seen, json_true(), identity);
        path_pop(problems->path);
        path_pop(problems->path);
    }
}

void riders_add_kind(json_t *kinds, const json_t *manifest)
{
    const char *api_version = json_str_at(manifest, "apiVersion");
    const char *kind = json_str_at(manifest, "kind");
    if (api_version && kind)
        json_put_at(kinds, json_true(), api_version, kind);
}

json_t *riders_kinds(const json_t *rollout)
{
    json_t *kinds = json_object();
    JSON_EACH (rider, json_at(rollout, "spec", "riders"))
        riders_add_kind(kinds, json_at(rider, "definition"));
    return kinds;
}
