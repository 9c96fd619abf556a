#include "rollout/api/check.h"

#include "core/text.h"
#include "heal/ignore.h"
#include "heal/path.h"
#include "k8s/object.h"
#include "rollout/api/config_global.h"
#include "rollout/api/declared.h"
#include "rollout/api/limits.h"
#include "rollout/api/naming.h"
#include "rollout/api/render.h"
#include "rollout/api/riders.h"
#include "rollout/numaflow/change/meaning.h"
#include "rollout/numaflow/validate/fields.h"
#include "rollout/numaflow/validate/schema.h"

#include <string.h>

enum {
    INSTANCE_LIMIT = 30, /* the longest name that it is appended to has 32 characters */
    NAME_LIMIT = 63,     /* of a label's value */
};

static void enter(struct problems *problems, const char *const *keys)
{
    json_array_clear(problems->path);
    for (; *keys; keys++)
        path_push_key(problems->path, *keys);
}

static bool is_too_long(const json_t *pattern)
{
    size_t lists = 0;
    JSON_EACH (step, pattern)
        lists += !json_is_string(step);
    return json_array_size(pattern) > IGNORED_STEP_LIMIT || lists > IGNORED_LIST_LIMIT;
}

static json_t *parse_pattern(const json_t *text, struct error *err)
{
    if (!json_is_string(text)) {
        error_set(err, "must be a path such as vertices[cat].scale, not %s", json_type_name(text));
        return NULL;
    }
    if (json_string_length(text) > IGNORED_BYTE_LIMIT) {
        error_set(err, "is longer than %d bytes; ignore a field above it", IGNORED_BYTE_LIMIT);
        return NULL;
    }
    AUTO_JSON json_t *pattern = path_parse(json_string_value(text), err);
    const char *first = json_string_value(json_array_get(pattern, 0));
    if (streq(first, "spec"))
        error_set(err, "paths start inside the child's spec; remove the leading \"spec.\"");
    else if (str_in(first, "lifecycle", "interStepBufferServiceName"))
        error_set(err, "%s cannot be left to others, as upgrades depend on it; remove this path",
                  first);
    else if (is_too_long(pattern))
        error_set(err,
                  "has more than %d steps, or more than %d into lists; ignore a field above it",
                  IGNORED_STEP_LIMIT, IGNORED_LIST_LIMIT);
    else
        return TAKE(pattern);
    return NULL;
}

json_t *rollout_ignored_paths(const struct rollout_kind *kind, const json_t *rollout)
{
    json_t *patterns = kind->autoscaled ? json_pack("[[s]]", kind->autoscaled) : json_array();
    const json_t *texts = json_at(rollout, "spec", "heal", "ignore");
    for (size_t i = 0; i < MIN(json_array_size(texts), IGNORED_PATH_LIMIT); i++) {
        json_t *pattern = parse_pattern(json_array_get(texts, i), &(struct error){0});
        JSON_EACH (step, pattern)
            if (spec_key_is_choice(json_string_value(step)))
                ignore_mark_choice(pattern, step_index);
        json_array_append_new(patterns, pattern);
    }
    return patterns;
}

static void check_ignore(const json_t *texts, struct problems *problems)
{
    enter(problems, JSON_PATH("spec", "heal", "ignore"));
    if (texts && !json_is_array(texts))
        problem_at(problems, NULL, "must be a list of paths, not %s", json_type_name(texts));
    JSON_EACH (text, texts) {
        struct error err;
        AUTO_JSON json_t *pattern = parse_pattern(text, &err);
        path_push_index(problems->path, text_index);
        if (!pattern)
            problem_at(problems, NULL, "%s", err.message);
        path_pop(problems->path);
    }
}

static void check_metadata(const json_t *metadata, const char *field, struct problems *problems)
{
    const json_t *entries = json_at(metadata, field);
    path_push_key(problems->path, field);
    if (entries && !json_is_object(entries))
        problem_at(problems, NULL, "must be an object, not %s", json_type_name(entries));
    JSON_EACH_MEMBER (key, value, entries) {
        path_push_key(problems->path, key);
        if (!k8s_is_label_key(key))
            problem_at(problems, NULL,
                       "is not a valid key: use up to 63 letters, digits, '-', '_' and '.', after "
                       "an optional DNS name and '/'");
        else if (!json_is_string(value) && !json_is_null(value))
            problem_at(problems, NULL, "must be a string, not %s; quote it", json_type_name(value));
        else if (streq(field, "labels") &&
                 !k8s_is_label_value(str_or(json_string_value(value), "")))
            problem_at(problems, NULL,
                       "is not a valid label value: use up to 63 letters, digits, '-', '_' and "
                       "'.', with a letter or digit at each end");
        path_pop(problems->path);
    }
    path_pop(problems->path);
}

static void check_child(const struct rollout_kind *kind, const json_t *rollout, const char *name,
                        struct problems *problems)
{
    AUTO_JSON json_t *definition =
        render_for_child(json_at(rollout, "spec", kind->definition), kind,
                         str_or(k8s_namespace(rollout), "default"), name);
    enter(problems, JSON_PATH("spec", kind->definition, "metadata"));
    check_metadata(json_at(definition, "metadata"), "labels", problems);
    check_metadata(json_at(definition, "metadata"), "annotations", problems);

    enter(problems, JSON_PATH("spec", kind->definition, "spec"));
    if (json_at(definition, "spec"))
        kind->validate(json_at(definition, "spec"), strlen(name), problems);
    else
        problem_at(problems, NULL, "is missing; put the %s's spec here", kind->child->kind);
}

static void check_scale_factor(const json_t *rollout, struct problems *problems)
{
    const char *const *path = JSON_PATH("spec", "strategy", "recycleStrategy", "scaleFactor");
    const json_t *factor = json_at_path(rollout, path);
    if (!factor || (json_int_or(factor, 0) >= 1 && json_int_or(factor, 0) <= SCALE_FACTOR_LIMIT))
        return;
    enter(problems, path);
    problem_at(problems, NULL, "must be a percentage from 1 to %d", SCALE_FACTOR_LIMIT);
}

static void check_drain_limit(const json_t *rollout, struct problems *problems)
{
    const char *const *path = JSON_PATH("spec", "strategy", "ppnd", "maxDrainSeconds");
    const json_t *limit = json_at_path(rollout, path);
    if (!limit || json_int_or(limit, -1) >= 0)
        return;
    enter(problems, path);
    problem_at(problems, NULL, "must be a whole number of seconds, such as 600");
}

static void check_history_limit(const json_t *rollout, struct problems *problems)
{
    const char *const *path = JSON_PATH("spec", "revisionHistoryLimit");
    const json_t *limit = json_at_path(rollout, path);
    if (!limit || (json_int_or(limit, -1) >= 0 && json_int_or(limit, -1) <= HISTORY_LIMIT))
        return;
    enter(problems, path);
    problem_at(problems, NULL, "must be a whole number from 0 to %d", HISTORY_LIMIT);
}

/* The instance goes into YAML as text, so nothing but a name may pass. */
void validate_controller(const json_t *request, size_t name_length, struct problems *problems)
{
    const json_t *instance = json_at(request, "instanceID");
    const char *text = json_string_value(instance);
    bool is_name = k8s_is_dns_name(text) && !strchr(text, '.') &&
                   strlen(text) == json_string_length(instance) && strlen(text) <= INSTANCE_LIMIT;
    if (str_empty(json_str_at(request, "version")))
        problem_at(problems, "version", "must be a version in quotes, such as \"1.8.1\"");
    if (instance && !streq(text, "") && !is_name)
        problem_at(problems, "instanceID",
                   "must be up to %d lower-case letters, digits and '-', in quotes",
                   INSTANCE_LIMIT);
    if (name_length > NAME_LIMIT)
        problem_at(problems, NULL,
                   "its objects carry its name in a label; shorten that to %d characters",
                   NAME_LIMIT);
}

static void check_bare(const struct rollout_kind *kind, const json_t *rollout,
                       struct problems *problems)
{
    const char *name = str_or(k8s_name(rollout), "");
    enter(problems, JSON_PATH("metadata", "name"));
    if (kind->name_prefix && (!str_starts(name, kind->name_prefix) || !k8s_is_dns_name(name)))
        problem_at(problems, NULL, "must be a name that starts with %s; rename the rollout",
                   kind->name_prefix);
    enter(problems, JSON_PATH("spec", kind->definition));
    kind->validate(rollout_spec(kind, rollout), strlen(name), problems);
}

static void check_numbered(const struct rollout_kind *kind, const json_t *rollout,
                           const char *longest, struct problems *problems)
{
    enter(problems, JSON_PATH("metadata", "name"));
    if (!k8s_is_dns_label(longest))
        problem_at(problems, NULL,
                   "Numaflow names Services after it, so it must start with a letter and have up "
                   "to 59 lower-case letters, digits and '-'; rename the rollout");
    check_child(kind, rollout, longest, problems);
    enter(problems, JSON_PATH("spec", "riders"));
    riders_check(kind, rollout, longest, problems);
}

/* The CRD checks these too, but a file on disk has not been past it. */
static void check_own_types(const struct rollout_kind *kind, const json_t *rollout,
                            struct problems *problems)
{
    AUTO_JSON json_t *own = json_copy(json_at(rollout, "spec"));
    json_object_del(own, kind->definition);
    enter(problems, JSON_PATH("spec"));
    fields_check_types(own, schema_field_type(schema_object_type(kind->resource.kind), "spec"),
                       problems);
}

static void check_fields(const struct rollout_kind *kind, const json_t *rollout,
                         const char *longest, struct problems *problems)
{
    if (json_array_size(problems->found) == 0)
        check_own_types(kind, rollout, problems);
    AUTO_JSON json_t *rendered = json_copy((json_t *)rollout);
    json_remove_at(rendered, ROLLOUT_DECLARED);
    json_put_at(rendered,
                render_for_child(json_at(rollout, "spec"), kind,
                                 str_or(k8s_namespace(rollout), "default"), longest),
                "spec");
    json_array_clear(problems->path);
    fields_check(rendered, kind->resource.kind, problems);
}

void rollout_check(const struct rollout_kind *kind, const json_t *rollout,
                   struct problems *problems)
{
    /* A name that is cut is refused anyway, and a longer one would be repeated in every template.
     */
    AUTO_FREE char *longest =
        xasprintf("%.*s-%d", NAME_LIMIT, str_or(k8s_name(rollout), ""), LAST_CHILD_NUMBER);
    if (!limits_check_rollout(kind, rollout, longest, problems))
        return;
    if (kind->bare)
        check_bare(kind, rollout, problems);
    else
        check_numbered(kind, rollout, longest, problems);
    check_ignore(json_at(rollout, "spec", "heal", "ignore"), problems);
    check_scale_factor(rollout, problems);
    check_drain_limit(rollout, problems);
    check_history_limit(rollout, problems);
    if (!kind->parent) /* which no user writes */
        check_fields(kind, rollout, longest, problems);
}
