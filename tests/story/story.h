/* This header has the words that stories are told in.
 *
 * A story runs the real planner and the Numaflow simulator against an API server in memory. Its
 * clock stands still between steps, so nobody reacts to a step until a later one lets time pass.
 * trace.h says what the lines of a trace mean. A story also fails if it loses a
 * message and does not say so.
 *
 * A `name` is an object's, or "Kind/name" where several share it. A `field` is "path=value", with
 * the value in YAML and `null` for none. The path starts in Numaflow's spec, as in
 * "vertices[cat].scale.max=3", or with a dot at the top of the object, as in
 * ".status.phase=Failed". A field such as "in > cat > out" stands for a pipeline's vertices and
 * edges: a generator, maps with images such as "cat:v1", and a log sink. tests/sim/sim.h lists the
 * images and versions that misbehave. */
#pragma once

#include "core/alloc.h"

#include <stdbool.h>
#include <stddef.h>

/* Begins a story. Its body follows, in braces. */
#define STORY(title) STORY_AT(title, __LINE__)

/* Begins one of a story's several cases, on a fresh stage. A failure names the case. */
#define CASE(title) story_begins_case(HERE, title)

/* What users do. */
#define CREATE(kind, name, ...) user_creates(HERE, kind, name, LIST(__VA_ARGS__))
#define APPLY(name, ...) user_edits(HERE, name, LIST(__VA_ARGS__))
#define ANNOTATE(name, key, value) user_marks(HERE, name, "annotations", key, value)
#define LABEL(name, key, value) user_marks(HERE, name, "labels", key, value)
#define DELETE(name) user_deletes(HERE, name, NULL)
#define DELETE_IN_FOREGROUND(name) user_deletes(HERE, name, "foregroundDeletion")
#define DELETE_AND_ORPHAN(name) user_deletes(HERE, name, "orphan")
#define CONFIGURE(global_settings) user_configures(global_settings)

/* Consents for the spec that the rollout's status now has, by its hash. */
#define CONSENT_BY_HASH(name) user_names_hash(HERE, name, "allow-data-loss", "")

/* Likewise for the spec that it declares. Text after the hash makes the request a new one. */
#define APPROVE(name, suffix) user_names_hash(HERE, name, "approve", suffix)
#define RESTART(name) user_restarts(HERE, name)
#define ABORT(name) user_names_hash(HERE, name, "abort", "")

/* The same as APPLY, for an object that is no rollout. */
#define HAND_EDIT APPLY

/* What befalls the cluster. REPORT writes fields of an object's status, as its controller would. A
 * stalled Pipeline moves no message, and has a backlog. */
#define REPORT(name, ...) controller_reports(HERE, name, LIST(__VA_ARGS__))
#define STALL(name) pipeline_slows(HERE, name, "0")
#define UNSTALL(name) pipeline_slows(HERE, name, NULL)
#define PACE(name, messages_a_second) pipeline_slows(HERE, name, #messages_a_second)
#define NUMAFLOW_NOW(state) numaflow_turns(NUMAFLOW_##state)
#define TRIMTAB_STOPS() trimtab_runs(false)
#define TRIMTAB_STARTS() trimtab_runs(true)
#define TRIMTAB_RESTARTS TRIMTAB_STARTS
#define TRIMTAB_FREEZES() trimtab_freezes(true)
#define TRIMTAB_THAWS() trimtab_freezes(false)
#define NEXT_WRITE_FAILS(name) next_write_fails(name)
#define DAEMONS_HIDE_AFTER(answers) daemons_hide_after(answers)
#define DISCOVERY_WORKS(works) discovery_works(works)
#define WATCHES_DIE() watches_die()
#define VERTEX_WATCH_LAGS() vertex_watch_lags()
#define VERTICES_CANNOT_BE_WATCHED() forbid_watching_vertices()

/* A restore takes all rollouts, children and budgets away, and brings them back as they are named.
 * RESTORE_THE_REST() brings back one every few seconds, in the order of tests/model/backup.h. */
#define LOSE_STATUS(name) status_is_lost(HERE, name)
#define BEGIN_RESTORE() restore_begins(false)
#define BEGIN_RESTORE_WITH_OWNERS() restore_begins(true)
#define RESTORE(name) restore_brings(HERE, name)
#define RESTORE_THE_REST() restore_ends()

enum numaflow_state {
    NUMAFLOW_IS_WELL,
    NUMAFLOW_IS_DOWN,               /* its controller does nothing; pods go on */
    NUMAFLOW_NEVER_ENDS_A_PAUSE,    /* it stays Pausing, even past the grace period */
    NUMAFLOW_REVIVES_THE_FLAG,      /* it writes `drainedOnPause` back after a resume */
    NUMAFLOW_BUILDS_NOTHING_PAUSED, /* so a Pipeline that is born paused stays Pausing */
    NUMAFLOW_HIDES_ITS_DAEMONS,     /* from Trimtab, which then gets no counts */
};

/* Time passes until the trace has this many lines, which must be these. */
#define EXPECT(...) expect_lines(HERE, LIST(__VA_ARGS__))

/* This much time passes, and the trace stays empty. */
#define EXPECT_NOTHING_FOR(duration) expect_silence(HERE, duration)

/* Time passes until the turns under a policy have made these moves, and no other. They are written
 * as in "a:Waiting b:Waiting a:Changing". The rest of the trace is dropped. */
#define EXPECT_TURNS(moves) expect_turns(HERE, moves)

/* Time passes until a line has this text, or until all has been quiet for a few seconds. The trace
 * so far is dropped. */
#define SKIP_TO(text) skip_to(HERE, text)
#define SETTLE() skip_to_quiet(HERE)

/* Likewise, and Trimtab sends no request at all. */
#define EXPECT_REST_FOR(duration) expect_rest(HERE, duration)

/* Once all has settled, this child delivers messages. */
#define EXPECT_FLOW(name) expect_flow(HERE, name)

/* By the end of the story, some are lost. */
#define EXPECT_LOSS() expect_loss()

/* Time passes until Trimtab makes a write whose line has this text. The function is called before
 * Trimtab has the reply, so the rest of its pass works from a view that may be stale. */
#define JUST_AFTER(text, function) interrupt_after(HERE, text, function)

/* These let no time pass. PLAN names the steps that `trimtab plan` would list for a rollout.
 * PLAN_COUNTS has the backlog that it would show, as JSON. In CHECK, "path~text" asks only that the
 * value contain the text. */
#define PLAN(name, steps) check_plan(HERE, name, steps)
#define PLAN_COUNTS(name, backlog) check_plan_backlog(HERE, name, backlog)
#define CHECK(name, ...) check_fields(HERE, name, LIST(__VA_ARGS__))
#define CHECK_GONE(name) check_gone(HERE, name)
#define CHECK_EVENT(reason, text) check_event(HERE, reason, text)

/* So far, no Pipeline or ISB was updated while a Pipeline that it concerns was not drained. */
#define CHECK_UPDATES_WERE_DRAINED() check_updates_were_drained(HERE)

/* The rest is what the words above stand for. */

struct place {
    const char *file;
    int line;
};

struct story {
    const char *title;
    struct place place;
    void (*tell)(void);
    struct story *next;
};

#define HERE ((struct place){__FILE__, __LINE__})
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

#define STORY_AT(title, line) STORY_NUMBERED(title, line)
#define STORY_NUMBERED(title, line)                                                                \
    static void tell_##line(void);                                                                 \
    __attribute__((constructor)) static void register_##line(void)                                 \
    {                                                                                              \
        static struct story story = {title, {__FILE__, line}, tell_##line};                        \
        story_register(&story);                                                                    \
    }                                                                                              \
    static void tell_##line(void)

void story_register(struct story *story);
void story_begins_case(struct place at, const char *title);

void user_creates(struct place at, const char *kind, const char *name, const char *const *fields);
void user_edits(struct place at, const char *name, const char *const *fields);
void user_marks(struct place at, const char *name, const char *marks, const char *key,
                const char *value);
void user_names_hash(struct place at, const char *name, const char *key, const char *suffix);
void user_restarts(struct place at, const char *name);
void user_deletes(struct place at, const char *name, const char *finalizer);
void user_configures(const char *global_settings);
void controller_reports(struct place at, const char *name, const char *const *fields);
void pipeline_slows(struct place at, const char *name, const char *rate);
void numaflow_turns(enum numaflow_state state);
void trimtab_runs(bool runs);
void trimtab_freezes(bool freezes);
void next_write_fails(const char *name);
void daemons_hide_after(int answers);
void discovery_works(bool works);
void watches_die(void);
void vertex_watch_lags(void);
void forbid_watching_vertices(void);
void status_is_lost(struct place at, const char *name);
void restore_begins(bool keeps_owners);
void restore_brings(struct place at, const char *name);
void restore_ends(void);

void expect_lines(struct place at, const char *const *lines);
void expect_turns(struct place at, const char *moves);
void expect_silence(struct place at, const char *duration);
void expect_rest(struct place at, const char *duration);
void expect_flow(struct place at, const char *name);
void expect_loss(void);
void skip_to(struct place at, const char *text);
void skip_to_quiet(struct place at);
void interrupt_after(struct place at, const char *text, void (*function)(void));
void check_plan(struct place at, const char *name, const char *steps);
void check_plan_backlog(struct place at, const char *name, const char *backlog);
void check_fields(struct place at, const char *name, const char *const *fields);
void check_gone(struct place at, const char *name);
void check_event(struct place at, const char *reason, const char *text);
void check_updates_were_drained(struct place at);

/* What holds at the end of every story. */
void check_ending(struct place at);
