#include "rollout/cli/history/past.h"

#include "core/clock.h"
#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/deployers.h"
#include "rollout/api/names.h"
#include "rollout/cli/command.h"
#include "rollout/cli/plan/comparison.h"
#include "rollout/cli/plan/live.h"
#include "rollout/record/conditions.h"

static int by_number(const void *a, const void *b)
{
    int64_t first = ((const struct revision *)a)->run.revision;
    int64_t second = ((const struct revision *)b)->run.revision;
    return (first > second) - (first < second);
}

static struct revision only_revision(const struct rollout *rollout)
{
    const struct status *status = &rollout->status;
    struct revision only = {rollout->spec, .run = {.revision = 1, .hash = status->spec_hash}};
    if (status->substitute.spec) {
        only.spec = status->substitute.spec;
    } else {
        only.cause = k8s_annotation(rollout->object, ANNOTATION_CHANGE_CAUSE);
        only.commit = k8s_annotation(rollout->object, ANNOTATION_COMMIT);
    }
    if (streq(status->promoted.record.hash, only.run.hash)) {
        bool is_healthy = condition_is_true(status->conditions, CONDITION_HEALTHY);
        only.run.outcome = is_healthy ? OUTCOME_HEALTHY : OUTCOME_DEPLOYED;
        only.run.began = k8s_generation(rollout->object) == 1 ? k8s_created_at(rollout->object) : 0;
    }
    return only;
}

int past_read(struct past *past, struct subject *subject, struct error *err)
{
    const struct rollout *rollout = &subject->rollout;
    if (rollout->kind->bare)
        return error_set(err, "a %s has no history", rollout->kind->resource.kind);
    AUTO_FREE char *selector = revision_selector(rollout);
    AUTO_BUF struct buf body = {0};
    struct k8s_request request = {K8S_LIST, &k8s_controller_revisions, subject->session->namespace,
                                  .selector = selector};
    if (!http_succeeded(session_send(subject->session, &request, &body, err)))
        return -1;
    past->arena = json_array();
    const json_t *list = json_keep(past->arena, json_parse(span_of_buf(&body), err));
    if (!list)
        return -1;

    const struct run_record *current = &rollout->status.history.run;
    past->revisions = xcalloc(json_array_size(json_at(list, "items")) + 1, sizeof *past->revisions);
    JSON_EACH (item, json_at(list, "items")) {
        struct revision it = revision_read(item, past->arena);
        if (it.run.revision == current->revision && streq(it.run.hash, current->hash))
            it.run = *current;
        if (it.spec)
            past->revisions[past->count++] = it;
    }
    if (past->count == 0)
        past->revisions[past->count++] = only_revision(rollout);
    qsort(past->revisions, past->count, sizeof *past->revisions, by_number);
    return 0;
}

void past_free(struct past *past)
{
    free(past->revisions);
    json_decref(past->arena);
}

const struct revision *past_find(const struct past *past, const char *number, struct error *err)
{
    int64_t wanted = 0;
    str_to_natural(number, &wanted);
    for (size_t i = 0; i < past->count; i++)
        if (past->revisions[i].run.revision == wanted)
            return &past->revisions[i];
    error_set(err, "no revision \"%s\" is kept; 'trimtab history' lists those that are", number);
    return NULL;
}

/* A deployer's own marks and a request that has been made have no place in Git. */
static void copy_declared(json_t *manifest, const json_t *object, const char *field)
{
    JSON_EACH_MEMBER (key, value, json_at(object, "metadata", field))
        if (deployer_key_of(key) != DEPLOYER_TRACKING &&
            !str_in(key, ANNOTATION_ABORT, ANNOTATION_APPROVE, ANNOTATION_RESTART,
                    ANNOTATION_RETRY))
            json_put_at(manifest, json_incref(value), "metadata", field, key);
}

json_t *past_manifest(const struct subject *subject, const struct revision *revision)
{
    const struct rollout *rollout = &subject->rollout;
    AUTO_JSON json_t *then = rollout_with_content(rollout->kind, rollout->object, revision->spec);
    json_t *manifest =
        k8s_object_new(&rollout->kind->resource, k8s_namespace(rollout->object), rollout->name);
    copy_declared(manifest, rollout->object, "labels");
    copy_declared(manifest, rollout->object, "annotations");
    json_put_at(manifest, json_incref(json_at(then, "spec")), "spec");
    return manifest;
}

json_t *past_plan(struct subject *subject, const json_t *from, const json_t *to, bool show_env,
                  struct error *err)
{
    const struct forecast_source source = live_source(subject->session);
    AUTO_FORECASTER struct forecaster forecaster =
        forecaster_new(from ? NULL : &source, shared_flags.system_namespace, clock_wall());
    forecaster.show_env = show_env;
    const char *plural = subject->rollout.kind->resource.plural;
    AUTO_JSON json_t *old = json_object();
    AUTO_JSON json_t *new = json_object();
    if (from)
        comparison_declare(old, plural, from);
    comparison_declare(new, plural, to);
    return comparison_report(&(struct comparison){&forecaster, old, new}, err);
}
