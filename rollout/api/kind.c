#include "rollout/api/kind.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"

const json_t *rollout_spec(const struct rollout_kind *kind, const json_t *rollout)
{
    const json_t *definition = json_at(rollout, "spec", kind->definition);
    return kind->bare ? definition : json_at(definition, "spec");
}

const json_t *rollout_metadata(const struct rollout_kind *kind, const json_t *rollout)
{
    return kind->bare ? NULL : json_at(rollout, "spec", kind->definition, "metadata");
}

bool rollout_is_suspended(const json_t *rollout, msec_t now)
{
    const char *value = str_or(k8s_annotation(rollout, ANNOTATION_SUSPEND), "false");
    msec_t until = timestamp_parse(value);
    return until ? now < until : !streq(value, "false");
}
