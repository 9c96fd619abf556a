#include "rollout/cli/status/view.h"

#include "core/text.h"
#include "rollout/cli/command.h"
#include "rollout/cli/kind_names.h"
#include "rollout/cli/status/events.h"
#include "rollout/cli/status/fleets.h"
#include "rollout/cli/status/overview.h"
#include "rollout/cli/status/triage.h"

const char *view_labels(const struct view *view, enum store store)
{
    for (const struct rollout_kind *const *kind = named_kinds; *kind; kind++)
        if (store == store_of_rollouts(*kind) && scope_has(view->scope, *kind, NULL))
            return view->scope->labels;
    return NULL;
}

static int read_store(struct view *view, enum store store, struct error *err)
{
    if (session_list(view->session, view->cluster, store, view->namespace, view_labels(view, store),
                     err) < 0)
        return -1;
    view->store_count++;
    return 0;
}

int view_open(struct view *view, struct error *err)
{
    view->cluster = cluster_new(shared_flags.system_namespace, (struct cluster_hooks){0});
    view->memo = json_object();
    for (enum store store = 0; store < STORE_POLICIES; store++)
        if (read_store(view, store, err) < 0)
            return -1;
    AUTO_JSON json_t *absent = view_absent(view);
    if (json_array_size(absent) > 0)
        scope_take_as_kind(view->scope);
    /* Unless they are asked for, policies are extra: a user who may not read them gets the rest. */
    int result = read_store(view, STORE_POLICIES, err);
    return scope_has(view->scope, POLICY, NULL) ? result : 0;
}

void view_close(struct view *view)
{
    cluster_free(view->cluster);
    json_decref(view->memo);
    json_decref(view->rollouts);
    json_decref(view->policies);
    buf_free(&view->summary);
}

static void add_events(const struct view *view, json_t *rollouts, enum view_events events)
{
    AUTO_JSON json_t *before = json_index(view->rollouts, "uid");
    for (size_t i = 0; i < json_array_size(rollouts); i++) {
        json_t *entry = json_unshare_item(rollouts, i);
        if (!scope_has(view->scope, overview_kind(entry), json_str_at(entry, "name")))
            continue;
        json_t *old = json_at(before, str_or(json_str_at(entry, "uid"), ""), "events");
        json_put_at(entry,
                    old && events == EVENTS_KEPT ? json_incref(old)
                                                 : events_read(view->session, entry),
                    "events");
    }
}

/* Takes the reference to `entries`. Returns whether they differ from what was in their place. */
static bool replace(json_t **place, json_t *entries)
{
    bool differs = !json_equal(*place, entries);
    json_decref(*place);
    *place = entries;
    return differs;
}

bool view_refresh(struct view *view, enum view_events events)
{
    json_t *rollouts = overview_new(view->cluster, view->scope, view->memo);
    json_t *policies = fleets_new(view->cluster, view->scope);
    view->selected = json_array_size(rollouts);
    buf_truncate(&view->summary, 0);
    triage_put_summary(&view->summary, rollouts);
    if (view->problems_only) {
        replace(&rollouts, triage_problems(rollouts, triage_rollout));
        replace(&policies, triage_problems(policies, triage_policy));
    }
    if (events != EVENTS_NONE && scope_has_names(view->scope))
        add_events(view, rollouts, events);
    bool differs = replace(&view->rollouts, rollouts);
    return replace(&view->policies, policies) || differs;
}

static void add_name(void *names, const char *namespace, const char *name, struct span text)
{
    (void)namespace;
    (void)text;
    json_put_at(names, json_true(), name);
}

json_t *view_absent(const struct view *view)
{
    json_t *absent = json_array();
    if (!scope_has_names(view->scope))
        return absent;
    AUTO_JSON json_t *names = json_object();
    for (const struct rollout_kind *const *kind = named_kinds; *kind; kind++) {
        json_put_at(names, json_object(), kind_word(*kind));
        k8s_cache_each(cluster_cache(view->cluster, store_of_rollouts(*kind)), NULL, NULL, add_name,
                       json_at(names, kind_word(*kind)));
    }
    for (size_t i = 0; i < view->scope->count; i++) {
        const struct target *target = &view->scope->targets[i];
        bool exists = false;
        for (const struct rollout_kind *const *kind = named_kinds; *kind; kind++)
            exists |=
                target_has_kind(target, *kind) && json_at(names, kind_word(*kind), target->name);
        if (!exists)
            json_array_append_new(absent, json_sprintf("%s %s", target_noun(target), target->name));
    }
    return absent;
}
