/* Works out what was meant by a field that its place does not have: another spelling, or the same
 * field at another depth. */
#include "core/spelling.h"
#include "core/text.h"
#include "rollout/numaflow/validate/rules.h"

#include <string.h>

static char *guess_spelling(const struct frame *frame, const char *key)
{
    struct schema_field best = {0};
    size_t least = SPELLING_UNRELATED;
    for (struct schema_field field = {frame->type}; schema_next_field(&field);) {
        /* Of two that are as near, the one that the object lacks is the likelier. */
        size_t distance = 2 * spelling_distance(key, field.name);
        distance += place_has(frame->place, field.name);
        if (distance < least) {
            least = distance;
            best = field;
        }
    }
    return best.type ? xasprintf("is not a field here; did you mean \"%s\"?", best.name) : NULL;
}

/* Whether `type` has the member's name for a value of its shape. */
static bool would_take(const struct object_type *type, const struct place *member)
{
    const char *wanted = schema_field_type(type, member->key);
    if (!wanted)
        return false;
    bool wants_object = *wanted == '{' || schema_object_type(wanted);
    return !member->value || schema_type_is(wanted, "any") ||
           (json_is_array(member->value) == (*wanted == '[') &&
            json_is_object(member->value) == wants_object);
}

/* The key under which the frame stands, be it as an item of a list. */
static const char *key_of(const struct frame *frame)
{
    return frame->place->key ? frame->place->key : frame->place->parent->key;
}

/* A name or a kind that is there already was copied along, and not moved. */
static char *guess_above(const struct frame *frame, const struct place *member)
{
    for (int levels = 1; levels <= 2 && frame->parent; levels++, frame = frame->parent)
        if (would_take(frame->parent->type, member) &&
            !json_str_at(frame->parent->place->value, member->key))
            return xasprintf("is not a field here; did you mean it %s out, beside \"%s\"?",
                             levels == 1 ? "one level" : "two levels", key_of(frame));
    return NULL;
}

static const struct object_type *object_within(const char *type)
{
    return schema_object_type(*type == '[' ? type + strlen("[]") : type);
}

/* Returns the field of `type` whose own type takes the member, preferring one that `value` has. A
 * list has to be there. */
static struct schema_field find_holder(const struct object_type *type, const json_t *value,
                                       const struct place *member)
{
    struct schema_field found = {0};
    for (struct schema_field field = {type}; schema_next_field(&field);)
        if ((!found.type || (json_at(value, field.name) && !json_at(value, found.name))) &&
            (*field.type != '[' || json_at(value, field.name)) &&
            would_take(object_within(field.type), member))
            found = field;
    return found;
}

static bool is_own(const struct object_type *type)
{
    return type >= trimtab_schema.types && type < trimtab_schema.types + trimtab_schema.count;
}

static char *under(const char *outer, const char *inner)
{
    return xasprintf("is not a field here; did you mean it under \"%s%s%s\"?", outer,
                     inner ? "." : "", str_or(inner, ""));
}

/* Numaflow's types are so many that nearly any name is two levels below somewhere, so there the
 * first of the two has to be present. What is present is the likelier home in any case. */
static char *guess_below(const struct frame *frame, const struct place *member)
{
    if (streq(member->key, "name")) /* which nearly every type below has */
        return NULL;
    const json_t *value = frame->place->value;
    struct schema_field holder = find_holder(frame->type, value, member);
    if (holder.type && json_at(value, holder.name))
        return under(holder.name, NULL);
    for (struct schema_field field = {frame->type}; schema_next_field(&field);) {
        if (!is_own(frame->type) && !json_at(value, field.name))
            continue;
        struct schema_field inner =
            find_holder(object_within(field.type), json_at(value, field.name), member);
        if (inner.type && (!holder.type || json_at(value, field.name, inner.name)))
            return under(field.name, inner.name);
    }
    return holder.type ? under(holder.name, NULL) : NULL;
}

static char *guess_beside(const struct frame *frame, const struct place *member)
{
    if (!frame->parent || !is_own(frame->type))
        return NULL;
    struct schema_field holder =
        find_holder(frame->parent->type, frame->parent->place->value, member);
    return holder.type && is_own(object_within(holder.type))
               ? xasprintf("is not a field here; did you mean it under \"%s\", not \"%s\"?",
                           holder.name, key_of(frame))
               : NULL;
}

/* How the same thing is written elsewhere in Kubernetes. */
static char *guess_habit(const struct frame *frame, const char *key)
{
    static const struct {
        const char *type, *key, *meant;
    } habits[] = {
        {"Resources", "cpu", "it under \"requests\" or \"limits\""},
        {"Resources", "memory", "it under \"requests\" or \"limits\""},
        {"Scale", "maxReplicas", "\"max\""},
        {"Scale", "minReplicas", "\"min\""},
    };
    for (size_t i = 0; i < COUNT(habits); i++)
        if (streq(frame->type->name, habits[i].type) && streq(key, habits[i].key))
            return xasprintf("is not a field here; did you mean %s?", habits[i].meant);
    return NULL;
}

char *guess_field(const struct frame *frame, const struct place *member)
{
    struct invisible stray = spelling_find_invisible(span_of(member->key));
    if (stray.at)
        return xasprintf("has %s (U+%04X) in or before its name; type it again", stray.name,
                         stray.code);
    char *guess = guess_habit(frame, member->key);
    guess = guess ? guess : guess_spelling(frame, member->key);
    guess = guess ? guess : guess_above(frame, member);
    guess = guess ? guess : guess_below(frame, member);
    return guess ? guess : guess_beside(frame, member);
}
