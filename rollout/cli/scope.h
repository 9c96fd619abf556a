/* A scope is what a command's operands and -l pick out. As in kubectl, that is written
 * `NAME...`, `KIND/NAME...`, `KIND[,KIND] NAME...` or `[KIND[,KIND]] -l LABELS`. No I/O. */
#pragma once

#include "core/flags.h"
#include "rollout/api/kind.h"

struct target {
    const struct rollout_kind *kind; /* NULL for any kind of rollout, which a policy is not */
    const char *name;                /* borrowed; NULL for all */
};

struct scope {
    struct target *targets; /* at least one; either all have a name, or none has */
    size_t count;
    const char *labels; /* borrowed; NULL if there are names. The server evaluates it. */
};

#define AUTO_SCOPE CLEANUP(scope_free)

/* Fills a zeroed one. Free it also after a failure. `labels` may be NULL. A kind that stands alone
 * is taken for a name, since a rollout may be called "pipeline". */
int scope_parse(struct scope *scope, const struct string_list *operands, const char *labels,
                struct error *err);
void scope_free(struct scope *scope);

/* If it is one name that could be a kind, makes it all of that kind. */
void scope_take_as_kind(struct scope *scope);

bool scope_has_names(const struct scope *scope);
bool scope_is_everything(const struct scope *scope);

/* Whether it has that object, labels aside; or with a NULL `name`, any of that kind. */
bool scope_has(const struct scope *scope, const struct rollout_kind *kind, const char *name);

bool target_has_kind(const struct target *target, const struct rollout_kind *kind);

/* Its kind in a message, or "rollout". */
const char *target_noun(const struct target *target);
