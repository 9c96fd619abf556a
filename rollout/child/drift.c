#include "rollout/child/drift.h"

#include "heal/path.h"
#include "k8s/managers.h"

enum {
    PATH_LIMIT = 200
};

json_t *drift_paths(struct planner *p, const json_t *differences)
{
    json_t *texts = planner_keep(p, json_array());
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

const char *drift_manager(struct planner *p, const json_t *differences, const char *root)
{
    JSON_EACH (difference, differences) {
        AUTO_JSON json_t *path = json_copy(json_at(difference, "path"));
        if (root)
            json_array_insert_new(path, 0, json_string(root));
        const char *manager = k8s_manager_of(p->child, path);
        if (manager)
            return manager;
    }
    return NULL;
}

const char *drift_describe(struct planner *p, const char *paths, const char *manager)
{
    /* Kubernetes records who wrote a field, but not who removed one. */
    return planner_text(p, "%s of %s %s, changed by %s", paths, p->kind->noun, k8s_name(p->child),
                        str_or(manager, "an unknown writer"));
}

/* The record of recent heals, as a copy: {"generation", "times", "last", "backoffSeconds"}. It is
 * empty after a new generation, or after a quiet period that follows any back-off. */
static json_t *recent_heals(struct planner *p)
{
    const json_t *record = json_at(p->rollout, "status", "healing");
    msec_t quiet_at = time_at(record, "last") + json_int_at(record, "backoffSeconds") * SECOND +
                      p->config->settings.fight.window;
    bool current = json_int_at(record, "generation") == k8s_generation(p->rollout) &&
                   p->now < quiet_at + SECOND;
    return planner_keep(p, current ? json_deep_copy(record) : json_object());
}

static void count_heal(struct planner *p, json_t *record)
{
    const struct fight_limits *limits = &p->config->settings.fight;
    const json_t *earlier = json_at(record, "times");
    AUTO_JSON json_t *times = json_array();
    JSON_EACH (when, earlier)
        if (timestamp_parse(json_string_value(when)) + limits->window + SECOND > p->now)
            json_array_append(times, when);
    json_array_append_new(times, json_time(p->now));

    msec_t backoff = json_int_at(record, "backoffSeconds") * SECOND;
    if (backoff > 0 || (int64_t)json_array_size(times) >= limits->count)
        backoff = MIN(MAX(2 * backoff, limits->backoff), limits->max_backoff);
    json_put_at(record, json_integer(k8s_generation(p->rollout)), "generation");
    json_put_at(record, json_time(p->now), "last");
    json_put_at(record, backoff > 0 ? NULL : TAKE(times), "times");
    json_put_at(record, backoff > 0 ? json_integer(backoff / SECOND) : NULL, "backoffSeconds");
}

static json_t *heals_so_far(struct planner *p)
{
    json_t *record = recent_heals(p);
    for (int i = 0; i < p->input->heals; i++)
        count_heal(p, record);
    return record;
}

void drift_record_heals(struct planner *p)
{
    if (p->input->heals > 0)
        json_put_at(p->status, json_incref(heals_so_far(p)), "healing");
    else if (json_int_at(p->known, "healing", "generation") != k8s_generation(p->rollout))
        json_remove_at(p->status, "healing");
}

/* When healing goes on after a fight, or 0 if it is not held back. */
static msec_t backing_off_until(struct planner *p)
{
    const json_t *record = heals_so_far(p);
    msec_t backoff = json_int_at(record, "backoffSeconds") * SECOND;
    msec_t until = time_at(record, "last") + backoff;
    return backoff > 0 && !planner_overdue(p, until) ? until : 0;
}

static void report(struct planner *p, const char *reason, const char *description, const char *why)
{
    p->drift.text = planner_text(p, "%s%s%s: %s", str_or(p->drift.text, ""),
                                 p->drift.text ? ". Also " : "", description, why);
    if (!p->drift.reason || streq(p->drift.reason, "Healing"))
        p->drift.reason = reason;
}

void drift_leave_for_trial(struct planner *p, const char *description)
{
    report(p, "Trial", description, "not healed during a trial, as it takes a replacement");
}

bool drift_may_heal(struct planner *p, const char *description, bool depends_on)
{
    if (p->suspended) {
        report(p, "Suspended", description, "not healed while the rollout is suspended");
        return false;
    }
    if (!depends_on && streq(json_str_at(p->rollout, "spec", "heal", "mode"), "Warn")) {
        report(p, "WarnMode", description, "not healed, as heal.mode is Warn");
        return false;
    }
    msec_t until = backing_off_until(p);
    if (!until) {
        report(p, "Healing", description, "being healed");
        return true;
    }
    report(p, "BackingOff", description,
           planner_text(p,
                        "that writer keeps undoing heals, so the next waits until %s; stop it, or "
                        "list the paths in heal.ignore",
                        timestamp_format(until).text));
    planner_wait(p, "DriftFight", until, "Backing off from a fight over %s", description);
    return false;
}

void drift_heals(struct step *step, const char *description)
{
    if (step)
        step->heals = true;
    step_announce(step, NORMAL, "DriftHealed", "Restored %s", description);
}
