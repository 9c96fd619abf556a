#include "rollout/cli/plan/assume.h"

#include "core/text.h"
#include "heal/hash.h"
#include "k8s/object.h"
#include "rollout/api/check.h"
#include "rollout/api/manifest.h"
#include "rollout/api/riders.h"
#include "rollout/record/status.h"

#include <stdio.h>

#define BARE_DEFINITION                                                                            \
    "{apiVersion: apps/v1, kind: Deployment, metadata: {name: numaflow-controller}}"

struct name assume_child_name(const struct rollout_kind *kind, const json_t *rollout)
{
    const char *recorded = status_read(kind, rollout).promoted.record.name;
    struct name name;
    snprintf(name.text, sizeof name.text, "%s%s", str_or(recorded, k8s_name(rollout)),
             recorded ? "" : "-0");
    return name;
}

/* A new array of manifests. A rollout that is absent or invalid has none. */
static json_t *riders_of(const struct rollout_kind *kind, const json_t *rollout)
{
    if (kind->bare || !json_at(rollout, "spec", "riders"))
        return json_array();
    CLEANUP(problems_free) struct problems problems = problems_new();
    rollout_check(kind, rollout, &problems);
    if (json_array_size(problems.found) > 0)
        return json_array();
    return riders_render(kind, rollout, assume_child_name(kind, rollout).text,
                         rollout_spec(kind, rollout), false);
}

json_t *assume_inventory(const struct rollout_kind *kind, const json_t *rollout)
{
    AUTO_JSON json_t *manifests = riders_of(kind, rollout);
    json_t *entries = json_array();
    JSON_EACH (manifest, manifests) {
        json_t *entry = manifest_entry(manifest);
        json_put_at(entry, json_string(hash_json(manifest).text), "hash");
        json_array_append_new(entries, entry);
    }
    return entries;
}

static json_t *list_riders(const struct proposal *proposal, const struct k8s_resource *resource)
{
    AUTO_JSON json_t *manifests = riders_of(proposal->kind, proposal->stored);
    json_t *items = json_array();
    JSON_EACH (manifest, manifests) {
        if (!streq(json_str_at(manifest, "kind"), resource->kind))
            continue;
        json_t *item = json_deep_copy(manifest);
        manifest_stamp(item, manifest, assume_child_name(proposal->kind, proposal->stored).text);
        json_array_append_new(items, item);
    }
    return json_pack("{s:o}", "items", items);
}

/* A plural only has to tell one kind from another, as no request is ever sent to it. */
static void add_kind(json_t *resources, const char *kind)
{
    AUTO_JSON json_t *text = json_string(kind);
    json_array_append_new(resources, json_pack("{s:O, s:s, s:b}", "kind", text, "name",
                                               hash_json(text).text, "namespaced", true));
}

static json_t *discover(const struct proposal *proposal)
{
    AUTO_JSON json_t *manifests = riders_of(proposal->kind, proposal->applied);
    AUTO_JSON json_t *earlier = riders_of(proposal->kind, proposal->stored);
    json_array_extend(manifests, earlier);
    json_t *resources = json_array();
    add_kind(resources, k8s_deployments.kind);
    JSON_EACH (manifest, manifests)
        add_kind(resources, json_str_at(manifest, "kind"));
    return json_pack("{s:o}", "resources", resources);
}

/* NULL if there is no such object. */
static json_t *reply_to(const struct proposal *proposal, const struct k8s_request *request)
{
    if (request->verb == K8S_DISCOVER)
        return discover(proposal);
    if (request->verb == K8S_LIST)
        return list_riders(proposal, request->resource);
    return request->dry_run ? json_incref((json_t *)request->body) : NULL;
}

void assume_answer(const struct proposal *proposal, struct pass *pass,
                   const struct k8s_request *request)
{
    AUTO_JSON json_t *reply = reply_to(proposal, request);
    AUTO_BUF struct buf body = {0};
    if (reply)
        json_write(&body, reply);
    pass_reply(pass, reply ? HTTP_OK : HTTP_NOT_FOUND, span_of_buf(&body),
               reply ? NULL : "not found");
}

void assume_riders_are_permitted(const struct proposal *proposal, struct config *config)
{
    AUTO_JSON json_t *entries = assume_inventory(proposal->kind, proposal->applied);
    AUTO_JSON json_t *seen = json_object();
    json_t *kinds = json_array();
    JSON_EACH (entry, entries) {
        const char *group = json_str_at(entry, "groupVersionKind", "group");
        const char *kind = json_str_at(entry, "groupVersionKind", "kind");
        if (!json_at(seen, group, kind))
            json_array_append_new(kinds, json_pack("[s, s]", group, kind));
        json_put_at(seen, json_true(), group, kind);
    }
    json_put_at(config->settings.kind_lists, kinds, "permittedRiders");
}

/* Of several ConfigMaps that define a version, the first by name counts: none comes before "". */
void assume_version_is_defined(const struct proposal *proposal, struct config *config)
{
    const char *version = json_str_at(rollout_spec(proposal->kind, proposal->applied), "version");
    if (!proposal->kind->bare || !version)
        return;
    json_put_at(config->definitions, json_string(BARE_DEFINITION), config->system_namespace, "",
                version);
    config->settings.allows_tenant_definitions = false;
}
