/* The people in the model: those who commit rollouts, and those who edit children by hand. */
#pragma once

#include "rollout/cluster/stores.h"
#include "tests/model/specs.h"
#include "tests/model/world.h"

#define GIT "git"
#define HAND "hand"
#define STRANGER "stranger" /* who applies a plain MonoVertex */
#define TRACKING_LABEL "app.kubernetes.io/instance"

/* For which a trial of a Pipeline or a MonoVertex has to stay healthy. */
#define ASSESSMENT_PERIOD (10 * SECOND)

enum {
    ISB_COUNT = 2,
    PIPELINE_COUNT = 3,
    DECLARATION_COUNT = ISB_COUNT + PIPELINE_COUNT + 2 /* a MonoVertex and a controller */
};

/* What Git says of one rollout. */
struct declaration {
    const struct rollout_kind *kind;
    const char *name;
    bool present;
    struct pipeline_spec pipeline, earlier_pipeline;
    struct isb_spec isb, earlier_isb; /* a controller has only the version */
    const char *on_undrained;         /* or NULL */
    bool no_strategy, allows_loss, suspended, warns, fast;
    bool progressive, analysed, forces;
    bool rolls_back, approves_risks, promotes_by_hand;
    bool ignores;  /* the path of spec_ignorable() */
    bool namesake; /* a plain object of its name was there first */
    bool adopts;
    const char *tier; /* its label for policies, or NULL */
    int rider;        /* the content of its progressive rider; 0 for no riders at all */
};

struct users {
    struct declaration all[DECLARATION_COUNT]; /* the ISBs first */
    bool reckless;                             /* they may consent to loss */
    bool recover;                              /* they roll back, approve, abort and restart */
    bool stage;                                /* they have policies, and commit to all at once */
    bool prunes;                               /* they delete in the foreground, as ArgoCD does */
};

#define EACH_DECLARATION(it, world)                                                                \
    for (struct declaration * (it) = (world)->users->all;                                          \
         (it) < (world)->users->all + DECLARATION_COUNT; (it)++)

/* Declares the first rollouts. The caller frees the result. */
struct users *users_new(struct world *world);

/* Applies a declaration. One whose last rollout is still being deleted waits for the next call. */
void users_apply(struct world *world, const struct declaration *declaration);

/* Sets the annotation for that to a value that it does not have, as status advises. */
void users_consent_afresh(struct world *world, struct declaration *declaration);

/* A new object: `stored`, which may be NULL, once the declaration is applied to it. */
json_t *users_manifest(const struct declaration *declaration, const json_t *stored);

/* Changes one thing in the child's spec, and applies nothing. */
void users_vary(struct world *world, struct declaration *declaration);

/* The child's spec in a declaration, as a new value. */
json_t *users_spec(const struct declaration *declaration);

/* Labels the rollout's trial for promotion, or marks its retired Pipelines for deletion. Each
 * returns whether there was any. */
bool users_force_trial(struct world *world, const struct declaration *declaration);
bool users_discard_retired(struct world *world, const struct declaration *declaration);

/* Sets the annotation `key`, which asks for something once, to a new value. */
void users_request(struct world *world, const struct declaration *declaration, const char *key);

/* Somebody does one thing. */
void users_act(struct world *world);

/* As it is stored, or NULL. Borrowed until the next write. */
const json_t *users_rollout(const struct world *world, const struct declaration *declaration);

/* The name of the rollout's current child as status has it, or NULL. Borrowed until the next write.
 */
const char *users_child(const struct world *world, const struct declaration *declaration);

/* The name of the rollout that an object of this name is, or would be, the child of. */
struct name users_parent(const char *child);
