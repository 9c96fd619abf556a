#include "rollout/cli/status/events.h"

#include "core/parse.h"
#include "core/text.h"

enum {
    SHOWN_EVENTS = 8
};

static json_t *recent_events(const json_t *items)
{
    AUTO_JSON json_t *by_time = json_object();
    AUTO_JSON json_t *keys = json_array();
    JSON_EACH (item, items) {
        /* Times have whole seconds, and the names of our Events rise within one. */
        json_t *key = json_sprintf("%s %s", str_or(json_str_at(item, "lastTimestamp"), ""),
                                   str_or(json_str_at(item, "metadata", "name"), ""));
        json_put_at(by_time,
                    json_pack("{s:O*, s:O*, s:O*, s:O*, s:O*}", "time",
                              json_at(item, "lastTimestamp"), "type", json_at(item, "type"),
                              "reason", json_at(item, "reason"), "message",
                              json_at(item, "message"), "count", json_at(item, "count")),
                    json_string_value(key));
        json_array_append_new(keys, key);
    }
    json_sort_strings(keys);
    json_t *recent = json_array();
    JSON_EACH (key, keys)
        if (key_index + SHOWN_EVENTS >= json_array_size(keys))
            json_array_append(recent, json_at(by_time, json_string_value(key)));
    return recent;
}

json_t *events_read(struct session *session, const json_t *entry)
{
    AUTO_BUF struct buf target = {0};
    AUTO_BUF struct buf body = {0};
    AUTO_FREE char *selector =
        xasprintf("involvedObject.uid=%s", str_or(json_str_at(entry, "uid"), ""));
    k8s_request_path(&(struct k8s_request){K8S_LIST, &k8s_events, json_str_at(entry, "namespace")},
                     &target);
    k8s_query_add(&target, "fieldSelector", selector);
    bool read = http_succeeded(session_get(session, target.data, &body, &(struct error){0}));
    AUTO_JSON json_t *list = read ? json_parse(span_of_buf(&body), NULL) : NULL;
    return recent_events(json_at(list, "items"));
}
