/* What the oracle knows: what the users have asked of each rollout, and what has become of each
 * child. It learns this from the writes that land, and from nothing that the planner notes for
 * itself. */
#pragma once

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/numaflow/api.h"
#include "tests/model/api.h"
#include "tests/model/facts/spell.h"
#include "tests/model/users.h"

#define ANALYSIS_RUNS "analysisruns"

/* The annotation that allows loss, as it was last set. */
struct annotation {
    struct spell stands;
    bool names_hash;
    msec_t set_at;
    msec_t used_at; /* 0 while it is fresh */
};

/* A change is a new spec, `lifecycle` apart, a deletion, or a hand edit that has to be undone. */
struct change_history {
    json_t *committed, *observed; /* the latest, and the latest that status has acknowledged */
    msec_t committed_at;
    msec_t spec_committed_at; /* a deletion does not move this */
    msec_t observed_at;
    msec_t observed_began, earlier_began; /* when that one was committed, and the one before */
};

/* Of `status.turn`: when it last moved, when that write was sent, and when it joined the line. */
struct turn {
    msec_t moved_at, sent_at, joined_at;
    bool may_mend; /* its child had code that crashes then, or may yet fail of an earlier change */
    bool joined_unready;  /* its child was unobserved then, and has not been healthy since */
    msec_t took_place_at; /* 0 unless it is changing, and had to wait for that */
};

/* The rollouts that have had one name. */
struct family {
    const struct rollout_kind *kind;
    struct name name;
    const json_t *rollout; /* as stored, or NULL */

    struct spell paused, stopped, runs, suspended, deleted;
    struct spell no_strategy, progressive, forces, analysed;
    struct spell proceeds, has_no_policy;
    struct spell asks_for_pause; /* of a platform, in its status */
    struct annotation allows_loss;
    struct change_history changes;
    struct turn turn;
    msec_t lost_status_at;
    msec_t stirred_at; /* when a user last did what may call for another trial */

    msec_t owned_up_at; /* when status last told of a loss */
    json_t *consumers;  /* a set of those that its JetStream source may go on with */
    struct family *next;
};

enum child_role {
    ROLE_SERVES,
    ROLE_IS_TRIED,
    ROLE_IS_OUT, /* another has taken its place, or its trial was given up */
};

struct child {
    struct family *family;
    struct name name;
    const json_t *object; /* as stored, or NULL once it is gone */
    enum child_role role;
    msec_t created_at;
    bool is_stray; /* its creation landed after Trimtab had moved on */

    json_t *deployed;          /* the last spec that Numaflow has taken */
    json_t *deploying;         /* one that it has begun on since, and may never report; or NULL */
    json_t *given;             /* the last spec in which Trimtab gave it other code */
    bool given_is_pending;     /* Numaflow has taken no spec since */
    json_t *had;               /* an array of those before it */
    msec_t changed_gravely_at; /* by Trimtab, above direct */
    struct spell stopped;
    bool was_stopped_by_hand, is_started_by_hand;

    /* Of a trial. */
    struct spell forced; /* by its label */
    struct spell sound;  /* it runs, and on code that works */
    bool was_sound_for_period;
    bool has_analysis, passed_analysis;
    json_t *failed_spec; /* from when its failure is announced until it is promoted */
    bool was_promoted_by_force;

    /* Of a Pipeline. */
    struct name isb; /* that it was created on */
    struct spell paused, halted, failing, unready, marked, crashes, reduces;
    struct spell is_spared; /* a pause would drop windows, for all that its spec shows */
    bool has_ingested, is_paused_by_hand;
    bool streams_throughout; /* its source has read JetStream ever since it was halted */
    msec_t grace_at_pause;   /* that its rollout declared then */
    msec_t resumed_by_hand_at, lost_windows_at;
    bool is_forfeit;   /* as a whole */
    bool is_muddled;   /* what was given up has flowed on among the rest */
    json_t *forfeit;   /* a set of buffers whose messages a user has given up */
    int64_t leftovers; /* messages that an earlier one of its name has given up, and left to it */
    int64_t lost, at_risk; /* messages so far, and those that the change at hand may cost */

    bool is_spoiled; /* an ISB, restarted by hand though that loses its buffers */
    struct child *next;
};

struct oracle {
    struct family *families;
    struct child *children; /* the youngest first, with those that are gone */
    struct spell controller_is_down;
    bool controller_was_installed;
    json_t *policy_edits; /* by name: when its spec last changed */
};

/* A write to a rollout or to a child. The facts are as they were before it, but for `rollout` and
 * `object`, and for a new child, which is already among them. */
struct deed {
    const json_t *before, *after;
    const json_t *old_spec, *new_spec;
    bool by_trimtab, by_hand;
    bool deletes;
    struct family *family;
    struct child *child;    /* NULL for a write to the rollout */
    struct child *promotes; /* the child that it is the first to call promoted, if any */
    struct child *fails;    /* likewise, failed */
};
