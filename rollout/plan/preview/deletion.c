#include "rollout/retire/deletion.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/isb_link.h"
#include "rollout/plan/preview/backlog.h"
#include "rollout/plan/preview/parts.h"
#include "rollout/plan/preview/preview.h"

static struct route preview_last_drain(struct round *r, struct child *child)
{
    isb_link_find(r, child);
    child->change = deletion_as_change(r, child);
    struct route route = route_of(r, child);
    if (route.reduce)
        preview_windows(r, route.reduce, route.way == ROUTE_BLOCKED);
    if (route.way == ROUTE_DIRECT)
        return route;
    preview_backlog(r, child);
    if (preview_skips_drain(r, child, route.consent)) {
        preview_step(r, "Undrained", "Skip the drain, with a Warning");
        route.way = ROUTE_UNDRAINED;
    } else {
        child->pause.user = pipeline_wants_pause(r->rollout->spec);
        if (preview_failed_pause(r, child, route.consent))
            route.way = ROUTE_BLOCKED;
        preview_drain(r, child, route.consent);
    }
    return route;
}

void preview_deletion(struct round *r, struct family *family)
{
    struct child *child = &family->promoted;
    struct route route = {ROUTE_DIRECT};
    r->preview = round_keep(
        r, json_pack("{s:[], s:[], s:[]}", "steps", "deletedBuffers", "deletedChildren"));
    json_t *names = json_at(r->preview, "deletedChildren");
    const json_t *objects = family_all(r, family);
    JSON_EACH (object, objects) {
        json_array_append_new(names, json_string(k8s_name(object)));
        preview_buffers(r, object, NULL);
    }
    if (r->kind->uses_isb && child->object) {
        route = preview_last_drain(r, child);
    } else if (json_array_size(objects) > 0 && deletion_awaits_users(r, family) &&
               r->wait.message) {
        preview_step(r, "Blocked", "%s", r->wait.message);
        route.way = ROUTE_BLOCKED;
    }
    preview_set_route(r, &route);
    if (json_array_size(names) > 0)
        preview_step(r, "Delete", "Delete %s %s", r->kind->noun, round_list(r, names));
    if (r->kind->hosts_buffers && route.way != ROUTE_BLOCKED && json_array_size(names) > 0 &&
        r->kind->platform->is_in_use(r, family))
        preview_step(r, "Wait",
                     "Wait, as Numaflow keeps an ISB for as long as a Pipeline is on it");
}
