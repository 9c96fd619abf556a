#include "rollout/plan/opening.h"

#include "rollout/api/check.h"
#include "rollout/round/round.h"

void opening_add_finalizer(struct round *r, struct family *family)
{
    (void)family;
    /* Status comes first: see recovery.h. One that has a parent is a child, which a suspension
     * keeps from being written. */
    if (k8s_has_finalizer(r->rollout->object, ROLLOUT_FINALIZER) || status_is_blank(r->stored) ||
        (r->kind->parent && r->rollout->suspended))
        return;
    round_write(r, K8S_PATCH, &r->kind->resource, r->rollout->name,
                k8s_finalizer_patch(r->rollout->object, ROLLOUT_FINALIZER, true));
    r->halted = true;
}

const json_t *opening_problems(struct round *r)
{
    json_t *notes = round_notes(r, r->rollout->object);
    const char *question = round_text(r, "problems of %s %s/%s", r->kind->resource.kind,
                                      r->namespace, r->rollout->name);
    if (!json_at(notes, question)) {
        CLEANUP(problems_free) struct problems problems = problems_new();
        rollout_check(r->kind, r->rollout->object, &problems);
        json_put_at(notes,
                    json_pack("{s:O, s:O, s:O}", "found", problems.found, "slips", problems.slips,
                              "doubts", problems.doubts),
                    question);
    }
    return json_at(notes, question);
}

/* A misspelt name is often why something else is missing, so it comes first. */
static void summarize(struct round *r, struct buf *text)
{
    const json_t *problems = opening_problems(r);
    AUTO_JSON json_t *all = json_array();
    if (json_array_size(json_at(problems, "found")) == 0)
        return;
    json_array_extend(all, json_at(problems, "slips"));
    json_array_extend(all, json_at(problems, "found"));
    problems_summarize(all, text);
}

void opening_check(struct round *r, struct family *family)
{
    (void)family;
    AUTO_BUF struct buf text = {0};
    if (!r->rollout->flaw)
        summarize(r, &text);
    const char *problem = str_or(r->rollout->flaw, text.data);
    r->valid = !problem;
    if (problem)
        round_fail(r, "InvalidSpec", "%s", problem);
}

void opening_forgive(struct round *r, struct family *family)
{
    (void)family;
    r->failure = (struct failure){0};
}
