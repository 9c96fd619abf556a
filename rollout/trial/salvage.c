#include "rollout/trial/salvage.h"

#include "rollout/child/pins.h"
#include "rollout/child/redrain.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/count.h"
#include "rollout/observe/drain.h"

/* Not a promoted Pipeline's name, so that each of those still gets its try once this one is
 * retired. */
#define ATTEMPT "(trial)"

static json_t *draft_as_tried(struct round *r, const struct child *trial)
{
    json_t *draft = child_draft(r, trial);
    json_t *spec = json_deep_copy(r->status->trial.salvage.tried);
    json_put_at(spec, json_incref(json_at(draft, "spec", "lifecycle")), "lifecycle");
    json_put_at(draft, spec, "spec");
    return draft;
}

const json_t *salvage_object_as_tried(struct round *r, const struct child *trial)
{
    return r->status->trial.salvage.tried ? draft_as_tried(r, trial) : trial->object;
}

static void strand(struct round *r, struct family *family, const char *why)
{
    const struct child *trial = &family->trial;
    const struct count_record *count = &trial->record->count;
    if (!child_is_paused(trial) && scale_stopped_vertex(child_spec(trial)))
        count_standing(r, trial);
    family->findings.strands = true;
    family->findings.leftovers =
        count_is_known(count)
            ? round_text(r, "Pipeline %s holds %s that it took, as %s", trial->name,
                         count_text(r, count->total), why)
            : round_text(r, "Pipeline %s may hold messages that it took, as %s", trial->name, why);
}

/* Why no pod of it may be started now, or NULL. */
static const char *obstacle(const struct round *r, const struct child *trial)
{
    if (user_keeps_idle(r, trial) || r->rollout->suspended)
        return "the rollout is paused, stopped or suspended";
    return trial->request.ids ? "it is paused for an upgrade" : NULL;
}

/* The content to drain on, or NULL if it has to wait or cannot be done. */
static const json_t *usable_content(struct round *r, struct family *family)
{
    const struct child *trial = &family->trial;
    const char *why = obstacle(r, trial);
    if (!why && (trial->edited || !k8s_is_observed(trial->object))) {
        if (trial->edited ||
            !round_overdue(r, trial->record->changed_at + r->deadlines->pause_margin))
            return NULL;
        why = "Numaflow's controller has not caught up with it";
    }
    const json_t *content = why ? NULL : redrain_content(r, trial, &family->promoted);
    if (!content)
        strand(r, family, str_or(why, "the promoted spec has no place for them"));
    return content;
}

static void begin(struct round *r, struct family *family, struct salvage_record *salvage)
{
    struct child *trial = &family->trial;
    enum drain_state drain = drain_of_own_child(r, trial).state;
    if (drain == DRAIN_NEEDLESS || trial->isb.home_is_gone || r->halted)
        return;
    if (drain == DRAIN_DONE) {
        salvage->drained = true;
        salvage->step = SALVAGE_OVER;
    } else if (salvage->step == SALVAGE_NONE) { /* taking over must start no pod */
        strand(r, family, "it had failed before this version of Trimtab took over");
    } else if (!trial->change.due && usable_content(r, family)) {
        salvage->tried = round_keep(r, hash_spec_input(child_spec(trial)));
        salvage->step = SALVAGE_DRAINING;
    }
}

static void start_pods(struct round *r, struct family *family)
{
    const json_t *content = usable_content(r, family);
    if (content)
        step_announce(redrain_start(r, &family->trial, content, ATTEMPT), NORMAL,
                      "ForceDrainStarted", "Draining the failed Pipeline %s, on the promoted spec",
                      family->trial.name);
}

static bool is_same_code(const struct round *r, const json_t *a, const json_t *b)
{
    struct change_rules rules = config_rules(r->config, r->kind);
    CLEANUP(assessment_free)
    struct assessment assessment = assess_change(a, b, r->kind->hazards, &rules);
    return assessment.class <= CHANGE_DIRECT;
}

/* No comparison sees a hand edit while it is being drained. */
static bool has_failed_code_back(struct round *r, const struct family *family)
{
    const json_t *tried = r->status->trial.salvage.tried;
    AUTO_JSON json_t *live = hash_spec_input(child_spec(&family->trial));
    if (!is_same_code(r, tried, live))
        return false;
    const json_t *promoted = redrain_content(r, &family->trial, &family->promoted);
    return !promoted || !is_same_code(r, tried, promoted);
}

static void give_up(struct round *r, const struct child *trial, const char *cause)
{
    r->status->trial.salvage.cause = round_text(r, "it %s", cause);
    r->status->trial.salvage.step = SALVAGE_STUCK;
    round_announce(r, WARNING, "DrainIncomplete",
                   "The failed Pipeline %s %s. It is kept, with no pods", trial->name, cause);
}

static void await_drain(struct round *r, struct child *trial, struct salvage_record *salvage)
{
    trial->pins = redrain_pins(r, child_spec(trial));
    struct drain drain = drain_of_own_child(r, trial);
    if (drain.state == DRAIN_DONE) {
        salvage->drained = true;
        salvage->step = SALVAGE_RESTORING;
        round_announce(r, NORMAL, "ForceDrain", "Drained the failed Pipeline %s", trial->name);
    } else if (drain.state == DRAIN_FAILED) {
        give_up(r, trial, drain.cause);
    }
}

static void restore(struct round *r, struct child *trial, struct salvage_record *salvage)
{
    if (!redrain_has_started(trial, ATTEMPT)) {
        salvage->tried = NULL;
        salvage->step = SALVAGE_OVER;
    } else if (!salvage->drained && !redrain_is_safe(trial, salvage->tried)) {
        salvage->step = SALVAGE_STUCK; /* it has been edited since it was forced */
    } else if (!r->rollout->suspended && !trial->request.ids && !trial->edited) {
        json_t *draft = draft_as_tried(r, trial);
        trial->pins = pins_at_zero(r, json_at(draft, "spec"), false);
        pins_apply(r, trial, draft);
        k8s_set_annotation(draft, ANNOTATION_FORCE_STARTED, NULL);
        child_write_patch(r, trial, draft, NULL);
    }
}

/* What is promoted has its own spec. If going back to that would lose messages, and they cannot be
 * drained, only a new trial can be. */
static void make_way_for_promotion(struct family *family, struct salvage_record *salvage)
{
    if (salvage->step != SALVAGE_DRAINING && salvage->step != SALVAGE_STUCK)
        return;
    if (redrain_is_safe(&family->trial, salvage->tried))
        salvage->step = SALVAGE_RESTORING;
    else if (salvage->step == SALVAGE_STUCK && k8s_is_observed(family->trial.object))
        family->findings.outdated = true;
}

static void report(struct round *r, struct family *family, const struct salvage_record *salvage)
{
    if (family->findings.strands || salvage->step <= SALVAGE_DUE || salvage->drained)
        return;
    bool is_held_up = r->rollout->suspended && !child_is_paused(&family->trial);
    if (salvage->step == SALVAGE_DRAINING && !is_held_up)
        family->findings.leftovers =
            "The messages that it took are being drained on the promoted spec";
    else
        strand(r, family, str_or(salvage->cause, "its drain was cut short"));
}

void salvage_follow(struct round *r, struct family *family, bool is_forced)
{
    struct child *trial = &family->trial;
    struct salvage_record *salvage = &r->status->trial.salvage;
    if (is_forced)
        make_way_for_promotion(family, salvage);
    bool has_started = redrain_has_started(trial, ATTEMPT);
    switch (salvage->step) {
    case SALVAGE_NONE:
    case SALVAGE_DUE:
        if (!is_forced)
            begin(r, family, salvage);
        break;
    case SALVAGE_DRAINING:
        if (!has_started)
            start_pods(r, family);
        else if (has_failed_code_back(r, family))
            give_up(r, trial, "was given its own code again by hand");
        else
            await_drain(r, trial, salvage);
        break;
    case SALVAGE_RESTORING:
        restore(r, trial, salvage);
        break;
    case SALVAGE_STUCK:
    case SALVAGE_OVER:
        break;
    }
    trial->pause.upgrade |= has_started;
    trial->pause.lasts |= has_started && salvage->step != SALVAGE_STUCK;
    report(r, family, salvage);
}

void salvage_keep_pause(struct round *r, struct child *trial)
{
    bool holds_pods_back = child_is_paused(trial) &&
                           (scale_has_fixed_vertex(child_spec(trial)) || !pins_are_met(r, trial));
    trial->pause.upgrade |= r->status->trial.salvage.drained || holds_pods_back;
}

void salvage_recover(struct round *r, const struct child *promoted, const json_t *object)
{
    struct child_status status = {0};
    struct child trial = child_in_role(r, ROLE_TRIAL, object, &status, &status);
    if (!redrain_has_started(&trial, ATTEMPT) || !streq(r->status->trial.hash, r->rollout->hash))
        return;
    struct placement home = promoted->home;
    home.isb = r->status->progressive.trial.isb;
    r->status->trial.salvage = (struct salvage_record){
        .step = SALVAGE_DRAINING, .tried = wanted_content(r, &trial, trial.name, &home).value};
}
