#include "rollout/plan/opening.h"

#include "rollout/api/check.h"
#include "rollout/round/round.h"

enum {
    REPORTED_PROBLEMS = 3
};

void opening_add_finalizer(struct round *r, struct family *family)
{
    (void)family;
    /* Status comes first: see recovery.h. */
    if (k8s_has_finalizer(r->rollout->object, ROLLOUT_FINALIZER) ||
        json_object_size(r->stored->source) == 0)
        return;
    round_write(r, K8S_PATCH, &r->kind->resource, r->rollout->name,
                k8s_finalizer_patch(r->rollout->object, ROLLOUT_FINALIZER, true));
    r->halted = true;
}

static const json_t *find_problems(struct round *r)
{
    json_t *notes = round_notes(r, r->rollout->object);
    const char *question = round_text(r, "problems of %s %s/%s", r->kind->resource.kind,
                                      r->namespace, r->rollout->name);
    if (!json_at(notes, question)) {
        CLEANUP(problems_free) struct problems problems = problems_new();
        rollout_check(r->kind, r->rollout->object, &problems);
        json_put_at(notes, json_incref(problems.found), question);
    }
    return json_at(notes, question);
}

void opening_check(struct round *r, struct family *family)
{
    (void)family;
    AUTO_BUF struct buf text = {0};
    const json_t *problems = r->rollout->flaw ? NULL : find_problems(r);
    JSON_EACH (problem, problems) {
        buf_separate(&text, ". ");
        if (problem_index == REPORTED_PROBLEMS) {
            buf_printf(&text, "And %zu more", json_array_size(problems) - REPORTED_PROBLEMS);
            break;
        }
        problem_format(problem, &text);
    }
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
