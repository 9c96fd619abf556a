#include "rollout/api/manifest.h"

#include "core/text.h"
#include "heal/hash.h"
#include "heal/subset.h"
#include "k8s/discovery.h"
#include "k8s/object.h"
#include "rollout/api/names.h"

#include <string.h>

void manifest_validate(const json_t *definition, struct problems *problems)
{
    const char *name = json_str_at(definition, "metadata", "name");
    const char *kind = json_str_at(definition, "kind");
    if (!json_is_object(definition)) {
        problem_at(problems, NULL,
                   "must be a Kubernetes object, with apiVersion, kind and metadata");
        return;
    }
    if (!k8s_is_api_version(json_str_at(definition, "apiVersion")))
        problem_at(problems, "apiVersion",
                   "must be a version, or a group and one, such as policy/v1");
    if (str_empty(kind) || !k8s_is_label_value(kind))
        problem_at(problems, "kind", "must be the name of a kind, such as ConfigMap");
    if (json_at(definition, "stringData") && !json_is_object(json_at(definition, "stringData")))
        problem_at(problems, "stringData", "must be an object of strings");
    for (const char *const *field = JSON_PATH("labels", "annotations"); *field; field++)
        if (json_at(definition, "metadata", *field) &&
            !json_is_object(json_at(definition, "metadata", *field)))
            problem_at(problems, "metadata", "its %s must be an object of strings", *field);
    if (str_empty(name) || strpbrk(name, "/%{} ") || str_in(name, ".", ".."))
        problem_at(problems, "metadata.name",
                   "must be a name, with no spaces, '/' or '%%', and no unknown template");
}

/* The server stores a Secret's `stringData` as `data`. */
static void fold_string_data(json_t *manifest)
{
    json_unshare(manifest, "data");
    JSON_EACH_MEMBER (key, value, json_at(manifest, "stringData")) {
        if (!json_is_string(value))
            return; /* for the server to refuse */
        AUTO_BUF struct buf encoded = {0};
        buf_put_base64(&encoded, json_string_value(value), json_string_length(value));
        json_put_at(manifest, json_string(buf_text(&encoded)), "data", key);
    }
    json_remove_at(manifest, "stringData");
}

/* A new reference, to `value` itself if it has no null members. Lists stay as they are. */
static json_t *without_nulls(json_t *value)
{
    json_t *copy = NULL;
    JSON_EACH_MEMBER (key, member, value) {
        AUTO_JSON json_t *kept = json_is_null(member) ? NULL : without_nulls(member);
        if (kept == member)
            continue;
        copy = copy ? copy : json_copy(value);
        json_put_at(copy, TAKE(kept), key);
    }
    return copy ? copy : json_incref(value);
}

json_t *manifest_new(const json_t *definition, const char *name)
{
    AUTO_JSON json_t *declared = without_nulls((json_t *)definition);
    json_t *manifest = json_object();
    json_object_update(manifest, declared);
    json_t *metadata = json_pack("{s:s, s:{}, s:{}}", "name", name, "labels", "annotations");
    json_object_update(json_at(metadata, "labels"), json_at(manifest, "metadata", "labels"));
    json_object_update(json_at(metadata, "annotations"),
                       json_at(manifest, "metadata", "annotations"));
    json_put_at(manifest, metadata, "metadata");
    json_remove_at(manifest, "status");
    k8s_set_label(manifest, LABEL_TRACKING, NULL);
    k8s_set_annotation(manifest, ANNOTATION_HASH, NULL);
    k8s_set_annotation(manifest, ANNOTATION_APPLIED, NULL);
    if (streq(json_str_at(manifest, "kind"), "Secret"))
        fold_string_data(manifest);
    return manifest;
}

json_t *manifest_body(const json_t *manifest)
{
    json_t *body = json_copy((json_t *)manifest);
    json_object_del(body, "apiVersion");
    json_object_del(body, "kind");
    return body;
}

void manifest_stamp(json_t *object, const json_t *manifest, const char *owner)
{
    AUTO_JSON json_t *body = manifest_body(manifest);
    AUTO_JSON json_t *shape = subset_shape(body);
    AUTO_JSON json_t *text = json_as_text(shape);
    k8s_set_label(object, LABEL_TRACKING, owner);
    k8s_set_annotation(object, ANNOTATION_HASH, hash_json(manifest).text);
    k8s_set_annotation(object, ANNOTATION_APPLIED, json_string_value(text));
}

char *manifest_group(const json_t *manifest)
{
    const char *api_version = json_str_at(manifest, "apiVersion");
    const char *slash = strchr(api_version, '/');
    return xstrndup(api_version, slash ? (size_t)(slash - api_version) : 0);
}

json_t *manifest_entry(const json_t *manifest)
{
    const char *api_version = json_str_at(manifest, "apiVersion");
    const char *slash = strchr(api_version, '/');
    AUTO_FREE char *group = manifest_group(manifest);
    return json_pack("{s:{s:s, s:s, s:O}, s:s}", "groupVersionKind", "group", group, "version",
                     slash ? slash + 1 : api_version, "kind", json_at(manifest, "kind"), "name",
                     k8s_name(manifest));
}

json_t *manifest_of_entry(const json_t *entry)
{
    const json_t *type = json_at(entry, "groupVersionKind");
    const char *group = str_or(json_str_at(type, "group"), "");
    return json_pack("{s:s++, s:s, s:{s:s}}", "apiVersion", group, *group ? "/" : "",
                     str_or(json_str_at(type, "version"), ""), "kind",
                     str_or(json_str_at(type, "kind"), ""), "metadata", "name",
                     str_or(json_str_at(entry, "name"), ""));
}
