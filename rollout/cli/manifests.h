/* This file reads what -f and -k name, as kubectl does. */
#pragma once

#include "core/flags.h"
#include "core/scan.h"
#include "rollout/api/declared.h"
#include "rollout/api/kind.h"
#include "rollout/cli/strays.h"

/* All of it is borrowed. */
struct manifest {
    const char *file;
    json_t *object;
    const struct rollout_kind *kind; /* NULL if it is no rollout */

    /* Where it came from: for manifest_line(). */
    const json_t *path;          /* within `lines` or `json`, if that is a List */
    const json_t *lines;         /* of a YAML document */
    struct span json;            /* or the text of a JSON document, */
    int json_line;               /* and its first line */
    const struct strays *strays; /* of its file */
    const char *scope;           /* the nearest directory with a kustomization, or NULL */
};

/* Returns a negative number to stop. */
typedef int manifest_fn(void *context, const struct manifest *manifest, struct error *err);

/* Nothing at all is what a failed step before a pipe leaves, and must not pass a check. */
enum emptiness {
    EMPTY_IS_ERROR,
    EMPTY_IS_FINE,
};

/* Borrows its lists. */
struct sources {
    struct string_list files, kustomizations;
    bool renders_directories; /* those among the files that are kustomizations too */
};

/* What -f and -k name. */
struct sources manifests_of_flags(void);

/* Visits every object, one at a time. Errors name the file and the line. */
int manifests_read(struct sources sources, enum emptiness emptiness, manifest_fn *visit,
                   void *context, struct error *err);

bool manifest_is_policy(const struct manifest *manifest);

/* The kind of rollout whose child the object could be, or NULL. */
const struct rollout_kind *manifest_wrapper(const struct manifest *manifest);

/* The line of the value at `path`, which may be NULL, or of its nearest ancestor that exists. */
int manifest_line(const struct manifest *manifest, const json_t *path);
