/* This file remembers what was parsed last, and what has been worked out from it.
 *
 * An object is read several times in a row, and mostly with only one member changed. So each
 * top-level member is parsed on its own, and shared with every object that has the same text. */
#pragma once

#include "core/json.h"
#include "core/scan.h"

/* A tree takes up to a hundred times the memory of its text, so one member may hold this many
 * values. A pipeline of 500 vertices has some 12,000. */
enum {
    MEMO_VALUE_LIMIT = 100000
};

struct memo;

struct memo *memo_new(void);
void memo_free(struct memo *memo);

/* The last few members are kept whatever their size, until this holds them to a few MiB. */
void memo_trim(struct memo *memo);

/* Like json_parse() for an object, but its members must never be changed. One that is past the
 * limit is left out, which `flaw` says. */
json_t *memo_parse(struct memo *memo, struct span object, struct error *flaw);

/* Whether `parsed` lacks an object or a list that its `text` has. */
bool memo_left_out(const json_t *parsed, struct span text);

/* A new reference to an object in which to note facts about `member`. It lasts for as long as that
 * member is remembered. */
json_t *memo_notes(struct memo *memo, const json_t *member);
