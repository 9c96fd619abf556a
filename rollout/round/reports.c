/* What the planner has to say: failures, Events and waits. */
#include "rollout/round/round.h"

void planner_fail(struct planner *p, const char *reason, const char *format, ...)
{
    if (p->failure)
        return;
    va_list args;
    va_start(args, format);
    p->failure = p->failure_event = planner_vtext(p, format, args);
    va_end(args);
    p->failure_reason = reason;
}

void planner_report_refusal(struct planner *p, const char *what, const struct answer *answer)
{
    if (p->failure)
        return;
    p->failure = planner_text(p, "The API server refused to %s: %s", what, answer->problem);
    p->failure_reason = "WriteRefused";
    p->failure_event = planner_text(
        p, "The API server refused to %s (%d); status.message has its words", what, answer->status);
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

void planner_announce(struct planner *p, enum severity severity, const char *reason,
                      const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_event(p->events, severity, reason, format, args);
    va_end(args);
}

void planner_wake_at(struct planner *p, msec_t when)
{
    p->wake_at = p->wake_at ? MIN(p->wake_at, when) : when;
}

bool planner_overdue(struct planner *p, msec_t deadline)
{
    /* A deadline counts from a stored time that has lost its fraction, and must not come early. */
    if (p->now >= deadline + SECOND)
        return true;
    planner_wake_at(p, deadline + SECOND);
    return false;
}

json_t *json_time(msec_t when)
{
    return when ? json_string(timestamp_format(when).text) : NULL;
}

msec_t planner_waiting_since(const struct planner *p, const char *reason)
{
    const json_t *waiting = json_at(p->rollout, "status", "waiting");
    msec_t since = streq(json_str_at(waiting, "reason"), reason) ? time_at(waiting, "since") : 0;
    return since ? since : p->now;
}

/* Status has room for one wait: the first of the highest rank. */
static int rank_of(const char *reason)
{
    if (!reason)
        return 0;
    if (str_in(reason, "Moving", "OldISBInUse", "Recycling")) /* these can stand for long */
        return 1;
    if (str_in(reason, "Scaling", "ChildUnready", "ChildOverdue", "ChildFailed"))
        return 2;
    if (str_in(reason, "Assessing", "Analysing", "TrialHeld", "TrialFailed", "DeletionOverdue"))
        return 3;
    if (streq(reason, "Suspended"))
        return 5;
    return streq(reason, "APIServer") ? 6 : 4;
}

PRINTF(3, 0)
static void add_wait(struct planner *p, struct wait wait, const char *format, va_list args)
{
    if (rank_of(wait.reason) <= rank_of(p->wait.reason))
        return;
    p->wait = wait;
    p->wait.message = planner_vtext(p, format, args);
}

void planner_wait(struct planner *p, const char *reason, msec_t deadline, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_wait(p, (struct wait){reason, deadline}, format, args);
    va_end(args);
}

void planner_escalate(struct planner *p, const char *reason, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_wait(p, (struct wait){reason, .overdue = true}, format, args);
    va_end(args);
}
