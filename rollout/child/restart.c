#include "rollout/child/restart.h"

static const char *live_mark(const struct round *r, const struct child *child)
{
    const char *const *path = r->kind->pod_metadata;
    return path ? json_str_at(json_at_path(child_spec(child), path), "annotations",
                              ANNOTATION_RESTARTED_AT)
                : NULL;
}

void restart_find(struct round *r, struct child *child)
{
    const char *value = k8s_annotation(r->rollout->object, ANNOTATION_RESTART);
    msec_t asked = timestamp_parse(value);
    if (value && !asked)
        r->remarks.calm = "The annotation " ANNOTATION_RESTART
                          " is ignored; it must be a time such as 2030-01-31T12:00:00Z";
    asked -= asked % SECOND;
    msec_t started = MAX(k8s_created_at(child->object), timestamp_parse(live_mark(r, child)));
    if (!child->object || asked <= started)
        return;
    if (asked > r->now)
        round_wake_at(r, asked);
    else
        child->restart = round_text(r, "%s", timestamp_format(asked).text);
}

const char *restart_mark(const struct round *r, const struct child *child, const char *name)
{
    return !child->held && streq(name, child->name) ? str_or(child->restart, live_mark(r, child))
                                                    : NULL;
}

static json_t *own_member(json_t *object, const char *key)
{
    if (!json_is_object(json_unshare(object, key)))
        json_put_at(object, json_object(), key);
    return json_at(object, key);
}

void restart_put(const struct round *r, json_t *content, const char *mark)
{
    for (const char *const *key = r->kind->pod_metadata; *key; key++)
        content = own_member(content, *key);
    json_put_at(own_member(content, "annotations"), json_string(mark), ANNOTATION_RESTARTED_AT);
}
