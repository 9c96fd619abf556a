#include "rollout/fleet/turn.h"

#include "rollout/fleet/gates.h"
#include "rollout/fleet/grants.h"
#include "rollout/numaflow/scale.h"
#include "rollout/observe/isb_link.h"
#include "rollout/observe/restore.h"
#include "rollout/record/conditions.h"
#include "rollout/upgrade/steering.h"
#include "rollout/upgrade/steps.h"

const struct fleet_member *turn_member(struct round *r)
{
    const struct roster *roster = &r->input->cluster->roster;
    if (!roster->members)
        return NULL;
    AUTO_FREE char *key = rollout_key_format(r->kind, r->namespace, r->rollout->name);
    return roster_member(roster, key);
}

/* A heal brings nothing new, and must not wait. */
static bool is_above_direct(const struct child *promoted)
{
    const struct change *change = &promoted->change;
    return promoted->object && !promoted->held && change->verdict == VERDICT_UPDATE &&
           change->class > CHANGE_DIRECT;
}

/* A trial that undoes a hand edit holds the promoted child to nothing, and yet may have the commit.
 */
static bool has_change_to_start(const struct round *r, const struct family *family)
{
    return is_above_direct(&family->promoted) &&
           (!status_trial(r->status) || family->findings.outdated);
}

/* What an ISB does to all of its pipelines is no reason to change them all at once. A preview does
 * not look at health, and goes by status. */
static bool child_has_failed(const struct round *r, const struct child *promoted)
{
    const char *reported = condition_read(r->stored->conditions, CONDITION_HEALTHY).reason;
    bool fails = r->input->preview ? str_ends(reported, "Failed") || streq(reported, "Degraded")
                                   : promoted->health.state == HEALTH_FAILED;
    return (fails || promoted->record->overdue) && !promoted->isb.obstacle;
}

static bool is_in_line(const struct turn_record *turn)
{
    return turn->state == TURN_WAITING || turn->state == TURN_ASIDE;
}

/* Whether the record is for the pending change. A direct one on top makes it no other. */
static bool is_same_change(struct round *r, const struct child *promoted)
{
    const struct turn_record *turn = &r->status->turn;
    return streq(turn->hash, r->rollout->hash) ||
           streq(turn->change, steering_identity(r, promoted));
}

/* A change that was in line while all was well was not written to mend anything. If it passed for
 * a mend, one shared outage would bring a bad commit to the whole fleet. */
static bool mends_child(struct round *r, const struct child *promoted)
{
    const struct turn_record *turn = &r->status->turn;
    return child_has_failed(r, promoted) && (!is_in_line(turn) || turn->is_ailing ||
                                             turn->on_probation || !is_same_change(r, promoted));
}

static bool is_way_out(struct round *r, const struct child *promoted)
{
    return rollout_is_returning(r->rollout) || r->remarks.taken_back ||
           r->status->turn.state == TURN_FAILED || status_trial_has_failed(r->status) ||
           mends_child(r, promoted) || promoted->isb.home_is_gone;
}

bool turn_is_needed(struct round *r, const struct child *promoted)
{
    return is_above_direct(promoted) && !is_way_out(r, promoted);
}

static void enter(struct round *r, enum turn_state state)
{
    struct turn_record *turn = &r->status->turn;
    if (turn->state != state)
        turn->since = r->second;
    turn->state = state;
    turn->policy = NULL;
}

static void note_change(struct round *r, const struct child *promoted)
{
    struct turn_record *turn = &r->status->turn;
    if (!streq(turn->hash, r->rollout->hash))
        turn->change = steering_identity(r, promoted);
    turn->hash = r->rollout->hash;
}

static void take_place(struct round *r)
{
    struct turn_record *turn = &r->status->turn;
    turn->stopped = scale_count_stopped(r->rollout->spec);
    turn->is_ailing = turn->on_probation = false;
    enter(r, TURN_CHANGING);
}

static void start(struct round *r, const struct child *promoted)
{
    struct turn_record *turn = &r->status->turn;
    if (turn->state != TURN_WAITING && turn->state != TURN_CHANGING)
        *turn = (struct turn_record){.arrived = r->second};
    note_change(r, promoted);
    take_place(r);
}

static msec_t longest_soak(const struct cohort *cohort)
{
    msec_t length = 0;
    for (size_t i = 0; i < cohort->seating.count; i++) {
        const struct seat *seat = &cohort->seating.seats[i];
        length = MAX(length, seat->fleet->policy.waves[seat->wave].soak);
    }
    return length;
}

/* A bad spec is often healthy until its first message. So a failure counts for a while after the
 * change, and for as long as any that were in line with it can still be spared. */
static bool is_on_probation(const struct round *r, const struct cohort *cohort)
{
    const struct turn_record *turn = &r->status->turn;
    if (turn->state != TURN_DONE && turn->state != TURN_MENDED)
        return turn->state == TURN_CHANGING || turn->state == TURN_UNPROVEN ||
               turn->state == TURN_UNSTEADY;
    for (size_t i = 0; i < cohort->seating.count; i++) {
        const struct fleet_member *next =
            fleet_first(cohort->seating.seats[i].fleet, NO_WAVE, STANDING_WAITING);
        if (next && next->state.since <= turn->since)
            return true;
    }
    return r->now <=
           round_deadline(r, turn->since, MAX(r->deadlines->unready, longest_soak(cohort)));
}

static void wait_for(struct round *r, struct child *promoted, const struct gate *gate,
                     const char *why)
{
    promoted->change.due = false;
    r->status->turn.policy = gate->fleet->name;
    round_wait_until(r, gate->wait, gate->until, "A change of class %s waits for %s, as %s",
                     change_class_name(promoted->change.class), fleet_title(r, gate->fleet), why);
}

/* It names only a neighbour in its own cohort, or each move of the line would cost a write for all.
 */
static const char *describe_line(struct round *r, const struct fleet_member *member,
                                 const struct fleet *fleet)
{
    const struct line *line = &member->cohort->lines[STANDING_WAITING];
    size_t position = line_position(line, r->status->turn.since, member->key);
    if (position == 0) {
        line = &member->cohort->lines[STANDING_CHANGING];
        position = line->count;
    }
    const struct fleet_member *ahead = position > 0 ? line->members[position - 1] : NULL;
    return round_text(r, "that lets %zu change at a time; this one is %s%s", grants_limit(fleet),
                      ahead ? "behind " : "next", ahead ? member_title(r, ahead) : "");
}

static void join_line(struct round *r, const struct child *promoted, const struct cohort *cohort)
{
    struct turn_record *turn = &r->status->turn;
    if (!is_in_line(turn))
        *turn =
            (struct turn_record){.since = r->second, .on_probation = is_on_probation(r, cohort)};
    if (!is_same_change(r, promoted)) {
        turn->arrived = r->second;
        turn->is_ailing = true;
    }
    turn->is_ailing &= promoted->health.state != HEALTH_GOOD && !child_is_paused(promoted);
    note_change(r, promoted);
    turn->state = TURN_WAITING;
    turn->ticket = str_or(turn->ticket, k8s_version(r->rollout->object));
}

static void stand_in_line(struct round *r, struct child *promoted,
                          const struct fleet_member *member)
{
    struct turn_record *turn = &r->status->turn;
    const struct cohort *cohort = member->cohort;
    join_line(r, promoted, cohort);
    struct gate gate = gates_of_cohort(r, cohort);
    if (!gate.fleet)
        gate = gates_gather(r, cohort, turn->arrived);
    /* A new ticket gives back places that others may use meanwhile, or that are no longer there. */
    if ((gate.fleet && grants_any(cohort, member->key, turn->ticket)) ||
        grants_exceed_limit(cohort, member->key, turn->ticket))
        turn->ticket = k8s_version(r->rollout->object);
    const struct fleet *full = grants_next_needed(cohort, member->key, turn->ticket);
    /* What has failed while Trimtab could not see has to be found first. */
    if (!gate.fleet && !full)
        gate = gates_gather(r, cohort, round_sees_since(r));

    if (gate.fleet)
        wait_for(r, promoted, &gate, gate_describe(r, &gate));
    else if (full)
        wait_for(r, promoted, &(struct gate){full, WAIT_POLICY_PLACE},
                 describe_line(r, member, full));
    else
        take_place(r);
}

/* It keeps its place for what it has begun, and the new change joins the line after that. */
static void see_out_last_change(struct round *r, struct family *family)
{
    family->promoted.change.due = false;
    family->turn = TURN_NEWS_SUPERSEDED;
    round_wait(r, WAIT_POLICY_PLACE,
               "A change of class %s joins its policy's line once the one before it is over",
               change_class_name(family->promoted.change.class));
}

static void weigh_change(struct round *r, struct family *family, const struct fleet_member *member)
{
    struct child *promoted = &family->promoted;
    enum turn_state state = r->status->turn.state;
    if (state == TURN_FAILED)
        return;
    if (is_way_out(r, promoted) || (state != TURN_CHANGING && upgrade_is_under_way(r, promoted))) {
        start(r, promoted);
    } else if (state == TURN_CHANGING) {
        if (is_same_change(r, promoted))
            note_change(r, promoted);
        else
            see_out_last_change(r, family);
    } else if (promoted->isb.obstacle || promoted->request.ids) {
        promoted->change.due = false;
        if (promoted->isb.obstacle)
            isb_link_await(r, promoted);
    } else if (r->status->recovery.until) {
        promoted->change.due = false;
        round_wait_until(r, WAIT_RESTORING, r->status->recovery.until,
                         "Waiting for the rest of its fleet to be restored, as a change may have "
                         "failed there. " RESTORE_WAY_OUT);
    } else {
        family->turn = TURN_NEWS_IN_LINE;
        stand_in_line(r, promoted, member);
    }
}

void turn_await(struct round *r, struct family *family)
{
    const struct fleet_member *member = turn_member(r);
    const struct change *change = &family->promoted.change;
    if (member && has_change_to_start(r, family) && change->due && !change->undecided)
        weigh_change(r, family, member);
}

static bool is_open(enum turn_state state)
{
    return state == TURN_WAITING || state == TURN_ASIDE || state == TURN_CHANGING ||
           state == TURN_FAILED || state == TURN_UNSTEADY;
}

/* An ISB's part is over once its pipelines can move, for which they need places themselves. */
static bool is_at_work(const struct round *r, const struct family *family)
{
    enum upgrade_step step = r->status->upgrade.step;
    const struct child *promoted = &family->promoted;
    if (status_trial(r->status))
        return !r->kind->platform || !family->trial.object ||
               family->trial.health.state != HEALTH_GOOD;
    if (step != UPGRADE_NONE && step != UPGRADE_MOVING)
        return true;
    return !promoted->object || !promoted->change.compared ||
           (is_above_direct(promoted) && family->turn != TURN_NEWS_SUPERSEDED);
}

/* An ISB's trial stands for it, as the pipelines need places to leave an ISB that has failed. */
static bool is_failing(const struct round *r, const struct child *promoted)
{
    return promoted->health.state == HEALTH_FAILED && r->status->upgrade.step == UPGRADE_NONE &&
           !(r->kind->platform && status_trial(r->status)) &&
           (r->status->turn.state == TURN_CHANGING || !promoted->isb.obstacle);
}

static bool has_failed(const struct round *r, const struct family *family,
                       const struct cohort *cohort)
{
    bool is_changing = r->status->turn.state == TURN_CHANGING;
    if (r->remarks.taken_back || (status_trial_has_failed(r->status) && !family->findings.outdated))
        return true;
    if (is_changing && (r->remarks.blocked || (r->valid && r->pending && r->failure.message)))
        return true;
    return is_failing(r, &family->promoted) && is_on_probation(r, cohort);
}

static bool stays_paused_by_hand(const struct round *r, const struct child *promoted)
{
    return child_is_paused(promoted) && !promoted->pause.upgrade && r->remarks.drift_reason &&
           !streq(r->remarks.drift_reason, "Healing");
}

/* To scale the vertex that crashes to zero shows no more than to pause. */
static bool is_kept_idle(const struct round *r, const struct child *promoted)
{
    return r->kind->pauses && (user_keeps_idle(r, promoted) || stays_paused_by_hand(r, promoted) ||
                               scale_count_stopped(r->rollout->spec) > r->status->turn.stopped);
}

/* Its wave has not passed unless another of its changes ends after this. */
static void unprove(struct round *r)
{
    struct turn_record *turn = &r->status->turn;
    turn->arrived = r->second + SECOND;
    enter(r, TURN_UNPROVEN);
}

/* A soak does not end on a child that is unready. It does not start again for that either, as each
 * step of the autoscaler would then put it off. */
static void follow_soak(struct round *r, const struct child *promoted, const struct cohort *cohort)
{
    struct turn_record *turn = &r->status->turn;
    if (turn->state != TURN_UNSTEADY && r->now >= turn->since + longest_soak(cohort))
        return;
    if (is_kept_idle(r, promoted))
        unprove(r);
    else if (promoted->health.state != HEALTH_GOOD && !promoted->isb.obstacle &&
             !status_trial(r->status))
        turn->state = TURN_UNSTEADY;
    else if (turn->state == TURN_UNSTEADY)
        turn->state = TURN_DONE;
}

static void follow_outcome(struct round *r, const struct family *family,
                           const struct cohort *cohort)
{
    struct turn_record *turn = &r->status->turn;
    const struct child *promoted = &family->promoted;
    bool is_idle = is_kept_idle(r, promoted);
    bool at_work = is_at_work(r, family) && !(is_idle && status_trial(r->status));
    bool is_healthy =
        !at_work && !is_idle && (promoted->health.state == HEALTH_GOOD || status_trial(r->status));
    if (turn->state == TURN_FAILED) {
        /* To pause what fails mends nothing. */
        bool is_reverted = is_idle && !at_work && rollout_declares_last_good(r->rollout);
        if ((is_healthy || is_reverted) && !is_failing(r, promoted))
            enter(r, TURN_MENDED);
    } else if (turn->state == TURN_CHANGING || turn->state == TURN_UNPROVEN) {
        if (is_healthy)
            enter(r, TURN_DONE);
        else if (is_idle && !at_work)
            enter(r, TURN_UNPROVEN);
    } else if (turn->state >= TURN_DONE) {
        follow_soak(r, promoted, cohort);
    }
}

/* A round that did not keep it in line has found that it could not use a place, or has no change.
 */
static void leave_line(struct round *r, const struct family *family)
{
    struct turn_record *turn = &r->status->turn;
    const struct child *promoted = &family->promoted;
    turn->state = TURN_ASIDE;
    turn->ticket = turn->policy = NULL;
    if (r->halted ||
        (promoted->object && (!promoted->change.compared || has_change_to_start(r, family))))
        return;
    bool on_probation = turn->on_probation;
    *turn = (struct turn_record){0};
    if (on_probation) {
        turn->stopped = scale_count_stopped(r->rollout->spec);
        unprove(r);
    }
}

static void assume_place(struct round *r, const char *hash)
{
    r->status->turn = (struct turn_record){.arrived = r->second, .hash = hash};
    take_place(r);
}

/* Nothing says any more how its last change has ended, so that is found out afresh. */
void turn_recover(struct round *r)
{
    if (turn_member(r))
        assume_place(r, NULL);
}

void turn_follow(struct round *r, const struct family *family)
{
    struct turn_record *turn = &r->status->turn;
    const struct fleet_member *member = turn_member(r);
    if (!member) {
        if (is_open(turn->state))
            *turn = (struct turn_record){0};
        return;
    }
    if (family->turn == TURN_NEWS_IN_LINE)
        return;
    if (is_in_line(turn))
        leave_line(r, family);
    if (r->halted)
        return;
    /* The policy may be newer than the trial. */
    if (!turn->state && status_trial(r->status) && r->status->trial.class > CHANGE_DIRECT)
        assume_place(r, r->status->trial.hash);
    if (has_failed(r, family, member->cohort))
        enter(r, TURN_FAILED);
    else
        follow_outcome(r, family, member->cohort);
}
