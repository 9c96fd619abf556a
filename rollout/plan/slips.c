#include "rollout/plan/slips.h"

#include "heal/path.h"
#include "rollout/api/declared.h"
#include "rollout/api/render.h"
#include "rollout/observe/child.h"
#include "rollout/plan/opening.h"
#include "rollout/record/conditions.h"

/* No CRD has it, so one that keeps it keeps everything. */
#define CANARY "trimtabCanary"

enum {
    CHILD_DEPTH = 3 /* of spec.pipeline.spec */
};

/* The first key of the entry's path within the child's spec, or NULL if it is not in there. */
static const char *key_in_child(const struct round *r, const json_t *entry)
{
    const json_t *path = json_at(entry, "path");
    bool is_inside = streq(json_string_value(json_array_get(path, 1)), r->kind->definition) &&
                     streq(json_string_value(json_array_get(path, 2)), "spec");
    return is_inside ? json_string_value(json_array_get(path, CHILD_DEPTH)) : NULL;
}

static bool is_for_the_crd(const struct round *r, const json_t *entry)
{
    return json_true_at(entry, "unknown") && key_in_child(r, entry);
}

static bool any_is_for_the_crd(const struct round *r, const json_t *problems)
{
    JSON_EACH_MEMBER (kind, entries, problems)
        JSON_EACH (entry, entries)
            if (is_for_the_crd(r, entry))
                return true;
    return false;
}

/* What the server would keep of the spec; NULL if it keeps anything, or will not say. */
static const json_t *as_pruned(struct round *r, const struct child *child)
{
    const char *name = round_text(r, "%s-x", r->rollout->name);
    json_t *probe = round_keep(r, k8s_object_new(r->kind->child, r->namespace, name));
    AUTO_JSON json_t *spec = render_for_child(r->rollout->spec, r->kind, r->namespace, name);
    json_put_at(probe, json_copy(spec), "spec");
    json_put_at(probe, json_true(), "spec", CANARY);
    if (child->object) /* for Numaflow's webhook, which looks the ISB up */
        json_put_at(probe, json_incref(json_at(child_spec(child), "interStepBufferServiceName")),
                    "spec", "interStepBufferServiceName");
    const struct answer *answer =
        round_probe(r,
                    (struct k8s_request){K8S_CREATE, r->kind->child, .name = name, .body = probe,
                                         .dry_run = true},
                    NULL);
    const json_t *pruned = answer ? json_at(answer->object, "spec") : NULL;
    return json_at(pruned, CANARY) ? NULL : pruned;
}

/* Appends to `kept` the entries of `list` that are not about a field which the CRD knows. */
static void sift(struct round *r, const struct child *child, const json_t *list, json_t *kept)
{
    const json_t *pruned = NULL;
    bool has_asked = false;
    JSON_EACH (entry, list) {
        bool may_be_known = is_for_the_crd(r, entry);
        if (may_be_known && !has_asked)
            pruned = as_pruned(r, child);
        has_asked |= may_be_known;
        if (!may_be_known || !path_find(pruned, json_at(entry, "path"), CHILD_DEPTH))
            json_array_append(kept, entry);
    }
}

/* Only a round that has weighed the slips writes this condition. */
static bool generation_was_accepted(const struct round *r)
{
    struct condition deployed = condition_read(r->stored->conditions, CONDITION_DEPLOYED);
    return deployed.observed_generation == k8s_generation(r->rollout->object) &&
           !streq(deployed.reason, "Failed");
}

/* `warning` is what would be said of them. */
static bool are_deployed(const struct round *r, const struct child *child, const json_t *slips,
                         const char *warning)
{
    if (generation_was_accepted(r))
        return true;
    const char *hash = r->rollout->hash;
    bool has_run = streq(k8s_annotation(child->object, ANNOTATION_HASH), hash) ||
                   streq(child->record->hash, hash) || streq(r->stored->last_good, hash);
    /* After a restore, or from Numaplane, nothing says which generation a child is of. */
    if (child->object && !condition_read(r->stored->conditions, CONDITION_DEPLOYED).source)
        return has_run || !k8s_annotation(child->object, ANNOTATION_HASH);
    if (streq(condition_read(r->stored->conditions, CONDITION_DOUBTFUL).message, warning))
        return has_run;
    /* The hash vouches for nothing else. */
    JSON_EACH (slip, slips)
        has_run &= key_in_child(r, slip) && !streq(key_in_child(r, slip), "lifecycle");
    return has_run;
}

/* As a condition would store it, or NULL if there are no entries. */
static const char *summary_of(struct round *r, const json_t *entries)
{
    AUTO_BUF struct buf text = {0};
    problems_summarize(entries, &text);
    return text.data ? json_string_value(round_keep(r, json_message("%s", text.data))) : NULL;
}

/* The server is asked once for each generation, so that a rollout at rest costs no request. */
static bool repeat_verdict(struct round *r)
{
    struct condition last = condition_read(r->stored->conditions, CONDITION_DOUBTFUL);
    if (r->input->preview || !generation_was_accepted(r) ||
        last.observed_generation != k8s_generation(r->rollout->object))
        return false;
    r->remarks.doubt = streq(last.status, "True") ? last.message : NULL;
    r->remarks.doubt_reason = last.reason;
    return true;
}

void slips_weigh(struct round *r, struct child *child)
{
    if (!r->valid)
        return;
    const json_t *problems = opening_problems(r);
    bool asks = any_is_for_the_crd(r, problems);
    if (asks && repeat_verdict(r))
        return;
    CLEANUP(problems_free) struct problems own = problems_new();
    declared_check(r->rollout->object, &own);
    sift(r, child, json_at(problems, "slips"), own.slips);
    sift(r, child, json_at(problems, "doubts"), own.doubts);
    if (r->halted)
        return;

    AUTO_JSON json_t *all = json_copy(own.slips);
    json_array_extend(all, own.doubts);
    const char *warning = summary_of(r, all);
    bool has_slips = json_array_size(own.slips) > 0;
    if (has_slips && !are_deployed(r, child, own.slips, warning)) {
        r->valid = false;
        round_fail(r, "InvalidSpec", "%s", summary_of(r, own.slips));
        return;
    }
    r->remarks.doubt = warning;
    if (warning)
        r->remarks.doubt_reason = has_slips ? "Mistake" : "UnknownField";
    else if (asks)
        r->remarks.doubt_reason = "KnownToCRD";
}
