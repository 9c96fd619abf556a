/* What the unit tests share. */
#pragma once

#include "core/json.h"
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

/* A number below `bound` from a seeded sequence that is the same on every machine. */
uint32_t random_below(uint64_t *seed, uint32_t bound);
