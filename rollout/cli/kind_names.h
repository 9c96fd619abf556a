/* This file knows what users call each kind: all that kubectl takes, and a plain word. */
#pragma once

#include "rollout/api/kind.h"

/* The kinds that a user can name, ending with NULL: the rollouts, and RolloutPolicy. */
extern const struct rollout_kind *const named_kinds[];

/* The plain word, such as "pipeline". */
const char *kind_word(const struct rollout_kind *kind);

/* The kind that `text` spells in full, in any case and with or without its group; or NULL. */
const struct rollout_kind *kind_named(const char *text);

/* Likewise, but where a kind must stand, so that the start of its name will do. */
const struct rollout_kind *kind_parse(const char *text, struct error *err);
