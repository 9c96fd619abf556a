#include "k8s/split.h"
#include "tests/unit/support.h"

#include <string.h>

#define ITEM_1 "{\"a\":\"}]\\\"{\\\\\",\"items\":[{\"b\":[{}]}]}"
#define ITEM_2 "{\"\\u0000\":99999999999999999999,\"c\":\"\u00e9\"}"

static const struct reply {
    enum k8s_split_mode mode;
    const char *text, *objects, *envelope;
} replies[] = {
    {K8S_SPLIT_WATCH, ITEM_1 "\n" ITEM_2 "\n{}", ITEM_1 " " ITEM_2 " {}", ""},
    {K8S_SPLIT_LIST, "{\"items\":[" ITEM_1 "," ITEM_2 "],\"metadata\":{\"x\":{\"y\":\"[{\"}}}\n",
     ITEM_1 " " ITEM_2, "{\"items\":[,],\"metadata\":{\"x\":{\"y\":\"[{\"}}}\n"},
    {K8S_SPLIT_LIST, "{\"metadata\":{\"x\":[{}]},\"items\":[]}", "",
     "{\"metadata\":{\"x\":[{}]},\"items\":[]}"},
};

static void collect(void *objects, struct span object)
{
    buf_separate(objects, " ");
    buf_add(objects, object.start, object.length);
}

/* Feeds the bytes before `first` in one piece, and the rest in pieces of `size`. */
static void expect_split(const struct reply *reply, size_t first, size_t size)
{
    struct k8s_splitter splitter = {.mode = reply->mode};
    AUTO_BUF struct buf objects = {0};
    struct error err;
    size_t length = strlen(reply->text);
    for (size_t from = 0, to = first; from < length; from = to, to = MIN(to + size, length)) {
        struct span piece = {reply->text + from, to - from};
        assert_int_equal(k8s_split(&splitter, piece, collect, &objects, &err), 0);
    }
    assert_true(k8s_split_is_complete(&splitter));
    assert_string_equal(buf_text(&objects), reply->objects);
    assert_string_equal(buf_text(&splitter.envelope), reply->envelope);
    k8s_split_reset(&splitter, reply->mode);
}

TEST(the_pieces_make_no_difference)
{
    EACH_ROW (reply, replies) {
        size_t length = strlen(reply->text);
        for (size_t at = 0; at <= length; at++) {
            expect_split(reply, at, length);
            expect_split(reply, 0, at + 1);
        }
    }
}

TEST(an_object_cut_short_is_never_handed_on)
{
    struct k8s_splitter splitter = {.mode = K8S_SPLIT_WATCH};
    AUTO_BUF struct buf objects = {0};
    struct error err;
    for (size_t length = 1; length < strlen(ITEM_1); length++) {
        k8s_split(&splitter, (struct span){ITEM_1, length}, collect, &objects, &err);
        assert_false(k8s_split_is_complete(&splitter));
        k8s_split_reset(&splitter, K8S_SPLIT_WATCH);
    }
    k8s_split(&splitter, span_of(ITEM_2), collect, &objects, &err);
    assert_string_equal(buf_text(&objects), ITEM_2);
}

TEST(a_stray_bracket_is_refused)
{
    struct k8s_splitter splitter = {.mode = K8S_SPLIT_WATCH};
    AUTO_BUF struct buf objects = {0};
    struct error err;
    assert_int_equal(k8s_split(&splitter, span_of("{}}{}"), collect, &objects, &err), -1);
    assert_string_equal(buf_text(&objects), "{}");
    assert_string_equal(err.message, "the reply is not JSON");
}

TEST(an_endless_object_is_refused)
{
    struct k8s_splitter splitter = {.mode = K8S_SPLIT_WATCH};
    struct error err;
    assert_int_equal(k8s_split(&splitter, span_of("{"), collect, NULL, &err), 0);
    /* Put there directly, since scanning this much would take most of the suite's time. */
    AUTO_FREE char *filler = xcalloc(K8S_OBJECT_LIMIT, 1);
    buf_add(&splitter.partial, filler, K8S_OBJECT_LIMIT - 2);
    assert_int_equal(k8s_split(&splitter, span_of(" "), collect, NULL, &err), 0);
    assert_int_equal(k8s_split(&splitter, span_of(" "), collect, NULL, &err), -1);
    assert_contains(err.message, "larger than 32 MiB");
    k8s_split_reset(&splitter, K8S_SPLIT_WATCH);
}

RUN_TESTS(cmocka_unit_test(the_pieces_make_no_difference),
          cmocka_unit_test(an_object_cut_short_is_never_handed_on),
          cmocka_unit_test(a_stray_bracket_is_refused),
          cmocka_unit_test(an_endless_object_is_refused))
