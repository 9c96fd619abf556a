/* This file collects what is wrong with a document while a validator walks it. */
#pragma once

#include "core/json.h"

/* The three lists have entries {"path": [...], "message": "..."}, in the order found. One that is
 * about a field which Trimtab does not know has "unknown": true. */
struct problems {
    json_t *path;  /* where the validator stands: see heal/path.h */
    json_t *found; /* what cannot be carried out at all */

    /* What can be, and would be misread or would keep pods from running. Such a spec is refused
     * while it is new, and left alone once it is deployed. */
    json_t *slips;
    json_t *doubts; /* what may be a slip, such as an unknown field that resembles no known one */
};

/* Each list stops here, so that a huge bad spec costs little. */
enum {
    PROBLEM_LIMIT = 100
};

struct problems problems_new(void);
void problems_free(struct problems *problems);

/* Record a problem or a slip where the validator stands, or at `below`, a dotted path of plain keys
 * under it. The message says what is wrong and the way out, and quotes no value that may be secret.
 */
void problem_at(struct problems *problems, const char *below, const char *format, ...) PRINTF(3, 4);
void slip_at(struct problems *problems, const char *below, const char *format, ...) PRINTF(3, 4);

/* Appends an entry as "path: message"; or the first few of a list, as sentences. */
void problem_format(const json_t *problem, struct buf *out);
void problems_summarize(const json_t *list, struct buf *out);
