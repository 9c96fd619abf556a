/* What the unit tests share. */
#pragma once

#include "core/json.h"
#include "core/loop.h"
#include "core/text.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Defines main() over cmocka_unit_test() entries. */
#define RUN_TESTS(...)                                                                             \
    int main(void)                                                                                 \
    {                                                                                              \
        const struct CMUnitTest tests[] = {__VA_ARGS__};                                           \
        json_init();                                                                               \
        return cmocka_run_group_tests_name(__FILE__, tests, NULL, NULL);                           \
    }

/* A new value from one YAML document, which spares tests the quotes of JSON. */
json_t *yaml(const char *text);

/* Fail the test, showing both sides. */
void assert_yaml(const json_t *actual, const char *expected);
void assert_contains(const char *text, const char *part);

/* For the rows of a table, where a line number does not say which one failed. */
void expect(bool condition, const char *format, ...) PRINTF(2, 3);
void expect_text(const char *row, const char *actual, const char *expected);
void expect_yaml(const char *row, const json_t *actual, const char *expected);

/* Declares `row`, a pointer, and runs it over a table. */
#define EACH_ROW(row, table)                                                                       \
    for (__typeof__ (&(table)[0])(row) = (table); (row) < (table) + COUNT(table); (row)++)

/* A new value from the first document of a YAML file. */
json_t *yaml_file(const char *path);

/* Numaflow's examples and Numaplane's configuration, which are no part of this repository. */
#define SHARED_DATA "../shared/data/"

/* Skips the test where SHARED_DATA is absent. Call it before allocating anything. */
void need_shared_data(void);

/* How long until the last of the loop's running timers fires, or 0 if none runs. With it a test
 * can check a delay without sitting it out. */
msec_t time_to_last_timer(uv_loop_t *loop);

/* A number below `bound` from a seeded sequence that is the same on every machine. */
uint32_t random_below(uint64_t *seed, uint32_t bound);
