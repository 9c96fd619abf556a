/* What the fuzz targets share. Each target is linked twice: with libFuzzer, and with replay.c. */
#pragma once

#include "core/json.h"
#include "core/scan.h"
#include "core/text.h"

/* Each target defines this. `input` has no NUL after it, so the sanitizer sees any overrun. */
void fuzz(struct span input);

/* libFuzzer's way in. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aborts unless the property holds. */
#define REQUIRE(property) ((property) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #property))
_Noreturn void fuzz_fail(const char *file, int line, const char *property);

/* jansson's reading of any JSON value, as a new one. NULL if it refuses, or if a key repeats. */
json_t *reference_parse(struct span text);

/* Whether jansson reads `text` as `value`. */
bool reads_as(struct span text, const json_t *value);

/* 0 for a scalar or an empty collection, else one more than its deepest member. */
int depth_of(const json_t *value);
