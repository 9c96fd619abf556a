#include "tests/model/api.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"

#include <string.h>

#define COLLECTOR "collector"
#define FOREGROUND "foregroundDeletion"
#define ORPHAN "orphan"

struct api {
    struct world *world;
    bool defaults;
    api_change_fn *changed;
    json_t *objects; /* by plural, then by name */
    int64_t version;
    json_t *kinds;  /* a set of those that it has stored */
    bool collects;  /* the collector is about to run */
    json_t *hidden; /* sets of names, by plural */
};

struct api *api_new(struct world *world, bool defaults, api_change_fn *changed)
{
    struct api *api = xmalloc(sizeof *api);
    *api = (struct api){
        world, defaults, changed, json_object(), 1, json_object(), .hidden = json_object()};
    return api;
}

void api_free(struct api *api)
{
    json_decref(api->objects);
    json_decref(api->kinds);
    json_decref(api->hidden);
    free(api);
}

const json_t *api_get(const struct api *api, const struct k8s_resource *resource, const char *name)
{
    return name ? json_at(api->objects, resource->plural, name) : NULL;
}

const json_t *api_all(const struct api *api, const struct k8s_resource *resource)
{
    return json_at(api->objects, resource->plural);
}

void api_hide(struct api *api, const char *plural, const char *name, bool hidden)
{
    json_put_at(api->hidden, hidden ? json_true() : NULL, plural, name);
}

bool api_is_hidden(const struct api *api, const char *plural, const char *name)
{
    return name && json_at(api->hidden, plural, name);
}

int64_t api_version(const struct api *api)
{
    return api->version;
}

bool api_selects(const char *selector, const json_t *object)
{
    AUTO_FREE char *terms = xstrdup(str_or(selector, ""));
    for (char *rest = terms, *term; (term = strsep(&rest, ","));) {
        const char *key = strsep(&term, "=");
        if (term && !streq(k8s_label(object, key), term))
            return false;
    }
    return true;
}

static void fill_in(json_t *object, json_t *value, const char *const *path)
{
    if (!json_at_path(object, path))
        json_put_path(object, json_incref(value), path);
    json_decref(value);
}

static void apply_defaults(const char *plural, json_t *object)
{
    if (streq(plural, "interstepbufferservices"))
        fill_in(object, json_integer(3), JSON_PATH("spec", "jetstream", "replicas"));
    if (!streq(plural, "pipelines"))
        return;
    fill_in(object, json_integer(500), JSON_PATH("spec", "limits", "readBatchSize"));
    fill_in(object, json_integer(30), JSON_PATH("spec", "lifecycle", "pauseGracePeriodSeconds"));
    fill_in(object, json_string("Running"), JSON_PATH("spec", "lifecycle", "desiredPhase"));
    JSON_EACH (vertex, json_at(object, "spec", "vertices"))
        fill_in(vertex, json_string("RollingUpdate"), JSON_PATH("updateStrategy", "type"));
}

/* The collector never learns that an owner of an unknown kind is gone. */
static bool owner_stands(const struct api *api, const json_t *reference)
{
    bool kind_is_known = json_at(api->kinds, json_str_at(reference, "kind")) != NULL;
    JSON_EACH_MEMBER (plural, objects, api->objects) {
        const json_t *owner = json_at(objects, json_str_at(reference, "name"));
        if (owner && streq(k8s_uid(owner), json_str_at(reference, "uid")))
            return !k8s_deleted_at(owner) || !k8s_has_finalizer(owner, FOREGROUND);
    }
    return !kind_is_known;
}

static bool is_garbage(const struct api *api, const json_t *object)
{
    JSON_EACH (reference, k8s_owners(object))
        if (owner_stands(api, reference))
            return false;
    return json_array_size(k8s_owners(object)) > 0 && !k8s_deleted_at(object);
}

static bool has_outlasted_dependants(const struct api *api, const json_t *owner)
{
    if (!k8s_deleted_at(owner) || !k8s_has_finalizer(owner, FOREGROUND))
        return false;
    JSON_EACH_MEMBER (plural, objects, api->objects)
        JSON_EACH_MEMBER (name, object, objects)
            if (k8s_is_controlled_by(object, owner))
                return false;
    return true;
}

static void collect_garbage(struct world *world, json_t *data)
{
    (void)data;
    struct api *api = world->api;
    AUTO_JSON json_t *due = json_array();
    api->collects = false;
    JSON_EACH_MEMBER (plural, objects, api->objects)
        JSON_EACH_MEMBER (name, object, objects)
            if (is_garbage(api, object) || has_outlasted_dependants(api, object))
                json_array_append_new(due,
                                      json_pack("{s:s, s:O}", "plural", plural, "object", object));
    JSON_EACH (entry, due) {
        const struct k8s_resource resource = {.plural = json_str_at(entry, "plural")};
        const json_t *object = json_at(entry, "object");
        if (k8s_deleted_at(object))
            api_patch(api, COLLECTOR, &resource, k8s_name(object),
                      k8s_finalizer_patch(object, FOREGROUND, false));
        else
            api_delete(api, COLLECTOR, &resource, k8s_name(object));
    }
}

static bool is_finalized(const json_t *object)
{
    return k8s_deleted_at(object) &&
           json_array_size(json_at(object, "metadata", "finalizers")) == 0;
}

static void commit(struct api *api, const char *writer, const char *plural, json_t *object)
{
    AUTO_JSON json_t *before = json_incref(json_at(api->objects, plural, k8s_name(object)));
    if (json_equal(before, object))
        return;
    bool gone = is_finalized(object);
    json_put_at(object, json_sprintf("%lld", (long long)++api->version), "metadata",
                "resourceVersion");
    json_put_at(api->objects, gone ? NULL : json_incref(object), plural, k8s_name(object));
    json_put_at(api->kinds, json_true(), str_or(json_str_at(object, "kind"), ""));
    if (!api->collects && (k8s_deleted_at(object) || (!before && is_garbage(api, object)))) {
        api->collects = true;
        world_after(api->world, 20, collect_garbage, NULL);
    }

    AUTO_BUF struct buf text = {0};
    json_write(&text, object);
    AUTO_JSON json_t *string = json_stringn_nocheck(text.data, text.length);
    api->changed(api->world,
                 &(struct api_change){writer, plural, before, gone ? NULL : object, string});
}

void api_store(struct api *api, const char *writer, const char *plural, json_t *object)
{
    commit(api, writer, plural, object);
    json_decref(object);
}

static json_t *now_of(const struct api *api)
{
    return json_string(timestamp_format(api->world->now).text);
}

void api_reset_status(json_t *object)
{
    json_remove_at(object, "status");
    if (str_starts(json_str_at(object, "apiVersion"), "numaplane.numaproj.io/"))
        json_put_at(object, json_integer(-1), "status", "observedGeneration");
}

static json_t *created(const struct api *api, const json_t *body)
{
    json_t *object = json_deep_copy(body);
    json_put_at(object, json_sprintf("uid-%lld", (long long)api->version), "metadata", "uid");
    json_put_at(object, now_of(api), "metadata", "creationTimestamp");
    api_reset_status(object);
    fill_in(object, json_string(NAMESPACE), JSON_PATH("metadata", "namespace"));
    return object;
}

static json_t *deleted(const struct api *api, const json_t *stored)
{
    json_t *object = json_deep_copy(stored);
    fill_in(object, now_of(api), JSON_PATH("metadata", "deletionTimestamp"));
    fill_in(object, json_integer(0), JSON_PATH("metadata", "deletionGracePeriodSeconds"));
    return object;
}

/* A copy of one member as a write leaves it. What the write does not name is shared. */
static json_t *member_after(const struct k8s_request *request, const json_t *stored,
                            const char *key)
{
    const json_t *sent = json_object_get(request->body, key);
    if (request->verb == K8S_UPDATE || request->verb == K8S_UPDATE_STATUS)
        return json_deep_copy(sent);
    if (!sent)
        return json_incref(json_at(stored, key));
    AUTO_JSON json_t *holder = json_pack("{s:o*}", key, json_deep_copy(json_at(stored, key)));
    AUTO_JSON json_t *patch = json_pack("{s:O}", key, sent);
    json_merge_patch(holder, patch);
    return json_incref(json_at(holder, key));
}

/* A write changes either the status or the rest, and never what only the server sets. */
static json_t *updated(const struct k8s_request *request, const json_t *stored)
{
    json_t *object = json_copy((json_t *)stored);
    if (request->verb == K8S_UPDATE_STATUS || request->verb == K8S_PATCH_STATUS) {
        json_put_at(object, member_after(request, stored, "status"), "status");
    } else {
        const json_t *whole = request->verb == K8S_UPDATE ? stored : NULL;
        JSON_EACH_MEMBER (key, value, whole)
            if (!streq(key, "status") && !json_at(request->body, key))
                json_object_del(object, key);
        JSON_EACH_MEMBER (key, value, request->body)
            if (!streq(key, "status"))
                json_put_at(object, member_after(request, stored, key), key);
    }
    json_put_at(object, json_copy(json_at(object, "metadata")), "metadata");
    static const char *const kept[] = {"uid", "resourceVersion", "creationTimestamp",
                                       "deletionTimestamp"};
    for (size_t i = 0; i < COUNT(kept); i++)
        json_put_at(object, json_incref(json_at(stored, "metadata", kept[i])), "metadata", kept[i]);
    return object;
}

static bool meets_preconditions(const struct k8s_request *request, const json_t *stored)
{
    const json_t *wanted =
        json_at(request->body, request->verb == K8S_DELETE ? "preconditions" : "metadata");
    const char *version = json_str_at(wanted, "resourceVersion");
    const char *uid = json_str_at(wanted, "uid");
    return (!version || streq(version, k8s_version(stored))) &&
           (!uid || streq(uid, k8s_uid(stored)));
}

static void write_object(struct api *api, const char *writer, const struct k8s_request *request,
                         const json_t *stored, struct buf *reply)
{
    const char *plural = request->resource->plural;
    AUTO_JSON json_t *object = request->verb == K8S_CREATE   ? created(api, request->body)
                               : request->verb == K8S_DELETE ? deleted(api, stored)
                                                             : updated(request, stored);
    if (api->defaults)
        apply_defaults(plural, object);
    bool moves = !stored || !json_equal(json_at(object, "spec"), json_at(stored, "spec")) ||
                 k8s_deleted_at(object) != k8s_deleted_at(stored);
    json_put_at(object, json_integer(k8s_generation(stored) + moves), "metadata", "generation");
    if (!request->dry_run)
        commit(api, writer, plural, object);
    if (reply && request->verb == K8S_DELETE && is_finalized(object))
        buf_puts(reply, "{\"kind\":\"Status\",\"status\":\"Success\"}");
    else if (reply)
        json_write(reply, object);
}

static void list(const struct api *api, const struct k8s_request *request, struct buf *reply)
{
    AUTO_JSON json_t *page = json_pack("{s:[]}", "items");
    JSON_EACH_MEMBER (name, object, api_all(api, request->resource))
        if (api_selects(request->selector, object) &&
            !api_is_hidden(api, request->resource->plural, name))
            json_array_append(json_at(page, "items"), object);
    json_write(reply, page);
}

/* A budget that has been made again is as good, and a backup tool leaves it alone. */
static void forestall_restore(struct api *api, const struct k8s_request *request)
{
    const char *plural = request->resource->plural;
    if (!streq(plural, k8s_disruption_budgets.plural) || !api_is_hidden(api, plural, request->name))
        return;
    api_hide(api, plural, request->name, false);
    json_remove_at(api->objects, plural, request->name);
}

int api_serve(struct api *api, const char *writer, const struct k8s_request *request,
              struct buf *reply)
{
    if (request->verb == K8S_LIST) {
        list(api, request, reply);
        return HTTP_OK;
    }
    if (request->verb == K8S_CREATE)
        forestall_restore(api, request);
    bool is_hidden = streq(writer, FIELD_MANAGER) &&
                     api_is_hidden(api, request->resource->plural, request->name);
    if (is_hidden && request->verb == K8S_CREATE && !request->dry_run) {
        world_require(api->world, false,
                      "%s was created in the place of one that is being restored", request->name);
        return HTTP_CONFLICT;
    }
    const json_t *stored = is_hidden ? NULL : api_get(api, request->resource, request->name);
    if (!stored && request->verb != K8S_CREATE)
        return HTTP_NOT_FOUND;
    if (stored && (request->verb == K8S_CREATE || !meets_preconditions(request, stored)))
        return HTTP_CONFLICT;
    if (request->verb == K8S_GET)
        json_write(reply, stored);
    else
        write_object(api, writer, request, stored, reply);
    return HTTP_OK;
}

void api_put(struct api *api, const char *writer, const struct k8s_resource *resource,
             json_t *object)
{
    enum k8s_verb verb = api_get(api, resource, k8s_name(object)) ? K8S_UPDATE : K8S_CREATE;
    api_serve(api, writer,
              &(struct k8s_request){verb, resource, NAMESPACE, k8s_name(object), .body = object},
              NULL);
    json_decref(object);
}

void api_patch(struct api *api, const char *writer, const struct k8s_resource *resource,
               const char *name, json_t *patch)
{
    api_serve(api, writer,
              &(struct k8s_request){K8S_PATCH, resource, NAMESPACE, name, .body = patch}, NULL);
    json_decref(patch);
}

void api_delete(struct api *api, const char *writer, const struct k8s_resource *resource,
                const char *name)
{
    api_serve(api, writer, &(struct k8s_request){K8S_DELETE, resource, NAMESPACE, name}, NULL);
}

void api_delete_in_foreground(struct api *api, const char *writer,
                              const struct k8s_resource *resource, const char *name)
{
    const json_t *object = api_get(api, resource, name);
    if (object && !k8s_deleted_at(object))
        api_patch(api, writer, resource, name, k8s_finalizer_patch(object, FOREGROUND, true));
    api_delete(api, writer, resource, name);
}

static void disown(struct api *api, const char *plural, const json_t *object, const json_t *owner)
{
    json_t *others = json_array();
    JSON_EACH (reference, k8s_owners(object))
        if (!streq(json_str_at(reference, "uid"), k8s_uid(owner)))
            json_array_append(others, reference);
    api_patch(api, COLLECTOR, &(struct k8s_resource){.plural = plural}, k8s_name(object),
              json_pack("{s:{s:o}}", "metadata", "ownerReferences", others));
}

static void orphan_dependants(struct world *world, json_t *named)
{
    struct api *api = world->api;
    const struct k8s_resource resource = {.plural = json_str_at(named, "plural")};
    const json_t *owner = api_get(api, &resource, json_str_at(named, "name"));
    JSON_EACH_MEMBER (plural, objects, api->objects) {
        AUTO_JSON json_t *snapshot = json_copy(objects);
        JSON_EACH_MEMBER (name, object, snapshot)
            if (json_find(k8s_owners(object), "uid", k8s_uid(owner)))
                disown(api, plural, object, owner);
    }
    api_patch(api, COLLECTOR, &resource, k8s_name(owner),
              k8s_finalizer_patch(owner, ORPHAN, false));
}

void api_delete_orphaning(struct api *api, const char *writer, const struct k8s_resource *resource,
                          const char *name)
{
    if (!api_get(api, resource, name))
        return;
    api_patch(api, writer, resource, name,
              k8s_finalizer_patch(api_get(api, resource, name), ORPHAN, true));
    api_patch(api, writer, resource, name,
              k8s_finalizer_patch(api_get(api, resource, name), FOREGROUND, false));
    api_delete(api, writer, resource, name);
    world_after(api->world, 20, orphan_dependants,
                json_pack("{s:s, s:s}", "plural", resource->plural, "name", name));
}
