#include "rollout/child/write.h"

#include "core/parse.h"
#include "heal/ignore.h"
#include "rollout/child/guard.h"
#include "rollout/child/names.h"
#include "rollout/child/pins.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/drain.h"

json_t *child_applied(struct planner *p, const json_t *child)
{
    const char *text = k8s_annotation(child, ANNOTATION_APPLIED);
    json_t *applied = text ? planner_keep(p, json_parse(span_of(text), NULL)) : NULL;
    return json_is_object(applied) ? applied : NULL;
}

static void list_declared_keys(json_t *applied, const json_t *settings, const char *field)
{
    AUTO_JSON json_t *keys = json_array();
    JSON_EACH_MEMBER (key, value, json_at(settings, "metadata", field))
        if (!str_in(key, LABEL_PARENT, LABEL_STATE, LABEL_ISB, LABEL_ISB_CHILD))
            json_array_append_new(keys, json_string(key));
    json_put_at(applied, json_array_size(keys) > 0 ? TAKE(keys) : NULL, field);
}

void applied_set_settings(json_t *applied, const struct wanted *settings)
{
    json_put_at(applied, json_string(settings->hash.text), "settings");
    list_declared_keys(applied, settings->value, "labels");
    list_declared_keys(applied, settings->value, "annotations");
}

static void stamp_applied(json_t *draft, const json_t *applied)
{
    AUTO_BUF struct buf text = {0};
    hash_canonical_form(applied, &text);
    k8s_set_annotation(draft, ANNOTATION_APPLIED, text.data);
}

/* See pipeline_has_ingested(). `live` is NULL for a new child. */
static void stamp_ingestion(struct planner *p, json_t *draft, const json_t *live)
{
    if (!p->kind->uses_isb)
        return;
    const json_t *spec = json_at(draft, "spec");
    bool ingests = (live && pipeline_has_ingested(live)) || pipeline_can_ingest(spec);
    int64_t generation = k8s_generation(live) + !json_equal(spec, json_at(live, "spec"));
    k8s_set_annotation(draft, ANNOTATION_REQUIRES_DRAIN, ingests ? "true" : NULL);
    k8s_set_annotation(draft, ANNOTATION_IDLE_GENERATION,
                       ingests ? NULL : planner_text(p, "%lld", (long long)generation));
}

json_t *child_draft(struct planner *p)
{
    json_t *draft = planner_keep(p, json_copy((json_t *)p->child));
    json_put_at(draft, json_deep_copy(json_at(p->child, "metadata")), "metadata");
    json_put_at(draft, json_copy(json_at(p->child, "spec")), "spec");
    json_put_at(draft, json_deep_copy(json_at(p->child, "spec", "lifecycle")), "spec", "lifecycle");
    return draft;
}

struct step *child_write_patch(struct planner *p, json_t *draft, const json_t *applied)
{
    if (applied)
        stamp_applied(draft, applied);
    stamp_ingestion(p, draft, p->child);
    json_t *patch = planner_keep(p, json_merge_diff(p->child, draft));
    if (json_object_size(patch) == 0)
        return NULL;
    struct step *step = planner_write(p, K8S_PATCH, p->kind->child, k8s_name(p->child),
                                      k8s_patch_for(p->child, json_incref(patch)));
    p->child_edited |= step != NULL;
    return step;
}

void child_mark_retired(json_t *draft, const json_t *retirement)
{
    k8s_set_label(draft, LABEL_STATE, STATE_RETIRED);
    k8s_set_label(draft, LABEL_STATE_REASON, json_str_at(retirement, "reason"));
    k8s_set_annotation(draft, ANNOTATION_RETIRED_AT, json_str_at(retirement, "since"));
    k8s_set_annotation(draft, ANNOTATION_DRAIN_FAILURE,
                       json_str_at(retirement, "child", "failedSince"));
    if (json_at(retirement, "tried"))
        k8s_set_annotation(draft, ANNOTATION_FORCE_COMPLETED, json_str_at(retirement, "tried"));
}

json_t *child_updated(struct planner *p, const struct wanted *content)
{
    json_t *draft = child_draft(p);
    json_t *spec = json_deep_copy(content->value);
    ignore_overlay(spec, json_at(p->child, "spec"), p->ignore);
    json_put_at(spec, json_incref(json_at(draft, "spec", "lifecycle")), "lifecycle");
    json_put_at(draft, spec, "spec");
    json_remove_at(draft, "status");
    json_remove_at(draft, "metadata", "managedFields"); /* left out, they stay */
    k8s_set_annotation(draft, ANNOTATION_HASH, p->spec_hash.text);
    stamp_ingestion(p, draft, p->child);
    return draft;
}

static void set_first_phase(struct planner *p, json_t *child, json_t *applied)
{
    bool paused = p->pause.user || p->request.ids;
    json_put_at(child, json_string(paused ? "Paused" : "Running"), "spec", "lifecycle",
                "desiredPhase");
    if (paused)
        json_put_at(applied, json_string(p->pause.user ? "user" : "upgrade"), "pause");
    k8s_set_annotation(child, ANNOTATION_PAUSED_FOR, p->request.ids);
}

json_t *child_new(struct planner *p, const char *name, json_t **ret_note)
{
    struct wanted content = wanted_content(p, name, &p->target);
    struct wanted settings = wanted_settings(p, name, &p->target);
    json_t *child = planner_keep(p, k8s_object_new(p->kind->child, p->namespace, name));
    json_put_at(child, json_copy((json_t *)content.value), "spec");
    json_merge_patch(child, settings.value);
    k8s_set_controller(child, &p->kind->resource, p->rollout);
    guard_add(p, child);
    k8s_set_annotation(child, ANNOTATION_HASH, p->spec_hash.text);

    AUTO_JSON json_t *applied = json_object();
    applied_set_settings(applied, &settings);
    if (p->kind->pauses)
        set_first_phase(p, child, applied);
    if (p->role == ROLE_TRIAL && !p->child)
        pins_apply(p, child);
    stamp_applied(child, applied);
    stamp_ingestion(p, child, NULL);
    *ret_note = wanted_note(p, &settings, wanted_note(p, &content, NULL));
    return child;
}

struct step *child_update(struct planner *p)
{
    struct wanted content = wanted_content(p, k8s_name(p->child), &p->home);
    struct step *step = planner_write(p, K8S_UPDATE, p->kind->child, k8s_name(p->child),
                                      json_incref(child_updated(p, &content)));
    if (step) {
        step->note = wanted_note(p, &content, NULL);
        p->child_edited = true;
    }
    return step;
}

struct step *child_create(struct planner *p)
{
    const char *name = name_reserve(p);
    return name ? child_create_named(p, name) : NULL;
}

struct step *child_create_named(struct planner *p, const char *name)
{
    json_t *note;
    json_t *child = child_new(p, name, &note);
    struct step *step = planner_write(p, K8S_CREATE, p->kind->child, name, json_incref(child));
    if (step)
        step->note = note;
    planner_wait(p, "Creating", 0, "Creating %s %s", p->kind->noun, name);
    return step;
}

struct step *child_delete(struct planner *p, const json_t *child)
{
    struct step *step =
        planner_write(p, K8S_DELETE, p->kind->child, k8s_name(child), k8s_delete_options(child));
    p->child_edited |= step && child == p->child;
    return step;
}
