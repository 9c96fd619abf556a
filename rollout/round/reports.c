/* This file collects what a round has to say: failures, Events, losses and waits. */
#include "rollout/round/round.h"

#include <string.h>

enum {
    REMEMBERED_BYTES = 256 /* of the list of losses that have been owned up to */
};

void round_fail(struct round *r, const char *reason, const char *format, ...)
{
    if (r->failure.message)
        return;
    va_list args;
    va_start(args, format);
    const char *message = round_vtext(r, format, args);
    va_end(args);
    r->failure = (struct failure){message, reason, message};
}

void round_report_refusal(struct round *r, const char *what, const struct answer *answer)
{
    if (!r->failure.message)
        r->failure = (struct failure){
            round_text(r, "The API server refused to %s: %s", what, answer->problem),
            "WriteRefused",
            round_text(r, "The API server refused to %s (%d); status.message has its words", what,
                       answer->status)};
}

PRINTF(4, 0)
static void add_event(json_t *events, enum severity severity, const char *reason,
                      const char *format, va_list args)
{
    AUTO_FREE char *message = xvasprintf(format, args);
    json_array_append_new(events,
                          json_pack("{s:b, s:s, s:o}", "warning", severity == WARNING, "reason",
                                    reason, "message", json_message("%s", message)));
}

void step_announce(struct step *step, enum severity severity, const char *reason,
                   const char *format, ...)
{
    if (!step)
        return;
    va_list args;
    va_start(args, format);
    add_event(step->events, severity, reason, format, args);
    va_end(args);
}

void round_announce(struct round *r, enum severity severity, const char *reason, const char *format,
                    ...)
{
    va_list args;
    va_start(args, format);
    add_event(r->events, severity, reason, format, args);
    va_end(args);
}

void round_wake_at(struct round *r, msec_t when)
{
    r->wake_at = r->wake_at ? MIN(r->wake_at, when) : when;
}

msec_t round_deadline(const struct round *r, msec_t since, msec_t limit)
{
    return sight_deadline(r->input->cluster->sight, r->namespace, r->now, since, limit);
}

msec_t round_sees_since(const struct round *r)
{
    const struct cluster *cluster = r->input->cluster;
    return MAX(cluster->active_since, sight_regained_at(cluster->sight, r->namespace, r->now));
}

bool round_overdue(struct round *r, msec_t deadline)
{
    /* A deadline counts from a stored time that has lost its fraction, and must not come early. */
    if (r->now >= deadline + SECOND)
        return true;
    round_wake_at(r, deadline + SECOND);
    return false;
}

/* One round can own up to several, so the last one before it is not enough to remember. */
void round_own_up(struct round *r, const char *identity, const char *message, int64_t lost)
{
    const char *earlier = r->status->undrained.changes;
    if (str_list_has(earlier, identity))
        return;
    round_announce(r, WARNING, "Undrained", "%s", message);
    r->status->undrained = (struct loss_record){
        .time = r->second,
        .changes = round_text(r, "%s,%.*s", identity, REMEMBERED_BYTES, str_or(earlier, "")),
        .message = message,
        .messages = lost == UNCOUNTED ? NULL : round_keep(r, json_integer(lost))};
}

/* Status has room for one wait: the first of the highest rank. */
PRINTF(3, 0)
static void add_wait(struct round *r, struct wait wait, const char *format, va_list args)
{
    if (r->wait.row && wait.row->rank <= r->wait.row->rank)
        return;
    const struct waiting_record *shown = &r->stored->waiting;
    wait.since = streq(shown->reason, wait.row->reason) && shown->since ? shown->since : r->second;
    wait.message = round_vtext(r, format, args);
    r->wait = wait;
}

void round_wait(struct round *r, enum wait_id id, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_wait(r, (struct wait){&waits[id]}, format, args);
    va_end(args);
}

void round_wait_until(struct round *r, enum wait_id id, msec_t deadline, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_wait(r, (struct wait){&waits[id], deadline}, format, args);
    va_end(args);
}

bool round_await(struct round *r, enum wait_id id, msec_t since, const char *format, ...)
{
    msec_t deadline = round_deadline(r, since, wait_limit(&waits[id], r->deadlines));
    if (round_overdue(r, deadline))
        return false;
    va_list args;
    va_start(args, format);
    add_wait(r, (struct wait){&waits[id], deadline}, format, args);
    va_end(args);
    return true;
}

void round_enforce_wait(struct round *r)
{
    struct wait *wait = &r->wait;
    const struct wait_row *row = wait->row;
    if (!row || wait->deadline || (row->then != THEN_WARN && row->then != THEN_FAIL))
        return;
    msec_t limit = wait_limit(row, r->deadlines);
    wait->deadline = round_deadline(r, wait->since, limit);
    /* Its time runs once status shows it, which a wait of a higher rank may yet prevent. */
    if (!streq(r->stored->waiting.reason, row->reason) || !round_overdue(r, wait->deadline))
        return;

    /* The wait's own message may quote Numaflow or the server, and so a spec. */
    struct short_text waited = duration_format(limit);
    const char *event =
        round_text(r, "Has waited over %s for %s; see status.message", waited.text, row->awaited);
    wait->message = str_starts(wait->message, "Waiting for ")
                        ? round_text(r, "Has waited over %s %s", waited.text,
                                     wait->message + strlen("Waiting "))
                        : round_text(r, "Has waited over %s: %s", waited.text, wait->message);
    if (row->then == THEN_FAIL && !r->failure.message)
        r->failure = (struct failure){wait->message, "DeadlineExceeded", event};
    if (row->then == THEN_FAIL) {
        /* A restart forgets the blind time that has moved it. */
        wait->deadline = MIN(MAX(wait->deadline, r->stored->waiting.deadline), r->second);
        return;
    }
    /* That status no longer has the deadline says that the Warning has been given. */
    if (r->stored->waiting.deadline)
        round_announce(r, WARNING, "DeadlineExceeded", "%s", event);
    wait->deadline = 0;
}
