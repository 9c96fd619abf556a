#include "rollout/cli/completion/lookup.h"

#include "rollout/cli/kind_names.h"
#include "rollout/cli/session.h"

#define TIME_LIMIT (2 * SECOND)

/* A new array. */
static json_t *names_of(struct session *session, const struct k8s_resource *resource)
{
    AUTO_BUF struct buf target = {0};
    AUTO_BUF struct buf list = {0};
    k8s_request_path(&(struct k8s_request){K8S_LIST, resource, session->namespace}, &target);
    k8s_query_add(&target, "resourceVersion", "0"); /* from the server's memory */
    json_t *names = json_array();
    if (!http_succeeded(session_get(session, target.data, &list, &(struct error){0})))
        return names;
    for (struct span item, rest = scan_at(span_of_buf(&list), "items"); scan_item(&rest, &item);)
        json_array_append_new(names, json_string(name_of(scan_at(item, "metadata", "name")).text));
    return names;
}

json_t *lookup_namespaces(void)
{
    AUTO_SESSION struct session session = {0};
    if (session_open_briefly(&session, TIME_LIMIT, &(struct error){0}) < 0)
        return json_array();
    return names_of(&session, &k8s_namespaces);
}

json_t *lookup_names(const struct rollout_kind *const *kinds)
{
    json_t *found = json_object();
    AUTO_SESSION struct session session = {0};
    if (session_open_briefly(&session, TIME_LIMIT, &(struct error){0}) < 0)
        return found;
    for (; *kinds && !session_is_lost(&session); kinds++) {
        AUTO_JSON json_t *names = names_of(&session, &(*kinds)->resource);
        JSON_EACH (name, names) {
            const char *key = json_string_value(name);
            if (!json_at(found, key))
                json_put_at(found, json_array(), key);
            json_array_append_new(json_at(found, key), json_string(kind_word(*kinds)));
        }
    }
    return found;
}
