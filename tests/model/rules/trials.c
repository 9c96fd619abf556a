/* Under `progressive` new code has to pass a trial, each trial gets the verdict that it has earned,
 * and code that has failed gets no more messages. */
#include "tests/model/facts/children.h"
#include "tests/model/facts/families.h"
#include "tests/model/rules/rules.h"
#include "tests/model/trimtab.h"

const json_t *trial_report_of(const struct family *family)
{
    const char *member = family->kind->trial.upgrading;
    return member ? json_at(family->rollout, "status", "progressiveStatus", member) : NULL;
}

/* docs/backup.md: while it drains on another spec, only status and the rollout have its own. */
static bool is_forgotten(const struct child *failed, const struct child *trial)
{
    return failed->family->lost_status_at > failed->created_at &&
           !specs_run_same_code(failed->failed_spec, child_live_spec(failed)) &&
           !streq(k8s_annotation(failed->object, ANNOTATION_HASH),
                  k8s_annotation(trial->object, ANNOTATION_HASH));
}

/* A trial on another ISB may have come in between, and have ended before it had a child. */
static bool was_called_away(const struct world *world, const struct child *failed)
{
    const struct child *home = child_named(world, failed->isb.text);
    return home && child_youngest(world, home->family)->created_at > failed->created_at;
}

static bool repeats_failure(const struct world *world, const struct child *trial,
                            const struct child *last)
{
    return trial->family->kind->pauses && last->failed_spec &&
           specs_run_same_code(last->failed_spec, child_live_spec(trial)) &&
           streq(last->isb.text, trial->isb.text) && trial->family->stirred_at < last->created_at &&
           !child_is_forced(world, last) && !is_forgotten(last, trial) &&
           !was_called_away(world, last);
}

/* A trial is put on record first, and may be created much later, by the next Trimtab. */
static void judge_new_trial(struct world *world, const struct child *trial)
{
    const char *name = trial->name.text;
    const struct child *last = child_predecessor(trial);
    world_require(world, last && spell_held_since(trial->family->progressive, last->created_at),
                  "%s is a trial that no strategy asks for", name);
    world_require(world, !spec_reduce(child_live_spec(trial)), "%s is to run a reduce twice", name);
    world_require(world, !last || !repeats_failure(world, trial, last),
                  "%s tries failed code again unasked", name);
}

/* While another is tried, the promoted child is held to its own code, in place. */
static bool is_held(const struct world *world, const struct deed *deed)
{
    return specs_run_same_code(deed->child->given, deed->new_spec) &&
           (child_youngest(world, deed->family) != deed->child ||
            json_at(deed->family->rollout, "status", "trial", "pendingChild"));
}

/* A trial could get no share of the traffic once a hand edit has taken the source's label. */
static bool heals_unlabelled_source(const struct deed *deed)
{
    const json_t *source = spec_source(deed->old_spec);
    return spec_listens(deed->old_spec) && !k8s_label(source, LABEL_SERVICE) &&
           (specs_run_same_code(deed->child->given, deed->new_spec) || child_is_returning(deed));
}

static void judge_change_in_place(struct world *world, const struct deed *deed)
{
    const struct family *family = deed->family;
    bool has_no_trials = family->kind->bare || spec_reduce(deed->old_spec) ||
                         spec_reduce(deed->new_spec) || heals_unlabelled_source(deed) ||
                         (family->kind == MONO_VERTEX_ROLLOUT && spec_listens(deed->old_spec) &&
                          spec_listens(deed->new_spec));
    world_require(world,
                  deed->deletes || has_no_trials || child_risk(deed) == RISK_NONE ||
                      is_held(world, deed) || !spell_is_known(world, family->progressive),
                  "%s was given new code without a trial", deed->child->name.text);
}

static bool handles_messages(const json_t *spec)
{
    const json_t *second = json_array_get(json_at(spec, "vertices"), 1);
    return !spec_is_paused(spec) && json_int_or(json_at(second ? second : spec, "scale", "max"), 1);
}

/* What the promoted child runs, or is declared to, is as good as any to drain on. */
static void judge_failed_code(struct world *world, const struct deed *deed)
{
    const struct child *trial = deed->child;
    const json_t *failed = trial->failed_spec;
    const struct child *serving = child_with_role(world, deed->family, ROLE_SERVES);
    const json_t *old = spec_is_invalid(deed->old_spec) ? trial->deployed : deed->old_spec;
    bool ran = handles_messages(old) && specs_run_same_code(old, failed);
    bool runs = handles_messages(deed->new_spec) && specs_run_same_code(deed->new_spec, failed);
    bool is_promoted = !serving || specs_run_same_code(child_live_spec(serving), failed) ||
                       specs_run_same_code(serving->given, failed);
    world_require(world, ran || !runs || is_promoted || child_is_forced(world, trial),
                  "the failed code of %s is given more messages", trial->name.text);
}

void judge_trial_child(struct world *world, const struct deed *deed)
{
    const struct child *child = deed->child;
    if (child->is_stray || !deed->after)
        return;
    if (!deed->before && child->role == ROLE_IS_TRIED)
        judge_new_trial(world, child);
    else if (deed->before && child->role == ROLE_SERVES)
        judge_change_in_place(world, deed);
    else if (child->failed_spec && deed->family->kind->pauses)
        judge_failed_code(world, deed);
}

/* docs/recovery.md: a first spec that is worked out from the child has that child's hand edits. To
 * declare it again then brings back code that has run under the same hash. */
static bool undoes_edit_in_first_spec(const struct child *old, const struct child *trial)
{
    JSON_EACH (spec, old->had)
        if (specs_run_same_code(spec, trial->given))
            return streq(k8s_annotation(old->object, ANNOTATION_HASH),
                         k8s_annotation(trial->object, ANNOTATION_HASH));
    return false;
}

/* A pause, a stop or the forcing of its ISB promotes a trial that brings no new code. */
static bool needs_no_assessment(const struct world *world, const struct child *trial)
{
    const struct child *old = child_with_role(world, trial->family, ROLE_SERVES);
    const struct child *isb = child_named(world, trial->isb.text);
    bool moves_by_force =
        isb && isb->was_promoted_by_force && !(old && streq(old->isb.text, isb->name.text));
    bool is_idle = trial->family->kind->pauses && !spell_is_known(world, trial->family->runs);
    return (is_idle || moves_by_force) &&
           (!old || specs_run_same_code(old->given, trial->given) ||
            specs_run_same_code(child_live_spec(old), trial->given) ||
            undoes_edit_in_first_spec(old, trial));
}

/* One that came to the old ISB a moment ago may not have been seen. */
static void require_pipelines_moved(struct world *world, const struct child *isb)
{
    const struct child *old = child_with_role(world, isb->family, ROLE_SERVES);
    for (struct child *child = world->oracle->children; child; child = child->next) {
        const struct family *family = child->family;
        if (!old || child->role != ROLE_SERVES || !child_is_alive(child) ||
            !streq(child->isb.text, old->name.text))
            continue;
        const char *named = json_str_at(family_spec(family), "interStepBufferServiceName");
        world_require(world,
                      !streq(named, isb->family->name.text) || family->deleted.holds ||
                          is_news(world, child->created_at) || is_news(world, family->stirred_at),
                      "%s passed before %s had moved to it", isb->name.text, child->name.text);
    }
}

static void require_passed(struct world *world, const struct child *trial)
{
    const char *name = trial->name.text;
    const struct family *family = trial->family;
    world_require(world, !trial->failed_spec, "%s failed, and was promoted without force", name);
    if (family->kind == ISB_ROLLOUT) {
        world_require(world, spell_held_lately(world, trial->sound),
                      "%s passed though it cannot be healthy", name);
        require_pipelines_moved(world, trial);
        return;
    }
    world_require(world, child_has_proved_sound(world, trial),
                  "%s passed though it has not been healthy for the period", name);
    world_require(world, trial->passed_analysis || !spell_is_known(world, family->analysed),
                  "%s passed though its analysis did not", name);
}

static void judge_promotion(struct world *world, const struct child *trial)
{
    const char *name = trial->name.text;
    world_require(world, trial->role == ROLE_IS_TRIED, "%s was retired, and is promoted", name);
    const json_t *report = trial_report_of(trial->family);
    if (streq(json_str_at(report, "name"), name) && json_true_at(report, "forcedSuccess"))
        world_require(world, child_is_forced(world, trial) || needs_no_assessment(world, trial),
                      "%s was promoted with no assessment, and nobody forced it", name);
    else
        require_passed(world, trial);
}

static void judge_failure(struct world *world, const struct child *trial)
{
    const char *name = trial->name.text;
    const struct family *family = trial->family;
    world_require(world, !family->paused.holds && !family->stopped.holds,
                  "%s failed its trial while it was paused or stopped", name);
}

void judge_verdict(struct world *world, const struct deed *deed)
{
    if (deed->promotes && !deed->promotes->is_stray)
        judge_promotion(world, deed->promotes);
    if (deed->fails)
        judge_failure(world, deed->fails);
}
