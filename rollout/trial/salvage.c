#include "rollout/trial/salvage.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/child/pins.h"
#include "rollout/child/redrain.h"
#include "rollout/child/write.h"
#include "rollout/observe/drain.h"
#include "rollout/plan/stages.h"
#include "rollout/trial/trial.h"

/* Not a promoted Pipeline's name, so that each of those still gets its try once this one is
 * retired. */
#define ATTEMPT "(trial)"

enum salvage_step {
    SALVAGE_NONE,
    SALVAGE_DUE,
    SALVAGE_DRAINING,
    SALVAGE_STUCK,
    SALVAGE_RESTORING,
    SALVAGE_OVER,
};

static const char *const step_names[] = {"", "Due", "Draining", "Stuck", "Restoring", "Over"};

static enum salvage_step step_of(const struct planner *trial)
{
    for (size_t i = 0; i < COUNT(step_names); i++)
        if (streq(json_str_at(trial->status, "salvage", "step"), step_names[i]))
            return (enum salvage_step)i;
    return SALVAGE_NONE;
}

static void enter(struct planner *trial, enum salvage_step step)
{
    json_put_at(trial->status, json_string(step_names[step]), "salvage", "step");
}

static json_t *tried_content(const struct planner *trial)
{
    return json_at(trial->status, "salvage", "tried");
}

bool salvage_has_swapped_spec(const struct planner *trial)
{
    return tried_content(trial) != NULL;
}

static json_t *draft_as_tried(struct planner *trial)
{
    json_t *draft = child_draft(trial);
    json_t *spec = json_deep_copy(tried_content(trial));
    json_put_at(spec, json_incref(json_at(draft, "spec", "lifecycle")), "lifecycle");
    json_put_at(draft, spec, "spec");
    return draft;
}

const json_t *salvage_child_as_tried(struct planner *trial)
{
    return tried_content(trial) ? draft_as_tried(trial) : trial->child;
}

static void strand(struct planner *p, struct planner *trial, const char *why)
{
    p->trial.strands = true;
    p->trial.leftovers = planner_text(trial, "Pipeline %s may hold messages that it took, as %s",
                                      k8s_name(trial->child), why);
}

/* Why no pod of it may be started now, or NULL. */
static const char *obstacle(const struct planner *p, const struct planner *trial)
{
    if (trial_user_is_idle(p) || p->suspended)
        return "the rollout is paused, stopped or suspended";
    return trial->request.ids ? "it is paused for an upgrade" : NULL;
}

/* The content to drain on, or NULL if it has to wait or cannot be done. */
static const json_t *usable_content(struct planner *p, struct planner *trial)
{
    const char *why = obstacle(p, trial);
    if (!why && (trial->child_edited || !k8s_is_observed(trial->child)))
        return NULL;
    const json_t *content = why ? NULL : redrain_content(p, trial);
    if (!content)
        strand(p, trial, str_or(why, "the promoted spec has no place for them"));
    return content;
}

static void begin(struct planner *p, struct planner *trial)
{
    enum drain_state drain = drain_of_own_child(trial).state;
    if (drain == DRAIN_NEEDLESS || trial->isb.home_is_gone || trial->halted)
        return;
    if (drain == DRAIN_DONE) {
        json_put_at(trial->status, json_true(), "salvage", "drained");
        enter(trial, SALVAGE_OVER);
    } else if (step_of(trial) == SALVAGE_NONE) { /* taking over must start no pod */
        strand(p, trial, "it had failed before this version of Trimtab took over");
    } else if (!trial->change.due && usable_content(p, trial)) {
        json_put_at(trial->status, hash_spec_input(json_at(trial->child, "spec")), "salvage",
                    "tried");
        enter(trial, SALVAGE_DRAINING);
    }
}

static void start_pods(struct planner *p, struct planner *trial)
{
    const json_t *content = usable_content(p, trial);
    if (content)
        step_announce(redrain_start(p, trial, content, ATTEMPT), NORMAL, "ForceDrainStarted",
                      "Draining the failed Pipeline %s, on the promoted spec",
                      k8s_name(trial->child));
}

static void await_drain(struct planner *p, struct planner *trial)
{
    trial->pins = redrain_pins(p, json_at(trial->child, "spec"));
    struct drain drain = drain_of_own_child(trial);
    if (drain.state == DRAIN_DONE) {
        json_put_at(trial->status, json_true(), "salvage", "drained");
        enter(trial, SALVAGE_RESTORING);
        planner_announce(trial, NORMAL, "ForceDrain", "Drained the failed Pipeline %s",
                         k8s_name(trial->child));
    } else if (drain.state == DRAIN_FAILED) {
        json_put_at(trial->status, json_message("it %s", drain.cause), "salvage", "cause");
        enter(trial, SALVAGE_STUCK);
        planner_announce(trial, WARNING, "DrainIncomplete",
                         "The failed Pipeline %s %s. It is kept, with no pods",
                         k8s_name(trial->child), drain.cause);
    }
}

static void restore(struct planner *trial)
{
    if (!redrain_has_started(trial, ATTEMPT)) {
        json_remove_at(trial->status, "salvage", "tried");
        enter(trial, SALVAGE_OVER);
    } else if (!trial->suspended && !trial->request.ids && !trial->child_edited) {
        json_t *draft = draft_as_tried(trial);
        trial->pins = pins_at_zero(trial, json_at(draft, "spec"), false);
        pins_apply(trial, draft);
        k8s_set_annotation(draft, ANNOTATION_FORCE_STARTED, NULL);
        child_write_patch(trial, draft, NULL);
    }
}

/* What is promoted has its own spec. If going back to that would lose messages, and they cannot be
 * drained, only a new trial can be. */
static void make_way_for_promotion(struct planner *p, struct planner *trial)
{
    enum salvage_step step = step_of(trial);
    if (step != SALVAGE_DRAINING && step != SALVAGE_STUCK)
        return;
    if (redrain_is_safe(trial, tried_content(trial)))
        enter(trial, SALVAGE_RESTORING);
    else if (step == SALVAGE_STUCK && k8s_is_observed(trial->child))
        p->trial.outdated = true;
}

static void report(struct planner *p, struct planner *trial)
{
    const json_t *record = json_at(trial->status, "salvage");
    if (p->trial.strands || step_of(trial) <= SALVAGE_DUE || json_true_at(record, "drained"))
        return;
    if (step_of(trial) == SALVAGE_DRAINING)
        p->trial.leftovers = "The messages that it took are being drained on the promoted spec";
    else
        strand(p, trial, str_or(json_str_at(record, "cause"), "its drain was cut short"));
}

void salvage_follow(struct planner *p, struct planner *trial, bool is_forced)
{
    if (is_forced)
        make_way_for_promotion(p, trial);
    bool has_started = redrain_has_started(trial, ATTEMPT);
    switch (step_of(trial)) {
    case SALVAGE_NONE:
    case SALVAGE_DUE:
        if (!is_forced)
            begin(p, trial);
        break;
    case SALVAGE_DRAINING:
        if (has_started)
            await_drain(p, trial);
        else
            start_pods(p, trial);
        break;
    case SALVAGE_RESTORING:
        restore(trial);
        break;
    case SALVAGE_STUCK:
    case SALVAGE_OVER:
        break;
    }
    /* It stays paused afterwards, as that is the proof of its drain. */
    if (has_started || (json_true_at(trial->status, "salvage", "drained") && !is_forced))
        redrain_pause(p, trial, true);
    report(p, trial);
}
