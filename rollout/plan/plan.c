#include "rollout/plan/plan.h"

#include "rollout/api/check.h"
#include "rollout/plan/preview/preview.h"
#include "rollout/plan/status.h"
#include "rollout/upgrade/steps.h"

/* Of a drain whose end this round's status records, or 0. */
static msec_t drain_time(struct round *r, const struct child *promoted)
{
    const struct upgrade_record *stored = &r->stored->upgrade;
    bool has_ended = stored->step == UPGRADE_PAUSING && stored->since &&
                     !upgrade_is_approaching(&r->status->upgrade) &&
                     !upgrade_wrote_nothing(r, promoted, stored);
    return has_ended ? r->now - stored->since : 0;
}

/* Returns why status cannot be written, or NULL. */
static const char *write_status(struct round *r, const struct family *family, const json_t *written)
{
    if (json_same(r->stored->source, written))
        return NULL;
    json_t *patch = json_pack("{s:o}", "status", json_merge_diff(r->stored->source, written));
    struct step *step = round_write(r, K8S_PATCH_STATUS, &r->kind->resource, r->rollout->name,
                                    k8s_patch_for(r->rollout->object, patch));
    if (!step)
        return "its status does not keep what Trimtab writes; apply the CRDs of this version";
    step->events = r->events;
    step->drain_time = drain_time(r, &family->promoted);
    return NULL;
}

static const json_t *preview_of(struct round *r)
{
    const char *failure = str_or(r->failure.message, r->halted ? r->wait.message : NULL);
    return failure ? round_keep(r, json_pack("{s:o}", "failure", json_message("%s", failure)))
                   : r->preview;
}

static struct plan conclude(struct round *r, struct family *family)
{
    struct plan plan = {.steps = r->questions,
                        .rollout = r->rollout->object,
                        .selections = r->selections,
                        .halted = r->halted,
                        .arena = r->arena};
    if (r->questions || r->input->preview) {
        steps_free(&r->writes);
        plan.preview = r->questions ? NULL : preview_of(r);
        return plan;
    }
    status_derive(r, family);
    AUTO_JSON json_t *written = status_write(r->status);
    if (status_is_blank(r->stored) || !status_intent_is_stored(r->status, written, r->stored))
        steps_free(&r->writes);
    if (!r->writes)
        plan.problem = write_status(r, family, written);
    plan.steps = r->writes;
    plan.wake_at = r->wake_at;
    return plan;
}

/* See history/substitute.h. A plan shows what an approval would start. */
static void read_substitute(struct round *r, struct rollout *rollout)
{
    const struct substitute_record *it = &rollout->status.substitute;
    rollout->declared_hash = rollout->hash;
    if (!rollout_has_substitute(rollout) || !json_is_object(it->spec) || !it->hash ||
        (r->input->preview && it->reason == SUBSTITUTE_UNAPPROVED))
        return;
    rollout->object = round_keep(r, rollout_with_content(r->kind, rollout->object, it->spec));
    rollout->spec = rollout_spec(r->kind, rollout->object);
    rollout->hash = it->hash;
}

/* Returns false if there is nothing to plan for. `status`, unless NULL, is taken for its own. */
static bool read_rollout(struct round *r, const struct status *status, struct rollout *ret)
{
    struct error flaw = {0};
    struct span text = round_peek(r, store_of_rollouts(r->kind), r->input->key->name.text);
    const json_t *object =
        text.start ? round_keep(r, memo_parse(r->input->cluster->memo, text, &flaw)) : NULL;
    *ret = rollout_read(r->kind, object, r->now);
    if (!object || (ret->deleting && !k8s_has_finalizer(object, ROLLOUT_FINALIZER)))
        return false;
    if (status)
        ret->status = *status;

    AUTO_JSON json_t *hashed = hash_spec_input(ret->spec);
    ret->hash = round_text(r, "%s", round_hash(r, object, r->kind->resource.kind, hashed).text);
    read_substitute(r, ret);
    ret->flaw = flaw.message[0] ? round_text(r, "%s", flaw.message) : NULL;
    const json_t *parent = r->kind->parent && !ret->suspended ? round_parent(r, object) : NULL;
    if (rollout_is_suspended(parent, r->now)) {
        ret->suspended = true;
        ret->suspension = k8s_annotation(parent, ANNOTATION_SUSPEND);
    }
    ret->suspended &= !ret->deleting; /* no suspension stands in the way of a deletion */
    return true;
}

/* A trial goes on while what would choose the strategy cannot be read. */
static enum strategy strategy_of(const struct config *config, const struct rollout *rollout)
{
    bool on_trial = rollout->status.trial.name || rollout->status.in_progress == IN_PROGRESS_TRIAL;
    return on_trial && config_strategy_problem(config, rollout->object)
               ? STRATEGY_PROGRESSIVE
               : config_strategy(config, rollout->object);
}

static const struct stage *stages_of(const struct round *r)
{
    static const struct stage previewed_deletion[] = {{family_find}, {preview_deletion}, {0}};
    if (r->input->preview)
        return r->rollout->deleting ? previewed_deletion : r->kind->previewed;
    return r->rollout->deleting ? r->kind->deleted : r->kind->alive;
}

static struct family run_stages(struct round *r)
{
    round_start_over(r);
    r->halted = false;
    r->remarks = (struct remarks){0};
    struct family family = family_new(r);
    family_run(r, &family, stages_of(r));
    return family;
}

/* Whether the round has begun or ended a substitute. */
static bool switches_spec(const struct round *r)
{
    const struct substitute_record *before = &r->stored->substitute;
    const struct substitute_record *after = &r->status->substitute;
    return before->reason != after->reason || !streq(before->declared_hash, after->declared_hash);
}

static struct plan plan_childless(struct round *r, struct rollout *rollout)
{
    const char *name = r->input->key->name.text;
    *rollout = (struct rollout){r->kind, round_get(r, store_of_rollouts(r->kind), name), name};
    r->events = round_keep(r, json_array());
    if (rollout->object)
        r->kind->plan(r);
    return (struct plan){r->questions ? r->questions : r->writes, rollout->object, r->wake_at,
                         .arena = r->arena};
}

struct plan plan_build(const struct plan_input *input)
{
    const struct rollout_kind *kind = input->key->kind;
    struct rollout rollout;
    struct status status;
    struct round r = {
        .input = input,
        .config = &input->cluster->config,
        .deadlines = &input->cluster->config.settings.deadlines,
        .rollout = &rollout,
        .kind = kind,
        .namespace = input->key->namespace.text,
        .stored = &rollout.status,
        .now = input->now,
        .second = input->now - input->now % SECOND,
        .arena = json_array(),
        .status = &status,
    };
    r.parsed = round_keep(&r, json_object());
    if (kind->plan)
        return plan_childless(&r, &rollout);
    if (!read_rollout(&r, NULL, &rollout))
        return (struct plan){.arena = r.arena};
    r.strategy = strategy_of(r.config, &rollout);
    r.ignored = round_keep(&r, rollout_ignored_paths(kind, rollout.object));

    struct family family = run_stages(&r);
    /* A pass stores that, and goes on in another round. A preview stores nothing. */
    if (input->preview && !r.questions && switches_spec(&r) && read_rollout(&r, &status, &rollout))
        family = run_stages(&r);
    return conclude(&r, &family);
}

void plan_free(struct plan *plan)
{
    steps_free(&plan->steps);
    for (struct selection *next; plan->selections; plan->selections = next) {
        next = plan->selections->next;
        free(plan->selections);
    }
    json_decref(plan->arena);
    *plan = (struct plan){0};
}
