/* Says what a pass would do about the spec as it now stands, for `trimtab plan`. It follows the
 * stages that decide this, and takes its route from the same functions. */
#include "rollout/numaflow/pipeline.h"
#include "rollout/plan/child.h"
#include "rollout/plan/drain.h"
#include "rollout/plan/family.h"
#include "rollout/plan/isb_users.h"
#include "rollout/plan/stages.h"
#include "rollout/plan/upgrade.h"

enum {
    LISTED_BUFFERS = 1000
};

static void add_item(struct planner *p, const char *list, json_t *item)
{
    json_array_append_new(json_at(p->preview, list), item);
}

PRINTF(3, 4) static void add_step(struct planner *p, const char *step, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_item(p, "steps",
             json_pack("{s:s, s:o}", "step", step, "text",
                       json_message("%s", planner_vtext(p, format, args))));
    va_end(args);
}

/* Those of `pipeline` that the spec `after`, which may be NULL, has no place for. */
static void list_buffers(struct planner *p, const json_t *pipeline, const json_t *after)
{
    AUTO_JSON json_t *kept = pipeline_vertices(after);
    const json_t *vertices = json_at(pipeline, "spec", "vertices");
    JSON_EACH (vertex, vertices) {
        const char *name = str_or(json_str_at(vertex, "name"), "");
        int64_t first = json_at(kept, name) ? vertex_buffer_count(json_at(kept, name)) : 0;
        for (int64_t i = first; i < MIN(vertex_buffer_count(vertex), first + LISTED_BUFFERS); i++)
            add_item(p, "buffers",
                     json_message("%s-%s-%s-%lld", p->namespace, k8s_name(pipeline), name,
                                  (long long)i));
    }
}

static const char *if_undrained(const struct planner *p)
{
    enum consent consent = drain_consent(p->rollout, NULL);
    if (drain_ruling(&(struct drain){DRAIN_FAILED}, p->change.class, consent) == RULING_HOLD)
        return "resume and try again, three times in all, then block";
    return p->change.class >= CHANGE_DESTRUCTIVE ? "go on, and lose what is in the buffers"
                                                 : "go on with a Warning";
}

static void preview_write(struct planner *p)
{
    if (p->change.class != CHANGE_REPLACE)
        add_step(p, "Update", "Update %s %s in place", p->kind->noun, k8s_name(p->child));
    else
        add_step(p, "Replace",
                 p->kind->uses_isb ? "Delete %s %s and create %s" : "Beside %s %s, create %s",
                 p->kind->noun, k8s_name(p->child), str_or(family_next_name(p), "another"));
}

static void preview_pipeline(struct planner *p, const json_t *after)
{
    const char *name = k8s_name(p->child);
    bool drains = upgrade_needs_drain(p) && !rollout_allows_loss(p->rollout);
    list_buffers(p, p->child, p->change.class == CHANGE_REPLACE ? NULL : after);
    if (p->change.class == CHANGE_REPLACE && p->isb.obstacle)
        add_step(p, "Wait", "Wait for %s", p->isb.obstacle);
    if (drains)
        add_step(p, "Pausing", "Pause %s and wait up to %s for it to drain. If it does not, %s",
                 name, duration_format(pipeline_pause_grace(after)).text, if_undrained(p));
    else if (p->change.class > CHANGE_DIRECT && pipeline_has_ingested(p->child))
        add_step(p, "Undrained", "Skip the drain, with a Warning");
    preview_write(p);
    if (drains)
        add_step(p, "Deploying", "Wait for Numaflow to deploy it");
    if (drains && !pipeline_wants_pause(after))
        add_step(p, "Resuming", "Resume it");
}

static void preview_isb(struct planner *p)
{
    struct isb_users users = isb_users_of(p, p->child);
    bool replaces = p->change.class == CHANGE_REPLACE;
    bool drains = upgrade_needs_drain(p);
    if (drains) {
        json_put_at(p->preview, json_incref(users.rollouts), "pauses");
        if (rollout_allows_loss(p->rollout))
            add_step(p, "Pausing", "Ask its pipelines to pause, without waiting for them");
        else
            add_step(p, "Pausing",
                     "Pause its pipelines and wait for each to drain. If one without a policy of "
                     "its own does not, %s",
                     if_undrained(p));
    } else if (p->change.class > CHANGE_DIRECT) {
        add_step(p, "Undrained", "Skip the drain of its pipelines");
    }
    if (p->change.class > CHANGE_DIRECT)
        json_put_at(p->preview, json_incref(users.unmanaged), "unmanaged");
    preview_write(p);
    if (drains)
        add_step(p, "Deploying", "Wait for it to be healthy%s",
                 replaces ? "" : ", then let the pipelines resume");
    if (!replaces)
        return;
    add_step(p, "Moving", "Replace each pipeline with one on the new ISB, then delete %s",
             k8s_name(p->child));
    JSON_EACH (name, users.managed)
        list_buffers(p, planner_get(p, STORE_PIPELINES, json_string_value(name)), NULL);
}

static void preview_creation(struct planner *p)
{
    const char *name = family_next_name(p);
    if (!name)
        return;
    json_t *note;
    json_t *child = child_new(p, name, &note);
    const struct answer *answer =
        p->isb.obstacle ? NULL
                        : planner_ask(p,
                                      (struct k8s_request){K8S_CREATE, p->kind->child, .name = name,
                                                           .body = child, .dry_run = true},
                                      NULL);
    if (answer && answer->problem)
        planner_report_refusal(p, planner_text(p, "create %s", name), answer);
    json_put_at(p->preview, json_incref(child), "created");
    if (p->isb.obstacle)
        add_step(p, "Wait", "Wait for its ISB, %s, to be healthy", p->isb.named);
    add_step(p, "Create", "Create %s %s", p->kind->noun, name);
}

void plan_preview(struct planner *p)
{
    const json_t *after = rollout_spec(p->kind, p->rollout);
    p->preview = planner_keep(p, json_pack("{s:[], s:[]}", "steps", "buffers"));
    p->pause.user = pipeline_wants_pause(after);
    if (p->suspended)
        add_step(p, "Wait", "Wait until the rollout is no longer suspended");
    if (!p->child && p->valid)
        preview_creation(p);

    /* Drift that is left standing is no part of what applying this spec does. */
    const struct change *change = &p->change;
    if (change->class == CHANGE_NONE || (change->verdict == VERDICT_DRIFT && !change->due))
        return;
    json_object_update_new(p->preview,
                           json_pack("{s:s, s:s, s:b, s:O*, s:O*}", "class",
                                     change_class_name(change->class), "cause", change->cause,
                                     "heals", change->verdict == VERDICT_DRIFT, "differences",
                                     json_at(p->status, "pendingChange", "differences"), "before",
                                     json_at(p->child, "spec")));
    if (p->kind->uses_isb)
        preview_pipeline(p, after);
    else
        preview_isb(p);
}
