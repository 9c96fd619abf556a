#include "core/text.h"
#include "core/yaml_write.h"
#include "k8s/object.h"
#include "rollout/cli/command.h"
#include "rollout/cli/manifests.h"
#include "rollout/cli/terminal.h"
#include "rollout/numaflow/api.h"

static const struct rollout_kind *wrapper_of(const json_t *object)
{
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT; kind++)
        if (!kind->bare && streq(json_str_at(object, "kind"), kind->child->kind) &&
            streq(json_str_at(object, "apiVersion"), kind->child->api_version))
            return kind;
    return NULL;
}

/* Without what only a live object has, so that the output of `kubectl get` can be wrapped. */
static void copy_metadata(json_t *definition, const json_t *object, const char *field)
{
    JSON_EACH_MEMBER (key, value, json_at(object, "metadata", field))
        if (!str_in(key, LAST_APPLIED, NUMAFLOW_PAUSE_STAMP))
            json_put_at(definition, json_incref(value), "metadata", field, key);
}

static int wrap(void *rollouts, const struct manifest *manifest, struct error *err)
{
    const json_t *object = manifest->object;
    const struct rollout_kind *kind = wrapper_of(object);
    if (!kind) {
        complain("%s:%d: skipped %s %s", manifest->file, manifest_line(manifest, NULL),
                 json_str_at(object, "kind"), str_or(k8s_name(object), "without a name"));
        return 0;
    }
    if (str_empty(k8s_name(object)) || !json_is_object(json_at(object, "spec")))
        return error_set(err, "a %s needs metadata.name and a spec", kind->child->kind);

    json_t *definition = json_object();
    copy_metadata(definition, object, "labels");
    copy_metadata(definition, object, "annotations");
    json_put_at(definition, json_incref(json_at(object, "spec")), "spec");
    json_t *rollout = k8s_object_new(&kind->resource, NULL, k8s_name(object));
    json_put_at(rollout, json_string(k8s_namespace(object)), "metadata", "namespace");
    json_put_at(rollout, definition, "spec", kind->definition);
    json_array_append_new(rollouts, rollout);
    return 0;
}

static int run(const char *operand, struct error *err)
{
    (void)operand;
    AUTO_JSON json_t *list =
        json_pack("{s:s, s:s, s:[]}", "apiVersion", "v1", "kind", "List", "items");
    json_t *rollouts = json_at(list, "items");
    if (output_check(err, "yaml", "json") < 0 ||
        manifests_read(&shared_flags.files, EMPTY_IS_ERROR, wrap, rollouts, err) < 0)
        return -1;
    if (json_array_size(rollouts) == 0)
        return error_set(err, "found none of Numaflow's objects to wrap");
    if (output_is("json")) {
        print_json(list);
        return EXIT_SUCCESS;
    }
    AUTO_BUF struct buf out = {0};
    JSON_EACH (rollout, rollouts) {
        buf_separate(&out, "---\n");
        yaml_write(&out, rollout);
    }
    fputs(buf_text(&out), stdout);
    return EXIT_SUCCESS;
}

const struct command command_wrap = {
    .name = "wrap",
    .summary = "Turn plain Numaflow manifests into rollouts",
    .usage = "-f FILE [FLAGS]",
    .description = "Prints a rollout for each Pipeline, MonoVertex and InterStepBufferService.\n"
                   "Comments are not kept. A rollout creates a child of its own, NAME-0: drain\n"
                   "and delete what is already running before you apply its rollout.\n"
                   "\n"
                   "Example:\n"
                   "  trimtab wrap -f pipeline.yaml > rollout.yaml",
    .flags = (const struct flag[]){FLAGS_OF_FILES,
                                   FLAG_OF_OUTPUT("yaml, the default, or json."),
                                   {NULL}},
    .run = run,
};
