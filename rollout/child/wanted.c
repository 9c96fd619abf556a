#include "rollout/child/wanted.h"

#include "core/table.h"
#include "heal/ignore.h"
#include "rollout/api/render.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/lineage.h"
#include "rollout/plan/stages.h"

#define ISB_FIELD "interStepBufferServiceName"

static const char *const part_names[] = {[PART_CONTENT] = "spec", [PART_SETTINGS] = "settings"};

/* A copy of an object's top level, less one member. Anything else counts as empty. */
static json_t *copy_without(struct planner *p, const json_t *object, const char *key)
{
    json_t *copy = json_is_object(object) ? json_copy((json_t *)object) : json_object();
    json_object_del(copy, key);
    return planner_keep(p, copy);
}

static json_t *without_ignored(struct planner *p, json_t *content)
{
    if (json_array_size(p->ignore) == 0)
        return content;
    json_t *copy = planner_keep(p, json_deep_copy(content));
    ignore_strip(copy, p->ignore);
    return copy;
}

static const json_t *rendered(struct planner *p, const json_t *value, const char *name)
{
    return planner_keep(p, render_for_child(value, p->kind, p->namespace, name));
}

/* An adopted Pipeline may leave the default ISB unnamed. Naming it would restart every pod, and
 * Numaflow's webhook takes it for a move and refuses it. */
static bool leaves_isb_unnamed(const struct planner *p, const char *name, const char *isb)
{
    return streq(name, k8s_name(p->child)) && streq(isb, NUMAFLOW_DEFAULT_ISB) &&
           str_empty(json_str_at(p->child, "spec", ISB_FIELD));
}

struct wanted wanted_content(struct planner *p, const char *name, const struct placement *where)
{
    const json_t *declared = p->held ? p->held : rollout_spec(p->kind, p->rollout);
    const json_t *spec = p->held ? p->held : rendered(p, declared, name);
    const json_t *patches = lineage_patches(p, declared, spec, name);
    json_t *content = copy_without(p, lineage_apply(p, spec, patches), "lifecycle");
    if (p->kind->uses_isb)
        json_put_at(content, json_string(where->isb), ISB_FIELD);
    const char *question =
        planner_text(p, "content of %s/%s on %s with %s without %zu", p->namespace, name,
                     str_or(where->isb, ""), hash_json(patches).text, json_array_size(p->ignore));
    const json_t *compared = without_ignored(p, content);
    if (leaves_isb_unnamed(p, name, where->isb))
        content = copy_without(p, content, ISB_FIELD);
    return (struct wanted){PART_CONTENT, content, compared,
                           p->held ? hash_json(compared)
                                   : planner_hash(p, p->rollout, question, compared)};
}

static json_t *empty_settings(struct planner *p)
{
    return planner_keep(
        p, json_pack("{s:{s:{}, s:{}}, s:{}}", "metadata", "labels", "annotations", "spec"));
}

/* Metadata that was copied from a live child into a rollout may hold any of these. */
static bool is_bookkeeping(const char *key)
{
    return str_in(key, ANNOTATION_HASH, ANNOTATION_APPLIED, ANNOTATION_REQUIRES_DRAIN,
                  ANNOTATION_IDLE_GENERATION, ANNOTATION_PAUSED_FOR, LABEL_NUDGE,
                  NUMAFLOW_PAUSE_STAMP, ANNOTATION_TEMPORARY_SCALE, LABEL_STATE_REASON,
                  LABEL_RESULT);
}

static void add_declared(json_t *settings, const json_t *metadata, const char *field)
{
    JSON_EACH_MEMBER (key, value, json_at(metadata, field))
        if (json_is_string(value) && !is_bookkeeping(key))
            json_put_at(settings, json_incref(value), "metadata", field, key);
}

static json_t *wanted_lifecycle(struct planner *p, const char *name)
{
    const json_t *spec = rollout_spec(p->kind, p->rollout);
    json_t *lifecycle =
        copy_without(p, rendered(p, json_at(spec, "lifecycle"), name), "desiredPhase");
    int64_t grace = lifecycle_grace_seconds(p);
    if (grace)
        json_put_at(lifecycle, json_integer(grace), "pauseGracePeriodSeconds");
    return json_incref(lifecycle);
}

struct wanted wanted_settings(struct planner *p, const char *name, const struct placement *where)
{
    const json_t *metadata = rendered(p, rollout_metadata(p->kind, p->rollout), name);
    json_t *settings = empty_settings(p);
    add_declared(settings, metadata, "labels");
    add_declared(settings, metadata, "annotations");
    k8s_set_label(settings, LABEL_PARENT, k8s_name(p->rollout));
    k8s_set_label(settings, LABEL_STATE, p->role == ROLE_TRIAL ? STATE_TRIAL : STATE_PROMOTED);
    k8s_set_annotation(settings, NUMAFLOW_INSTANCE, where->instance);
    if (p->kind->uses_isb) {
        k8s_set_label(settings, LABEL_ISB, where->isb_parent);
        k8s_set_label(settings, LABEL_ISB_CHILD, where->isb);
        json_put_at(settings, json_string(where->isb), "spec", ISB_FIELD);
    }
    if (p->kind->pauses)
        json_put_at(settings, wanted_lifecycle(p, name), "spec", "lifecycle");
    return (struct wanted){PART_SETTINGS, settings, settings, hash_json(settings)};
}

/* A key is ours if it is wanted now, or was when the settings were last applied. */
static void add_ours(json_t *settings, const json_t *object, const json_t *wanted,
                     const json_t *applied, const char *field)
{
    JSON_EACH_MEMBER (key, value, json_at(object, "metadata", field))
        if (json_at(wanted, "metadata", field, key) || streq(key, NUMAFLOW_INSTANCE) ||
            json_has_string(json_at(applied, field), key))
            json_put_at(settings, json_incref(value), "metadata", field, key);
}

static const json_t *settings_of(struct planner *p, const json_t *wanted, const json_t *object)
{
    const json_t *spec = json_at(object, "spec");
    const json_t *applied = child_applied(p, object);
    json_t *settings = empty_settings(p);
    add_ours(settings, object, wanted, applied, "labels");
    add_ours(settings, object, wanted, applied, "annotations");
    if (p->kind->uses_isb)
        json_put_at(settings, json_string(pipeline_isb_name(spec)), "spec", ISB_FIELD);
    if (p->kind->pauses)
        json_put_at(settings,
                    json_incref(copy_without(p, json_at(spec, "lifecycle"), "desiredPhase")),
                    "spec", "lifecycle");
    return settings;
}

json_t *wanted_content_of(struct planner *p, const json_t *object)
{
    json_t *content = copy_without(p, json_at(object, "spec"), "lifecycle");
    /* Its messages are on its own ISB whatever a hand edit says, so that edit is put back as a
     * setting. Replacing the Pipeline would drain the wrong buffers. */
    if (p->kind->uses_isb)
        json_put_at(content,
                    json_string(object == p->child ? p->home.isb : pipeline_isb_name(content)),
                    ISB_FIELD);
    return content;
}

const json_t *wanted_part_of(struct planner *p, const struct wanted *wanted, const json_t *object)
{
    return wanted->part == PART_SETTINGS ? settings_of(p, wanted->value, object)
                                         : without_ignored(p, wanted_content_of(p, object));
}

json_t *wanted_note(struct planner *p, const struct wanted *wanted, json_t *note)
{
    note = note ? note : planner_keep(p, json_object());
    json_put_at(note, json_string(wanted->hash.text), part_names[wanted->part]);
    json_put_at(note, json_integer(p->role), "role");
    return note;
}

const json_t *wanted_reply(const struct planner *p, const struct wanted *wanted)
{
    const struct answer *answer;
    LL_FOREACH (p->input->answers, answer)
        if (answer->object && json_int_at(answer->note, "role") == p->role &&
            streq(json_str_at(answer->note, part_names[wanted->part]), wanted->hash.text))
            return answer->object;
    return NULL;
}

const json_t *wanted_as_stored(struct planner *p, const struct wanted *wanted)
{
    const json_t *reply = wanted_reply(p, wanted);
    return reply ? wanted_part_of(p, wanted, reply) : NULL;
}

static json_t *pairing(struct hash wanted, struct hash stored)
{
    AUTO_JSON json_t *pair = json_pack("[s, s]", wanted.text, stored.text);
    return json_string(hash_json(pair).text);
}

bool wanted_is_met(struct planner *p, const struct wanted *wanted, struct hash live)
{
    const char *part = part_names[wanted->part];
    if (streq(live.text, wanted->hash.text)) {
        json_remove_at(p->status, "baseline", part);
        if (json_object_size(json_at(p->status, "baseline")) == 0)
            json_remove_at(p->status, "baseline");
        return true;
    }
    const json_t *stored = wanted_as_stored(p, wanted);
    if (stored)
        json_put_at(p->status, pairing(wanted->hash, hash_json(stored)), "baseline", part);
    AUTO_JSON json_t *pair = pairing(wanted->hash, live);
    return json_equal(pair, json_at(p->status, "baseline", part));
}
