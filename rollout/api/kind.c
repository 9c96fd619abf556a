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

json_t *rollout_with_content(const struct rollout_kind *kind, const json_t *rollout,
                             const json_t *content)
{
    json_t *spec = json_copy((json_t *)content);
    json_put_at(spec, json_incref(json_at(rollout_spec(kind, rollout), "lifecycle")), "lifecycle");
    json_t *copy = json_copy((json_t *)rollout);
    json_unshare(json_unshare(copy, "spec"), kind->definition);
    json_put_at(copy, spec, "spec", kind->definition, "spec");
    return copy;
}

bool request_names(const char *value, const char *hash)
{
    return value && hash && str_starts(value, hash);
}

bool rollout_is_suspended(const json_t *rollout, msec_t now)
{
    const char *value = str_or(k8s_annotation(rollout, ANNOTATION_SUSPEND), "false");
    msec_t until = timestamp_parse(value);
    return until ? now < until : !streq(value, "false");
}
