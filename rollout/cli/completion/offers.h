/* This file answers a shell that asks what the last word of a command line could be.
 *
 * The answer is in the form that kubectl expects of a plugin: an offer on each line, then a colon
 * and a number that says whether files will do. */
#pragma once

/* The hidden command that Trimtab's own scripts run, and the name under which kubectl runs it. */
#define OFFERS_COMMAND "__complete"
#define OFFERS_PROGRAM "kubectl_complete-trimtab"

/* `words` follow the program's name and end with NULL; the last may be empty. It complains of
 * nothing, and returns the exit code. */
int offers_print(char *const *words);
