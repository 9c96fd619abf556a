#include "rollout/cli/batch.h"

#include "rollout/cli/output.h"
#include "rollout/cli/terminal.h"

#include <string.h>

struct batch {
    struct session *session;
    subject_fn *act;
    json_t *seen;    /* a set of titles, as one rollout may be named in two ways */
    json_t *reports; /* NULL for a single name, whose report stands alone */
    bool has_failed;
};

static void fail(struct batch *batch, const struct error *err)
{
    complain("%s", err->message);
    batch->has_failed = true;
}

static void visit(struct batch *batch, struct subject *subject)
{
    if (json_at(batch->seen, subject->title))
        return;
    json_put_at(batch->seen, json_true(), subject->title);
    subject->reports = batch->reports;
    struct error err;
    if (batch->act(subject, &err) >= 0)
        return;
    if (batch->reports && !strstr(err.message, subject->title))
        error_wrap(&err, "%s", subject->title);
    fail(batch, &err);
}

/* To go on without a server would only repeat one complaint, slowly. */
static bool must_stop(const struct batch *batch)
{
    if (!batch->has_failed || !session_is_lost(batch->session))
        return false;
    complain("the remaining rollouts were not tried");
    return true;
}

static void visit_named(struct batch *batch, const struct scope *scope)
{
    for (size_t i = 0; i < scope->count && !must_stop(batch); i++) {
        AUTO_SUBJECT struct subject subject = {0};
        struct error err;
        if (subject_fetch(&subject, batch->session, &scope->targets[i], &err) < 0)
            fail(batch, &err);
        else
            visit(batch, &subject);
    }
}

/* Returns false if nothing more is to be tried. */
static bool visit_kind(struct batch *batch, const struct rollout_kind *kind, const char *labels)
{
    struct session *session = batch->session;
    AUTO_BUF struct buf list = {0};
    struct error err;
    if (session_read_list(session, store_of_rollouts(kind), session->namespace, labels, &list,
                          &err) < 0) {
        fail(batch, &err);
        return session->last_status != HTTP_BAD_REQUEST && !must_stop(batch);
    }
    for (struct span item, rest = scan_at(span_of_buf(&list), "items"); scan_item(&rest, &item);) {
        AUTO_SUBJECT struct subject subject = {0};
        if (subject_read(&subject, session, kind, item, &err) < 0)
            fail(batch, &err);
        else
            visit(batch, &subject);
        if (must_stop(batch))
            return false;
    }
    return true;
}

static void visit_labelled(struct batch *batch, const struct scope *scope,
                           const struct command *command)
{
    bool names_kinds = scope->targets[0].kind != NULL;
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT; kind++)
        if ((names_kinds ? scope_has(scope, kind, NULL) : command->takes(kind)) &&
            !visit_kind(batch, kind, scope->labels))
            return;
}

static int check(const struct scope *scope, const struct command *command, struct error *err)
{
    if (!scope_has_names(scope) && !scope->labels)
        return error_set(err, "usage: trimtab %s %s", command->name, command->usage);
    if (scope_has(scope, POLICY, NULL))
        return error_set(err, "%s takes rollouts, and a %s is none", command->name,
                         POLICY->resource.kind);
    return 0;
}

int batch_run(const struct command *command, const struct string_list *operands, subject_fn *act,
              struct error *err)
{
    AUTO_SCOPE struct scope scope = {0};
    AUTO_SESSION struct session session = {0};
    if (scope_parse(&scope, operands, shared_flags.selector, err) < 0 ||
        check(&scope, command, err) < 0 || session_open(&session, err) < 0)
        return -1;

    /* The shape of the output follows from the command line, not from what is found. */
    bool is_single = scope.count == 1 && !scope.labels;
    AUTO_JSON json_t *report = is_single ? NULL : json_pack("{s:[]}", "rollouts");
    AUTO_JSON json_t *seen = json_object();
    struct batch batch = {&session, act, seen, json_at(report, "rollouts")};
    if (scope.labels)
        visit_labelled(&batch, &scope, command);
    else
        visit_named(&batch, &scope);

    if (json_object_size(seen) == 0 && !batch.has_failed)
        return error_set(err, "-l \"%s\" selects nothing to %s in namespace %s", scope.labels,
                         command->name, session.namespace);
    if (report && output_is_data())
        output_print(report);
    return batch.has_failed ? EXIT_TROUBLE : EXIT_SUCCESS;
}
