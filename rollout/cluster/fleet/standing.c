#include "rollout/cluster/fleet/standing.h"

#include "core/parse.h"
#include "rollout/record/peek.h"
#include "rollout/record/turn.h"

#include <stdio.h>

static const enum standing standings[] = {
    [TURN_NONE] = STANDING_IDLE,       [TURN_WAITING] = STANDING_WAITING,
    [TURN_ASIDE] = STANDING_UNSETTLED, [TURN_CHANGING] = STANDING_CHANGING,
    [TURN_FAILED] = STANDING_FAILED,   [TURN_UNPROVEN] = STANDING_UNPROVEN,
    [TURN_DONE] = STANDING_DONE,       [TURN_MENDED] = STANDING_MENDED,
};

/* A canary must hold the later waves from when its commit arrives, however long it takes until its
 * own pass has put it in line, and whatever keeps it from getting there. A creation holds none. */
static bool has_change_outside_line(struct span rollout, struct span status, enum standing standing)
{
    struct span applied = peek(status, PEEK_CHILD_HASH);
    if (!applied.start || standing == STANDING_WAITING || standing == STANDING_CHANGING ||
        standing == STANDING_FAILED)
        return false;
    if (!span_equals(scan_at(rollout, "metadata", "generation"), peek(status, PEEK_GENERATION)))
        return true;
    return peek(status, PEEK_SUBSTITUTE).start ||
           (standing != STANDING_UNPROVEN && !span_equals(applied, peek(status, PEEK_SPEC_HASH)));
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
    if (has_change_outside_line(rollout, status, state.standing))
        state.standing = STANDING_UNSETTLED;
    if (state.standing == STANDING_UNSETTLED &&
        span_is_string(peek(status, PEEK_WAITING_REASON), REASON_ISB_NOT_READY))
        state.standing = STANDING_NEEDS_PLATFORM;
    return state;
}
