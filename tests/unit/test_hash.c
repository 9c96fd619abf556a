/* heal/hash, heal/diff and heal/verdict. */
#include "heal/diff.h"
#include "heal/hash.h"
#include "heal/verdict.h"
#include "tests/unit/random_json.h"
#include "tests/unit/support.h"

enum {
    ROUNDS = 2000
};

static json_t *json(const char *text)
{
    json_t *value = json_loads(text, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
    expect(value != NULL, "not JSON: %s", text);
    return value;
}

static bool same_hash(const json_t *a, const json_t *b)
{
    return streq(hash_json(a).text, hash_json(b).text);
}

static bool differ(const json_t *a, const json_t *b)
{
    AUTO_JSON json_t *differences = diff_json(a, b);
    return json_array_size(differences) > 0;
}

/* Clusters store these hashes, so no row may ever change. Each hash is what Python's
 * xxhash.xxh3_128_hexdigest() gives for the form. */
TEST(fixed_vectors)
{
    static const struct {
        const char *json, *form, *hash;
    } rows[] = {
        {"null", "null", "v1-dc32537e27486e2c652e7b35ccc22eda"},
        {"{\"a\": null}", "{}", "v1-dc7048f8f8747f561349cde127705c16"},
        {"[]", "[]", "v1-39347ff402b6c53d831154110e30ac6a"},
        {"{\"b\": [true, false, null], \"a\": 1.0}", "{\"a\":1,\"b\":[true,false,null]}",
         "v1-ad48dec953f73308b3597591a1ddf47d"},
        {"{\"\\u00e9\": 3, \"a\": 2, \"B\": 1}", "{\"B\":1,\"a\":2,\"\u00e9\":3}",
         "v1-1aaa840b0bbd2400e76220a7f1b58b4a"},
        {"[-0.0, 1e3, 0.1, -2.5, 1e20]", "[0,1000,0.10000000000000001,-2.5,1e+20]",
         "v1-eb72da921af7a3a55c2a74d791f1ebe2"},
        {"\"q\\\"b\\\\n\\nz\\u0000\"", "\"q\\\"b\\\\n\nz" /* then a NUL and the quote */,
         "v1-97bee66a5240dbd6ced78885dfa6e759"},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *value = json(row->json);
        AUTO_BUF struct buf form = {0};
        hash_canonical_form(value, &form);
        expect_text(row->json, form.data, row->form);
        expect_text(row->json, hash_json(value).text, row->hash);
    }
}

/* XXH3 takes another route for more than 240 bytes. */
TEST(a_long_vector)
{
    AUTO_BUF struct buf text = {0};
    while (text.length < 2000)
        buf_putc(&text, 'x');
    AUTO_JSON json_t *value = json_string(text.data);
    assert_string_equal(hash_json(value).text, "v1-2a92f700786148bc588dfa6a2ebf7159");
}

TEST(a_specs_hash_leaves_out_only_its_own_lifecycle)
{
    AUTO_JSON json_t *spec = yaml("lifecycle: {desiredPhase: Paused}\n"
                                  "vertices:\n"
                                  "- {name: in, source: {generator: {rpu: 5, duration: 1s}}}\n"
                                  "- {name: out, sink: {log: {}}}\n"
                                  "edges: [{from: in, to: out}]");
    struct hash plain = hash_spec(spec);
    assert_string_equal(plain.text, "v1-fd05f601a04ef162013a921f55c001b9");
    assert_non_null(json_at(spec, "lifecycle"));
    json_put_at(json_array_get(json_at(spec, "vertices"), 0), json_object(), "lifecycle");
    assert_string_not_equal(hash_spec(spec).text, plain.text);
}

TEST(near_misses_differ)
{
    static const char *const texts[] = {"null",
                                        "{}",
                                        "[]",
                                        "\"\"",
                                        "0",
                                        "false",
                                        "\"0\"",
                                        "\"null\"",
                                        "[null]",
                                        "[[]]",
                                        "{\"log\": {}}",
                                        "{\"log\": []}",
                                        "[1, 2]",
                                        "[2, 1]",
                                        "[12]",
                                        "[\"a\", \"b\"]",
                                        "[\"a\\\",\\\"b\"]",
                                        "\"a\"",
                                        "\"a\\u0000\"",
                                        "9007199254740992.0",
                                        "9007199254740993",
                                        "9223372036854775807",
                                        "9223372036854775808.0",
                                        "0.3",
                                        "0.30000000000000004"};
    EACH_ROW (one, texts) {
        EACH_ROW (other, texts) {
            AUTO_JSON json_t *a = json(*one);
            AUTO_JSON json_t *b = json(*other);
            expect(same_hash(a, b) == (one == other) && differ(a, b) == (one != other), "%s and %s",
                   *one, *other);
        }
    }
}

TEST(spelling_changes_neither_hash_nor_diff)
{
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t seed = round;
        AUTO_JSON json_t *value = random_object(&seed);
        AUTO_JSON json_t *respelt = random_respelling(&seed, value);
        expect(same_hash(value, respelt) && !differ(value, respelt) && !differ(respelt, value),
               "seed %d", (int)round);
    }
}

/* jansson is the judge: before respelling, equal meaning is plain equality. */
TEST(values_differ_exactly_when_their_hashes_do)
{
    int equal_pairs = 0;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t seed = round;
        AUTO_JSON json_t *value = random_object(&seed);
        AUTO_JSON json_t *edited = random_edit(&seed, value);
        AUTO_JSON json_t *a = random_respelling(&seed, value);
        AUTO_JSON json_t *b = random_respelling(&seed, edited);
        bool equal = json_equal(value, edited);
        expect(same_hash(a, b) == equal && differ(a, b) != equal && differ(b, a) != equal,
               "seed %d", (int)round);
        equal_pairs += equal;
    }
    assert_in_range(equal_pairs, ROUNDS / 10, ROUNDS / 2);
}

TEST(a_diff_says_where_and_what)
{
    static const struct {
        const char *before, *after, *differences;
    } rows[] = {
        {"{a: {b: 1, c: 1}}", "{a: {b: 2, d: {}}}",
         "[{path: [a, b], before: 1, after: 2}, {path: [a, c], before: 1}, {path: [a, d], after: "
         "{}}]"},
        {"{a: {}}", "{a: []}", "[{path: [a], before: {}, after: []}]"},
        {"[a, b]", "[a, c]", "[{path: [1], before: b, after: c}]"},
        {"[a]", "[a, b]", "[{path: [], before: [a], after: [a, b]}]"},
        {"[{name: b, v: 1}]", "[{name: a}, {name: b, v: 2}]",
         "[{path: [[b], v], before: 1, after: 2}, {path: [[a]], after: {name: a}}]"},
        {"[{from: a, to: b}]", "[]", "[{path: [[a->b]], before: {from: a, to: b}}]"},
        {"[{name: a}, {name: b}]", "[{name: b}, {name: a}]", "[{path: [], reordered: true}]"},
        {"[{name: a}, {name: a}]", "[{name: a}, {name: a, v: 1}]", "[{path: [1, v], after: 1}]"},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *before = yaml(row->before);
        AUTO_JSON json_t *after = yaml(row->after);
        AUTO_JSON json_t *differences = diff_json(before, after);
        expect_yaml(row->after, differences, row->differences);
    }
}

TEST(stamp_and_content_give_four_verdicts)
{
    assert_int_equal(verdict_of(true, true), VERDICT_IN_SYNC);
    assert_int_equal(verdict_of(true, false), VERDICT_DRIFT);
    assert_int_equal(verdict_of(false, false), VERDICT_UPDATE);
    assert_int_equal(verdict_of(false, true), VERDICT_REFRESH);
}

RUN_TESTS(cmocka_unit_test(fixed_vectors), cmocka_unit_test(a_long_vector),
          cmocka_unit_test(a_specs_hash_leaves_out_only_its_own_lifecycle),
          cmocka_unit_test(near_misses_differ),
          cmocka_unit_test(spelling_changes_neither_hash_nor_diff),
          cmocka_unit_test(values_differ_exactly_when_their_hashes_do),
          cmocka_unit_test(a_diff_says_where_and_what),
          cmocka_unit_test(stamp_and_content_give_four_verdicts))
