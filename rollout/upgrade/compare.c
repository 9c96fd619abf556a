/* Compares the child's content with what is expected, and finds the class of any change. */
#include "heal/ignore.h"
#include "rollout/child/drift.h"
#include "rollout/child/names.h"
#include "rollout/child/pins.h"
#include "rollout/child/write.h"
#include "rollout/numaflow/consumer.h"
#include "rollout/numaflow/pipeline.h"
#include "rollout/observe/family.h"
#include "rollout/plan/stages.h"
#include "rollout/round/follow.h"
#include "rollout/upgrade/steps.h"

enum {
    STORED_PATHS = 20
};

struct comparison {
    struct wanted wanted;  /* of the child in its present place */
    struct hash live_hash; /* of what is compared with that */
    struct change_rules rules;
    const char *unread; /* a ConfigMap that would govern the change and cannot be read, or NULL */
};

static bool changes_instance(const struct planner *p)
{
    return !streq(p->home.instance, p->target.instance);
}

static bool moves(const struct planner *p)
{
    return changes_instance(p) || !streq(p->home.isb, p->target.isb);
}

static bool stamp_is_current(const struct planner *p)
{
    const char *stamp =
        str_or(k8s_annotation(p->child, ANNOTATION_HASH), json_str_at(p->status, "child", "hash"));
    return streq(stamp, p->spec_hash.text) && !moves(p);
}

/* Ignored paths included, since a hazard may hang on one: a lone replica, a reduce's storage. */
static const json_t *what_runs(struct planner *p)
{
    json_t *content = planner_keep(p, json_deep_copy(wanted_content_of(p, p->child)));
    consumers_spell_out(content, k8s_name(p->child));
    return content;
}

static const json_t *what_would_run(struct planner *p, const json_t *content, const char *name)
{
    json_t *written = planner_keep(p, json_deep_copy(content));
    ignore_overlay(written, json_at(p->child, "spec"), p->ignore);
    if (p->kind->uses_isb)
        json_put_at(written, json_string(pipeline_isb_name(written)), "interStepBufferServiceName");
    consumers_spell_out(written, name);
    return written;
}

/* A new `status.pendingChange`, for going to `content` in the child called `name`. */
static json_t *assess(struct planner *p, const struct comparison *comparison, const json_t *content,
                      const char *name)
{
    const json_t *before = what_runs(p);
    CLEANUP(assessment_free)
    struct assessment assessment = assess_change(before, what_would_run(p, content, name),
                                                 p->kind->hazards, &comparison->rules);
    json_t *paths = drift_paths(p, assessment.differences);
    if (changes_instance(p)) {
        assessment_add_hazard(&assessment, json_array(), CHANGE_REPLACE,
                              "it moves to another instance of Numaflow's controller");
        json_array_insert_new(paths, 0,
                              json_string("metadata.annotations[\"" NUMAFLOW_INSTANCE "\"]"));
    }
    const char *summary = planner_list(p, paths);
    while (json_array_size(paths) > STORED_PATHS)
        json_array_remove(paths, json_array_size(paths) - 1);
    const char *manager = drift_manager(p, assessment.differences, "spec");
    json_t *pending = planner_keep(
        p, json_pack("{s:s, s:O, s:s, s:s*, s:s*, s:O*}", "class",
                     change_class_name(assessment.class), "paths", paths, "summary", summary,
                     "cause", assessment_cause(&assessment), "manager", manager, "differences",
                     p->input->preview ? assessment.differences : NULL));
    if (assessment.trial_rule && assessment.class == CHANGE_DIRECT)
        json_put_at(pending, json_message("%s changes", assessment.trial_rule), "trialCause");
    const char *reduce = assessment.class == CHANGE_REPLACE ? pipeline_reduce_vertex(before) : NULL;
    json_put_at(pending, json_string(str_or(assessment.loses_windows, reduce)), "losesWindows");
    return pending;
}

/* Without the server's defaults. */
static json_t *assess_as_declared(struct planner *p, const struct comparison *comparison,
                                  const struct placement *where)
{
    const char *name = k8s_name(p->child);
    return assess(p, comparison, wanted_content(p, name, where).value, name);
}

static json_t *assess_reply(struct planner *p, const struct comparison *comparison,
                            const json_t *reply)
{
    return assess(p, comparison, wanted_content_of(p, reply), k8s_name(reply));
}

static enum change_class class_of(const json_t *pending)
{
    return change_class_parse(json_str_at(pending, "class"));
}

static const struct answer *dry_run(struct planner *p, enum k8s_verb verb, const char *name,
                                    const json_t *body, const json_t *note)
{
    return planner_ask(
        p, (struct k8s_request){verb, p->kind->child, .name = name, .body = body, .dry_run = true},
        note);
}

static json_t *refused(struct planner *p, const struct answer *answer)
{
    planner_report_refusal(p, planner_text(p, "store this spec as a %s", p->kind->child->kind),
                           answer);
    return NULL;
}

static bool may_delete_child(struct planner *p)
{
    json_t *options = planner_keep(p, k8s_delete_options(p->child));
    const struct answer *answer = dry_run(p, K8S_DELETE, k8s_name(p->child), options, NULL);
    if (answer && answer->problem)
        planner_report_refusal(
            p, planner_text(p, "delete %s, which has to be replaced", k8s_name(p->child)), answer);
    return answer && !answer->problem;
}

/* `in_place` is the server's refusal to update the child, or NULL. It stands unless the change
 * proves to be one that no update could make. */
static json_t *assess_replacement(struct planner *p, const struct comparison *comparison,
                                  const struct answer *in_place)
{
    if (p->isb.obstacle)
        return assess_as_declared(p, comparison, &p->target);
    const char *name = name_next(p);
    if (!name || !may_delete_child(p))
        return NULL;
    json_t *note;
    const json_t *child = child_new(p, name, &note);
    const struct answer *answer = dry_run(p, K8S_CREATE, name, child, note);
    if (!answer || answer->problem)
        return answer ? refused(p, answer) : NULL;
    json_t *pending = assess_reply(p, comparison, answer->object);
    return !in_place || class_of(pending) == CHANGE_REPLACE ? pending : refused(p, in_place);
}

/* Whether the child has been edited since it held exactly what is wanted, with nothing filled in.
 * Then the difference is known without a dry run, which would double the time to heal it. */
static bool is_edit_of_verbatim_spec(const struct planner *p, const struct comparison *comparison)
{
    const json_t *record = json_at(p->known, "child");
    return streq(json_str_at(record, "contentHash"), comparison->wanted.hash.text) &&
           json_int_at(record, "generation") != k8s_generation(p->child);
}

/* Numaflow's webhook refuses updates of what is immutable, so a refusal may mean a replacement. */
static json_t *assess_by_dry_run(struct planner *p, const struct comparison *comparison)
{
    const struct answer *refusal =
        dry_run(p, K8S_UPDATE, k8s_name(p->child), child_updated(p, &comparison->wanted),
                wanted_note(p, &comparison->wanted, NULL));
    if (!refusal)
        return NULL;
    const json_t *guess = assess_as_declared(p, comparison, &p->home);
    return class_of(guess) == CHANGE_REPLACE ? assess_replacement(p, comparison, refusal)
                                             : refused(p, refusal);
}

/* What cannot be applied must never pause a pipeline, so the server is asked first. NULL if it has
 * yet to answer, or has refused. */
static json_t *assess_with_server(struct planner *p, const struct comparison *comparison)
{
    if (moves(p))
        return assess_replacement(p, comparison, NULL);
    const json_t *reply = wanted_reply(p, &comparison->wanted);
    if (reply) {
        json_t *pending = assess_reply(p, comparison, reply);
        bool possible =
            class_of(pending) != CHANGE_REPLACE || assess_replacement(p, comparison, NULL);
        return possible ? pending : NULL;
    }
    json_t *plain = is_edit_of_verbatim_spec(p, comparison)
                        ? assess_as_declared(p, comparison, &p->home)
                        : NULL;
    return class_of(plain) == CHANGE_DIRECT ? plain : assess_by_dry_run(p, comparison);
}

/* Covers all that an assessment depends on, apart from the rules. */
static struct hash fingerprint(struct planner *p, const struct comparison *comparison)
{
    json_t *whole = json_array_size(p->ignore) > 0 ? wanted_content_of(p, p->child) : NULL;
    if (whole && p->kind->autoscaled)
        json_remove_at(whole, p->kind->autoscaled);
    AUTO_JSON json_t *inputs =
        json_pack("[s, s, s?, s?, b, O?]", comparison->wanted.hash.text, comparison->live_hash.text,
                  p->target.isb, p->target.instance, p->isb.obstacle != NULL, whole);
    return hash_json(inputs);
}

static struct hash rules_hash(const struct change_rules *rules)
{
    AUTO_JSON json_t *lists = json_pack("[O?, O?, O?]", rules->built_in ? NULL : rules->risky,
                                        rules->replace, rules->progressive);
    return hash_json(lists);
}

/* The assessment is kept in status, so that a change that waits costs no requests. One that was
 * made by the real rules stands while those cannot be read; only such a one has "rules". */
static json_t *pending_change(struct planner *p, const struct comparison *comparison)
{
    struct hash print = fingerprint(p, comparison);
    struct hash rules = rules_hash(&comparison->rules);
    const json_t *stored = json_at(p->known, "pendingChange");
    if (streq(json_str_at(stored, "fingerprint"), print.text) &&
        (comparison->unread || streq(json_str_at(stored, "rules"), rules.text)) &&
        !streq(json_str_at(p->rollout, "status", "phase"), "Failed"))
        return json_at(p->status, "pendingChange");

    json_t *pending = assess_with_server(p, comparison);
    if (pending) {
        json_put_at(pending, json_string(print.text), "fingerprint");
        json_put_at(pending, comparison->unread ? NULL : json_string(rules.text), "rules");
    }
    if (!p->halted)
        json_put_at(p->status, json_incref(pending), "pendingChange");
    return pending;
}

/* What gives away a hand edit that was deployed, and then overwritten before any pass saw it. */
static bool runs_other_vertices(struct planner *p)
{
    const char *name = k8s_name(p->child);
    const json_t *live = follow_once(p, &numaflow_vertices, follow_vertex_labels(p, name)).objects;
    const json_t *wanted = json_at(wanted_content(p, name, &p->home).value, "vertices");
    JSON_EACH_MEMBER (key, vertex, live)
        if (!json_find(wanted, "name", json_str_at(vertex, "spec", "name")))
            return true;
    return json_object_size(live) > 0 && json_object_size(live) != json_array_size(wanted);
}

/* The class says what the change does to the live spec. After a hand edit, that is not what runs
 * unless Numaflow has deployed it. */
static void weigh_hand_edit(struct planner *p)
{
    json_t *record = json_at(p->status, "child");
    struct change *change = &p->change;
    bool drift = change->verdict == VERDICT_DRIFT;
    if (drift && change->class == CHANGE_DIRECT)
        return;
    bool in_doubt = drift && change->due && p->kind->uses_isb && numaflow_has_refused(p->child) &&
                    !json_true_at(record, "editDeployed");
    if (numaflow_has_deployed(p->child) || (in_doubt && runs_other_vertices(p)))
        json_put_at(record, json_true(), "editDeployed");

    msec_t deadline = own_child_changed_at(p) + p->deadlines->pause_margin;
    if (!k8s_is_observed(p->child)) {
        change->undecided = change->due && !planner_overdue(p, deadline);
        if (change->undecided)
            planner_wait(p, "NumaflowVerdict", deadline,
                         "Waiting to see whether Numaflow accepts a hand edit of %s %s",
                         p->kind->noun, k8s_name(p->child));
    } else if (numaflow_has_refused(p->child) && drift && !json_true_at(record, "editDeployed")) {
        change->class = CHANGE_DIRECT;
        change->loses_windows = NULL;
    } else if (numaflow_has_refused(p->child) && change->class < CHANGE_DESTRUCTIVE) {
        change->class = CHANGE_DESTRUCTIVE;
        change->cause = "Numaflow refused a hand edit, so which buffers exist is not known";
    }
}

static bool may_heal(struct planner *p)
{
    const char *description = drift_describe(p, p->change.paths, p->change.manager);
    /* The replacement would have the rollout's spec, which has yet to pass. */
    if (p->held && p->change.class == CHANGE_REPLACE) {
        drift_leave_for_trial(p, description);
        return false;
    }
    return drift_may_heal(p, description, false);
}

/* An upgrade that began on settings that could be read is seen through. Nothing else begins. */
static void await_config(struct planner *p, const char *unread, const json_t *pending)
{
    struct change *change = &p->change;
    bool under_way = upgrade_is_approaching(p) && json_at(pending, "rules");
    bool needs_care =
        change->class > CHANGE_DIRECT || (change->wants_trial && change->verdict != VERDICT_DRIFT);
    if (!change->due || !needs_care || under_way)
        return;
    change->due = change->undecided = false;
    planner_wait(p, "InvalidConfig", 0, "A change of class %s (%s) waits, as %s",
                 change_class_name(change->class), change->cause, unread);
}

static void decide(struct planner *p, const struct comparison *comparison, json_t *pending,
                   bool edited_by_hand)
{
    struct change *change = &p->change;
    bool may_try = config_strategy(p->config, p->rollout) == STRATEGY_PROGRESSIVE ||
                   config_strategy_problem(p->config, p->rollout);
    const char *trial_cause = may_try ? json_str_at(pending, "trialCause") : NULL;
    planner_keep(p, json_incref(pending)); /* status may drop it */
    *change = (struct change){
        .verdict = verdict_of(stamp_is_current(p), false),
        .class = MAX(class_of(pending), CHANGE_DIRECT),
        .paths = str_or(json_str_at(pending, "summary"), "the spec"),
        .cause = str_or(trial_cause, str_or(json_str_at(pending, "cause"), "the spec changes")),
        .manager = json_str_at(pending, "manager"),
        .compared = true,
        .wants_trial = trial_cause != NULL,
        .loses_windows = json_str_at(pending, "losesWindows"),
    };
    bool drift = change->verdict == VERDICT_DRIFT;
    change->due = drift ? may_heal(p) : !p->suspended;
    p->pending |= change->due || !drift;
    if (drift || edited_by_hand)
        weigh_hand_edit(p);
    if (comparison->unread)
        await_config(p, comparison->unread, pending);
    if (change->due && change->class == CHANGE_REPLACE && p->isb.obstacle) {
        change->due = change->undecided = false;
        await_isb(p);
    }
}

void plan_compare(struct planner *p)
{
    if (!p->child)
        return;
    if (!p->valid) {
        json_remove_at(p->status, "pendingChange");
        return;
    }
    /* It gets its own scale back first, or a stamp could vouch for scale that nobody compared. */
    if (!p->pins && pins_are_on(p->child) && !p->input->preview) {
        p->change.undecided = true;
        return;
    }
    struct comparison comparison = {wanted_content(p, k8s_name(p->child), &p->home)};
    const json_t *live = wanted_part_of(p, &comparison.wanted, p->child);
    const char *question = planner_text(p, "content on %s without %s", str_or(p->home.isb, ""),
                                        hash_json(p->ignore).text);
    comparison.live_hash = planner_hash(p, p->child, question, live);
    comparison.rules = config_rules(p->config, p->kind);
    comparison.unread = config_problem(p->config, p->kind, p->rollout);

    json_t *record = json_at(p->status, "child");
    if (wanted_is_met(p, &comparison.wanted, comparison.live_hash) && !moves(p)) {
        p->change.verdict = verdict_of(stamp_is_current(p), true);
        p->change.compared = true;
        if (!streq(json_str_at(record, "contentHash"), comparison.live_hash.text))
            json_remove_at(record, "overdue");           /* new content gets new time */
        if (!p->held || numaflow_has_deployed(p->child)) /* what is held may be the edit itself */
            json_remove_at(record, "editDeployed");
        json_put_at(record, json_string(p->spec_hash.text), "hash");
        json_put_at(record, json_string(comparison.live_hash.text), "contentHash");
        json_remove_at(p->status, "pendingChange");
        return;
    }
    json_t *pending = pending_change(p, &comparison);
    const char *last_in_sync = json_str_at(record, "contentHash");
    if (pending)
        decide(p, &comparison, pending,
               last_in_sync && !streq(last_in_sync, comparison.live_hash.text));
}
