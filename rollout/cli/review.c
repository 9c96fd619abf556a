#include "rollout/cli/review.h"

#include "core/spelling.h"
#include "core/text.h"
#include "core/yaml.h"
#include "heal/path.h"
#include "k8s/object.h"
#include "rollout/api/check.h"
#include "rollout/api/config_read.h"
#include "rollout/api/names.h"
#include "rollout/api/policy/check.h"
#include "rollout/api/repeats.h"
#include "rollout/cli/command.h"
#include "rollout/cli/github.h"
#include "rollout/cli/terminal.h"
#include "rollout/numaflow/validate/fields.h"
#include "rollout/observe/consent.h"

#include <string.h>

#define REQUESTS                                                                                   \
    JSON_PATH(ANNOTATION_ABORT, ANNOTATION_ADOPT, ANNOTATION_ALLOW_LOSS, ANNOTATION_APPROVE,       \
              ANNOTATION_RESTART, ANNOTATION_RETRY, ANNOTATION_SUSPEND)
#define ROLES JSON_PATH(CONFIG_RULES, CONFIG_STRATEGY, CONFIG_DEFINITIONS)

struct review review_new(void)
{
    return (struct review){json_array(), json_array(), json_array(), json_object()};
}

void review_free(struct review *review)
{
    json_decref(review->faults);
    json_decref(review->slips);
    json_decref(review->doubts);
    json_decref(review->declared);
}

static void add_slip(struct problems *problems, const char *const *keys, json_t *message)
{
    json_t *path = json_array();
    for (; *keys; keys++)
        path_push_key(path, *keys);
    json_array_append_new(problems->slips,
                          json_pack("{s:o, s:o}", "path", path, "message", message));
}

/* The prefix is so long that it would make any two short names near, so each part is held to its
 * own. Without a prefix, the name has to be exact. */
static const char *guess_key(const char *key, const char *const *known)
{
    const char *slash = strchr(key, '/');
    AUTO_FREE char *prefix = xstrndup(key, slash ? (size_t)(slash - key) : 0);
    for (; *known; known++) {
        const char *name = *known + strlen(NUMAPLANE(""));
        bool is_near = slash ? spelling_distance(prefix, NUMAPLANE("")) < SPELLING_UNRELATED &&
                                   spelling_distance(slash + 1, name) < SPELLING_UNRELATED
                             : streq(key, name) && strchr(name, '-');
        if (is_near)
            return streq(key, *known) ? NULL : *known;
    }
    return NULL;
}

static void check_request_values(const json_t *rollout, struct problems *problems)
{
    json_array_clear(problems->path);
    path_push_key(problems->path, "metadata");
    fields_check_types(json_at(rollout, "metadata"), "ObjectMeta", problems);
    const char *allows = k8s_annotation(rollout, ANNOTATION_ALLOW_LOSS);
    if (!str_empty(allows) && !streq(allows, "false") && !consent_value_is_valid(allows))
        add_slip(problems, JSON_PATH("metadata", "annotations", ANNOTATION_ALLOW_LOSS),
                 json_message("must be \"true\", \"false\" or a spec hash"));
    const char *suspends = k8s_annotation(rollout, ANNOTATION_SUSPEND);
    if (!str_empty(suspends) && !str_in(suspends, "true", "false") && !timestamp_parse(suspends))
        add_slip(
            problems, JSON_PATH("metadata", "annotations", ANNOTATION_SUSPEND),
            json_message("must be \"true\", \"false\" or a time such as 2030-01-31T12:00:00Z"));
}

/* The operator cannot know these from the annotations of others. */
static void check_requests(const struct manifest *manifest, struct problems *problems)
{
    const json_t *metadata = json_at(manifest->object, "metadata");
    JSON_EACH_MEMBER (key, value, json_at(metadata, "annotations")) {
        const char *guess = guess_key(key, REQUESTS);
        if (guess)
            add_slip(problems, JSON_PATH("metadata", "annotations", key),
                     json_message("means nothing; did you mean \"%s\"?", guess));
    }
    check_request_values(manifest->object, problems);
    const char *definition = manifest->kind->definition;
    for (const char *const *key = REQUESTS; *key; key++) {
        const char *const *in_child =
            JSON_PATH("spec", definition, "metadata", "annotations", *key);
        const char *const *as_label = JSON_PATH("metadata", "labels", *key);
        for (const char *const *const *path =
                 (const char *const *const[]){in_child, as_label, NULL};
             *path; path++)
            if (json_at_path(manifest->object, *path))
                add_slip(problems, *path,
                         json_message("means nothing here; did you mean it under the rollout's own "
                                      "metadata.annotations?"));
    }
}

/* The operator never sees a ConfigMap whose name or label is misspelt. */
static void check_marks(const json_t *config_map, struct problems *problems)
{
    if (json_at(config_map, "data", "config.yaml") &&
        spelling_guess(k8s_name(config_map), JSON_PATH(GLOBAL_CONFIG_NAME)))
        add_slip(problems, JSON_PATH("metadata", "name"),
                 json_message("is not read; did you mean \"" GLOBAL_CONFIG_NAME "\"?"));
    JSON_EACH_MEMBER (key, members, json_at(config_map, "metadata"))
        if (json_at(members, LABEL_CONFIG) && !streq(key, "labels"))
            add_slip(problems, JSON_PATH("metadata", key, LABEL_CONFIG),
                     json_message("means nothing here; did you mean it under \"labels\"?"));
    JSON_EACH_MEMBER (key, value, json_at(config_map, "metadata", "labels")) {
        AUTO_BUF struct buf roles = {0};
        buf_put_alternatives(&roles, ROLES);
        if (streq(key, LABEL_CONFIG))
            add_slip(problems, JSON_PATH("metadata", "labels", key),
                     json_message("must be %s", roles.data));
        else if (guess_key(key, JSON_PATH(LABEL_CONFIG)))
            add_slip(problems, JSON_PATH("metadata", "labels", key),
                     json_message("means nothing; did you mean \"" LABEL_CONFIG "\"?"));
    }
}

bool review_concerns(const struct manifest *manifest)
{
    const json_t *object = manifest->object;
    if (manifest_is_policy(manifest))
        return true;
    if (manifest->kind ||
        !spelling_guess(json_str_at(object, "kind"), JSON_PATH(k8s_config_maps.kind)))
        return manifest->kind != NULL;
    CLEANUP(problems_free) struct problems problems = problems_new();
    check_marks(object, &problems);
    return config_map_is_ours(object) || json_array_size(problems.slips) > 0;
}

/* In a file of YAML, the text in a ConfigMap's key is taken to be a block that starts below it. */
static int line_of(const struct manifest *manifest, const json_t *problem)
{
    const char *key = json_str_at(problem, "key");
    if (!key)
        return manifest_line(manifest, json_at(problem, "path"));
    AUTO_JSON json_t *path = json_pack("[s, s]", "data", key);
    bool is_block =
        manifest->lines && strchr(str_or(json_str_at(manifest->object, "data", key), ""), '\n');
    return manifest_line(manifest, path) + (is_block ? (int)json_int_at(problem, "line") : 0);
}

static void place_all(const struct manifest *manifest, const json_t *problems, json_t *entries)
{
    const json_t *object = manifest->object;
    JSON_EACH (problem, problems) {
        AUTO_JSON json_t *steps = json_at(problem, "key")
                                      ? json_pack("[s, O]", "data", json_at(problem, "key"))
                                      : json_array();
        json_array_extend(steps, json_at(problem, "path"));
        AUTO_BUF struct buf path = {0};
        path_format(steps, &path);
        int line = line_of(manifest, problem);
        const char *message = json_str_at(problem, "message");
        AUTO_FREE char *hint =
            strstr(message, "(U+") ? NULL : strays_near(manifest->strays, line, STRAYS_IN_FIELD);
        json_array_append_new(entries,
                              json_pack("{s:o, s:i, s:O, s:s*, s:s, s:s, s:s+}", "file",
                                        json_message("%s", manifest->file), "line", line, "kind",
                                        json_at(object, "kind"), "namespace", k8s_namespace(object),
                                        "name", str_or(k8s_name(object), ""), "path",
                                        buf_text(&path), "message", message, str_or(hint, "")));
    }
}

static void check_is_unique(struct review *review, const struct manifest *manifest,
                            struct problems *problems)
{
    const json_t *object = manifest->object;
    AUTO_FREE char *identity =
        xasprintf("%s %s/%s/%s", review->by_kustomization ? str_or(manifest->scope, "") : "",
                  json_str_at(object, "kind"), str_or(k8s_namespace(object), ""),
                  str_or(k8s_name(object), ""));
    const char *first = json_str_at(review->declared, identity);
    if (first)
        problem_at(problems, "metadata.name",
                   "is declared twice, so that the one in %s is overwritten; rename or remove one",
                   first);
    else
        json_put_at(review->declared,
                    json_message("%s:%d", manifest->file, manifest_line(manifest, NULL)), identity);
}

static void move_slips_of_spec(struct problems *problems, json_t *moved)
{
    AUTO_JSON json_t *all = TAKE(problems->slips);
    problems->slips = json_array();
    JSON_EACH (slip, all)
        json_array_append(streq(json_string_value(json_array_get(json_at(slip, "path"), 0)), "spec")
                              ? moved
                              : problems->slips,
                          slip);
}

void review_add(struct review *review, const struct manifest *manifest)
{
    bool is_config_map = !manifest->kind && !manifest_is_policy(manifest);
    AUTO_CONFIG_CONTENT struct config_content content =
        config_read(is_config_map ? manifest->object : NULL);
    struct problems *problems = &content.problems;
    AUTO_JSON json_t *seen_by_operator = json_array();
    if (manifest->kind) {
        rollout_check(manifest->kind, manifest->object, problems);
        move_slips_of_spec(problems, seen_by_operator);
        check_requests(manifest, problems);
    } else if (!is_config_map) {
        policy_check(manifest->object, shared_flags.system_namespace, problems);
    } else if (!config_map_is_ours(manifest->object)) {
        check_marks(manifest->object, problems);
    }
    if (is_config_map && !streq(json_str_at(manifest->object, "kind"), k8s_config_maps.kind))
        add_slip(problems, JSON_PATH("kind"),
                 json_message("is no kind; did you mean \"ConfigMap\"?"));
    json_array_clear(problems->path);
    repeats_check(yaml_lines_at(manifest->lines, manifest->path), problems);
    check_is_unique(review, manifest, problems);
    place_all(manifest, seen_by_operator, review->slips);
    place_all(manifest, problems->slips, review->faults);
    place_all(manifest, problems->found, review->faults);
    place_all(manifest, problems->doubts, review->doubts);
}

void review_put(struct buf *out, const json_t *entries, const char *level)
{
    JSON_EACH (entry, entries) {
        AUTO_FREE char *text =
            xasprintf("%s %s: %s: %s", json_str_at(entry, "kind"), json_str_at(entry, "name"),
                      json_str_at(entry, "path"), json_str_at(entry, "message"));
        int line = (int)json_int_at(entry, "line");
        put(out, STYLE_PLAIN, "%s:%d: %s%s", json_str_at(entry, "file"), line,
            streq(level, "warning") ? "warning: " : "", text);
        buf_putc(out, '\n');
        github_annotate(level, json_str_at(entry, "file"), line, text);
    }
}
