/* Under GitHub Actions, a problem is also shown on its line of the pull request. */
#pragma once

/* The name of an input that has no lines in a repository. */
#define NO_FILE(what) "<" what ">"
#define STANDARD_INPUT NO_FILE("stdin")

/* Writes a workflow command to standard error, if that is where this runs. `level` is "error" or
 * "warning". `line` may be 0. */
void github_annotate(const char *level, const char *file, int line, const char *message);
