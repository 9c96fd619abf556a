#include "core/memo.h"

#include "core/parse.h"
#include "core/table.h"

#include <xxhash.h>

/* Costs are estimates of a tree's memory, in bytes. */
enum {
    VALUE_COST = 128,
    /* So that a few dozen entries at most are searched. */
    LEAST_COST = 8 << 10,
    /* Enough for the passes that are in flight. */
    BUDGET = 1536 << 10,
    /* What one pass reads stays until it ends, */
    ENTRIES_OF_A_PASS = 20,
    /* but for old versions of the largest objects. A round reads their newest, which are last. */
    BUDGET_OF_A_PASS = 12 << 20,
    ENTRIES_OF_A_ROUND = 4,
    /* And then this much of it, as passes come in bursts. It holds a pipeline of 500 vertices. */
    BUDGET_BETWEEN_PASSES = 8 << 20,
};

struct entry {
    XXH128_hash_t text_hash;
    size_t cost;
    json_t *value, *notes;
    struct entry *prev, *next;
};

struct memo {
    struct entry *entries; /* the least recently used first */
    size_t count, cost;
};

struct memo *memo_new(void)
{
    return xcalloc(1, sizeof(struct memo));
}

static void shrink_to(struct memo *memo, size_t budget, size_t count)
{
    while (memo->entries && memo->count > count && memo->cost > budget) {
        struct entry *oldest = memo->entries;
        DL_DELETE(memo->entries, oldest);
        memo->count--;
        memo->cost -= oldest->cost;
        json_decref(oldest->value);
        json_decref(oldest->notes);
        free(oldest);
    }
}

void memo_free(struct memo *memo)
{
    if (memo)
        shrink_to(memo, 0, 0);
    free(memo);
}

void memo_trim(struct memo *memo)
{
    shrink_to(memo, BUDGET_BETWEEN_PASSES, 0);
}

/* From the newest, as most of what is asked for was asked for just before. */
static struct entry *find(const struct memo *memo, XXH128_hash_t hash)
{
    for (struct entry *entry = memo->entries; entry;) {
        entry = entry->prev; /* the first one's is the last */
        if (XXH128_isEqual(entry->text_hash, hash))
            return entry;
        if (entry == memo->entries)
            break;
    }
    return NULL;
}

/* `flaw` is left alone unless there is one. */
static json_t *parse_member(struct memo *memo, struct span text, struct error *flaw)
{
    XXH128_hash_t hash = XXH3_128bits(text.start, text.length);
    struct entry *entry = find(memo, hash);
    if (entry) {
        DL_DELETE(memo->entries, entry);
        DL_APPEND(memo->entries, entry);
        return json_incref(entry->value);
    }
    size_t values = scan_count_values(text);
    if (values > MEMO_VALUE_LIMIT) {
        error_set(flaw, "holds more than %d values; make it smaller", MEMO_VALUE_LIMIT);
        return NULL;
    }
    json_t *value = json_parse(text, flaw);
    if (flaw->message[0])
        return value;
    entry = xmalloc(sizeof *entry);
    size_t cost = MAX(text.length + values * VALUE_COST, LEAST_COST);
    *entry = (struct entry){hash, cost, json_incref(value)};
    DL_APPEND(memo->entries, entry);
    memo->cost += entry->cost;
    memo->count++;
    shrink_to(memo, BUDGET, ENTRIES_OF_A_PASS);
    shrink_to(memo, BUDGET_OF_A_PASS, ENTRIES_OF_A_ROUND);
    return value;
}

json_t *memo_parse(struct memo *memo, struct span object, struct error *flaw)
{
    json_t *parsed = json_object();
    if (flaw)
        flaw->message[0] = '\0';
    for (struct span key, text; scan_member(&object, &key, &text) && key.length >= 2;) {
        struct error found;
        found.message[0] = '\0';
        bool nested = text.start[0] == '{' || text.start[0] == '[';
        json_t *value = nested ? parse_member(memo, text, &found)
                               : json_loadb(text.start, text.length, JSON_DECODE_ANY, NULL);
        json_object_setn_new(parsed, key.start + 1, key.length - 2, value);
        if (found.message[0] && flaw && !flaw->message[0])
            error_set(flaw, "%.*s%s%s", (int)key.length - 2, key.start + 1, value ? "." : ": ",
                      found.message);
    }
    return parsed;
}

bool memo_left_out(const json_t *parsed, struct span text)
{
    for (struct span key, value; scan_member(&text, &key, &value) && key.length >= 2;)
        if (!json_object_getn(parsed, key.start + 1, key.length - 2) &&
            (value.start[0] == '{' || value.start[0] == '['))
            return true;
    return false;
}

json_t *memo_notes(struct memo *memo, const json_t *member)
{
    struct entry *entry;
    DL_SEARCH_SCALAR(memo->entries, entry, value, member);
    if (!entry)
        return json_object();
    if (!entry->notes)
        entry->notes = json_object();
    return json_incref(entry->notes);
}
