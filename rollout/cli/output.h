/* This file prints in the formats of -o that are meant for programs. */
#pragma once

#include "core/json.h"

/* Whether -o names `format`. */
bool output_is(const char *format);

/* Whether it names json or yaml, which hold the same fields. */
bool output_is_data(void);

/* Prints one document, in YAML if -o says so and else in JSON. */
void output_print(const json_t *document);

/* Prints a line that names one of Trimtab's objects, as `kubectl get -o name` does. */
void output_print_name(const char *kind, const char *name);
