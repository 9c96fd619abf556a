/* `history`, which lists a rollout's revisions or compares two. */
#include "core/text.h"
#include "rollout/cli/command.h"
#include "rollout/cli/history/past.h"
#include "rollout/cli/output.h"
#include "rollout/cli/plan/report.h"
#include "rollout/cli/terminal.h"

#include <limits.h>

enum {
    SHORT_HASH = 11,
    SHORT_COMMIT = 12,
};

static const char *from, *to;
static bool show_env;

/* A spec that was never applied takes no other's place. */
static msec_t end_of(const struct past *past, size_t index)
{
    for (size_t i = index + 1; i < past->count && past->revisions[index].run.began; i++)
        if (past->revisions[i].run.began)
            return past->revisions[i].run.began;
    return 0;
}

static json_t *entry_of(const struct past *past, size_t index, const struct history_record *history)
{
    const struct revision *it = &past->revisions[index];
    const struct run_record *run = &it->run;
    return json_pack("{s:I, s:s*, s:b, s:b, s:o*, s:o*, s:s*, s:s, s:I, s:s*, s:s*}", "revision",
                     (json_int_t)run->revision, "hash", run->hash, "current",
                     index + 1 == past->count, "lastGood", run->revision == history->good, "began",
                     json_time(run->began), "ended", json_time(end_of(past, index)), "class",
                     run->class ? change_class_name(run->class) : NULL, "outcome",
                     outcome_name(run->outcome), "ingestStoppedSeconds",
                     (json_int_t)run->stopped_seconds, "cause", it->cause, "commit", it->commit);
}

static void put_row(struct buf *out, const json_t *entry, int hash_width)
{
    msec_t began = timestamp_parse(json_str_at(entry, "began"));
    msec_t ended = timestamp_parse(json_str_at(entry, "ended"));
    msec_t stopped = json_int_at(entry, "ingestStoppedSeconds") * SECOND;
    const char *commit = json_str_at(entry, "commit");
    const char *cause = json_str_at(entry, "cause");
    put(out, STYLE_PLAIN, "%-4lld %-*.*s  %-20s  %-9s  %-11s  %-11s  %-7s  %.*s%s%s",
        (long long)json_int_at(entry, "revision"), hash_width, hash_width,
        str_or(json_str_at(entry, "hash"), "-"), str_or(json_str_at(entry, "began"), "-"),
        ended ? duration_format(ended - began).text : "-", str_or(json_str_at(entry, "class"), "-"),
        json_str_at(entry, "outcome"), stopped ? duration_format(stopped).text : "-",
        output_is("wide") ? INT_MAX : SHORT_COMMIT, str_or(commit, ""), commit && cause ? " " : "",
        str_or(cause, commit ? "" : "-"));
    buf_putc(out, '\n');
}

static int list(const struct subject *subject, const struct past *past)
{
    json_t *entries = json_array();
    for (size_t i = 0; i < past->count; i++)
        json_array_append_new(entries, entry_of(past, i, &subject->rollout.status.history));
    AUTO_JSON json_t *facts = json_pack("{s:o}", "revisions", entries);
    if (output_is_data())
        return subject_report(subject, TAKE(facts), "");
    AUTO_BUF struct buf out = {0};
    int hash_width = SHORT_HASH;
    JSON_EACH (entry, output_is("wide") ? entries : NULL)
        hash_width = MAX(hash_width, (int)json_string_length(json_at(entry, "hash")));
    put(&out, STYLE_BOLD,
        "REV  %-*s  BEGAN                 RAN FOR    CLASS        OUTCOME      STOPPED  CAUSE",
        hash_width, "HASH");
    buf_putc(&out, '\n');
    JSON_EACH (entry, entries)
        put_row(&out, entry, hash_width);
    fputs(out.data, stdout);
    return EXIT_SUCCESS;
}

static int compare(struct subject *subject, const struct past *past, struct error *err)
{
    const struct revision *old = past_find(past, from, err);
    const struct revision *new = to ? past_find(past, to, err) : &past->revisions[past->count - 1];
    if (!old || !new)
        return -1;
    AUTO_JSON json_t *before = past_manifest(subject, old);
    AUTO_JSON json_t *after = past_manifest(subject, new);
    AUTO_JSON json_t *report = past_plan(subject, before, after, show_env, err);
    if (!report)
        return -1;
    report_print(report);
    return EXIT_SUCCESS;
}

static int show(struct subject *subject, struct error *err)
{
    AUTO_PAST struct past past = {0};
    if (past_read(&past, subject, err) < 0)
        return -1;
    return from ? compare(subject, &past, err) : list(subject, &past);
}

static int run(const struct string_list *operands, struct error *err)
{
    if (to && !from)
        return error_set(err, "--to needs --from");
    return subject_run(operands, show, err);
}

const struct command command_history = {
    .name = "history",
    .summary = "List a rollout's revisions, or compare two",
    ONE_ROLLOUT,
    .description = "Shows when each spec ran, the class of the change, how it fared, how long\n"
                   "ingest was stopped for it, and its cause.\n"
                   "\n"
                   "Examples:\n"
                   "  trimtab history orders\n"
                   "  trimtab history orders --from 3 --to 5",
    .flags =
        (const struct flag[]){{"from", FLAG_STRING, &from, "REVISION",
                               "Show what differs between this one and --to."},
                              {"to", FLAG_STRING, &to, "REVISION", "Default: the latest."},
                              {"show-env", FLAG_BOOL, &show_env, NULL,
                               "Show values that may be secret, as of environment variables."},
                              FLAG_OF_NAMESPACE,
                              FLAG_OF_OUTPUT("For programs; or wide, for whole hashes and commits.",
                                             "json", "yaml", "wide"),
                              FLAGS_OF_CLUSTER,
                              {NULL}},
    .run = run,
    .takes = kind_has_revisions,
};
