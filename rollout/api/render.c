#include "rollout/api/render.h"

#include <string.h>

#define OPEN "{{"
#define CLOSE "}}"

enum {
    VARIABLE_LIMIT = 64
};

/* The variable that the text between two pairs of braces names, or NULL. */
static const json_t *look_up(const json_t *variables, const char *start, const char *end)
{
    while (start < end && *start == ' ')
        start++;
    while (start < end && end[-1] == ' ')
        end--;
    return start < end && *start == '.'
               ? json_object_getn(variables, start + 1, (size_t)(end - start - 1))
               : NULL;
}

/* A new string, or NULL if `text` holds no template. */
static json_t *render_text(const char *text, size_t length, const json_t *variables)
{
    AUTO_BUF struct buf out = {0};
    if (!memchr(text, *OPEN, length)) /* much faster than the search below */
        return NULL;
    const char *end = text + length;
    const char *copied = text;
    for (const char *at = text; (at = memmem(at, (size_t)(end - at), OPEN, strlen(OPEN)));) {
        const char *inside = at + strlen(OPEN);
        const char *close =
            memmem(inside, MIN((size_t)(end - inside), VARIABLE_LIMIT), CLOSE, strlen(CLOSE));
        const json_t *value = close ? look_up(variables, inside, close) : NULL;
        if (!value) {
            at++;
            continue;
        }
        buf_add(&out, copied, (size_t)(at - copied));
        buf_puts(&out, json_string_value(value));
        at = copied = close + strlen(CLOSE);
    }
    if (copied == text)
        return NULL;
    buf_add(&out, copied, (size_t)(end - copied));
    return json_stringn(buf_text(&out), out.length);
}

static json_t *render_changed(const json_t *value, const json_t *variables);

static json_t *render_array(const json_t *array, const json_t *variables)
{
    json_t *copy = NULL;
    JSON_EACH (item, array) {
        json_t *changed = render_changed(item, variables);
        if (changed && !copy)
            copy = json_copy((json_t *)array);
        if (changed)
            json_array_set_new(copy, item_index, changed);
    }
    return copy;
}

static json_t *render_object(const json_t *object, const json_t *variables)
{
    json_t *copy = NULL;
    JSON_EACH_MEMBER (key, member, object) {
        AUTO_JSON json_t *new_key = render_text(key, strlen(key), variables);
        json_t *changed = render_changed(member, variables);
        if (!new_key && !changed)
            continue;
        if (!copy)
            copy = json_copy((json_t *)object);
        if (new_key)
            json_object_del(copy, key);
        json_object_set_new(copy, new_key ? json_string_value(new_key) : key,
                            changed ? changed : json_incref(member));
    }
    return copy;
}

/* NULL if `value` holds no template. */
static json_t *render_changed(const json_t *value, const json_t *variables)
{
    if (json_is_string(value))
        return render_text(json_string_value(value), json_string_length(value), variables);
    return json_is_array(value) ? render_array(value, variables) : render_object(value, variables);
}

json_t *render(const json_t *value, const json_t *variables)
{
    json_t *changed = render_changed(value, variables);
    return changed ? changed : json_incref((json_t *)value);
}

json_t *render_variables(const struct rollout_kind *kind, const char *namespace, const char *name)
{
    return kind->variable ? json_pack("{s+:s, s+:s}", kind->variable, "-name", name, kind->variable,
                                      "-namespace", namespace)
                          : json_object();
}

json_t *render_for_child(const json_t *value, const struct rollout_kind *kind,
                         const char *namespace, const char *name)
{
    AUTO_JSON json_t *variables = render_variables(kind, namespace, name);
    return render(value, variables);
}
