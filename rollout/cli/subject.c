#include "rollout/cli/subject.h"

#include "core/clock.h"
#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/deployers.h"
#include "rollout/cli/command.h"
#include "rollout/cli/kind_names.h"
#include "rollout/cli/output.h"
#include "rollout/cli/terminal.h"

enum {
    PATCH_ATTEMPTS = 5
};

int subject_read(struct subject *subject, struct session *session, const struct rollout_kind *kind,
                 struct span text, struct error *err)
{
    subject->session = session;
    subject->object = json_parse(text, err);
    if (!subject->object)
        return -1;
    subject->rollout = rollout_read(kind, subject->object, clock_wall());
    subject->title = xasprintf("%s/%s", kind->resource.kind, subject->rollout.name);
    return 0;
}

static int refuse_absent(const struct session *session, const struct target *target,
                         struct error *err)
{
    bool is_kind = !target->kind && kind_named(target->name);
    return error_set(err, "no %s %s in namespace %s%s", target_noun(target), target->name,
                     session->namespace, is_kind ? "; if that is a kind, say which of them" : "");
}

/* Rollouts of different kinds may share a name, and to guess would touch the wrong one. */
int subject_fetch(struct subject *subject, struct session *session, const struct target *target,
                  struct error *err)
{
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT;
         kind++) {
        if (!target_has_kind(target, kind))
            continue;
        AUTO_BUF struct buf body = {0};
        struct k8s_request request = {K8S_GET, &kind->resource, session->namespace, target->name};
        int status = session_send(session, &request, &body, err);
        if (status == HTTP_NOT_FOUND)
            continue;
        if (!http_succeeded(status))
            return -1;
        if (subject->object)
            return error_set(err, "there are two rollouts named %s; say %s/%s or %s/%s",
                             target->name, subject->rollout.kind->resource.plural, target->name,
                             kind->resource.plural, target->name);
        if (subject_read(subject, session, kind, span_of_buf(&body), err) < 0)
            return -1;
    }
    return subject->object ? 0 : refuse_absent(session, target, err);
}

void subject_close(struct subject *subject)
{
    json_decref(subject->object);
    free(subject->title);
}

int subject_run(const struct string_list *operands, subject_fn *act, struct error *err)
{
    AUTO_SCOPE struct scope scope = {0};
    if (scope_parse(&scope, operands, NULL, err) < 0)
        return -1;
    if (scope.count > 1 || scope_has(&scope, POLICY, NULL))
        return error_set(err, "this command takes one rollout");
    AUTO_SESSION struct session session = {0};
    AUTO_SUBJECT struct subject subject = {0};
    if (session_open(&session, err) < 0 ||
        subject_fetch(&subject, &session, scope.targets, err) < 0)
        return -1;
    return act(&subject, err);
}

bool kind_is_rollout(const struct rollout_kind *kind)
{
    return kind != POLICY;
}

bool kind_pauses(const struct rollout_kind *kind)
{
    return kind->pauses;
}

bool kind_has_revisions(const struct rollout_kind *kind)
{
    return kind_is_rollout(kind) && !kind->bare;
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
    struct k8s_request request = {K8S_GET, &rollout->kind->resource, subject->session->namespace,
                                  rollout->name};
    if (!http_succeeded(session_send(subject->session, &request, &body, err)))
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
                                  subject->session->namespace, subject->rollout.name, .body = body};
    for (int attempt = 1;; attempt++) {
        int status = session_send(subject->session, &request, NULL, err);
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
                  subject->session->namespace, "name", subject->rollout.name);
    json_object_update_new(report, facts);
    AUTO_BUF struct buf line = {0};
    put(&line, STYLE_PLAIN, "%s%s%s", subject->title, str_starts(outcome, ":") ? "" : " ", outcome);
    if (output_is_data() && subject->reports)
        json_array_append(subject->reports, report);
    else if (output_is_data())
        output_print(report);
    else if (output_is("name"))
        output_print_name(subject->rollout.kind->resource.kind, subject->rollout.name);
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
