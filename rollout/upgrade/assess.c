#include "rollout/upgrade/assess.h"

#include "heal/ignore.h"
#include "rollout/child/drift.h"
#include "rollout/child/names.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/change/hazards.h"
#include "rollout/numaflow/change/reach.h"
#include "rollout/numaflow/consumer.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/platform.h"

enum {
    STORED_PATHS = 20
};

static bool changes_instance(const struct child *child)
{
    return !streq(child->home.instance, child->target.instance);
}

bool child_moves(const struct child *child)
{
    return changes_instance(child) || !streq(child->home.isb, child->target.isb);
}

hazards_fn *hazards_of(struct round *r, const struct child *child)
{
    /* A restore may be yet to bring one. */
    bool reduces =
        r->kind->hosts_buffers && (r->status->recovery.until || isb_serves_reduce(r, child));
    return reduces ? isb_hazards_under_reduce : r->kind->hazards;
}

/* Ignored paths included, since a hazard may hang on one: a lone replica, a reduce's storage. This
 * and the next return a new value. */
static json_t *what_runs(struct round *r, const struct child *child)
{
    json_t *content = json_copy(wanted_content_of(r, child, child->object));
    consumers_spell_out(content, child->name);
    return content;
}

static json_t *what_would_run(struct round *r, const struct child *child, const json_t *content,
                              const char *name)
{
    json_t *written = json_copy((json_t *)content);
    ignore_overlay(written, child_spec(child), child->ignore);
    if (r->kind->uses_isb)
        json_put_at(written, json_string(pipeline_isb_name(written)), "interStepBufferServiceName");
    consumers_spell_out(written, name);
    return written;
}

static const char *copy_of(struct round *r, const char *text)
{
    return text ? round_text(r, "%s", text) : NULL;
}

static bool is_under_reduce(const struct round *r, const struct comparison *comparison)
{
    return comparison->hazards != r->kind->hazards;
}

static bool is_direct_without_reduce(const struct round *r, const struct comparison *comparison,
                                     const json_t *before, const json_t *after)
{
    CLEANUP(assessment_free)
    struct assessment plain = assess_change(before, after, r->kind->hazards, &comparison->rules);
    return plain.class == CHANGE_DIRECT;
}

/* Of going to `content` in the child called `name`. */
static struct assessed assess(struct round *r, const struct child *child,
                              const struct comparison *comparison, const json_t *content,
                              const char *name)
{
    AUTO_JSON json_t *before = what_runs(r, child);
    AUTO_JSON json_t *after = what_would_run(r, child, content, name);
    CLEANUP(assessment_free)
    struct assessment assessment =
        assess_change(before, after, comparison->hazards, &comparison->rules);
    json_t *paths = drift_paths(r, assessment.differences);
    if (changes_instance(child)) {
        assessment_add_hazard(&assessment, json_array(), CHANGE_REPLACE,
                              "it moves to another instance of Numaflow's controller");
        json_array_insert_new(paths, 0,
                              json_string("metadata.annotations[\"" NUMAFLOW_INSTANCE "\"]"));
    }
    bool restarts = child->restart && !child->held;
    if (restarts && assessment.class <= CHANGE_RISKY)
        assessment_add_hazard(&assessment, json_array(), CHANGE_RISKY, "a restart is asked for");
    const char *reduce = assessment.class == CHANGE_REPLACE ? pipeline_reduce_vertex(before) : NULL;
    struct change_record record = {
        .class = assessment.class,
        .paths = paths,
        .summary = round_list(r, paths),
        .cause = copy_of(r, assessment_cause(&assessment)),
        .manager = drift_manager(child, assessment.differences, "spec"),
        .loses_windows = copy_of(r, str_or(assessment.loses_windows, reduce)),
        .restarts_source = assessment.restarts_source,
        .only_for_reduce = assessment.class == CHANGE_RISKY && !restarts &&
                           is_under_reduce(r, comparison) &&
                           is_direct_without_reduce(r, comparison, before, after),
    };
    if (r->kind->uses_isb && assessment.class > CHANGE_DIRECT)
        record.disturbs = round_keep(r, change_reach(&assessment, before, CHANGE_RISKY));
    if (r->kind->uses_isb && assessment.class > CHANGE_RISKY)
        record.destroys = round_keep(r, change_reach(&assessment, before, CHANGE_DESTRUCTIVE));
    while (json_array_size(paths) > STORED_PATHS)
        json_array_remove(paths, json_array_size(paths) - 1);
    if (assessment.trial_rule && (assessment.class == CHANGE_DIRECT || record.only_for_reduce))
        record.trial_cause = round_text(r, "%s changes", assessment.trial_rule);
    return (struct assessed){true, record, round_keep(r, json_incref(assessment.differences))};
}

/* Without the server's defaults. */
static struct assessed assess_as_declared(struct round *r, const struct child *child,
                                          const struct comparison *comparison,
                                          const struct placement *where)
{
    return assess(r, child, comparison, wanted_content(r, child, child->name, where).value,
                  child->name);
}

static struct assessed assess_reply(struct round *r, const struct child *child,
                                    const struct comparison *comparison, const json_t *reply)
{
    return assess(r, child, comparison, wanted_content_of(r, child, reply), k8s_name(reply));
}

static const struct answer *dry_run(struct round *r, enum k8s_verb verb, const char *name,
                                    const json_t *body, const json_t *note)
{
    return round_ask(
        r, (struct k8s_request){verb, r->kind->child, .name = name, .body = body, .dry_run = true},
        note);
}

/* `answer` is NULL if it is yet to come. */
static struct assessed refused(struct round *r, const struct answer *answer)
{
    if (answer)
        round_report_refusal(r, round_text(r, "store this spec as a %s", r->kind->child->kind),
                             answer);
    return (struct assessed){0};
}

static bool may_delete_child(struct round *r, const struct child *child)
{
    json_t *options = round_keep(r, k8s_delete_options(child->object));
    const struct answer *answer = dry_run(r, K8S_DELETE, child->name, options, NULL);
    if (answer && answer->problem)
        round_report_refusal(r, round_text(r, "delete %s, which has to be replaced", child->name),
                             answer);
    return answer && !answer->problem;
}

/* `in_place` is the server's refusal to update the child, or NULL. It stands unless the change
 * proves to be one that no update could make. */
static struct assessed assess_replacement(struct round *r, const struct child *child,
                                          const struct comparison *comparison,
                                          const struct answer *in_place)
{
    if (child->isb.obstacle)
        return assess_as_declared(r, child, comparison, &child->target);
    const char *name = name_next(r, child);
    if (!name || !may_delete_child(r, child))
        return (struct assessed){0};
    json_t *note;
    const json_t *successor = child_new(r, child, name, &note);
    const struct answer *answer = dry_run(r, K8S_CREATE, name, successor, note);
    if (!answer || answer->problem)
        return refused(r, answer);
    struct assessed assessed = assess_reply(r, child, comparison, answer->object);
    return !in_place || assessed.record.class == CHANGE_REPLACE ? assessed : refused(r, in_place);
}

/* Whether the child has been edited since it held exactly what is wanted, with nothing filled in.
 * Then the difference is known without a dry run, which would double the time to heal it. */
static bool is_edit_of_verbatim_spec(const struct child *child, const struct comparison *comparison)
{
    const struct child_record *stored = &child->stored->record;
    return streq(stored->content_hash, comparison->wanted.hash.text) &&
           stored->generation != k8s_generation(child->object);
}

/* A dry run that succeeds is found by wanted_reply() in the next round. Numaflow's webhook refuses
 * updates of what is immutable, so a refusal may mean a replacement. */
static struct assessed assess_by_dry_run(struct round *r, const struct child *child,
                                         const struct comparison *comparison)
{
    const struct answer *refusal =
        dry_run(r, K8S_UPDATE, child->name, child_updated(r, child, &comparison->wanted),
                wanted_note(r, child, &comparison->wanted, NULL));
    if (refusal &&
        assess_as_declared(r, child, comparison, &child->home).record.class == CHANGE_REPLACE)
        return assess_replacement(r, child, comparison, refusal);
    return refused(r, refusal);
}

/* What cannot be applied must never pause a pipeline, so the server is asked first. */
static struct assessed assess_with_server(struct round *r, const struct child *child,
                                          const struct comparison *comparison)
{
    if (child_moves(child))
        return assess_replacement(r, child, comparison, NULL);
    const json_t *reply = wanted_reply(r, child, &comparison->wanted);
    struct assessed assessed = {0};
    if (reply) {
        assessed = assess_reply(r, child, comparison, reply);
        bool possible = assessed.record.class != CHANGE_REPLACE ||
                        assess_replacement(r, child, comparison, NULL).known;
        return possible ? assessed : (struct assessed){0};
    }
    if (is_edit_of_verbatim_spec(child, comparison))
        assessed = assess_as_declared(r, child, comparison, &child->home);
    return assessed.record.class == CHANGE_DIRECT ? assessed
                                                  : assess_by_dry_run(r, child, comparison);
}

/* Covers all that an assessment depends on, apart from the rules. */
static const char *fingerprint(struct round *r, const struct child *child,
                               const struct comparison *comparison)
{
    json_t *whole =
        json_array_size(child->ignore) > 0 ? wanted_content_of(r, child, child->object) : NULL;
    if (whole && r->kind->autoscaled)
        json_remove_at(whole, r->kind->autoscaled);
    AUTO_JSON json_t *inputs =
        json_pack("[s, s, s?, s?, b, O?]", comparison->wanted.hash.text, comparison->live_hash.text,
                  child->target.isb, child->target.instance, child->isb.obstacle != NULL, whole);
    if (is_under_reduce(r, comparison))
        json_array_append_new(inputs, json_string("under a reduce"));
    return round_hash_text(r, inputs);
}

static const char *rules_hash(struct round *r, const struct change_rules *rules)
{
    AUTO_JSON json_t *lists = json_pack("[O?, O?, O?]", rules->built_in ? NULL : rules->risky,
                                        rules->replace, rules->progressive);
    return round_hash_text(r, lists);
}

/* One that was made by the real rules stands while those cannot be read. */
struct assessed assess_pending_change(struct round *r, const struct child *child,
                                      const struct comparison *comparison)
{
    const char *print = fingerprint(r, child, comparison);
    const char *rules = comparison->unread ? NULL : rules_hash(r, &comparison->rules);
    const struct change_record *stored = &child->stored->change;
    if (streq(stored->fingerprint, print) && (!rules || streq(stored->rules, rules)) &&
        r->stored->phase != PHASE_FAILED)
        return (struct assessed){true, *stored};

    struct assessed assessed = assess_with_server(r, child, comparison);
    if (assessed.known) {
        assessed.record.fingerprint = print;
        assessed.record.rules = rules;
    }
    if (!r->halted)
        child->status->change = assessed.record;
    return assessed;
}
