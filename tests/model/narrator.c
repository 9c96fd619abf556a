#include "tests/model/narrator.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/numaflow/api.h"
#include "tests/model/specs.h"

static void describe_status(const json_t *object, struct buf *out)
{
    const json_t *status = json_at(object, "status");
    buf_printf(out, " | %s", str_or(json_str_at(status, "phase"), "-"));
    if (k8s_label(object, LABEL_STATE) && !streq(k8s_label(object, LABEL_STATE), STATE_PROMOTED))
        buf_printf(out, ", %s", k8s_label(object, LABEL_STATE));
    if (!k8s_is_observed(object))
        buf_puts(out, ", unobserved");
    if (json_true_at(status, "drainedOnPause"))
        buf_puts(out, ", drained");
    if (k8s_annotation(object, NUMAFLOW_PAUSE_STAMP))
        buf_puts(out, ", stamped");
    if (k8s_annotation(object, ANNOTATION_PAUSED_FOR))
        buf_printf(out, ", for request %s", k8s_annotation(object, ANNOTATION_PAUSED_FOR));
    if (json_at(status, "upgrade"))
        buf_printf(out, ", step %s %s", json_str_at(status, "upgrade", "step"),
                   str_or(json_str_at(status, "upgrade", "id"), ""));
    if (json_at(status, "turn"))
        buf_printf(out, ", turn %s", json_str_at(status, "turn", "state"));
    JSON_EACH_MEMBER (key, ticket, json_at(status, "grants"))
        buf_printf(out, ", grants %s", key);
    if (json_is_object(json_at(status, "waiting")))
        buf_printf(out, ": %s", json_str_at(status, "message"));
}

static void describe(const char *plural, const json_t *object, struct buf *out)
{
    const json_t *spec = json_at(object, "spec");
    if (!object) {
        buf_puts(out, "gone");
        return;
    }
    buf_puts(out, k8s_deleted_at(object) ? "(deleting) " : "");
    if (streq(plural, numaflow_pipelines.plural))
        pipeline_describe(spec, out);
    else if (streq(plural, numaflow_isbs.plural))
        json_write(out, json_at(spec, "jetstream"));
    else if (str_in(plural, numaflow_mono_vertices.plural, "numaflowcontrollers",
                    k8s_deployments.plural))
        json_write(out, spec);
    else if (str_ends(plural, "rollouts"))
        buf_printf(out, "generation %lld", (long long)k8s_generation(object));
    if (!streq(plural, k8s_jobs.plural))
        describe_status(object, out);
}

void narrate(struct world *world, const struct api_change *change)
{
    if (str_in(change->plural, numaflow_vertices.plural, k8s_stateful_sets.plural,
               k8s_disruption_budgets.plural))
        return;
    AUTO_BUF struct buf before = {0};
    AUTO_BUF struct buf after = {0};
    describe(change->plural, change->before, &before);
    describe(change->plural, change->after, &after);
    if (!streq(buf_text(&before), buf_text(&after)))
        world_say(world, change->writer, "%s %s: %s",
                  json_str_at(change->after ? change->after : change->before, "kind"),
                  k8s_name(change->after ? change->after : change->before), buf_text(&after));
}
