/* heal/path and heal/ignore. */
#include "heal/hash.h"
#include "heal/ignore.h"
#include "heal/path.h"
#include "tests/unit/random_json.h"
#include "tests/unit/support.h"

#include <string.h>

enum {
    ROUNDS = 2000
};

/* `texts` are separated by spaces. */
static json_t *patterns_of(const char *texts)
{
    json_t *patterns = json_array();
    AUTO_FREE char *copy = xstrdup(texts);
    struct error err;
    for (char *rest = copy, *text; (text = strsep(&rest, " "));)
        expect(json_array_append_new(patterns, path_parse(text, &err)) == 0, "%s", text);
    return patterns;
}

TEST(paths_are_read_and_written_alike)
{
    static const struct {
        const char *text, *steps;
    } rows[] = {
        {"a", "[a]"},
        {"vertices[cat].scale.max", "[vertices, [cat], scale, max]"},
        {"vertices[*].no_store.a-b", "[vertices, ['*'], no_store, a-b]"},
        {"edges[in->cat]", "[edges, [in->cat]]"},
        {"args[10][0].0", "[args, 10, 0, '0']"},
        {"labels[\"a.b/c\"].d", "[labels, a.b/c, d]"},
        {"[\"\"][\"]\\\"\"]", "['', ']\"']"},
    };
    EACH_ROW (row, rows) {
        struct error err;
        AUTO_JSON json_t *path = path_parse(row->text, &err);
        expect_yaml(row->text, path, row->steps);
        AUTO_BUF struct buf text = {0};
        path_format(path, &text);
        assert_string_equal(buf_text(&text), row->text);
    }
}

TEST(a_bad_path_is_refused_at_its_step)
{
    static const struct {
        const char *text;
        int character;
    } rows[] = {
        {"", 1},       {".a", 1},        {"a.", 2},         {"a..b", 2},           {"a.*", 2},
        {"a b", 2},    {"a[]", 2},       {"a[b", 2},        {"a[[b]]", 2},         {"a[b]c", 5},
        {"a[\"b]", 2}, {"a[\"b\"c]", 2}, {"a[\"\\q\"]", 2}, {"a[\"\\u0000\"]", 2},
    };
    EACH_ROW (row, rows) {
        struct error err;
        expect(!path_parse(row->text, &err), "accepted %s", row->text);
        AUTO_FREE char *place = xasprintf("(see character %d)", row->character);
        assert_contains(err.message, place);
    }
}

static void push_random_step(uint64_t *seed, json_t *path)
{
    static const char *const pieces[] = {"a",  "7",      "-",  ".",  "*", " ",
                                         "\\", "\u00e9", "\n", "\"", "[", "]"};
    uint32_t kind = random_below(seed, 3);
    AUTO_BUF struct buf word = {0};
    buf_puts(&word, kind == 0 ? "n" : "");
    for (uint32_t left = random_below(seed, 4); left > 0; left--)
        buf_puts(&word, pieces[random_below(seed, COUNT(pieces) - (kind == 0 ? 2 : 0))]);
    if (kind == 0)
        path_push_name(path, buf_text(&word));
    else if (kind == 1)
        path_push_key(path, buf_text(&word));
    else
        path_push_index(path, random_below(seed, 1000));
}

TEST(any_path_survives_the_round_trip)
{
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t seed = round;
        AUTO_JSON json_t *path = json_array();
        for (uint32_t left = 1 + random_below(&seed, 4); left > 0; left--)
            push_random_step(&seed, path);
        AUTO_BUF struct buf text = {0};
        path_format(path, &text);
        struct error err;
        AUTO_JSON json_t *parsed = path_parse(text.data, &err);
        expect(json_equal(parsed, path), "%s", text.data);
    }
}

#define TWO_VERTICES "v: [{name: a, s: {min: 1, max: 2}}, {name: b, s: {max: 2}}]"

TEST(stripping_removes_what_matches_and_what_that_empties)
{
    static const struct {
        const char *patterns, *spec, *left;
    } rows[] = {
        {"v[a].s", TWO_VERTICES, "v: [{name: a}, {name: b, s: {max: 2}}]"},
        {"v[*].s.max", TWO_VERTICES, "v: [{name: a, s: {min: 1}}, {name: b}]"},
        {"v[a]", TWO_VERTICES, "v: [{name: b, s: {max: 2}}]"},
        {"v[*]", TWO_VERTICES, "{}"},
        {"v[c] v.s v[0].name.x w", TWO_VERTICES, TWO_VERTICES},
        {"e[a->b].x", "e: [{from: a, to: b, x: 1}]", "e: [{from: a, to: b}]"},
        {"s.max", "{s: {}, log: {}}", "log: {}"},
        {"s.max", "s: {min: null, max: 1}", "{}"},
        {"args[0] args[1]", "args: [a, b, c]", "args: [c]"},
        {"v[0] v[1].s", TWO_VERTICES, "v: [{name: b}]"},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *patterns = patterns_of(row->patterns);
        AUTO_JSON json_t *spec = yaml(row->spec);
        ignore_strip(spec, patterns);
        expect_yaml(row->patterns, spec, row->left);
    }
}

TEST(overlaying_takes_what_matches_from_the_live_spec)
{
    static const struct {
        const char *patterns, *spec, *live, *written;
    } rows[] = {
        {"s.max", "s: {min: 1, max: 2}", "s: {min: 8, max: 9}", "s: {min: 1, max: 9}"},
        {"s.max", "s: {min: 1, max: 2}", "{}", "s: {min: 1}"},
        {"s.max", "{}", "s: {min: 8, max: 9}", "s: {max: 9}"},
        {"s.max", "{}", "s: {min: 8}", "{}"},
        {"v[*].s", "v: [{name: new, s: 1}, {name: a, s: 1}]", "v: [{name: a, s: 9}, {name: old}]",
         "v: [{name: new, s: 1}, {name: a, s: 9}]"},
        {"v[x]", "v: [{name: a}, {name: b}]", "v: [{name: a, s: 9}, {name: x}]",
         "v: [{name: a}, {name: x}, {name: b}]"},
        {"v[x]", "{}", "v: [{name: a}, {name: x}]", "v: [{name: x}]"},
        {"v[x]", "v: [{name: x}, {name: a}]", "{}", "v: [{name: a}]"},
        {"v[x] v[z]", "v: [{name: a}, {name: b}]",
         "v: [{name: z}, {name: x}, {name: a}, {name: b}]",
         "v: [{name: z}, {name: x}, {name: a}, {name: b}]"},
        {"args[0] args[1]", "args: [a, b, c]", "args: [p, q, r]", "args: [p, q, c]"},
        {"args[2] args[1]", "args: [a]", "args: [p, q, r]", "args: [a, q, r]"},
        {"s.max", "s: text", "s: {max: 9}", "s: text"},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *patterns = patterns_of(row->patterns);
        AUTO_JSON json_t *spec = yaml(row->spec);
        AUTO_JSON json_t *live = yaml(row->live);
        ignore_overlay(spec, live, patterns);
        expect_yaml(row->patterns, spec, row->written);
        expect_yaml("the live spec", live, row->live);
    }
}

TEST(a_choice_comes_and_goes_with_the_declared_spec)
{
    static const struct {
        const char *spec, *live, *written;
    } rows[] = {
        {"s: {gen: {rpu: 1}}", "s: {gen: {rpu: 9}}", "s: {gen: {rpu: 9}}"},
        {"s: {http: {}}", "s: {gen: {rpu: 9}}", "s: {http: {}}"},
        {"s: {gen: {rpu: 1}}", "s: {http: {}}", "s: {gen: {rpu: 1}}"},
        {"{}", "s: {gen: {rpu: 9}}", "{}"},
    };
    AUTO_JSON json_t *patterns = patterns_of("s.gen.rpu");
    ignore_mark_choice(json_array_get(patterns, 0), 1);
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *spec = yaml(row->spec);
        AUTO_JSON json_t *live = yaml(row->live);
        ignore_overlay(spec, live, patterns);
        expect_yaml(row->spec, spec, row->written);
    }
    AUTO_JSON json_t *spec = yaml("s: {gen: {rpu: 9}}");
    ignore_strip(spec, patterns);
    assert_yaml(spec, "s: {gen: {}}");
}

static json_t *random_patterns(uint64_t *seed)
{
    static const char *const steps[] = {".a", ".b", ".c", ".d", "[*]", "[a]", "[b]"};
    AUTO_BUF struct buf texts = {0};
    for (uint32_t count = 1 + random_below(seed, 4); count > 0; count--) {
        buf_separate(&texts, " ");
        buf_putc(&texts, (char)('a' + random_below(seed, 4)));
        for (uint32_t left = random_below(seed, 3); left > 0; left--)
            buf_puts(&texts, steps[random_below(seed, COUNT(steps))]);
    }
    return patterns_of(texts.data);
}

static bool same_when_stripped(const json_t *a, const json_t *b, const json_t *patterns)
{
    AUTO_JSON json_t *both = json_pack("[o, o]", json_deep_copy(a), json_deep_copy(b));
    JSON_EACH (spec, both)
        ignore_strip(spec, patterns);
    return streq(hash_json(json_array_get(both, 0)).text, hash_json(json_array_get(both, 1)).text);
}

TEST(stripping_does_not_depend_on_spelling)
{
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t seed = round;
        AUTO_JSON json_t *patterns = random_patterns(&seed);
        AUTO_JSON json_t *spec = random_object(&seed);
        AUTO_JSON json_t *respelt = random_respelling(&seed, spec);
        expect(same_when_stripped(spec, respelt, patterns), "seed %d", (int)round);
    }
}

/* Otherwise a heal would write what the next pass takes for drift. */
TEST(an_overlay_changes_only_what_is_ignored_and_settles)
{
    int changed = 0;
    for (uint64_t round = 0; round < ROUNDS; round++) {
        uint64_t seed = round;
        AUTO_JSON json_t *patterns = random_patterns(&seed);
        AUTO_JSON json_t *spec = random_object(&seed);
        AUTO_JSON json_t *live = random_edit(&seed, spec);
        AUTO_JSON json_t *written = json_deep_copy(spec);
        ignore_overlay(written, live, patterns);
        expect(same_when_stripped(spec, written, patterns), "seed %d", (int)round);

        AUTO_JSON json_t *again = json_deep_copy(spec);
        ignore_overlay(again, written, patterns);
        expect(json_equal(again, written), "seed %d does not settle", (int)round);
        changed += !json_equal(spec, written);
    }
    assert_true(changed > ROUNDS / 20);
}

RUN_TESTS(cmocka_unit_test(paths_are_read_and_written_alike),
          cmocka_unit_test(a_bad_path_is_refused_at_its_step),
          cmocka_unit_test(any_path_survives_the_round_trip),
          cmocka_unit_test(stripping_removes_what_matches_and_what_that_empties),
          cmocka_unit_test(overlaying_takes_what_matches_from_the_live_spec),
          cmocka_unit_test(a_choice_comes_and_goes_with_the_declared_spec),
          cmocka_unit_test(stripping_does_not_depend_on_spelling),
          cmocka_unit_test(an_overlay_changes_only_what_is_ignored_and_settles))
