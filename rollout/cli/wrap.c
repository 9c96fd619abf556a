#include "core/text.h"
#include "core/yaml_write.h"
#include "k8s/object.h"
#include "rollout/api/deployers.h"
#include "rollout/api/names.h"
#include "rollout/cli/command.h"
#include "rollout/cli/manifests.h"
#include "rollout/cli/output.h"
#include "rollout/cli/terminal.h"
#include "rollout/numaflow/api.h"

/* A deployer sees only the rollout, so a guard must be there, and a child must not look like one of
 * its objects. What only a live object has is dropped too, for the output of `kubectl get`. */
static void share_out_metadata(json_t *rollout, json_t *definition, const json_t *object,
                               const char *field)
{
    JSON_EACH_MEMBER (key, value, json_at(object, "metadata", field)) {
        enum deployer_key meaning = deployer_key_of(key);
        if (meaning != DEPLOYER_TRACKING && !streq(key, NUMAFLOW_PAUSE_STAMP))
            json_put_at(meaning == DEPLOYER_GUARD ? rollout : definition, json_incref(value),
                        "metadata", field, key);
    }
}

static int wrap(void *rollouts, const struct manifest *manifest, struct error *err)
{
    const json_t *object = manifest->object;
    const struct rollout_kind *kind = manifest_wrapper(manifest);
    if (!kind) {
        complain("%s:%d: skipped %s %s", manifest->file, manifest_line(manifest, NULL),
                 json_str_at(object, "kind"), str_or(k8s_name(object), "without a name"));
        return 0;
    }
    if (str_empty(k8s_name(object)) || !json_is_object(json_at(object, "spec")))
        return error_set(err, "a %s needs metadata.name and a spec", kind->child->kind);

    json_t *rollout = k8s_object_new(&kind->resource, NULL, k8s_name(object));
    json_put_at(rollout, json_string(k8s_namespace(object)), "metadata", "namespace");
    k8s_set_annotation(rollout, ANNOTATION_ADOPT, k8s_name(object));
    json_t *definition = json_object();
    share_out_metadata(rollout, definition, object, "labels");
    share_out_metadata(rollout, definition, object, "annotations");
    json_put_at(definition, json_incref(json_at(object, "spec")), "spec");
    json_put_at(rollout, definition, "spec", kind->definition);
    json_array_append_new(rollouts, rollout);
    return 0;
}

static int run(const struct string_list *operands, struct error *err)
{
    (void)operands;
    AUTO_JSON json_t *list =
        json_pack("{s:s, s:s, s:[]}", "apiVersion", "v1", "kind", "List", "items");
    json_t *rollouts = json_at(list, "items");
    if (manifests_read(manifests_of_flags(), EMPTY_IS_ERROR, wrap, rollouts, err) < 0)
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
    .usage = "(-f FILE | -k DIRECTORY) [FLAGS]",
    .description =
        "Prints a rollout for each Pipeline, MonoVertex and InterStepBufferService.\n"
        "Each adopts the object of its name with no restart, or creates NAME-0 if there\n"
        "is none. Guards such as sync waves go onto the rollout; tracking labels and\n"
        "comments are dropped. Keep your deployer from pruning the plain object.\n"
        "\n"
        "Example:\n"
        "  trimtab wrap -f pipeline.yaml > rollout.yaml",
    .flags = (const struct flag[]){FLAGS_OF_FILES,
                                   FLAG_OF_OUTPUT("Default: yaml.", "json", "yaml"),
                                   {NULL}},
    .run = run,
};
