#include "rollout/record/revision.h"

#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"

/* Rollouts of different kinds may share a name. */
char *revision_name(const struct rollout *rollout, int64_t number)
{
    return xasprintf("%s-%s-%lld", rollout->name, rollout->kind->variable, (long long)number);
}

char *revision_selector(const struct rollout *rollout)
{
    return xasprintf(LABEL_HISTORY "=%s," LABEL_PARENT "=%s", rollout->kind->variable,
                     rollout->name);
}

static void put_run(json_t *object, const struct run_record *run)
{
    AUTO_JSON json_t *written = record_write(run, run_fields);
    json_put_at(object, json_as_text(written), "metadata", "annotations", ANNOTATION_RUN);
}

json_t *revision_write(const struct rollout *rollout, const struct revision *revision)
{
    AUTO_FREE char *name = revision_name(rollout, revision->run.revision);
    json_t *object =
        k8s_object_new(&k8s_controller_revisions, k8s_namespace(rollout->object), name);
    k8s_set_label(object, LABEL_HISTORY, rollout->kind->variable);
    k8s_set_label(object, LABEL_PARENT, rollout->name);
    k8s_set_annotation(object, ANNOTATION_HASH, revision->run.hash);
    k8s_set_annotation(object, ANNOTATION_CHANGE_CAUSE, revision->cause);
    k8s_set_annotation(object, ANNOTATION_COMMIT, revision->commit);
    k8s_set_annotation(object, ANNOTATION_IN_PLACE_OF, revision->in_place_of);
    k8s_set_controller(object, &rollout->kind->resource, rollout->object);
    put_run(object, &revision->run);
    json_put_at(object, json_integer(revision->run.revision), "revision");
    json_t *spec = json_copy((json_t *)revision->spec);
    json_object_del(spec, "lifecycle");
    json_put_at(object, spec, "data", "spec");
    return object;
}

json_t *revision_patch(const struct run_record *run)
{
    json_t *patch = json_object();
    put_run(patch, run);
    return patch;
}

struct revision revision_read(const json_t *object, json_t *arena)
{
    struct revision revision = {
        .cause = k8s_annotation(object, ANNOTATION_CHANGE_CAUSE),
        .commit = k8s_annotation(object, ANNOTATION_COMMIT),
        .in_place_of = k8s_annotation(object, ANNOTATION_IN_PLACE_OF),
    };
    const char *run = str_or(k8s_annotation(object, ANNOTATION_RUN), "{}");
    record_read(json_keep(arena, json_parse(span_of(run), NULL)), run_fields, &revision.run);
    revision.run.revision = json_int_at(object, "revision");
    revision.run.hash = k8s_annotation(object, ANNOTATION_HASH);
    const json_t *spec = json_at(object, "data", "spec");
    bool is_sound = json_is_object(spec) && revision.run.hash && revision.run.revision > 0 &&
                    revision.run.revision <= INT32_MAX;
    revision.spec = is_sound ? spec : NULL;
    return revision;
}
