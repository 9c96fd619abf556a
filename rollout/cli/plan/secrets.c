#include "rollout/cli/plan/secrets.h"

#include "core/text.h"

/* A hand edit or an unknown field can give `env` any shape, so all of it is secret but what is
 * known not to be. */
static bool is_secret_below(bool secret, const char *key)
{
    return secret ? !str_in(key, "name", "valueFrom") : streq(key, "env");
}

static json_t *masked(const json_t *value, bool secret, const char *own_key)
{
    bool whole = streq(own_key, "value") || (!json_is_object(value) && !json_is_array(value));
    if (value && secret && whole)
        return json_string(SECRET_MASK);
    json_t *copy = json_copy((json_t *)value);
    JSON_EACH (item, value)
        json_array_set_new(copy, item_index, masked(item, secret, NULL));
    JSON_EACH_MEMBER (key, member, value)
        json_object_set_new(copy, key, masked(member, is_secret_below(secret, key), key));
    return copy;
}

json_t *secrets_masked(const json_t *path, const json_t *value)
{
    bool secret = false;
    JSON_EACH (step, path) {
        secret = is_secret_below(secret, json_string_value(step));
        if (secret && streq(json_string_value(step), "value"))
            return masked(value, true, "value");
    }
    return masked(value, secret, NULL);
}

bool secrets_within(const json_t *value)
{
    AUTO_JSON json_t *copy = secrets_masked(NULL, value);
    return value && !json_equal(copy, value);
}
