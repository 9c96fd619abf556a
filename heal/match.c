#include "heal/match.h"

#include "heal/diff.h"
#include "heal/path.h"

#include <string.h>

struct step {
    enum {
        STEP_END,
        STEP_KEY,
        STEP_CHOICE,
        STEP_NAME,
        STEP_INDEX,
    } kind;
    const char *text;
    size_t index;
};

static struct step step_of(const json_t *pattern, size_t depth)
{
    const json_t *step = json_array_get(pattern, depth);
    if (json_is_string(step))
        return (struct step){STEP_KEY, json_string_value(step)};
    if (json_is_object(step))
        return (struct step){STEP_CHOICE, json_str_at(step, "choice")};
    if (json_is_array(step))
        return (struct step){STEP_NAME, path_step_name(step)};
    return (struct step){step ? STEP_INDEX : STEP_END, "", (size_t)json_integer_value(step)};
}

static int compare_steps(struct step a, struct step b)
{
    if (a.kind != b.kind)
        return a.kind < b.kind ? -1 : 1;
    if (a.index != b.index)
        return a.index < b.index ? -1 : 1;
    return strcmp(a.text, b.text);
}

static int compare_patterns(const void *a, const void *b, void *first_depth)
{
    for (size_t depth = *(size_t *)first_depth;; depth++) {
        struct step step = step_of(*(const json_t *const *)a, depth);
        int order = compare_steps(step, step_of(*(const json_t *const *)b, depth));
        if (order != 0 || step.kind == STEP_END)
            return order;
    }
}

/* The first pattern whose step is past `step`, or with `or_at` also equal to it. */
static const json_t **first_past(struct run run, size_t depth, struct step step, bool or_at)
{
    while (run.begin < run.end) {
        const json_t **middle = run.begin + (run.end - run.begin) / 2;
        int order = compare_steps(step_of(*middle, depth), step);
        if (order > 0 || (or_at && order == 0))
            run.end = middle;
        else
            run.begin = middle + 1;
    }
    return run.begin;
}

static void add_run(struct match *match, struct run run)
{
    const json_t **longer = first_past(run, match->depth, (struct step){STEP_END, ""}, false);
    match->whole |= longer > run.begin;
    if (longer == run.end)
        return;
    match->runs = xreallocarray(match->runs, match->count + 1, sizeof *match->runs);
    match->runs[match->count++] = (struct run){longer, run.end};
}

/* Adds the patterns of `above` that go on with `step`. Returns whether there are any. */
static bool follow(struct match *match, const struct match *above, struct step step)
{
    bool found = false;
    for (size_t i = 0; i < above->count; i++) {
        struct run run = above->runs[i];
        run.begin = first_past(run, above->depth, step, true);
        if (run.begin == run.end || compare_steps(step_of(*run.begin, above->depth), step) != 0)
            continue;
        run.end = first_past(run, above->depth, step, false);
        add_run(match, run);
        found = true;
    }
    return found;
}

void match_free(struct match *match)
{
    free((void *)match->sorted);
    free(match->runs);
}

struct match match_root(const json_t *patterns)
{
    size_t count = json_array_size(patterns);
    const json_t **sorted = (const json_t **)xcalloc(count, sizeof(json_t *));
    for (size_t i = 0; i < count; i++)
        sorted[i] = json_array_get(patterns, i);
    qsort_r((void *)sorted, count, sizeof(json_t *), compare_patterns, &(size_t){0});
    struct match root = {sorted};
    add_run(&root, (struct run){sorted, sorted + count});
    return root;
}

void match_prepare(struct match *match, const json_t *value)
{
    size_t patterns = 0;
    for (size_t i = 0; i < match->count; i++)
        patterns += (size_t)(match->runs[i].end - match->runs[i].begin);
    size_t searches = (json_array_size(value) + json_object_size(value)) * match->count;
    if (match->count < 2 || searches < patterns)
        return;
    match->sorted = (const json_t **)xcalloc(patterns, sizeof(json_t *));
    const json_t **end = match->sorted;
    for (size_t i = 0; i < match->count; i++)
        for (const json_t **pattern = match->runs[i].begin; pattern < match->runs[i].end; pattern++)
            *end++ = *pattern;
    qsort_r((void *)match->sorted, patterns, sizeof(json_t *), compare_patterns, &match->depth);
    match->runs[0] = (struct run){match->sorted, end};
    match->count = 1;
}

struct match match_member(const struct match *object, const char *key)
{
    struct match member = {.depth = object->depth + 1};
    follow(&member, object, (struct step){STEP_KEY, key});
    member.choice = follow(&member, object, (struct step){STEP_CHOICE, key});
    return member;
}

struct match match_item(const struct match *list, const json_t *item, size_t index)
{
    struct match found = {.depth = list->depth + 1};
    AUTO_BUF struct buf name = {0};
    follow(&found, list, (struct step){STEP_INDEX, "", index});
    follow(&found, list, (struct step){STEP_NAME, "*"});
    if (diff_item_name(item, &name) && strcmp(name.data, "*") != 0)
        follow(&found, list, (struct step){STEP_NAME, name.data});
    return found;
}
