#include "rollout/history/revisions.h"

#include "heal/defaults.h"
#include "rollout/api/limits.h"
#include "rollout/child/pins.h"
#include "rollout/child/write.h"

#define REVISIONS (&k8s_controller_revisions)

enum {
    DEFAULT_HISTORY_LIMIT = 10
};

static const char *name_of_revision(struct round *r, int64_t number)
{
    AUTO_FREE char *name = revision_name(r->rollout, number);
    return round_text(r, "%s", name);
}

static const char *hash_that_ran(const struct child *promoted)
{
    const char *stamp = k8s_annotation(promoted->object, ANNOTATION_HASH);
    return str_or(promoted->stored->record.hash, str_starts(stamp, "v1-") ? stamp : NULL);
}

bool revisions_lack_spec(const struct round *r, const struct child *promoted)
{
    struct run_record run = r->status->history.run;
    run.hash = str_or(run.hash, hash_that_ran(promoted));
    return run_is_superseded(&run, r->rollout->hash);
}

struct revision revisions_get(struct round *r, int64_t number)
{
    const struct answer *answer =
        number
            ? round_probe(
                  r, (struct k8s_request){K8S_GET, REVISIONS, .name = name_of_revision(r, number)},
                  NULL)
            : NULL;
    return revision_read(answer ? answer->object : NULL, r->arena);
}

/* What the server would make of the rollout's spec in this child; or that spec, if it refuses it.
 */
static const json_t *declared_as_stored(struct round *r, const struct child *child)
{
    struct wanted wanted = wanted_content(r, child, child->name, &child->home);
    const json_t *reply = wanted_reply(r, child, &wanted);
    if (!reply)
        round_ask(r,
                  (struct k8s_request){K8S_UPDATE, r->kind->child, .name = child->name,
                                       .body = child_updated(r, child, &wanted), .dry_run = true},
                  wanted_note(r, child, &wanted, NULL));
    return reply ? wanted_content_of(r, child, reply) : wanted.value;
}

/* What a trial holds it to has none of the hand edits that were made since. */
static struct child as_given(struct round *r, const struct child *promoted)
{
    struct child plain = pins_without_any(r, promoted);
    const json_t *held = r->stored->trial.held.spec;
    if (held) {
        json_t *draft = child_draft(r, &plain);
        json_put_at(draft, json_deep_copy(held), "spec");
        plain.object = draft;
    }
    plain.held = NULL;
    plain.restart = NULL;
    return plain;
}

/* To store the first spec when it comes would cost every rollout a write. */
static struct revision derive(struct round *r, const struct child *promoted)
{
    if (!promoted->object || !hash_that_ran(promoted))
        return (struct revision){0};
    struct child plain = as_given(r, promoted);
    /* A hand edit may have made it invalid, and a rollout could then not even be healed on it. */
    if (!child_can_have(r, promoted, child_spec(&plain)))
        return (struct revision){0};
    const json_t *stored = declared_as_stored(r, &plain);
    AUTO_JSON json_t *lifted =
        defaults_lift(r->rollout->spec, stored, wanted_content_of(r, &plain, plain.object));
    json_t *spec = round_keep(r, json_copy(lifted));
    json_object_del(spec, "lifecycle");
    if (r->kind->uses_isb && !streq(promoted->home.isb_parent, promoted->isb.named) &&
        !streq(promoted->home.isb, promoted->isb.named))
        json_put_at(spec, json_string(promoted->home.isb_parent), "interStepBufferServiceName");
    return (struct revision){r->halted ? NULL : spec, .run.hash = hash_that_ran(promoted)};
}

/* A pass may have saved some since, which matters once the child is no longer as it was then. */
static const struct answer *list(struct round *r, const struct child *promoted)
{
    AUTO_FREE char *selector = revision_selector(r->rollout);
    return round_probe(
        r, (struct k8s_request){K8S_LIST, REVISIONS, .selector = round_text(r, "%s", selector)},
        round_text(r, "%lld", (long long)k8s_generation(promoted->object)));
}

/* A copy that was kept is preferred, as the child may have been edited by hand since. */
struct revision revisions_of_child(struct round *r, const struct child *promoted)
{
    const struct substitute_record *last = &r->stored->substitute;
    if (last->spec && last->hash && streq(last->hash, hash_that_ran(promoted)))
        return (struct revision){last->spec, .run.hash = last->hash};
    const struct answer *answer = list(r, promoted);
    JSON_EACH (item, answer ? json_at(answer->object, "items") : NULL) {
        struct revision it = revision_read(item, r->arena);
        if (it.spec && streq(it.run.hash, hash_that_ran(promoted)))
            return (struct revision){it.spec, .run.hash = it.run.hash};
    }
    return r->halted ? (struct revision){0} : derive(r, promoted);
}

static bool is_good(const struct round *r, const struct run_record *run)
{
    return run->outcome == OUTCOME_HEALTHY || streq(run->hash, rollout_last_good(r->rollout));
}

/* A restore, or a deletion that orphans, leaves a revision that would outlast the rollout. */
static void take_over(struct round *r, const json_t *revision)
{
    if (k8s_is_controlled_by(revision, r->rollout->object))
        return;
    json_t *patch = json_object();
    k8s_set_controller(patch, &r->kind->resource, r->rollout->object);
    round_perform(r, K8S_PATCH, REVISIONS, k8s_name(revision), patch);
}

struct revision revisions_recall(struct round *r, const struct child *promoted)
{
    const struct answer *answer = list(r, promoted);
    struct revision newest = {0};
    if (!answer)
        return newest;
    struct history_record history = {.has_created_twice = r->status->history.has_created_twice};
    const json_t *items = json_at(answer->object, "items");
    JSON_EACH (item, items) {
        struct revision it = revision_read(item, r->arena);
        if (!it.spec)
            continue;
        take_over(r, item);
        newest = it.run.revision > newest.run.revision ? it : newest;
        history.oldest = history.oldest ? MIN(history.oldest, it.run.revision) : it.run.revision;
        if (is_good(r, &it.run))
            history.good = MAX(history.good, it.run.revision);
    }
    history.run = newest.run;
    r->status->history = history;
    return newest;
}

/* Gives it the next number that is free, or its own if an earlier pass has saved it. Returns false
 * if the round is halted. A refusal holds no change back. */
static bool save(struct round *r, struct revision *revision)
{
    struct run_record *run = &revision->run;
    for (run->revision = r->status->history.run.revision + 1;; run->revision++) {
        const struct answer *answer =
            round_perform(r, K8S_CREATE, REVISIONS, name_of_revision(r, run->revision),
                          revision_write(r->rollout, revision));
        if (answer && answer->problem)
            round_announce(
                r, WARNING, "HistoryIncomplete",
                "The API server answered %d when revision %lld was to be saved, so there "
                "is no going back to it",
                answer->status, (long long)run->revision);
        if (!answer || answer->status != HTTP_CONFLICT)
            return answer != NULL;
        if (streq(revisions_get(r, run->revision).run.hash, run->hash) || r->halted)
            return !r->halted;
    }
}

static bool save_what_ran(struct round *r, const struct child *promoted)
{
    struct revision first = derive(r, promoted);
    if (!first.spec)
        return !r->halted;
    bool rests = promoted->health.state == HEALTH_PAUSED && promoted->record->ready;
    first.run.outcome = rests || is_good(r, &first.run) ? OUTCOME_HEALTHY : OUTCOME_DEPLOYED;
    /* Otherwise it may have followed another, before there was a history. */
    if (k8s_generation(r->rollout->object) <= 2)
        first.run.began = k8s_created_at(promoted->object);
    if (!save(r, &first))
        return false;
    r->status->history.run = first.run;
    return true;
}

static void close_run(struct round *r, struct run_record run)
{
    if (run.stopped_since)
        run.stopped_seconds += (r->second - run.stopped_since) / SECOND;
    run.stopped_since = run.unready_since = run.failing_since = 0;
    round_perform(r, K8S_PATCH, REVISIONS, name_of_revision(r, run.revision), revision_patch(&run));
}

static void drop(struct round *r, int64_t number)
{
    round_perform(r, K8S_DELETE, REVISIONS, name_of_revision(r, number), json_object());
}

/* The last good one stays, however old it is. */
static void prune(struct round *r, int64_t was_good)
{
    struct history_record *history = &r->status->history;
    int64_t limit = json_int_or(json_at(r->rollout->object, "spec", "revisionHistoryLimit"),
                                DEFAULT_HISTORY_LIMIT);
    int64_t oldest = MAX(history->oldest, MAX(history->run.revision - limit, 1));
    if (was_good && was_good != history->good && was_good < history->oldest)
        drop(r, was_good);
    for (int64_t number = MAX(history->oldest, MAX(oldest - HISTORY_LIMIT - 1, 1)); number < oldest;
         number++)
        if (number != history->good)
            drop(r, number);
    history->oldest = oldest;
}

static struct revision revision_of_rollout(struct round *r)
{
    const struct rollout *rollout = r->rollout;
    struct revision revision = {rollout->spec, .run.hash = rollout->hash};
    if (rollout_has_substitute(rollout)) {
        revision.in_place_of = r->remarks.taken_back ? rollout->declared_hash : NULL;
        revision.cause = r->remarks.taken_back ? "Rollback" : NULL;
    } else {
        revision.cause = k8s_annotation(rollout->object, ANNOTATION_CHANGE_CAUSE);
        revision.commit = k8s_annotation(rollout->object, ANNOTATION_COMMIT);
    }
    return revision;
}

void revisions_add(struct round *r, const struct child *promoted)
{
    struct history_record *history = &r->status->history;
    const struct run_record *stored = &r->stored->history.run;
    bool lacks_what_ran = !stored->hash && !streq(history->run.hash, hash_that_ran(promoted));
    struct revision next = revision_of_rollout(r);
    /* First, so that no restore finds a newer revision and not how this one has fared. */
    if (stored->hash)
        close_run(r, *stored);
    if (r->halted || (lacks_what_ran && !save_what_ran(r, promoted)) || !save(r, &next))
        return;
    int64_t was_good = history->good;
    if (history->run.hash && is_good(r, &history->run))
        history->good = history->run.revision;
    history->run = next.run;
    prune(r, was_good);
}
