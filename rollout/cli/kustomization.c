#include "rollout/cli/kustomization.h"

#include "core/text.h"
#include "core/yaml.h"

#include <string.h>
#include <unistd.h>

#define NAMES JSON_PATH("kustomization.yaml", "kustomization.yml", "Kustomization")

enum {
    SIZE_LIMIT = 4 << 20
};

char *path_within(const char *directory, const char *name)
{
    return xasprintf("%s%s%s", directory, str_ends(directory, "/") ? "" : "/", name);
}

bool kustomization_is(const char *path)
{
    const char *slash = strrchr(path, '/');
    return str_in_list(slash ? slash + 1 : path, NAMES);
}

bool kustomization_is_in(const char *directory)
{
    for (const char *const *name = NAMES; *name; name++) {
        AUTO_FREE char *path = path_within(directory, *name);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

static json_t *read_kustomization(const char *directory)
{
    struct error err;
    for (const char *const *name = NAMES; *name; name++) {
        AUTO_FREE char *path = path_within(directory, *name);
        AUTO_BUF struct buf text = {0};
        if (buf_read_file(&text, path, SIZE_LIMIT, &err) == 0)
            return yaml_parse_one(span_of_buf(&text), NULL, &err);
    }
    return NULL;
}

json_t *kustomization_patches(const char *directory, const json_t *inherited)
{
    AUTO_JSON json_t *kustomization = read_kustomization(directory);
    if (!kustomization)
        return NULL;
    json_t *paths = inherited ? json_copy((json_t *)inherited) : json_object();
    for (const char *const *key = JSON_PATH("patches", "patchesStrategicMerge"); *key; key++) {
        JSON_EACH (patch, json_at(kustomization, *key)) {
            const char *name =
                str_or(json_string_value(patch), str_or(json_str_at(patch, "path"), ""));
            AUTO_FREE char *path =
                path_within(directory, name + (str_starts(name, "./") ? strlen("./") : 0));
            json_object_set_new_nocheck(paths, path, json_true());
        }
    }
    return paths;
}
