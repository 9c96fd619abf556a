#include "tests/model/facts/children.h"

#include "tests/model/facts/families.h"
#include "tests/model/facts/messages.h"
#include "tests/model/numaflow.h"
#include "tests/model/trimtab.h"

#include <string.h>

struct child *child_named(const struct world *world, const char *name)
{
    for (struct child *child = world->oracle->children; child; child = child->next)
        if (streq(child->name.text, name))
            return child;
    return NULL;
}

struct child *child_with_role(const struct world *world, const struct family *family,
                              enum child_role role)
{
    for (struct child *child = world->oracle->children; child; child = child->next)
        if (child->family == family && child->role == role && child_is_alive(child))
            return child;
    return NULL;
}

static struct child *first_of(const struct family *family, struct child *list)
{
    while (list && list->family != family)
        list = list->next;
    return list;
}

struct child *child_youngest(const struct world *world, const struct family *family)
{
    return first_of(family, world->oracle->children);
}

struct child *child_predecessor(const struct child *child)
{
    return first_of(child->family, child->next);
}

bool child_is_alive(const struct child *child)
{
    return child->object && !k8s_deleted_at(child->object);
}

bool child_is_pipeline(const struct child *child)
{
    return child->family->kind == PIPELINE_ROLLOUT;
}

const json_t *child_live_spec(const struct child *child)
{
    return json_at(child->object, "spec");
}

bool child_is_forced(const struct world *world, const struct child *child)
{
    return spell_held_lately(world, child->forced) ||
           spell_held_lately(world, child->family->forces);
}

/* Trimtab may learn late that it has ended, and its timestamps drop the fraction of a second. */
bool child_has_proved_sound(const struct world *world, const struct child *child)
{
    return child->was_sound_for_period ||
           spell_has_lasted(world, child->sound, ASSESSMENT_PERIOD - LAG_LIMIT - SECOND);
}

/* That change has been judged, and has yet to take effect. */
static bool is_given_again(const struct deed *deed)
{
    return deed->child->given_is_pending && specs_run_same_code(deed->child->given, deed->new_spec);
}

enum risk child_risk(const struct deed *deed)
{
    const struct child *child = deed->child;
    if (deed->deletes)
        return RISK_LOSS;
    if (!deed->before || !deed->after ||
        k8s_generation(deed->before) == k8s_generation(deed->after))
        return RISK_NONE;
    if (child->family->kind == ISB_ROLLOUT)
        return isb_risk(deed->old_spec, deed->new_spec);
    if (child->family->kind == CONTROLLER_ROLLOUT)
        return json_equal(deed->old_spec, deed->new_spec) ? RISK_NONE : RISK_SOME;
    /* Numaflow takes no part of a spec that it refuses, so such a one says nothing of what runs. */
    enum risk to_deployed = pipeline_risk(child->deployed, deed->new_spec);
    if (spec_is_invalid(deed->old_spec) && child->deploying)
        to_deployed = MIN(to_deployed, pipeline_risk(child->deploying, deed->new_spec));
    if (spec_is_invalid(deed->old_spec))
        return spec_is_invalid(deed->new_spec) || is_given_again(deed) ? RISK_NONE : to_deployed;
    return MIN(pipeline_risk(deed->old_spec, deed->new_spec), to_deployed);
}

bool child_is_returning(const struct deed *deed)
{
    JSON_EACH (spec, deed->child->had)
        if (child_is_pipeline(deed->child) ? specs_run_same_code(spec, deed->new_spec)
                                           : isb_risk(spec, deed->new_spec) == RISK_NONE)
            return true;
    return false;
}

/* Nothing can stop a creation that lands late, after the same request has been repeated and its
 * child deleted, or after the rollout has gone on to another or put a replacement off. */
static bool is_overtaken(const struct world *world, const struct family *family)
{
    msec_t sent_at = trimtab_write_sent_at(world);
    for (struct child *other = world->oracle->children; other; other = other->next)
        if (other->family == family && other->created_at > sent_at)
            return true;
    bool replaces_an_isb =
        family->kind == ISB_ROLLOUT && child_with_role(world, family, ROLE_SERVES);
    return sent_at < world->now &&
           (!family->rollout || family->deleted.since > sent_at || replaces_an_isb);
}

/* To go back to what a predecessor ran is a return too. */
static void inherit_past(struct child *child)
{
    for (const struct child *other = child->next; other; other = other->next) {
        if (other->family == child->family && other->role == ROLE_SERVES) {
            json_array_extend(child->had, other->had);
            json_array_append(child->had, other->given);
        }
    }
}

struct child *child_note_creation(struct world *world, struct family *family, const json_t *object)
{
    const json_t *spec = json_at(object, "spec");
    struct child *child = xmalloc(sizeof *child);
    *child = (struct child){
        .family = family,
        .role = streq(k8s_label(object, LABEL_STATE), STATE_TRIAL) ? ROLE_IS_TRIED : ROLE_SERVES,
        .created_at = world->now,
        .is_stray = is_overtaken(world, family),
        .deployed = json_incref((json_t *)spec),
        .given = json_incref((json_t *)spec),
        .changed_gravely_at = world->now,
        .lost_windows_at = world->now,
        .had = json_array(),
        .forfeit = json_object(),
        .next = world->oracle->children};
    snprintf(child->name.text, sizeof child->name.text, "%s", k8s_name(object));
    snprintf(child->isb.text, sizeof child->isb.text, "%s",
             str_or(json_str_at(spec, "interStepBufferServiceName"), ""));
    if (child->is_stray && child_with_role(world, family, child->role))
        child->role = ROLE_IS_OUT;
    inherit_past(child);
    const struct child *namesake = child_named(world, child->name.text);
    if (namesake)
        messages_inherit(world, child, namesake);
    world->oracle->children = child;
    return child;
}

void child_forget(struct child *child)
{
    json_decref(child->deployed);
    json_decref(child->deploying);
    json_decref(child->given);
    json_decref(child->had);
    json_decref(child->failed_spec);
    json_decref(child->forfeit);
    free(child);
}

static void remember(json_t **place, const json_t *spec)
{
    json_t *earlier = *place;
    *place = json_incref((json_t *)spec);
    json_decref(earlier);
}

/* A new trial ends the last one, and a new child to serve ends both. */
static void displace_others(const struct world *world, const struct child *child)
{
    for (struct child *other = world->oracle->children; other; other = other->next)
        if (other != child && other->family == child->family &&
            (child->role == ROLE_SERVES || other->role == child->role))
            other->role = ROLE_IS_OUT;
}

static void note_trial(const struct world *world, const struct deed *deed)
{
    struct child *child = deed->child;
    const json_t *spec = deed->new_spec;
    child->was_sound_for_period = child_has_proved_sound(world, child);
    spell_note(world, &child->sound,
               spec && !spec_is_unhealthy(spec) && !spec_is_invalid(spec) &&
                   !spec_is_paused(spec) && !spec_is_stopped(spec));
    spell_note(world, &child->forced, k8s_label(deed->after, LABEL_FORCE_PROMOTE));
    if (child->role == ROLE_IS_TRIED && streq(k8s_label(deed->after, LABEL_STATE), STATE_RETIRED))
        child->role = ROLE_IS_OUT;
}

static void note_stop(const struct world *world, const struct deed *deed)
{
    struct child *child = deed->child;
    if (spec_is_stopped(deed->new_spec) != child->stopped.holds)
        child->is_started_by_hand = child->stopped.holds && deed->by_hand;
    if (spec_is_stopped(deed->new_spec) && !child->stopped.holds)
        child->was_stopped_by_hand = deed->by_hand;
    spell_note(world, &child->stopped, spec_is_stopped(deed->new_spec));
}

static void note_pipeline(const struct world *world, const struct deed *deed)
{
    struct child *child = deed->child;
    bool paused = spec_is_paused(deed->new_spec);
    if (paused != child->paused.holds)
        child->is_paused_by_hand = paused && deed->by_hand;
    if (!child->halted.holds)
        child->grace_at_pause = spec_grace(family_declared_spec(child->family));
    child->streams_throughout =
        spec_stream(deed->new_spec) && (child->streams_throughout || !child->halted.holds);
    spell_note(world, &child->halted, spec_is_halted(deed->new_spec));
    if (deed->by_hand && child->paused.holds && !paused)
        child->resumed_by_hand_at = world->now;
    child->has_ingested |= deed->after && !paused && !spec_is_stopped(deed->new_spec);
    spell_note(world, &child->paused, paused);
    spell_note(world, &child->failing, streq(numaflow_phase(deed->after), "Failed"));
    spell_note(world, &child->unready,
               !k8s_is_observed(deed->after) ||
                   json_find(json_at(deed->after, "status", "conditions"), "status", "False"));
    spell_note(world, &child->crashes, spec_crashes(child->deployed));
    spell_note(world, &child->is_spared,
               pipeline_seems_to_have_windows_in_pods(child, deed->new_spec));
    spell_note(world, &child->reduces, spec_reduce(deed->new_spec));
    spell_note(world, &child->marked, k8s_annotation(deed->after, ANNOTATION_MARKED_FOR_DELETION));
}

/* Whether nothing was under way, and Trimtab has had its time to find that. */
static bool was_settled(const struct world *world, const struct deed *deed)
{
    for (struct child *other = world->oracle->children; other; other = other->next)
        if (other != deed->child && other->family == deed->family && other->object)
            return false;
    return trimtab_is_at_rest(world) && child_is_pipeline(deed->child) &&
           !deed->family->suspended.holds && !deed->family->deleted.holds &&
           specs_run_same_code(deed->old_spec, family_spec(deed->family));
}

static void note_hand_edit(struct world *world, const struct deed *deed)
{
    deed->family->stirred_at = world->now;
    if (!specs_run_same_code(deed->old_spec, deed->new_spec) && was_settled(world, deed))
        family_begin_heal(world, deed->family);
    if (deed->family->kind == ISB_ROLLOUT && !deed->deletes && child_risk(deed) == RISK_LOSS)
        deed->child->is_spoiled = true;
}

/* Also by vouching for a hand edit that has brought the declared code. */
static bool gives_code(const struct deed *deed)
{
    const char *stamp = k8s_annotation(deed->after, ANNOTATION_HASH);
    bool vouches = !streq(k8s_annotation(deed->before, ANNOTATION_HASH), stamp) &&
                   streq(stamp, json_str_at(deed->family->rollout, "status", "specHash")) &&
                   specs_run_same_code(deed->new_spec, family_spec(deed->family));
    return deed->by_trimtab && deed->after &&
           (vouches || !specs_run_same_code(deed->old_spec, deed->new_spec));
}

void child_note(struct world *world, const struct deed *deed)
{
    struct child *child = deed->child;
    if (!deed->before && child->role != ROLE_IS_OUT)
        displace_others(world, child);
    if (deed->by_hand)
        note_hand_edit(world, deed);
    if (deed->by_trimtab && child_risk(deed) != RISK_NONE)
        child->changed_gravely_at = world->now;
    if (child_risk(deed) != RISK_NONE)
        json_array_append(child->had, (json_t *)deed->old_spec);
    if (gives_code(deed)) {
        remember(&child->given, deed->new_spec);
        child->given_is_pending = true;
    }
    bool is_built =
        world->now >= world->numaflow->down_until && !numaflow_only_pretends(world, deed->new_spec);
    if (is_built && k8s_is_observed(deed->after) &&
        k8s_condition_is_true(deed->after, "Deployed")) {
        remember(&child->deployed, deed->new_spec);
        remember(&child->deploying, NULL);
        child->given_is_pending = false;
    }
    note_trial(world, deed);
    note_stop(world, deed);
    if (child_is_pipeline(child))
        note_pipeline(world, deed);
}

/* An ISB that Trimtab cannot yet know of is no more than a late creation, if the replacement is
 * called off meanwhile. Its predecessor serves on. */
static void note_reservation(const struct world *world, const struct deed *deed)
{
    struct child *successor = child_with_role(world, deed->family, ROLE_SERVES);
    struct child *recorded =
        child_named(world, json_str_at(deed->after, "status", "child", "name"));
    if (deed->family->kind != ISB_ROLLOUT || !successor || !recorded || recorded == successor ||
        !is_news(world, successor->created_at) ||
        !streq(json_str_at(deed->before, "status", "pendingChild"), successor->name.text) ||
        json_at(deed->after, "status", "pendingChild"))
        return;
    successor->is_stray = true;
    successor->role = ROLE_IS_OUT;
    recorded->role = ROLE_SERVES;
}

/* One that came late is no stray if Trimtab still wants it. */
static void note_wanted_trial(const struct world *world, const struct deed *deed)
{
    struct child *trial = child_named(world, json_str_at(deed->after, "status", "trial", "name"));
    if (deed->family->kind == ISB_ROLLOUT && trial && trial->role == ROLE_IS_TRIED)
        trial->is_stray = false;
}

void child_note_status(const struct world *world, const struct deed *deed)
{
    note_reservation(world, deed);
    note_wanted_trial(world, deed);
    const json_t *status = json_at(deed->after, "status");
    struct child *child = child_with_role(world, deed->family, ROLE_SERVES);
    /* A hand edit may have run ahead of the trial, which still holds the child to its own code. */
    const json_t *held = json_at(status, "trial", "held", "spec");
    if (child && streq(json_str_at(status, "child", "hash"), json_str_at(status, "specHash")) &&
        (!held || specs_run_same_code(held, child_live_spec(child))) &&
        specs_run_same_code(child_live_spec(child), family_spec(deed->family)))
        remember(&child->given, child_live_spec(child));
}

void child_note_verdict(struct world *world, const struct deed *deed)
{
    if (deed->fails)
        remember(&deed->fails->failed_spec, deed->fails->given);
    struct child *promoted = deed->promotes;
    if (!promoted)
        return;
    promoted->role = ROLE_SERVES;
    promoted->was_promoted_by_force = child_is_forced(world, promoted);
    remember(&promoted->failed_spec, NULL);
    displace_others(world, promoted);
}

/* It is named `pipeline-<trial>` or `monovertex-<trial>`. */
void child_note_analysis(struct world *world, const json_t *run)
{
    const char *dash = strchr(k8s_name(run), '-');
    struct child *trial = dash ? child_named(world, dash + 1) : NULL;
    if (!trial)
        return;
    trial->has_analysis = true;
    trial->passed_analysis = streq(json_str_at(run, "status", "phase"), "Successful");
}

void child_note_job(struct world *world, const json_t *job)
{
    struct child *pipeline = child_named(world, k8s_label(job, NUMAFLOW_PIPELINE_NAME));
    if (pipeline && child_is_alive(pipeline) && !spec_is_invalid(child_live_spec(pipeline)))
        remember(&pipeline->deploying, child_live_spec(pipeline));
}
