#include "rollout/child/drift.h"

#include "heal/path.h"
#include "k8s/managers.h"

#include <string.h>

enum {
    PATH_LIMIT = 200,
    ASKED_PATHS = 20,    /* for their writer, which is a search among all writers */
    REMARK_LIMIT = 2048, /* more than a message in status has room for */
};

json_t *drift_paths(struct round *r, const json_t *differences)
{
    json_t *texts = round_keep(r, json_array());
    JSON_EACH (difference, differences) {
        AUTO_JSON json_t *path = json_copy(json_at(difference, "path"));
        if (json_array_size(path) > 1 && streq(json_string_value(json_array_get(path, 0)), "spec"))
            json_array_remove(path, 0);
        AUTO_BUF struct buf text = {0};
        AUTO_BUF struct buf printable = {0};
        path_format(path, &text);
        buf_put_printable(&printable, buf_text(&text), PATH_LIMIT);
        json_array_append_new(texts, json_string(buf_text(&printable)));
    }
    return texts;
}

const char *drift_manager(const struct child *child, const json_t *differences, const char *root)
{
    for (size_t i = 0; i < MIN(json_array_size(differences), ASKED_PATHS); i++) {
        AUTO_JSON json_t *path = json_copy(json_at(json_array_get(differences, i), "path"));
        if (root)
            json_array_insert_new(path, 0, json_string(root));
        const char *manager = k8s_manager_of(child->object, path);
        if (manager)
            return manager;
    }
    return NULL;
}

const char *drift_describe(struct round *r, const struct child *child, const char *paths,
                           const char *manager)
{
    /* Kubernetes records who wrote a field, but not who removed one. */
    return round_text(r, "%s of %s %s, changed by %s", paths, r->kind->noun, child->name,
                      str_or(manager, "an unknown writer"));
}

const char *drift_describe_differences(struct round *r, const struct child *child,
                                       const json_t *differences, const char *root)
{
    return drift_describe(r, child, round_list(r, drift_paths(r, differences)),
                          drift_manager(child, differences, root));
}

/* With the heals of this pass. It starts afresh with a new generation, or after a quiet period. */
static struct fight fight_so_far(struct round *r)
{
    const struct fight_limits *limits = &r->config->settings.fight;
    struct fight fight = r->stored->healing.fight;
    if (r->stored->healing.generation != k8s_generation(r->rollout->object) ||
        fight_is_over(&fight, limits, r->now))
        fight = (struct fight){0};
    for (int i = 0; i < r->input->heals; i++)
        fight_count_heal(&fight, limits, r->now, r->arena);
    return fight;
}

void drift_record_heals(struct round *r)
{
    int64_t generation = k8s_generation(r->rollout->object);
    if (r->input->heals > 0)
        r->status->healing = (struct healing_record){NULL, generation, fight_so_far(r)};
    else if (r->stored->healing.generation != generation)
        r->status->healing = (struct healing_record){0};
}

static void report(struct round *r, const char *reason, const char *description, const char *why)
{
    if (!r->remarks.drift || strlen(r->remarks.drift) < REMARK_LIMIT)
        r->remarks.drift = round_text(r, "%s%s%s: %s", str_or(r->remarks.drift, ""),
                                      r->remarks.drift ? ". Also " : "", description, why);
    if (!r->remarks.drift_reason || streq(r->remarks.drift_reason, "Healing"))
        r->remarks.drift_reason = reason;
}

void drift_leave_for_trial(struct round *r, const char *description, const char *why)
{
    report(r, "Trial", description, round_text(r, "not healed during a trial, as %s", why));
}

bool drift_may_heal(struct round *r, const char *description, bool depends_on)
{
    if (r->rollout->suspended) {
        report(r, "Suspended", description, "not healed while the rollout is suspended");
        return false;
    }
    if (!depends_on && streq(json_str_at(r->rollout->object, "spec", "heal", "mode"), "Warn")) {
        report(r, "WarnMode", description, "not healed, as heal.mode is Warn");
        return false;
    }
    struct fight fight = fight_so_far(r);
    msec_t until = fight_backoff_ends(&fight);
    if (!until || round_overdue(r, until)) {
        report(r, "Healing", description, "being healed");
        return true;
    }
    report(r, "BackingOff", description,
           round_text(r,
                      "that writer keeps undoing heals, so the next waits until %s; stop it, or "
                      "list the paths in heal.ignore",
                      timestamp_format(until).text));
    round_wait_until(r, WAIT_DRIFT_FIGHT, until, "Backing off from a fight over %s", description);
    return false;
}

void drift_heals(struct step *step, const char *description)
{
    if (step)
        step->heals = true;
    step_announce(step, NORMAL, "DriftHealed", "Restored %s", description);
}
