/* Under GitHub Actions, a problem is also shown on its line of the pull request. */
#pragma once

#define STANDARD_INPUT "<stdin>"

/* Writes a workflow command to standard error, if that is where this runs. `level` is "error" or
 * "warning". `line` may be 0. */
void github_annotate(const char *level, const char *file, int line, const char *message);
