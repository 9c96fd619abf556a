#include "k8s/discovery.h"

#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"

#include <string.h>

struct k8s_discovery {
    struct k8s_resource resource;
    json_t *texts; /* owns its strings */
    struct k8s_discovery *next;
};

void k8s_discovery_free(struct k8s_discovery *discovery)
{
    for (struct k8s_discovery *next; discovery; discovery = next) {
        next = discovery->next;
        json_decref(discovery->texts);
        free(discovery);
    }
}

const struct k8s_resource *k8s_discovery_find(const struct k8s_discovery *discovery,
                                              const char *api_version, const char *kind)
{
    for (; discovery; discovery = discovery->next)
        if (streq(discovery->resource.kind, kind) &&
            streq(discovery->resource.api_version, api_version))
            return &discovery->resource;
    return NULL;
}

void k8s_discovery_learn(struct k8s_discovery **discovery, const char *api_version,
                         struct span resource_list)
{
    AUTO_JSON json_t *list = json_parse(resource_list, NULL);
    const json_t *entries = json_at(list, "resources");
    JSON_EACH (entry, entries) {
        const char *kind = json_str_at(entry, "kind");
        const char *plural = json_str_at(entry, "name");
        /* A subresource, such as deployments/scale, has no such name. */
        if (!kind || !k8s_is_dns_name(plural) || k8s_discovery_find(*discovery, api_version, kind))
            continue;
        json_t *texts = json_pack("{s:s, s:s, s:s}", "in", api_version, "kind", kind, "at", plural);
        struct k8s_discovery *learned = xmalloc(sizeof *learned);
        *learned =
            (struct k8s_discovery){{json_str_at(texts, "in"), json_str_at(texts, "kind"),
                                    json_str_at(texts, "at"), !json_true_at(entry, "namespaced")},
                                   texts,
                                   *discovery};
        *discovery = learned;
    }
}

bool k8s_is_api_version(const char *text)
{
    const char *slash = text ? strchr(text, '/') : NULL;
    AUTO_FREE char *group = slash ? xstrndup(text, (size_t)(slash - text)) : NULL;
    return slash ? k8s_is_dns_name(group) && k8s_is_dns_label(slash + 1) : k8s_is_dns_label(text);
}
