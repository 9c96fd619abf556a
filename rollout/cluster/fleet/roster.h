/* The roster says which policies select which rollouts, and how each of those stands.
 *
 * It is an index of the caches, and holds nothing that they do not: enrolment.c keeps it in step.
 * It is kept so that no question takes longer for a fleet of thousands, and is empty while there is
 * no policy. It owns all that is declared here. */
#pragma once

#include "core/table.h"
#include "rollout/api/policy/policy.h"

enum {
    SEAT_LIMIT = 8, /* policies that select one rollout */
    TICKET_SIZE = 24,
    NO_WAVE = POLICY_WAVE_LIMIT + 1,
};

/* Mostly the state of its turn: see record/turn.h. */
enum standing {
    STANDING_IDLE,
    STANDING_UNSEEN,         /* it has a commit that is about to be applied, or put in line */
    STANDING_UNSETTLED,      /* it has a change that is not in line, as one that awaits approval */
    STANDING_NEEDS_PLATFORM, /* likewise, and that waits for its ISB */
    STANDING_WAITING,
    STANDING_CHANGING,
    STANDING_FAILED,
    STANDING_UNPROVEN,
    STANDING_DONE,
    STANDING_MENDED,
    STANDING_UNSTEADY,
    STANDING_COUNT,
};

struct member_state {
    enum standing standing;
    msec_t since, arrived;
    char ticket[TICKET_SIZE];
};

/* A rollout that some policy selects. */
struct fleet_member {
    struct cohort *cohort;
    struct member_state state;
    UT_hash_handle hh;
    char key[]; /* as from rollout_key_format() */
};

/* Members in the order of `since`, and then of their keys. */
struct line {
    struct fleet_member **members;
    size_t count, capacity;
};

/* A cohort's wave under one policy. */
struct seat {
    struct fleet *fleet;
    size_t wave;
    struct cohort *cohort;
    bool skips_waves;         /* to end a deadlock: see waves.h */
    struct seat *prev, *next; /* among its fleet's */
};

struct seating {
    struct seat seats[SEAT_LIMIT]; /* a policy before any that it outranks */
    size_t count;
    bool overflows;
    bool is_platform; /* they are ISBs or controllers */
};

/* The members that have the same seats, so that whatever holds one holds all. */
struct cohort {
    struct seating seating;
    size_t size;
    struct line lines[STANDING_COUNT]; /* that of the idle stays empty */
    char *key;
    UT_hash_handle hh;
};

/* A policy, and the rollouts that it selects. */
struct fleet {
    struct policy policy;
    char *key, *namespace, *name;
    bool is_system; /* it is in the system namespace */
    json_t *grants; /* as its status has them, or NULL */
    struct seat *seats;
    size_t size;
    struct wave_tally {
        size_t counts[STANDING_COUNT];
        msec_t ended_at;    /* when the latest change became healthy */
        msec_t unproven_at; /* when the latest arrived that could not show that */
    } waves[NO_WAVE];
    msec_t mended_at; /* when a failure last went */

    /* What follows from the tallies: see waves.h. */
    struct prospect {
        size_t front;          /* the first wave that has work left, or NO_WAVE */
        size_t platform_front; /* likewise, apart from work that waits for an ISB */
        size_t failed_wave;    /* the first that has a failure, or NO_WAVE */
        bool is_stopped;
        const struct fleet_member *failure; /* the oldest in that wave, or NULL */

        /* One that holds the first wave up, unless several there are in line or changing. */
        const struct fleet_member *straggler;
        enum standing straggling;
        bool is_void; /* a member that it names has been removed */
    } prospect;
    uint64_t search; /* the latest that has come by */
    UT_hash_handle hh;
};

/* Zero-initialise it. */
struct roster {
    struct fleet *fleets;
    struct cohort *cohorts;
    struct fleet_member *members;
    uint64_t searches; /* for a circle of policies, so far */
};

void roster_free(struct roster *roster);

/* NULL if there is none with this key. */
struct fleet *roster_fleet(const struct roster *roster, const char *key);
struct fleet_member *roster_member(const struct roster *roster, const char *key);

/* The first takes over `policy`. The second is for a fleet that has no member left. */
struct fleet *roster_add_fleet(struct roster *roster, const char *key, const char *namespace,
                               const char *name, struct policy policy);
void roster_remove_fleet(struct roster *roster, struct fleet *fleet);

/* Gives `seating` a seat in its place, unless that is past the limit. */
void seating_add(struct seating *seating, struct fleet *fleet, size_t wave);

/* A member with no cohort is new, or is about to be removed. To leave a cohort does not free that,
 * which roster_tidy() does once it is empty. */
struct fleet_member *roster_add_member(struct roster *roster, const char *key);
void roster_remove_member(struct roster *roster, struct fleet_member *member);
struct cohort *roster_cohort(struct roster *roster, const struct seating *seating);
void roster_tidy(struct roster *roster, struct cohort *cohort);
void member_join(struct fleet_member *member, struct cohort *cohort,
                 const struct member_state *state);
void member_leave(struct fleet_member *member);

/* Whether one policy's word counts for more than the other's, where they cannot both be obeyed. */
bool fleet_outranks(const struct fleet *fleet, const struct fleet *other);

/* Of all its waves. */
size_t fleet_count(const struct fleet *fleet, enum standing standing);

/* The member in this standing since longest, of one wave or of any (NO_WAVE); or NULL. */
const struct fleet_member *fleet_first(const struct fleet *fleet, size_t wave,
                                       enum standing standing);

/* How many members of the line come before one with this time and key. */
size_t line_position(const struct line *line, msec_t since, const char *key);
bool member_precedes(const struct fleet_member *member, const struct fleet_member *other);
