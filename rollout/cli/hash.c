#include "heal/hash.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/cli/command.h"
#include "rollout/cli/manifests.h"
#include "rollout/cli/output.h"
#include "rollout/cli/terminal.h"

static int add_hash(void *hashes, const struct manifest *manifest, struct error *err)
{
    const json_t *rollout = manifest->object;
    if (manifest->kind && str_empty(k8s_name(rollout)))
        return error_set(err, "a %s needs metadata.name", manifest->kind->resource.kind);
    if (manifest->kind)
        json_array_append_new(
            hashes, json_pack("{s:s, s:s*, s:s, s:s}", "kind", manifest->kind->resource.kind,
                              "namespace", k8s_namespace(rollout), "name", k8s_name(rollout),
                              "hash", hash_spec(rollout_spec(manifest->kind, rollout)).text));
    return 0;
}

static int run(const struct string_list *operands, struct error *err)
{
    (void)operands;
    AUTO_JSON json_t *report = json_pack("{s:[]}", "rollouts");
    json_t *hashes = json_at(report, "rollouts");
    if (manifests_read(manifests_of_flags(), EMPTY_IS_ERROR, add_hash, hashes, err) < 0)
        return -1;
    if (output_is_data()) {
        output_print(report);
        return EXIT_SUCCESS;
    }
    JSON_EACH (entry, hashes) {
        AUTO_BUF struct buf line = {0};
        put(&line, STYLE_PLAIN, "%s  %s/%s", json_str_at(entry, "hash"), json_str_at(entry, "kind"),
            json_str_at(entry, "name"));
        puts(line.data);
    }
    return EXIT_SUCCESS;
}

const struct command command_hash = {
    .name = "hash",
    .summary = "Print the spec hash of each rollout",
    .usage = "(-f FILE | -k DIRECTORY) [FLAGS]",
    .description = "Prints what status.specHash will be once each rollout is applied.\n"
                   "\n"
                   "Example:\n"
                   "  trimtab hash -f rollouts/",
    .flags = (const struct flag[]){FLAGS_OF_FILES, FLAG_OF_DATA_OUTPUT, {NULL}},
    .run = run,
};
