#include "tests/model/oracle.h"

#include "tests/model/facts/children.h"
#include "tests/model/facts/consents.h"
#include "tests/model/facts/families.h"
#include "tests/model/facts/messages.h"
#include "tests/model/rules/rules.h"

struct oracle *oracle_new(void)
{
    struct oracle *oracle = xcalloc(1, sizeof *oracle);
    oracle->policy_edits = json_object();
    return oracle;
}

void oracle_free(struct oracle *oracle)
{
    for (struct child *next; oracle->children; oracle->children = next) {
        next = oracle->children->next;
        child_forget(oracle->children);
    }
    for (struct family *next; oracle->families; oracle->families = next) {
        next = oracle->families->next;
        family_forget(oracle->families);
    }
    json_decref(oracle->policy_edits);
    free(oracle);
}

static struct deed deed_of(const struct api_change *change)
{
    return (struct deed){.before = change->before,
                         .after = change->after,
                         .old_spec = json_at(change->before, "spec"),
                         .new_spec = json_at(change->after, "spec"),
                         .by_trimtab = streq(change->writer, FIELD_MANAGER),
                         .by_hand = streq(change->writer, HAND),
                         .deletes = (!change->after || k8s_deleted_at(change->after)) &&
                                    !k8s_deleted_at(change->before)};
}

static const char *name_in(const struct api_change *change)
{
    return k8s_name(change->after ? change->after : change->before);
}

/* A verdict counts from when users are first told of it, by status or by a label. Whether it is
 * right is for the rules to say. */
static void announce(struct deed *deed, struct child *promoted, struct child *failed)
{
    if (!deed->by_trimtab)
        return;
    /* A trial may be deleted by hand while its promotion is on its way. */
    if (promoted && (promoted->role == ROLE_IS_TRIED ||
                     (promoted->role == ROLE_IS_OUT && child_is_alive(promoted))))
        deed->promotes = promoted;
    if (failed && failed->role == ROLE_IS_TRIED && !failed->failed_spec)
        deed->fails = failed;
}

static bool gains_label(const struct deed *deed, const char *key, const char *value)
{
    return deed->before && streq(k8s_label(deed->after, key), value) &&
           !streq(k8s_label(deed->before, key), value);
}

static struct deed deed_on_child(struct world *world, const struct rollout_kind *kind,
                                 const struct api_change *change)
{
    struct deed deed = deed_of(change);
    deed.family = family_ensure(world, kind, users_parent(name_in(change)).text);
    deed.child = change->before ? child_named(world, name_in(change))
                                : child_note_creation(world, deed.family, change->after);
    deed.child->object = change->after;
    announce(&deed, gains_label(&deed, LABEL_STATE, STATE_PROMOTED) ? deed.child : NULL,
             gains_label(&deed, LABEL_RESULT, "failed") ? deed.child : NULL);
    return deed;
}

static struct deed deed_on_rollout(struct world *world, const struct rollout_kind *kind,
                                   const struct api_change *change)
{
    struct deed deed = deed_of(change);
    deed.family = family_ensure(world, kind, name_in(change));
    deed.family->rollout = change->after;
    const char *current = json_str_at(deed.after, "status", "child", "name");
    const json_t *report = trial_report_of(deed.family);
    bool is_new = !streq(current, json_str_at(deed.before, "status", "child", "name"));
    bool has_failed = streq(json_str_at(report, "assessmentResult"), "Failure");
    announce(&deed, is_new ? child_named(world, current) : NULL,
             has_failed ? child_named(world, json_str_at(report, "name")) : NULL);
    return deed;
}

static void judge_write_to_child(struct world *world, const struct deed *deed)
{
    judge_holds(world, deed);
    judge_role(world, deed);
    judge_content(world, deed);
    judge_approval(world, deed);
    judge_change_has_turn(world, deed);
    judge_trial_child(world, deed);
    if (!deed->before)
        return;
    if (child_is_pipeline(deed->child)) {
        judge_windows(world, deed);
        judge_pipeline_change(world, deed);
    } else if (deed->family->kind->platform) {
        judge_platform_change(world, deed);
    }
}

static void follow_child(struct world *world, const struct deed *deed)
{
    if (deed->by_trimtab)
        judge_write_to_child(world, deed);
    judge_source(world, deed);
    judge_verdict(world, deed);

    annotation_note_change(world, deed);
    if (deed->by_hand && child_is_pipeline(deed->child))
        messages_forfeit(world, deed);
    messages_reclaim(world, deed);
    child_note(world, deed);
    child_note_verdict(world, deed);
}

static void follow_rollout(struct world *world, const struct deed *deed)
{
    if (deed->by_trimtab && deed->after) {
        judge_status(world, deed);
        judge_substitute(world, deed);
        child_note_status(world, deed);
    }
    judge_verdict(world, deed);
    judge_turn(world, deed);

    note_lost_consumer(world, deed);
    family_note(world, deed);
    child_note_verdict(world, deed);
}

/* It is down from when it is given a broken version until another has come up. */
static void follow_deployment(struct world *world, const json_t *deployment)
{
    struct spell *down = &world->oracle->controller_is_down;
    world->oracle->controller_was_installed = true;
    if (streq(json_str_at(deployment, "spec", "image"), "broken"))
        spell_note(world, down, true);
    else if (k8s_is_observed(deployment))
        spell_note(world, down, false);
}

void oracle_judge(struct world *world, const struct api_change *change)
{
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT;
         kind++) {
        if (streq(change->plural, kind->resource.plural)) {
            struct deed deed = deed_on_rollout(world, kind, change);
            follow_rollout(world, &deed);
        } else if (streq(change->plural, kind->child->plural)) {
            struct deed deed = deed_on_child(world, kind, change);
            follow_child(world, &deed);
        }
    }
    if (streq(change->plural, POLICY->resource.plural) && !streq(change->writer, FIELD_MANAGER) &&
        !json_same(json_at(change->before, "spec"), json_at(change->after, "spec")))
        json_put_at(world->oracle->policy_edits, json_integer(world->now), name_in(change));
    if (streq(change->plural, k8s_deployments.plural))
        follow_deployment(world, change->after);
    if (streq(change->plural, ANALYSIS_RUNS) && change->after)
        child_note_analysis(world, change->after);
    if (streq(change->plural, k8s_jobs.plural) && !change->before)
        child_note_job(world, change->after);
    losses_expect(world, change);
}

void oracle_audit_ledger(struct world *world, const struct api_change *change)
{
    judge_losses(world, change);
}

void oracle_judge_event(struct world *world, const json_t *rollout, const char *reason,
                        const char *message)
{
    judge_event(world, rollout, reason, message);
}
