#include "rollout/child/wanted.h"

#include "core/table.h"
#include "heal/ignore.h"
#include "rollout/api/render.h"
#include "rollout/child/restart.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/lineage.h"

#define ISB_FIELD "interStepBufferServiceName"

static const char *const part_names[] = {[PART_CONTENT] = "spec", [PART_SETTINGS] = "settings"};

/* A copy of an object's top level, less one member. Anything else counts as empty. */
static json_t *copy_without(struct round *r, const json_t *object, const char *key)
{
    json_t *copy = json_is_object(object) ? json_copy((json_t *)object) : json_object();
    json_object_del(copy, key);
    return round_keep(r, copy);
}

/* A new value. */
static json_t *without_ignored(const struct child *child, json_t *content)
{
    json_t *copy = json_copy(content);
    ignore_strip(copy, child->ignore);
    return copy;
}

static const json_t *rendered(struct round *r, const json_t *value, const char *name)
{
    return round_keep(r, render_for_child(value, r->kind, r->namespace, name));
}

/* An adopted Pipeline may leave the default ISB unnamed. Naming it would restart every pod, and
 * Numaflow's webhook takes it for a move and refuses it. */
static bool leaves_isb_unnamed(const struct child *child, const char *name, const char *isb)
{
    return streq(name, child->name) && streq(isb, NUMAFLOW_DEFAULT_ISB) &&
           str_empty(json_str_at(child->object, "spec", ISB_FIELD));
}

struct wanted wanted_content(struct round *r, const struct child *child, const char *name,
                             const struct placement *where)
{
    const json_t *declared = child->held ? child->held : r->rollout->spec;
    const json_t *spec = child->held ? child->held : rendered(r, declared, name);
    const json_t *patches = lineage_patches(r, child, declared, spec, name);
    json_t *content = copy_without(r, lineage_apply(r, spec, patches), "lifecycle");
    if (r->kind->uses_isb)
        json_put_at(content, json_string(where->isb), ISB_FIELD);
    const char *mark = restart_mark(r, child, name);
    if (mark)
        restart_put(r, content, mark);
    const char *question =
        round_text(r, "content of %s/%s on %s with %s without %zu since %s", r->namespace, name,
                   str_or(where->isb, ""), hash_json(patches).text, json_array_size(child->ignore),
                   str_or(mark, ""));
    bool is_known = !child->held && round_has_hash(r, r->rollout->object, question);
    AUTO_JSON json_t *compared = is_known ? NULL : without_ignored(child, content);
    if (leaves_isb_unnamed(child, name, where->isb))
        content = copy_without(r, content, ISB_FIELD);
    return (struct wanted){PART_CONTENT, content,
                           child->held ? hash_json(compared)
                                       : round_hash(r, r->rollout->object, question, compared)};
}

static json_t *empty_settings(struct round *r)
{
    return round_keep(
        r, json_pack("{s:{s:{}, s:{}}, s:{}}", "metadata", "labels", "annotations", "spec"));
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

static json_t *wanted_lifecycle(struct round *r, const struct child *child, const char *name)
{
    const json_t *spec = r->rollout->spec;
    json_t *lifecycle =
        copy_without(r, rendered(r, json_at(spec, "lifecycle"), name), "desiredPhase");
    int64_t grace = child_grace_seconds(r, child);
    if (grace)
        json_put_at(lifecycle, json_integer(grace), "pauseGracePeriodSeconds");
    return json_incref(lifecycle);
}

struct wanted wanted_settings(struct round *r, const struct child *child, const char *name,
                              const struct placement *where)
{
    const json_t *metadata = rendered(r, rollout_metadata(r->kind, r->rollout->object), name);
    json_t *settings = empty_settings(r);
    add_declared(settings, metadata, "labels");
    add_declared(settings, metadata, "annotations");
    k8s_set_label(settings, LABEL_PARENT, r->rollout->name);
    k8s_set_label(settings, LABEL_STATE, child->role == ROLE_TRIAL ? STATE_TRIAL : STATE_PROMOTED);
    k8s_set_annotation(settings, NUMAFLOW_INSTANCE, where->instance);
    if (r->kind->uses_isb) {
        k8s_set_label(settings, LABEL_ISB, where->isb_parent);
        k8s_set_label(settings, LABEL_ISB_CHILD, where->isb);
        json_put_at(settings, json_string(where->isb), "spec", ISB_FIELD);
    }
    if (r->kind->pauses)
        json_put_at(settings, wanted_lifecycle(r, child, name), "spec", "lifecycle");
    return (struct wanted){PART_SETTINGS, settings, hash_json(settings)};
}

/* A key is ours if it is wanted now, or was when the settings were last applied. */
static void add_ours(json_t *settings, const json_t *object, const json_t *wanted,
                     const json_t *applied, const char *field)
{
    AUTO_JSON json_t *were_ours = json_object();
    JSON_EACH (key, json_at(applied, field))
        json_object_set(were_ours, json_string_value(key), json_true());
    JSON_EACH_MEMBER (key, value, json_at(object, "metadata", field))
        if (json_at(wanted, "metadata", field, key) || streq(key, NUMAFLOW_INSTANCE) ||
            json_at(were_ours, key))
            json_put_at(settings, json_incref(value), "metadata", field, key);
}

static const json_t *settings_of(struct round *r, const json_t *wanted, const json_t *object)
{
    const json_t *spec = json_at(object, "spec");
    const json_t *applied = child_applied(r, object);
    json_t *settings = empty_settings(r);
    add_ours(settings, object, wanted, applied, "labels");
    add_ours(settings, object, wanted, applied, "annotations");
    if (r->kind->uses_isb)
        json_put_at(settings, json_string(pipeline_isb_name(spec)), "spec", ISB_FIELD);
    if (r->kind->pauses)
        json_put_at(settings,
                    json_incref(copy_without(r, json_at(spec, "lifecycle"), "desiredPhase")),
                    "spec", "lifecycle");
    return settings;
}

json_t *wanted_content_of(struct round *r, const struct child *child, const json_t *object)
{
    json_t *content = copy_without(r, json_at(object, "spec"), "lifecycle");
    /* Its messages are on its own ISB whatever a hand edit says, so that edit is put back as a
     * setting. Replacing the Pipeline would drain the wrong buffers. */
    if (r->kind->uses_isb)
        json_put_at(
            content,
            json_string(object == child->object ? child->home.isb : pipeline_isb_name(content)),
            ISB_FIELD);
    return content;
}

const json_t *wanted_part_of(struct round *r, const struct child *child,
                             const struct wanted *wanted, const json_t *object)
{
    return wanted->part == PART_SETTINGS
               ? settings_of(r, wanted->value, object)
               : round_keep(r, without_ignored(child, wanted_content_of(r, child, object)));
}

json_t *wanted_note(struct round *r, const struct child *child, const struct wanted *wanted,
                    json_t *note)
{
    note = note ? note : round_keep(r, json_object());
    json_put_at(note, json_string(wanted->hash.text), part_names[wanted->part]);
    json_put_at(note, json_integer(child->role), "role");
    return note;
}

const json_t *wanted_reply(const struct round *r, const struct child *child,
                           const struct wanted *wanted)
{
    const struct answer *answer;
    LL_FOREACH (r->input->answers, answer)
        if (answer->object && json_int_at(answer->note, "role") == child->role &&
            streq(json_str_at(answer->note, part_names[wanted->part]), wanted->hash.text))
            return answer->object;
    return NULL;
}

const json_t *wanted_as_stored(struct round *r, const struct child *child,
                               const struct wanted *wanted)
{
    const json_t *reply = wanted_reply(r, child, wanted);
    return reply ? wanted_part_of(r, child, wanted, reply) : NULL;
}

static const char *pairing(struct round *r, struct hash wanted, struct hash stored)
{
    AUTO_JSON json_t *pair = json_pack("[s, s]", wanted.text, stored.text);
    return round_hash_text(r, pair);
}

bool wanted_is_met(struct round *r, const struct child *child, const struct wanted *wanted,
                   struct hash live)
{
    const char **baseline = &child->status->baseline.of[wanted->part];
    if (streq(live.text, wanted->hash.text)) {
        *baseline = NULL;
        return true;
    }
    const json_t *stored = wanted_as_stored(r, child, wanted);
    if (stored)
        *baseline = pairing(r, wanted->hash, hash_json(stored));
    return streq(*baseline, pairing(r, wanted->hash, live));
}

const char *wanted_replicas(struct round *r)
{
    const json_t *spec = r->rollout->spec;
    const json_t *count = json_at(spec, r->kind->autoscaled);
    return count ? round_text(r, "%lld%s", (long long)json_int_or(count, 0),
                              scale_is_manual(spec) ? " manual" : "")
                 : "";
}
