#include "rollout/cli/subject.h"

#include "core/clock.h"
#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/deployers.h"
#include "rollout/cli/command.h"
#include "rollout/cli/terminal.h"

enum {
    PATCH_ATTEMPTS = 5
};

int subject_open(struct subject *subject, const char *name, struct error *err)
{
    struct target target;
    if (target_parse(name, &target, err) < 0 || session_open(&subject->session, err) < 0)
        return -1;
    subject->object = target_fetch(&subject->session, &target, err);
    if (!subject->object)
        return -1;
    subject->rollout = rollout_read(target.kind, subject->object, clock_wall());
    subject->title = xasprintf("%s/%s", target.kind->resource.kind, target.name);
    return 0;
}

void subject_close(struct subject *subject)
{
    session_close(&subject->session);
    json_decref(subject->object);
    free(subject->title);
}

int subject_check_changes(const struct subject *subject, const char *what, struct error *err)
{
    const struct rollout *rollout = &subject->rollout;
    if (rollout->kind->bare)
        return error_set(err, "a %s has no %s", rollout->kind->resource.kind, what);
    return rollout->deleting ? error_set(err, "%s is being deleted", subject->title) : 0;
}

/* A new object; NULL unless it is still the same rollout, with the same spec. */
static json_t *read_again(struct subject *subject, struct error *err)
{
    const struct rollout *rollout = &subject->rollout;
    AUTO_BUF struct buf body = {0};
    struct k8s_request request = {K8S_GET, &rollout->kind->resource, subject->session.namespace,
                                  rollout->name};
    if (!http_succeeded(session_send(&subject->session, &request, &body, err)))
        return NULL;
    AUTO_JSON json_t *now = json_parse(span_of_buf(&body), NULL);
    if (streq(k8s_uid(now), k8s_uid(subject->object)) &&
        k8s_generation(now) == k8s_generation(subject->object))
        return TAKE(now);
    error_set(err, "%s has changed meanwhile; look at it, and try again", subject->title);
    return NULL;
}

/* Every write of status moves the version, so a conflict alone says nothing. */
int subject_patch(struct subject *subject, json_t *patch, struct error *err)
{
    AUTO_JSON json_t *body = k8s_patch_for(subject->object, patch);
    struct k8s_request request = {K8S_PATCH, &subject->rollout.kind->resource,
                                  subject->session.namespace, subject->rollout.name, .body = body};
    for (int attempt = 1;; attempt++) {
        int status = session_send(&subject->session, &request, NULL, err);
        if (status != HTTP_CONFLICT || attempt == PATCH_ATTEMPTS)
            return http_succeeded(status) ? 0 : -1;
        AUTO_JSON json_t *now = read_again(subject, err);
        if (!now)
            return -1;
        json_put_at(body, json_string(k8s_version(now)), "metadata", "resourceVersion");
    }
}

int subject_annotate(struct subject *subject, const char *key, const char *value, struct error *err)
{
    return subject_patch(subject,
                         json_pack("{s:{s:{s:s?}}}", "metadata", "annotations", key, value), err);
}

int subject_report(const struct subject *subject, json_t *facts, const char *outcome)
{
    AUTO_JSON json_t *report =
        json_pack("{s:s, s:s, s:s}", "kind", subject->rollout.kind->resource.kind, "namespace",
                  subject->session.namespace, "name", subject->rollout.name);
    json_object_update_new(report, facts);
    AUTO_BUF struct buf line = {0};
    put(&line, STYLE_PLAIN, "%s %s", subject->title, outcome);
    if (output_is("json"))
        print_json(report);
    else
        puts(line.data);
    return EXIT_SUCCESS;
}

void subject_warn_of_git(const struct subject *subject, const char *what)
{
    const char *owner = deployer_that_syncs(subject->object);
    if (owner)
        complain("%s owns %s, so Git will overrule %s", owner, subject->title, what);
}
