#include "tests/model/foresight.h"

#include "rollout/cli/plan/comparison.h"
#include "tests/model/calm.h"
#include "tests/model/facts/children.h"
#include "tests/model/facts/families.h"
#include "tests/model/numaflow.h"
#include "tests/model/platform.h"
#include "tests/model/trimtab.h"

#include <string.h>

/* A backlog that took longer than a drain may. */
#define TOO_DEEP "too deep"
#define DRAIN_LIMIT (10 * MINUTE)

/* An ISB's trial fails when a move has been blocked for an hour. That pipeline then makes its own
 * change where it is. */
#define ISB_GAVE_UP "ISB gave up"

/* Both what is foretold and what is seen are kept by rollout: {"class", "route"}, and whether it is
 * "paused", "replaced" or "deleted". */
static void note(json_t *notes, const char *rollout, const char *key, json_t *value)
{
    json_put_at(notes, value, rollout, key);
}

static int list_store(void *world, struct cluster *cluster, enum store store, const char *namespace,
                      struct error *err)
{
    (void)namespace, (void)err;
    trimtab_fill(world, cluster, store);
    return 0;
}

static int send_request(void *context, const struct k8s_request *request, struct buf *body,
                        struct error *err)
{
    struct world *world = context;
    world_require(world, !k8s_request_writes(request), "the plan has written");
    int status = trimtab_serve(world, request, body);
    if (!http_succeeded(status))
        error_set(err, "status %d", status);
    return status;
}

/* Only what changes is in the files, unless a rollout is to be pruned. */
static json_t *make_plan(struct world *world, const bool *changes, bool prunes)
{
    const struct forecast_source source = {list_store, send_request, world};
    AUTO_FORECASTER struct forecaster forecaster =
        forecaster_new(&source, SYSTEM_NAMESPACE, world->now);
    AUTO_JSON json_t *files = json_object();
    AUTO_JSON json_t *pruned = prunes ? json_pack("{s:b}", NAMESPACE, true) : NULL;
    EACH_DECLARATION (it, world) {
        AUTO_JSON json_t *manifest = users_manifest(it, users_rollout(world, it));
        if (it->present && (prunes || changes[it - world->users->all]))
            comparison_declare(files, it->kind->resource.plural, manifest);
    }
    struct error err;
    json_t *report =
        comparison_report(&(struct comparison){&forecaster, NULL, files, pruned}, &err);
    world_require(world, report, "there is no plan: %s", report ? "" : err.message);
    return report;
}

static json_t *foretold_by(const json_t *report)
{
    json_t *notes = json_object();
    JSON_EACH (entry, json_at(report, "rollouts")) {
        const char *name = json_str_at(entry, "name");
        const char *route = json_str_at(entry, "route");
        bool deletes = streq(json_str_at(entry, "action"), "delete");
        if (!str_in(route, "none", "direct"))
            note(notes, name, "route", json_string(route));
        if (!deletes && !str_in(json_str_at(entry, "class"), "none", "direct"))
            note(notes, name, "class", json_incref(json_at(entry, "class")));
        JSON_EACH (pipeline, json_at(entry, "pausedPipelines"))
            note(notes, json_string_value(pipeline), "paused", json_true());
        if (json_true_at(entry, "pauses"))
            note(notes, name, "paused", json_true());
        if (!streq(route, "blocked") && (json_true_at(entry, "replaced") || deletes))
            note(notes, name, deletes ? "deleted" : "replaced", json_true());
    }
    return notes;
}

static void note_first(struct world *world, const char *rollout, const char *key, const char *text)
{
    if (world->sightings && text && !json_at(world->sightings, rollout, key))
        note(world->sightings, rollout, key, json_string(text));
}

void foresight_observe(struct world *world, const struct api_change *change)
{
    const struct child *child = child_named(world, str_or(k8s_name(change->after), ""));
    if (!world->sightings || !change->before || !child || child->role != ROLE_SERVES ||
        !streq(change->plural, child->family->kind->child->plural) || child->family->deleted.holds)
        return;
    const json_t *spec = json_at(change->after, "spec");
    if (!spec_is_paused(spec) || spec_is_paused(json_at(change->before, "spec")))
        return;
    note(world->sightings, child->family->name.text, "paused", json_true());
    /* An ordered pipeline drains before its pause. */
    if (json_at(spec, "ordered") && spell_has_lasted(world, child->stopped, DRAIN_LIMIT) &&
        numaflow_totals(world, child->name.text).buffered > 0)
        json_put_at(world->sightings, json_true(), TOO_DEEP);
}

/* Its pause may be called off before it gets any further. */
static bool stops_sources_first(const json_t *rollout)
{
    const json_t *spec = rollout_spec(PIPELINE_ROLLOUT, rollout);
    return json_at(spec, "ordered") && !spec_is_paused(spec);
}

static void hear_class(struct world *world, const json_t *rollout, const char *message)
{
    /* A change that has begun may be overtaken by a move, which takes it along. */
    if (world->sightings &&
        (strstr(message, "class replace") || str_starts(message, "Replaced Pipeline")))
        note(world->sightings, k8s_name(rollout), "class", json_string("replace"));
    else if (strstr(message, "class destructive"))
        note_first(world, k8s_name(rollout), "class", "destructive");
    else if (strstr(message, "class risky"))
        note_first(world, k8s_name(rollout), "class", "risky");
}

static void hear_unforeseeable(struct world *world, const json_t *rollout, const char *reason,
                               const char *message)
{
    bool has_outlasted_pause = json_at(world->sightings, k8s_name(rollout), "paused") &&
                               strstr(message, "not drained") &&
                               strstr(message, "the user has paused it");
    if (has_outlasted_pause || strstr(message, "did not drain within its limit"))
        json_put_at(world->sightings, json_true(), TOO_DEEP);
    if (streq(reason, "TrialFailed") && json_at(rollout, "spec", "interStepBufferService"))
        json_put_at(world->sightings, json_true(), ISB_GAVE_UP);
}

void foresight_hear(struct world *world, const json_t *rollout, const char *reason,
                    const char *message)
{
    static const struct {
        const char *reason, *route;
    } routes[] = {
        {"TrialStarted", "trial"}, {"UpgradeStarted", "drain"}, {"Undrained", "undrained"}};
    /* The windows that an agreed pause drops say nothing of the drain. */
    if (streq(reason, "Undrained") && str_starts(message, "Pausing "))
        return;
    if (world->sightings && str_starts(reason, "PausedFor"))
        note(world->sightings, k8s_name(rollout), "asked to pause", json_true());
    if (world->sightings && str_starts(reason, "PausedFor") && stops_sources_first(rollout))
        note(world->sightings, k8s_name(rollout), "paused", json_true());
    /* A platform is blocked until a pipeline has taken note of its own consent. */
    if (streq(reason, "UpgradeStarted") &&
        streq(json_str_at(world->sightings, k8s_name(rollout), "route"), "blocked"))
        note(world->sightings, k8s_name(rollout), "route", NULL);
    if (world->sightings && streq(reason, "Undrained"))
        note(world->sightings, k8s_name(rollout), "owned up", json_true());
    for (size_t i = 0; i < COUNT(routes); i++)
        if (streq(reason, routes[i].reason))
            note_first(world, k8s_name(rollout), "route", routes[i].route);
    if (world->sightings)
        hear_unforeseeable(world, rollout, reason, message);
    if (world->sightings && streq(reason, "UpgradeBlocked"))
        note(world->sightings, k8s_name(rollout), "route", json_string("blocked"));
    if (world->sightings && streq(reason, "Undrained") && strstr(message, "loss is allowed") &&
        !json_at(rollout, "spec", "interStepBufferService") &&
        !json_at(rollout, "spec", "controller"))
        note(world->sightings, k8s_name(rollout), "route", json_string("undrained"));
    hear_class(world, rollout, message);
}

static const struct child *serving(const struct world *world, const struct declaration *declaration)
{
    return child_with_role(world, family_named(world, declaration->name), ROLE_SERVES);
}

static bool is_sound(const struct declaration *it)
{
    return !it->pipeline.invalid && !it->pipeline.stopped &&
           !str_in(it->pipeline.image, "crash", "pending") && !streq(it->isb.version, "broken");
}

/* No plan can know whether code works, a backlog drains or an analysis passes. */
static void draft_commit(struct world *world, bool *changes, bool prunes)
{
    for (int count = prunes ? 1 : 1 + world_percent(world, 30); count > 0; count--) {
        size_t index = world_pick(world, DECLARATION_COUNT);
        struct declaration *it = &world->users->all[index];
        struct declaration draft = *it;
        if (prunes)
            draft.present = false;
        else
            users_vary(world, &draft);
        changes[index] |= it->present && is_sound(&draft);
        *it = it->present && is_sound(&draft) ? draft : *it;
    }
}

/* An ISB with consent asks its pipelines to pause and does not wait, so each may drain in time. One
 * that its user has paused owns up to the drain that had failed before, and not to the consent. A
 * pipeline that would skip its drain may get one from a platform's pause. */
static bool drains_after_all(const json_t *foretold, const json_t *seen)
{
    if (!streq(json_str_at(foretold, "route"), "undrained"))
        return false;
    if (!json_at(seen, "route"))
        return json_at(seen, "asked to pause") != NULL;
    return streq(json_str_at(seen, "route"), "drain") &&
           (json_at(foretold, "paused") || json_at(seen, "owned up"));
}

/* A platform that is blocked may call its pause off before a pipeline has followed it. */
static void excuse_pauses_called_off(const json_t *report, json_t *foretold, const json_t *seen)
{
    JSON_EACH (entry, json_at(report, "rollouts"))
        if (streq(json_str_at(entry, "route"), "blocked"))
            JSON_EACH (pipeline, json_at(entry, "pausedPipelines"))
                if (!json_at(seen, json_string_value(pipeline), "paused"))
                    note(foretold, json_string_value(pipeline), "paused", NULL);
}

static void require_same(struct world *world, const char *name, const json_t *foretold,
                         const json_t *seen)
{
    for (const char *const *key = JSON_PATH("route", "class", "paused", "replaced", "deleted");
         *key; key++) {
        /* Only a drain and its lack name their class. */
        if (streq(*key, "class") && !json_at(seen, "class"))
            continue;
        if (streq(*key, "route") && drains_after_all(foretold, seen))
            continue;
        AUTO_JSON json_t *plan = json_as_text(foretold ? foretold : json_null());
        AUTO_JSON json_t *truth = json_as_text(seen ? seen : json_null());
        world_require(world, json_same(json_at(foretold, *key), json_at(seen, *key)),
                      "the plan for %s was %s, and the truth is %s", name, json_string_value(plan),
                      json_string_value(truth));
    }
}

/* What is left over from before, or fails by chance, is no part of a commit. */
static bool is_foreseeable(const struct world *world)
{
    EACH_DECLARATION (it, world) {
        const json_t *status = json_at(users_rollout(world, it), "status");
        const struct child *child = serving(world, it);
        if (json_at(status, "waiting") || json_at(status, "trial") || json_at(status, "retired") ||
            (it->present && it->analysed && it->progressive) || (child && child->is_spoiled))
            return false;
    }
    return !trimtab_is_blind(world);
}

/* `served` is the child from before the commit, or NULL. */
static void note_outcome(struct world *world, const struct declaration *it,
                         const struct child *served, bool was_paused, json_t *seen)
{
    if (served && serving(world, it) != served)
        note(seen, it->name, it->present ? "replaced" : "deleted", json_true());
    /* A replacement that needs no drain is born paused, in place of a pause. */
    if (served && !was_paused && serving(world, it) &&
        spec_is_paused(child_live_spec(serving(world, it))))
        note(seen, it->name, "paused", json_true());
    if (served && !was_paused && serving(world, it) != served &&
        json_at(seen, it->name, "asked to pause"))
        note(seen, it->name, "paused", json_true());
    const json_t *rollout = users_rollout(world, it);
    if ((k8s_deleted_at(rollout) && (serving(world, it) || !served)) ||
        streq(json_str_at(rollout, "status", "waiting", "reason"), "ISBNotReady"))
        note(seen, it->name, "route", json_string("blocked"));
}

/* docs/plan.md: a platform is planned on its pipelines as they stand. */
static bool resumes_a_pipeline(const struct world *world, const bool *was_paused)
{
    for (size_t i = 0; i < DECLARATION_COUNT; i++)
        if (was_paused[i] && world->users->all[i].kind->uses_isb &&
            !world->users->all[i].pipeline.paused)
            return true;
    return false;
}

/* docs/plan.md: a pipeline's unused consent goes to whichever of two changes comes first. */
static bool contests_a_consent(const struct world *world, const bool *changes)
{
    bool changes_an_isb = false;
    bool has_unused_consent = false;
    EACH_DECLARATION (it, world) {
        const json_t *consent = json_at(users_rollout(world, it), "status", "consent");
        if (!changes[it - world->users->all])
            continue;
        changes_an_isb |= it->kind->hosts_buffers;
        has_unused_consent |=
            it->kind->uses_isb && json_at(consent, "value") && !json_at(consent, "covers");
    }
    return changes_an_isb && has_unused_consent;
}

/* docs/plan.md: a reduce that has never had a message has no windows to lose, until the same commit
 * starts it. That may come before its platform's pause, and block it. */
static bool starts_windows(const struct world *world, const bool *changes)
{
    bool changes_a_platform = false;
    bool starts = false;
    EACH_DECLARATION (it, world) {
        const struct child *child = serving(world, it);
        if (!changes[it - world->users->all] || !child)
            continue;
        changes_a_platform |= it->kind->platform != NULL;
        starts |= it->kind->uses_isb && !child->has_ingested && !it->pipeline.paused &&
                  spec_reduce(child_live_spec(child));
    }
    return changes_a_platform && starts;
}

static bool blocks_a_platform(const struct world *world, const json_t *seen)
{
    EACH_DECLARATION (it, world)
        if (it->kind->platform && streq(json_str_at(seen, it->name, "route"), "blocked"))
            return true;
    return false;
}

void foresight_check_a_commit(struct world *world)
{
    if (!is_foreseeable(world))
        return;
    bool changes[DECLARATION_COUNT] = {false};
    const struct child *served[DECLARATION_COUNT];
    bool was_paused[DECLARATION_COUNT];
    bool prunes = world_percent(world, 15);
    draft_commit(world, changes, prunes);
    AUTO_JSON json_t *report = make_plan(world, changes, prunes);
    AUTO_JSON json_t *foretold = foretold_by(report);
    AUTO_JSON json_t *seen = json_object();
    bool is_open = contests_a_consent(world, changes);
    bool may_get_blocked = starts_windows(world, changes);
    world->sightings = seen;
    for (size_t i = 0; i < DECLARATION_COUNT; i++) {
        served[i] = serving(world, &world->users->all[i]);
        was_paused[i] = served[i] && spec_is_paused(child_live_spec(served[i]));
        if (changes[i])
            users_apply(world, &world->users->all[i]);
        if (changes[i] && i < ISB_COUNT) /* a plan has the ISBs arrive first */
            world_run_for(world, SECOND / 10);
    }
    calm_settle(world, "a commit that was planned");
    world->sightings = NULL;
    if (json_at(seen, TOO_DEEP) || is_open || (may_get_blocked && blocks_a_platform(world, seen)))
        return;

    excuse_pauses_called_off(report, foretold, seen);
    for (size_t i = 0; i < DECLARATION_COUNT; i++) {
        const struct declaration *it = &world->users->all[i];
        bool may_get_free = json_at(seen, ISB_GAVE_UP) ||
                            (it->kind->platform && resumes_a_pipeline(world, was_paused));
        if (changes[i] && may_get_free &&
            streq(json_str_at(foretold, it->name, "route"), "blocked"))
            continue;
        note_outcome(world, it, served[i], was_paused[i], seen);
        /* One that is both resumed and asked to pause may or may not run in between. */
        if (was_paused[i] && json_at(seen, it->name, "asked to pause"))
            note(seen, it->name, "paused", json_incref(json_at(foretold, it->name, "paused")));
        require_same(world, it->name, json_at(foretold, it->name), json_at(seen, it->name));
        JSON_EACH_MEMBER (key, value, json_at(seen, it->name)) {
            AUTO_FREE char *what = xasprintf("foretold %s", str_or(json_string_value(value), key));
            world_count(world, what);
        }
    }
}
