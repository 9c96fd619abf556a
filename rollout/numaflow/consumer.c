#include "rollout/numaflow/consumer.h"

#include "core/text.h"
#include "rollout/numaflow/scale.h"

#include <string.h>

char *consumer_by_default(const json_t *workload, const char *child)
{
    const json_t *source = json_at(workload, "source", "jetstream");
    if (!source)
        return NULL;
    return xasprintf("numaflow-%s-%s-%s", child, str_or(json_str_at(workload, "name"), "mvtx"),
                     str_or(json_str_at(source, "stream"), ""));
}

char *consumer_in_use(const json_t *workload, const char *child)
{
    const char *named = json_str_at(workload, "source", "jetstream", "consumer");
    bool is_blank = !named || named[strspn(named, " \t\r\n")] == '\0';
    return is_blank ? consumer_by_default(workload, child) : xstrdup(named);
}

void consumers_spell_out(json_t *spec, const char *child)
{
    AUTO_JSON json_t *workloads = scale_workloads_to_edit(spec);
    JSON_EACH_MEMBER (name, workload, workloads) {
        AUTO_FREE char *consumer = consumer_in_use(workload, child);
        if (consumer)
            json_object_set_new(json_unshare(json_unshare(workload, "source"), "jetstream"),
                                "consumer", json_string(consumer));
    }
}
