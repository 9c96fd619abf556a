#include "rollout/cluster/fleet/standing.h"

#include "core/parse.h"
#include "rollout/record/peek.h"
#include "rollout/record/turn.h"

#include <stdio.h>

static const enum standing standings[] = {
    [TURN_NONE] = STANDING_IDLE,         [TURN_WAITING] = STANDING_WAITING,
    [TURN_ASIDE] = STANDING_UNSETTLED,   [TURN_CHANGING] = STANDING_CHANGING,
    [TURN_FAILED] = STANDING_FAILED,     [TURN_UNPROVEN] = STANDING_UNPROVEN,
    [TURN_DONE] = STANDING_DONE,         [TURN_MENDED] = STANDING_MENDED,
    [TURN_UNSTEADY] = STANDING_UNSTEADY,
};

/* An ISB on trial has done its part, and is promoted only once its pipelines have had their turns.
 */
static bool is_tried(struct span status, enum standing standing)
{
    struct span hash = peek(status, PEEK_SPEC_HASH);
    return standing == STANDING_UNPROVEN || span_equals(peek(status, PEEK_CHILD_HASH), hash) ||
           (standing >= STANDING_DONE &&
            span_equals(scan_at(peek(status, PEEK_TRIAL), "hash"), hash));
}

static bool is_held_up(struct span status)
{
    struct span reason = peek(status, PEEK_WAITING_REASON);
    return (reason.start && !span_is_string(reason, REASON_UPDATING)) ||
           span_is_string(peek(status, PEEK_PHASE), "Failed");
}

/* A canary must hold the later waves from when its commit arrives, however long it takes until its
 * own pass has put it in line, and whatever keeps it from getting there. A creation holds none. */
static enum standing mind_change_outside_line(struct span rollout, struct span status,
                                              enum standing standing)
{
    if (!peek(status, PEEK_CHILD_HASH).start || standing == STANDING_WAITING ||
        standing == STANDING_CHANGING || standing == STANDING_FAILED)
        return standing;
    if (standing == STANDING_UNSETTLED || peek(status, PEEK_SUBSTITUTE).start)
        return STANDING_UNSETTLED;
    if (!is_tried(status, standing))
        return is_held_up(status) ? STANDING_UNSETTLED : STANDING_UNSEEN;
    return span_equals(scan_at(rollout, "metadata", "generation"), peek(status, PEEK_GENERATION))
               ? standing
               : STANDING_UNSEEN;
}

struct member_state standing_read(struct span rollout)
{
    struct span status = peek_status(rollout);
    struct span text = peek(status, PEEK_TURN);
    AUTO_JSON json_t *stored = text.start ? json_parse(text, NULL) : NULL;
    struct turn_record turn = {0};
    record_read(stored, turn_fields, &turn);

    struct member_state state = {standings[turn.state], turn.since, turn.arrived};
    snprintf(state.ticket, sizeof state.ticket, "%s", turn.ticket ? turn.ticket : "");
    /* Status comes before the finalizer, so this one has lost it, and may have been changing. */
    if (peek_lacks_records(status) && scan_at(rollout, "metadata", "finalizers").start)
        state.standing = STANDING_CHANGING;
    state.standing = mind_change_outside_line(rollout, status, state.standing);
    if (state.standing == STANDING_UNSETTLED &&
        span_is_string(peek(status, PEEK_WAITING_REASON), REASON_ISB_NOT_READY))
        state.standing = STANDING_NEEDS_PLATFORM;
    return state;
}
