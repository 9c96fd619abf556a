#include "tests/model/facts/families.h"

#include "heal/hash.h"

struct family *family_named(const struct world *world, const char *name)
{
    struct family *family = world->oracle->families;
    while (family && !streq(family->name.text, name))
        family = family->next;
    return family;
}

struct family *family_ensure(struct world *world, const struct rollout_kind *kind, const char *name)
{
    struct family *family = family_named(world, name);
    if (family)
        return family;
    family = xmalloc(sizeof *family);
    *family =
        (struct family){.kind = kind, .consumers = json_object(), .next = world->oracle->families};
    snprintf(family->name.text, sizeof family->name.text, "%s", name);
    world->oracle->families = family;
    return family;
}

void family_forget(struct family *family)
{
    json_decref(family->changes.committed);
    json_decref(family->changes.observed);
    json_decref(family->consumers);
    free(family);
}

static const json_t *declared_in(const struct family *family, const json_t *rollout)
{
    const json_t *definition = json_at(rollout, "spec", family->kind->definition);
    return family->kind->bare ? definition : json_at(definition, "spec");
}

const json_t *family_declared_spec(const struct family *family)
{
    return declared_in(family, family->rollout);
}

/* That status may have this substitute is for rules/recovery.c to say. */
static const json_t *spec_in(const struct family *family, const json_t *rollout)
{
    const json_t *declared = declared_in(family, rollout);
    const json_t *substitute = json_at(rollout, "status", "substitute");
    return substitute && streq(json_str_at(substitute, "declaredHash"), hash_spec(declared).text)
               ? json_at(substitute, "spec")
               : declared;
}

const json_t *family_spec(const struct family *family)
{
    return spec_in(family, family->rollout);
}

static void note_wishes(const struct world *world, struct family *family)
{
    const json_t *rollout = family->rollout;
    const json_t *spec = family_spec(family);
    bool valid = spec && !spec_is_invalid(spec);
    bool deleted = k8s_deleted_at(rollout);
    bool paused = spec_is_paused(family_declared_spec(family));
    spell_note(world, &family->paused, paused);
    spell_note(world, &family->stopped, valid && spec_is_stopped(spec));
    spell_note(world, &family->runs, valid && !spec_is_stopped(spec) && !paused);
    spell_note(world, &family->deleted, deleted);
    spell_note(world, &family->suspended, k8s_annotation(rollout, ANNOTATION_SUSPEND) && !deleted);
}

static void note_strategy(const struct world *world, struct family *family)
{
    const json_t *strategy = json_at(family->rollout, "spec", "strategy");
    const char *name = json_str_at(strategy, "upgradeStrategy");
    const char *policy = json_str_at(strategy, "ppnd", "onUndrained");
    spell_note(world, &family->no_strategy, streq(name, "no-strategy"));
    spell_note(world, &family->progressive, streq(name, "progressive"));
    spell_note(world, &family->forces, json_true_at(strategy, "progressive", "forcePromote"));
    spell_note(world, &family->analysed, json_at(strategy, "analysis"));
    spell_note(world, &family->proceeds, streq(policy, "Proceed"));
    spell_note(world, &family->has_no_policy, !policy);
}

static void note_annotation(const struct world *world, const struct deed *deed)
{
    struct annotation *annotation = &deed->family->allows_loss;
    const char *value = k8s_annotation(deed->after, ANNOTATION_ALLOW_LOSS);
    spell_note(world, &annotation->stands, value);
    if (value && !streq(value, k8s_annotation(deed->before, ANNOTATION_ALLOW_LOSS)))
        *annotation = (struct annotation){annotation->stands, !streq(value, "true"), world->now};
}

static void note_commit(const struct world *world, struct family *family)
{
    struct change_history *changes = &family->changes;
    json_t *spec = json_copy((json_t *)family_spec(family));
    json_object_del(spec, "lifecycle");
    AUTO_JSON json_t *change =
        json_pack("{s:o, s:s, s:b}", "spec", spec, "uid", k8s_uid(family->rollout), "deleted",
                  family->deleted.holds);
    if (json_equal(change, changes->committed))
        return;
    if (!json_equal(spec, json_at(changes->committed, "spec")))
        changes->spec_committed_at = world->now;
    changes->committed_at = world->now;
    json_decref(changes->committed);
    changes->committed = TAKE(change);
}

static void begin_change(const struct world *world, struct change_history *changes, msec_t began)
{
    changes->earlier_began = changes->observed_began;
    changes->observed_began = began;
    changes->observed_at = world->now;
}

/* A commit that is taken back before Trimtab has looked is no change. */
static void note_status(const struct world *world, const struct deed *deed)
{
    struct family *family = deed->family;
    struct change_history *changes = &family->changes;
    if (k8s_is_observed(deed->after) && !json_equal(changes->observed, changes->committed)) {
        json_decref(changes->observed);
        changes->observed = json_incref(changes->committed);
        begin_change(world, changes, changes->committed_at);
    }
    const json_t *loss = json_at(deed->after, "status", "undrained");
    if (loss && !json_equal(loss, json_at(deed->before, "status", "undrained")))
        family->owned_up_at = world->now;
}

static bool differ(const json_t *a, const json_t *b)
{
    return a != b && !json_equal(a, b);
}

static bool gains(const struct deed *deed, const char *annotation)
{
    return !streq(k8s_annotation(deed->before, annotation),
                  k8s_annotation(deed->after, annotation));
}

static bool may_call_for_trial(const struct deed *deed)
{
    const json_t *old = spec_in(deed->family, deed->before);
    const json_t *new = spec_in(deed->family, deed->after);
    bool ends_substitute = json_at(deed->before, "status", "substitute") && differ(old, new);
    return !specs_run_same_code(old, new) || spec_listens(old) != spec_listens(new) ||
           ends_substitute || differ(json_at(old, "ordered"), json_at(new, "ordered")) ||
           differ(json_at(old, "interStepBufferServiceName"),
                  json_at(new, "interStepBufferServiceName")) ||
           gains(deed, ANNOTATION_RETRY) || gains(deed, ANNOTATION_RESTART) ||
           differ(json_at(deed->old_spec, "riders"), json_at(deed->new_spec, "riders")) ||
           differ(json_at(deed->old_spec, "strategy", "upgradeStrategy"),
                  json_at(deed->new_spec, "strategy", "upgradeStrategy"));
}

void family_note(struct world *world, const struct deed *deed)
{
    struct family *family = deed->family;
    spell_note(world, &family->asks_for_pause,
               k8s_condition_is_true(deed->after, CONDITION_PAUSING_PIPELINES));
    if (deed->by_trimtab && deed->after) {
        if (differ(spec_in(family, deed->before), family_spec(family))) {
            note_wishes(world, family);
            note_commit(world, family);
            family->stirred_at = world->now;
        }
        note_status(world, deed);
        return;
    }
    if (json_at(deed->before, "status", "specHash") && !json_at(deed->after, "status", "specHash"))
        family->lost_status_at = world->now;
    note_wishes(world, family);
    note_strategy(world, family);
    note_annotation(world, deed);
    if (deed->after)
        note_commit(world, family);
    if (may_call_for_trial(deed))
        family->stirred_at = world->now;
}

/* Status can make a commit count sooner than REACTION_TIME does, and never later. */
msec_t family_change_began(const struct world *world, const struct family *family,
                           msec_t planned_at)
{
    const struct change_history *changes = &family->changes;
    if (!is_news(world, changes->committed_at) &&
        !json_equal(changes->committed, changes->observed))
        return changes->committed_at;
    return planned_at < changes->observed_at ? changes->earlier_began : changes->observed_began;
}

void family_begin_heal(struct world *world, struct family *family)
{
    begin_change(world, &family->changes, world->now);
}
