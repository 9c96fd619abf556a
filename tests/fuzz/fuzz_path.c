/* A path that is written out is read back the same, whatever its keys hold. */
#include "heal/path.h"
#include "tests/fuzz/fuzz.h"

static void check_round_trip(const json_t *path)
{
    AUTO_BUF struct buf text = {0};
    struct error err;
    path_format(path, &text);
    AUTO_JSON json_t *again = path_parse(buf_text(&text), &err);
    REQUIRE(json_equal(again, path));
}

void fuzz(struct span input)
{
    AUTO_FREE char *text = xstrndup(input.start, input.length);
    struct error err;
    AUTO_JSON json_t *path = path_parse(text, &err);
    if (path)
        check_round_trip(path);
    else
        REQUIRE(str_starts(err.message, "not a path"));

    /* NULL unless the text is UTF-8, as every key is. */
    AUTO_JSON json_t *as_keys = json_pack("[s, i, s]", text, 0, text);
    if (as_keys)
        check_round_trip(as_keys);
}
