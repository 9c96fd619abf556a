/* This file collects what is wrong with a document while a validator walks it. */
#pragma once

#include "core/json.h"

struct problems {
    json_t *path;  /* where the validator stands: see heal/path.h */
    json_t *found; /* [{"path": [...], "message": "..."}], in the order found */
};

/* Validation stops recording here, so that a huge bad spec costs little. */
enum {
    PROBLEM_LIMIT = 100
};

struct problems problems_new(void);
void problems_free(struct problems *problems);

/* Records a problem where the validator stands, or at `below`, a dotted path of plain keys under
 * it. The message says what is wrong and the way out, and quotes no value that may be secret. */
void problem_at(struct problems *problems, const char *below, const char *format, ...) PRINTF(3, 4);

/* Appends one entry of `found` as "path: message". */
void problem_format(const json_t *problem, struct buf *out);
