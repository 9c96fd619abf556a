#include "rollout/numaflow/validate/fields.h"

#include "core/spelling.h"
#include "core/text.h"
#include "rollout/numaflow/validate/rules.h"

#include <string.h>
#include <strings.h>

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum {
    /* A guess is costly, and each is made once for its type and its name. */
    GUESS_LIMIT = 200
};

static void walk(json_t *guesses, const struct place *place, const char *type,
                 const struct frame *around);

/* Without its colon or its quotes a value becomes part of a key, which must then not be shown.
 * Returns whether that seems to have happened. */
static bool check_stray_value(const struct frame *frame, const struct place *member)
{
    const char *key = member->key;
    size_t length = strcspn(key, WORD);
    length += strspn(key + length, WORD "_.-");
    AUTO_FREE char *name = xstrndup(key, length);
    if (strpbrk(key + length, WORD))
        note_slip(MEMBER(frame->place, name), "needs a colon and a space before its value");
    else if (!member->value && schema_field_type(frame->type, "value"))
        note_slip(frame->place, "has a word that is no field; quote a value that has a comma");
    else
        return false;
    return true;
}

static void check_unknown(json_t *guesses, const struct frame *frame, const struct place *member)
{
    struct problems *problems = member->problems;
    if (check_stray_value(frame, member))
        return;
    AUTO_FREE char *question =
        xasprintf("%s %s %.99s", frame->type->name, str_or(frame->place->key, ""), member->key);
    if (!json_object_get(guesses, question)) {
        if (json_object_size(guesses) > GUESS_LIMIT)
            return;
        AUTO_FREE char *guess =
            json_object_size(guesses) < GUESS_LIMIT
                ? guess_field(frame, member)
                : xasprintf("is one of more than %d unknown fields; remove them", GUESS_LIMIT);
        json_object_set_new_nocheck(guesses, question, guess ? json_string(guess) : json_false());
    }
    const char *guess = json_string_value(json_object_get(guesses, question));
    /* Numaplane's sample has this typo, and so has many a copy of it. They must keep working. */
    bool is_slip = guess && !streq(member->key, "loopbackSeconds");
    json_t *entry =
        place_record(member, is_slip ? problems->slips : problems->doubts,
                     str_or(guess, "is not a field that Trimtab or Numaflow v1.8.3 knows"));
    if (entry)
        json_put_at(entry, json_true(), "unknown");
}

static void check_choice(const struct place *place, const struct choice_type *choice)
{
    const char *text = place_text(place);
    for (const char *const *value = choice->values; text && *value; value++)
        if (!*text || (choice->ignores_case ? strcasecmp : strcmp)(text, *value) == 0)
            return;
    AUTO_BUF struct buf list = {0};
    buf_put_alternatives(&list, choice->values);
    note_slip(place, "must be %s", list.data);
}

/* What is handed to the user's own program may hold anything. */
static bool is_free_text(const struct place *place)
{
    return str_in(place->key ? place->key : place->parent->key, "value", "args", "command");
}

static void check_text(const struct place *place, const char *type)
{
    const struct choice_type *choice = schema_choice_type(type);
    struct invisible stray = spelling_find_invisible(
        (struct span){json_string_value(place->value), json_string_length(place->value)});
    if (stray.at && !is_free_text(place))
        note_slip(place, "has %s (U+%04X) in it; type it again", stray.name, stray.code);
    else if (choice)
        check_choice(place, choice);
}

static void walk_members(json_t *guesses, const struct frame *frame)
{
    JSON_EACH_MEMBER (key, value, frame->place->value) {
        const struct place member = {json_is_null(value) ? NULL : value, frame->place, key, 0,
                                     frame->place->problems};
        const char *type = schema_field_type(frame->type, key);
        if (type)
            walk(guesses, &member, type, frame);
        else
            check_unknown(guesses, frame, &member);
    }
    check_connector(frame);
    check_pod_part(frame);
}

static void walk(json_t *guesses, const struct place *place, const char *type,
                 const struct frame *around)
{
    if (*type == '[') {
        for (size_t i = 0; i < place_count(place); i++)
            walk(guesses, ITEM(place, i), type + strlen("[]"), around);
    } else if (json_is_object(place->value)) {
        const struct frame frame = {place, schema_object_type(type), around};
        if (frame.type)
            walk_members(guesses, &frame);
    } else if (json_is_string(place->value) && around && !schema_object_type(type)) {
        check_text(place, type);
    }
}

void fields_check(const json_t *document, const char *type, struct problems *problems)
{
    AUTO_JSON json_t *guesses = json_object();
    walk(guesses, &(struct place){.value = document, .problems = problems}, type, NULL);
}

bool fields_check_types(const json_t *value, const char *type, struct problems *problems)
{
    return check_types(&(struct place){.value = value, .problems = problems}, type);
}
