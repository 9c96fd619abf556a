/* These records hold what status has on one child. The promoted child's stand at its top level, a
 * trial's in `trial`, and a retired one's in its entry of `retired`. */
#pragma once

#include "rollout/numaflow/change/change.h"
#include "rollout/record/fields.h"

/* What is known of one pause of a Pipeline: see observe/proof.h. */
struct drain_record {
    const json_t *source;
    const char *pause;  /* Numaflow's stamp of it */
    int64_t generation; /* which tells it from others until it has a stamp */
    bool seen_undrained;
    enum answer_known proved;
    msec_t proved_at;
    int64_t left; /* messages that the daemon has counted against the claim */
};

/* The daemon's latest count of a Pipeline that drains, or stands undrained: see observe/count.h. */
struct count_record {
    const json_t *source;
    msec_t began;                /* the drain, which this tells from others */
    msec_t asked_at, counted_at; /* they differ while the daemon gives no answer */
    const json_t *by_vertex;
    int64_t total;
    int64_t left; /* of those, the ones that are awaited */
    int64_t peak; /* the most that were, which with its time gives the rate */
    msec_t peak_at, fell_at;
    bool in_hand;
    bool is_early; /* Numaflow had yet to tell the sources to stop, so it is to begin again */
    bool is_final; /* the Pipeline stands still, and is not counted again */

    const char *vertex, *trouble; /* where they are held up; and why, or NULL */
    bool trouble_lasts;
};

struct child_record {
    const json_t *source;
    const char *name, *uid;
    const char *isb, *instance; /* taken down at first sight, so that no hand edit moves it */
    const char *origin;         /* see observe/lineage.h */
    const char *hash;           /* of the rollout's spec when it was last in sync */
    const char *content_hash;   /* of its own content then */
    const char *result;         /* of its trial */
    int64_t generation;
    int64_t ready, rolled; /* the last generation seen with its pods ready, or its servers rolled */
    msec_t changed_at;     /* when `generation` was first seen */
    msec_t failed_since;
    bool deleted;       /* a fresh read has shown that it is gone */
    bool isb_unseen;    /* so if its ISB is missing, that may only be late */
    bool overdue;       /* it was not ready in time, and counts as failed until it is */
    bool edit_deployed; /* Numaflow has deployed a hand edit, whatever it says later */
    struct drain_record drain;
    struct count_record count;
    msec_t stopping_since; /* its sources are being stopped before a pause: see child/lifecycle.c */
    int64_t emptied;       /* the generation at which that has left its buffers empty */
    const json_t *budget;  /* the inventory of an ISB's: see sync/objects.h */
};

/* The assessment of a change that is not yet made. */
struct change_record {
    const json_t *source;
    enum change_class class;
    const json_t *paths;
    const char *summary, *cause, *manager;
    const char *trial_cause;   /* why it is worth a trial though it is direct */
    const char *loses_windows; /* the name of a reduce vertex */
    bool restarts_source;      /* this and the next three are as in `struct change` */
    bool only_for_reduce;
    const json_t *disturbs, *destroys;
    const char *fingerprint; /* of all that it depends on, but for the rules */
    const char *rules;       /* their hash; NULL if they could not be read */
};

enum part {
    PART_CONTENT,
    PART_SETTINGS,
    PART_COUNT,
};

/* For each part of child/wanted.h: a hash of what was wanted and what the server made of it. */
struct baseline_record {
    const json_t *source;
    const char *of[PART_COUNT];
};

struct child_status {
    struct child_record record;
    const char *pending_name; /* reserved for a child that is about to be created */
    struct change_record change;
    struct baseline_record baseline;
    const json_t *riders; /* their inventory: see sync/objects.h */
};

extern const struct field child_status_fields[];
