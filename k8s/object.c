#include "k8s/object.h"

#include "core/text.h"

#include <ctype.h>
#include <string.h>

enum {
    LABEL_LIMIT = 63,
    NAME_LIMIT = 253
};

const char *k8s_name(const json_t *object)
{
    return json_str_at(object, "metadata", "name");
}

const char *k8s_namespace(const json_t *object)
{
    return json_str_at(object, "metadata", "namespace");
}

const char *k8s_uid(const json_t *object)
{
    return json_str_at(object, "metadata", "uid");
}

const char *k8s_version(const json_t *object)
{
    return json_str_at(object, "metadata", "resourceVersion");
}

const char *k8s_label(const json_t *object, const char *key)
{
    return json_str_at(object, "metadata", "labels", key);
}

const char *k8s_annotation(const json_t *object, const char *key)
{
    return json_str_at(object, "metadata", "annotations", key);
}

int64_t k8s_generation(const json_t *object)
{
    return json_int_at(object, "metadata", "generation");
}

msec_t k8s_created_at(const json_t *object)
{
    return timestamp_parse(json_str_at(object, "metadata", "creationTimestamp"));
}

msec_t k8s_deleted_at(const json_t *object)
{
    return timestamp_parse(json_str_at(object, "metadata", "deletionTimestamp"));
}

bool k8s_has_finalizer(const json_t *object, const char *finalizer)
{
    return json_has_string(json_at(object, "metadata", "finalizers"), finalizer);
}

bool k8s_is_observed(const json_t *object)
{
    return object && json_int_at(object, "status", "observedGeneration") >= k8s_generation(object);
}

const json_t *k8s_owners(const json_t *object)
{
    return json_at(object, "metadata", "ownerReferences");
}

const json_t *k8s_controller(const json_t *object)
{
    const json_t *owners = k8s_owners(object);
    JSON_EACH (owner, owners)
        if (json_true_at(owner, "controller"))
            return owner;
    return NULL;
}

bool k8s_is_controlled_by(const json_t *object, const json_t *owner)
{
    const char *uid = json_str_at(k8s_controller(object), "uid");
    return uid && streq(uid, k8s_uid(owner));
}

void k8s_set_label(json_t *object, const char *key, const char *value)
{
    json_put_at(object, json_string(value), "metadata", "labels", key);
}

void k8s_set_annotation(json_t *object, const char *key, const char *value)
{
    json_put_at(object, json_string(value), "metadata", "annotations", key);
}

void k8s_set_owner(json_t *object, const struct k8s_resource *resource, const json_t *owner,
                   bool controls)
{
    json_t *owners = json_array();
    const json_t *present = k8s_owners(object);
    JSON_EACH (other, present)
        if (!streq(json_str_at(other, "uid"), k8s_uid(owner)) &&
            !(streq(json_str_at(other, "kind"), resource->kind) &&
              streq(json_str_at(other, "name"), k8s_name(owner))))
            json_array_append(owners, other);
    json_t *flag = controls ? json_true() : NULL;
    json_array_append_new(owners, json_pack("{s:s, s:s, s:s, s:s?, s:o*, s:o*}", "apiVersion",
                                            resource->api_version, "kind", resource->kind, "name",
                                            k8s_name(owner), "uid", k8s_uid(owner), "controller",
                                            flag, "blockOwnerDeletion", flag));
    json_put_at(object, owners, "metadata", "ownerReferences");
}

void k8s_set_controller(json_t *object, const struct k8s_resource *resource, const json_t *owner)
{
    k8s_set_owner(object, resource, owner, true);
}

json_t *k8s_object_new(const struct k8s_resource *resource, const char *namespace, const char *name)
{
    return json_pack("{s:s, s:s, s:{s:s*, s:s*}}", "apiVersion", resource->api_version, "kind",
                     resource->kind, "metadata", "namespace", namespace, "name", name);
}

json_t *k8s_reference(const struct k8s_resource *resource, const json_t *object)
{
    return json_pack("{s:s, s:s, s:s*, s:s*, s:s*}", "apiVersion", resource->api_version, "kind",
                     resource->kind, "namespace", k8s_namespace(object), "name", k8s_name(object),
                     "uid", k8s_uid(object));
}

json_t *k8s_patch_for(const json_t *object, json_t *changes)
{
    json_put_at(changes, json_string(k8s_version(object)), "metadata", "resourceVersion");
    return changes;
}

json_t *k8s_finalizer_patch(const json_t *object, const char *finalizer, bool present)
{
    json_t *wanted = json_array();
    const json_t *finalizers = json_at(object, "metadata", "finalizers");
    JSON_EACH (other, finalizers)
        if (!streq(json_string_value(other), finalizer))
            json_array_append(wanted, other);
    if (present)
        json_array_append_new(wanted, json_string(finalizer));
    return k8s_patch_for(object, json_pack("{s:{s:o}}", "metadata", "finalizers", wanted));
}

json_t *k8s_delete_options(const json_t *object)
{
    return json_pack("{s:s, s:{s:s*, s:s*}}", "propagationPolicy", "Background", "preconditions",
                     "uid", k8s_uid(object), "resourceVersion", k8s_version(object));
}

const json_t *k8s_condition(const json_t *object, const char *type)
{
    return json_find(json_at(object, "status", "conditions"), "type", type);
}

const char *k8s_condition_status(const json_t *object, const char *type)
{
    return json_str_at(k8s_condition(object, type), "status");
}

bool k8s_condition_is_true(const json_t *object, const char *type)
{
    return streq(k8s_condition_status(object, type), "True");
}

/* Letters and digits, with characters of `inner` allowed between them. */
static bool is_word(const char *text, size_t length, const char *inner, bool upper_case)
{
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)text[i];
        bool plain = islower(c) || isdigit(c) || (upper_case && isupper(c));
        if (!plain && (i == 0 || i == length - 1 || !strchr(inner, c)))
            return false;
    }
    return length > 0;
}

bool k8s_is_dns_label(const char *name)
{
    return name && islower((unsigned char)name[0]) && strlen(name) <= LABEL_LIMIT &&
           is_word(name, strlen(name), "-", false);
}

bool k8s_is_dns_name(const char *name)
{
    if (!name || strlen(name) > NAME_LIMIT)
        return false;
    for (;; name++) {
        size_t length = strcspn(name, ".");
        if (!is_word(name, length, "-", false))
            return false;
        name += length;
        if (!*name)
            return true;
    }
}

bool k8s_is_label_key(const char *key)
{
    const char *slash = key ? strchr(key, '/') : NULL;
    if (slash) {
        AUTO_FREE char *prefix = xstrndup(key, (size_t)(slash - key));
        if (!k8s_is_dns_name(prefix))
            return false;
        key = slash + 1;
    }
    return !str_empty(key) && k8s_is_label_value(key);
}

bool k8s_is_label_value(const char *value)
{
    return value && strlen(value) <= LABEL_LIMIT &&
           (!*value || is_word(value, strlen(value), "-_.", true));
}
