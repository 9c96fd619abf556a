#include "rollout/api/declared.h"

#include "core/parse.h"
#include "core/text.h"
#include "rollout/api/kind.h"
#include "rollout/numaflow/validate/fields.h"

enum {
    /* Of what is left of the record without the child's spec and the riders. */
    SKELETON_LIMIT = 16384
};

/* Only the names matter, and a value may be secret. */
static void blank_values(json_t *value)
{
    if (json_is_string(value))
        json_string_set(value, "");
    JSON_EACH (item, value)
        blank_values(item);
    JSON_EACH_MEMBER (key, member, value)
        blank_values(member);
}

static void cut_definitions(struct buf *text)
{
    struct span rest = scan_at(span_of_buf(text), "spec", "riders");
    for (struct span rider; scan_item(&rest, &rider);) {
        size_t before = text->length;
        scan_cut_member(text, rider, "definition");
        rest.start -= before - text->length;
    }
}

/* This runs for every version of every rollout, so the bulk is cut before anything is parsed. */
static json_t *skeleton_of(struct span record)
{
    AUTO_JSON json_t *string = json_loadb(record.start, record.length, JSON_DECODE_ANY, NULL);
    AUTO_BUF struct buf text = {0};
    buf_puts(&text, str_or(json_string_value(string), "{}"));
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT; kind++)
        if (!kind->bare)
            scan_cut_path(&text, JSON_PATH("spec", kind->definition, "spec"));
    scan_cut_path(&text, JSON_PATH("metadata", "annotations"));
    scan_cut_path(&text, JSON_PATH("status"));
    cut_definitions(&text);
    json_t *skeleton = text.length <= SKELETON_LIMIT ? json_parse(span_of_buf(&text), NULL) : NULL;
    blank_values(skeleton);
    return skeleton;
}

void declared_keep(struct buf *rollout)
{
    struct span record = scan_at(span_of_buf(rollout), "metadata", "annotations", LAST_APPLIED);
    if (!record.start || !str_ends(rollout->data, "}"))
        return;
    char kind[32];
    scan_string(scan_at(span_of_buf(rollout), "kind"), kind, sizeof kind);
    AUTO_JSON json_t *skeleton = skeleton_of(record);
    CLEANUP(problems_free) struct problems problems = problems_new();
    fields_check(skeleton, kind, &problems);
    if (json_array_size(problems.slips) + json_array_size(problems.doubts) == 0)
        return;
    buf_truncate(rollout, rollout->length - 1);
    buf_puts(rollout, ",\"" ROLLOUT_DECLARED "\":");
    json_write(rollout, skeleton);
    buf_putc(rollout, '}');
}

void declared_check(const json_t *rollout, struct problems *problems)
{
    fields_check(json_at(rollout, ROLLOUT_DECLARED), str_or(json_str_at(rollout, "kind"), ""),
                 problems);
}
