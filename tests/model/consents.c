#include "tests/model/consents.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "tests/model/trimtab.h"

static void note_annotation(struct world *world, json_t *own, const struct api_change *change)
{
    const char *value = k8s_annotation(change->after, ANNOTATION_ALLOW_LOSS);
    if (streq(value, k8s_annotation(change->before, ANNOTATION_ALLOW_LOSS)))
        return;
    world_time_state(world, own, "withdrawnAt", !value);
    if (value) {
        json_put_at(own, json_true(), "annotated");
        json_remove_at(own, "usedAt");
    }
}

/* A standing consent that was once given counts for good, which spares asking what a stale view
 * may have shown. */
void consents_observe(struct world *world, json_t *notes, const struct api_change *change)
{
    json_t *own = world_notes_on(notes, k8s_name(change->after));
    const json_t *strategy = json_at(change->after, "spec", "strategy");
    if (streq(json_str_at(strategy, "ppnd", "onUndrained"), "Proceed"))
        json_put_at(own, json_true(), "proceeds");
    if (streq(json_str_at(strategy, "upgradeStrategy"), "no-strategy"))
        json_put_at(own, json_true(), "skipsDrains");
    if (k8s_deleted_at(change->before) != k8s_deleted_at(change->after) ||
        !streq(json_str_at(change->before, "status", "specHash"),
               json_str_at(change->after, "status", "specHash")))
        json_put_at(own, json_integer(world->now), "changedAt");
    note_annotation(world, own, change);
}

bool consents_use(struct world *world, json_t *notes, const char *giver, const json_t *changer)
{
    json_t *own = json_at(notes, giver);
    if (json_true_at(own, "proceeds") ||
        (json_true_at(own, "skipsDrains") && !k8s_deleted_at(changer)))
        return true;
    if (!json_true_at(own, "annotated") ||
        world_has_held_for(world, own, "withdrawnAt", REACTION_TIME))
        return false;
    if (!json_at(own, "usedAt"))
        json_put_at(own, json_integer(world->now), "usedAt");
    return json_int_at(notes, k8s_name(changer), "changedAt") <=
           json_int_at(own, "usedAt") + REACTION_TIME;
}
