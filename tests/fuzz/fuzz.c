#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_init();
    fuzz((struct span){(const char *)data, size});
    return 0;
}

void fuzz_fail(const char *file, int line, const char *property)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, property);
    abort();
}

json_t *reference_parse(struct span text)
{
    return json_loadb(text.start, text.length,
                      JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
}

bool reads_as(struct span text, const json_t *value)
{
    AUTO_JSON json_t *read = reference_parse(text);
    return json_equal(read, value);
}

int depth_of(const json_t *value)
{
    int deepest = -1;
    JSON_EACH (item, value) {
        int depth = depth_of(item);
        deepest = MAX(deepest, depth);
    }
    JSON_EACH_MEMBER (key, member, value) {
        int depth = depth_of(member);
        deepest = MAX(deepest, depth);
    }
    return deepest + 1;
}
