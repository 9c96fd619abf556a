#include "rollout/observe/approval.h"

/* The annotation's value, if it names the declared spec and is not `used`. */
static const char *unused(const struct round *r, const char *key, const char *used)
{
    const char *value = k8s_annotation(r->rollout->object, key);
    return request_names(value, r->rollout->declared_hash) && !streq(value, used) ? value : NULL;
}

static bool take(struct round *r, const char *key, const char **used)
{
    const char *value = unused(r, key, *used);
    *used = str_or(value, *used);
    return value != NULL;
}

bool approval_is_needed(const struct round *r, enum change_class class)
{
    enum change_class from = change_class_parse(json_str_at(r->rollout->strategy, "approveFrom"));
    return from != CHANGE_NONE && class >= from;
}

bool approval_is_given(const struct round *r)
{
    return unused(r, ANNOTATION_APPROVE, r->status->approved) != NULL;
}

bool approval_take(struct round *r)
{
    return take(r, ANNOTATION_APPROVE, &r->status->approved);
}

bool abort_is_asked(const struct round *r)
{
    return unused(r, ANNOTATION_ABORT, r->status->aborted) != NULL;
}

bool abort_take(struct round *r)
{
    return take(r, ANNOTATION_ABORT, &r->status->aborted);
}

void approval_await(struct round *r, const char *what)
{
    r->pending = true;
    r->remarks.unapproved = round_text(
        r, "%s awaits approval: trimtab approve %s/%s -n %s --hash %s", what,
        r->kind->resource.plural, r->rollout->name, r->namespace, r->rollout->declared_hash);
    round_wait(r, WAIT_APPROVAL, "%s", r->remarks.unapproved);
}

void approval_forget_removed(struct round *r)
{
    if (!k8s_annotation(r->rollout->object, ANNOTATION_APPROVE))
        r->status->approved = NULL;
    if (!k8s_annotation(r->rollout->object, ANNOTATION_ABORT))
        r->status->aborted = NULL;
}

/* To abort again a change that has not been made does no harm, and to make it might. */
void approval_spend(struct round *r, const char *stamp)
{
    approval_take(r);
    if (streq(stamp, r->rollout->declared_hash))
        abort_take(r);
}
