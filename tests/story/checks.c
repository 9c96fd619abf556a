/* These steps of a story let time pass, and judge what came of it. */
#include "core/text.h"
#include "k8s/object.h"
#include "tests/model/numaflow.h"
#include "tests/story/catalog.h"
#include "tests/story/fields.h"
#include "tests/story/host.h"
#include "tests/story/stage.h"

#include <string.h>

/* A line that has not come after this much silence never will: no deadline is so long. */
#define PATIENCE (2 * HOUR)

/* Longer than Numaflow takes for anything, and shorter than any deadline. */
#define SETTLING_TIME (4 * SECOND)

#define NANOSECONDS_PER_MSEC 1000000

enum {
    /* With more lines than this, a trace is taken to go on for ever. */
    ENDLESS = 1000
};

static bool tick_unless_quiet_for(msec_t duration)
{
    if (stage.world.failure || trace_quiet_time(&stage.trace) >= duration ||
        json_array_size(stage.trace.lines) > ENDLESS)
        return false;
    stage_tick();
    return true;
}

/* In the form that a story has them, with a mark where they part from the `others`. */
static void list_lines(const json_t *lines, const json_t *others, struct buf *out)
{
    bool agreed = true;
    JSON_EACH (line, lines) {
        bool parts = agreed && !json_equal(line, json_array_get(others, line_index));
        buf_printf(out, "\n  %c \"%s\",", parts ? '>' : ' ', json_string_value(line));
        agreed &= !parts;
    }
    if (json_array_size(lines) == 0)
        buf_puts(out, " nothing");
}

static json_t *take_lines(struct place at)
{
    if (json_array_size(stage.trace.lines) > 0)
        buf_printf(&stage.world.trace, "  %s:%d\n", at.file, at.line);
    return trace_take(&stage.trace);
}

static void compare_trace(struct place at, const json_t *expected)
{
    AUTO_JSON json_t *actual = take_lines(at);
    if (json_equal(expected, actual))
        return;
    AUTO_BUF struct buf text = {0};
    buf_puts(&text, "expected");
    list_lines(expected, actual, &text);
    buf_puts(&text, "\nbut the trace has");
    list_lines(actual, expected, &text);
    stage_fail(at, "%s", buf_text(&text));
}

void expect_lines(struct place at, const char *const *lines)
{
    AUTO_JSON json_t *expected = json_array();
    for (; *lines; lines++)
        json_array_append_new(expected, json_string(*lines));
    while (json_array_size(stage.trace.lines) < json_array_size(expected))
        if (!tick_unless_quiet_for(PATIENCE))
            break;
    compare_trace(at, expected);
    stage.checked = true;
}

/* Lines are taken one by one, so that those of the same moment are left for the next step. */
void expect_turns(struct place at, const char *moves)
{
    AUTO_BUF struct buf actual = {0};
    while (actual.length < strlen(moves) &&
           (json_array_size(stage.trace.lines) > 0 || tick_unless_quiet_for(PATIENCE))) {
        const char *line = json_string_value(json_array_get(stage.trace.lines, 0));
        const char *state = line ? strstr(line, " turn=") : NULL;
        if (line)
            buf_printf(&stage.world.trace, "    %s\n", line);
        if (state) {
            const char *name = line + strlen("status ");
            state += strlen(" turn=");
            buf_separate(&actual, " ");
            buf_printf(&actual, "%.*s:%.*s", (int)strcspn(name, " "), name,
                       (int)strcspn(state, " "), state);
        }
        json_array_remove(stage.trace.lines, 0);
    }
    if (!streq(buf_text(&actual), moves))
        stage_fail(at, "expected the turns \"%s\"\nbut they are \"%s\"", moves, buf_text(&actual));
    stage.checked = true;
}

void expect_silence(struct place at, const char *duration)
{
    int64_t nanoseconds = 0;
    if (!duration_parse(duration, &nanoseconds))
        stage_fail(at, "%s is no duration", duration);
    while (json_array_size(stage.trace.lines) == 0)
        if (!tick_unless_quiet_for(nanoseconds / NANOSECONDS_PER_MSEC))
            break;
    AUTO_JSON json_t *nothing = json_array();
    compare_trace(at, nothing);
    stage.checked = true;
}

void expect_rest(struct place at, const char *duration)
{
    expect_silence(at, "4s"); /* for the last report */
    int64_t before = stage.requests;
    expect_silence(at, duration);
    if (stage.requests > before)
        stage_fail(at, "Trimtab sent %lld requests", (long long)(stage.requests - before));
}

static bool trace_has(const char *text, size_t *searched)
{
    for (const json_t *line; (line = json_array_get(stage.trace.lines, *searched)); ++*searched)
        if (strstr(json_string_value(line), text))
            return true;
    return false;
}

void skip_to(struct place at, const char *text)
{
    size_t searched = 0;
    while (!trace_has(text, &searched))
        if (!tick_unless_quiet_for(PATIENCE))
            break;
    bool found = trace_has(text, &searched);
    AUTO_JSON json_t *lines = take_lines(at);
    AUTO_BUF struct buf listing = {0};
    list_lines(lines, lines, &listing);
    if (!found)
        stage_fail(at, "expected a line with \"%s\"\nbut the trace has%s", text, listing.data);
}

void skip_to_quiet(struct place at)
{
    for (msec_t end = stage.world.now + PATIENCE; tick_unless_quiet_for(SETTLING_TIME);)
        if (stage.world.now > end)
            stage_fail(at, "it does not settle");
    json_decref(take_lines(at));
}

void interrupt_after(struct place at, const char *text, void (*function)(void))
{
    stage.interruption.text = text;
    stage.interruption.function = function;
    skip_to(at, text);
}

void check_plan(struct place at, const char *name, const char *steps)
{
    struct found found = stage_require(at, name);
    if (!found.object)
        return;
    int64_t version = api_version(stage.world.api);
    AUTO_JSON json_t *preview = host_preview(found.resource, k8s_name(found.object));
    AUTO_BUF struct buf actual = {0};
    JSON_EACH (step, json_at(preview, "steps")) {
        buf_separate(&actual, ", ");
        buf_puts(&actual, json_str_at(step, "step"));
    }
    if (!preview || api_version(stage.world.api) != version)
        stage_fail(at, "the preview has failed, or has written something");
    if (!streq(steps, buf_text(&actual)))
        stage_fail(at, "expected the plan \"%s\"\nbut it is \"%s\"", steps, buf_text(&actual));
    stage.checked = true;
}

void check_plan_backlog(struct place at, const char *name, const char *backlog)
{
    struct found found = stage_require(at, name);
    AUTO_JSON json_t *preview = found.object ? host_preview(found.resource, name) : NULL;
    AUTO_JSON json_t *text = json_as_text(json_at(preview, "backlog"));
    if (!streq(json_string_value(text), backlog))
        stage_fail(at, "expected the backlog %s\nbut it is %s", backlog, json_string_value(text));
    stage.checked = true;
}

void check_fields(struct place at, const char *name, const char *const *fields)
{
    struct found found = stage_require(at, name);
    struct error err;
    for (; found.object && *fields; fields++)
        if (field_check(found.object, catalog_spec_path(found.resource), *fields, &err) < 0)
            stage_fail(at, "expected of %s that %s\nbut %s", name, *fields, err.message);
    stage.checked = true;
}

void check_gone(struct place at, const char *name)
{
    if (stage_find(name).object)
        stage_fail(at, "%s is still there", name);
    stage.checked = true;
}

void check_event(struct place at, const char *reason, const char *text)
{
    stage.checked = true;
    AUTO_BUF struct buf others = {0};
    JSON_EACH (event, stage.trace.events) {
        if (!streq(json_str_at(event, "reason"), reason))
            continue;
        if (strstr(json_str_at(event, "message"), text))
            return;
        buf_printf(&others, "\n    %s", json_str_at(event, "message"));
    }
    stage_fail(at, "expected an Event %s with \"%s\"\nbut got%s", reason, text,
               str_or(buf_text(&others), " none"));
}

void check_updates_were_drained(struct place at)
{
    if (stage.undrained_updates > 0)
        stage_fail(at, "an update met a Pipeline that was not drained");
    stage.checked = true;
}

void expect_flow(struct place at, const char *name)
{
    skip_to_quiet(at);
    int64_t delivered = numaflow_totals(&stage.world, name).delivered;
    expect_silence(at, "2s");
    if (numaflow_totals(&stage.world, name).delivered == delivered)
        stage_fail(at, "%s delivers no messages", name);
}

void expect_loss(void)
{
    stage.expects_loss = true;
}

/* Messages are lost when their buffers go, a little after the write that dooms them. */
void check_ending(struct place at)
{
    skip_to_quiet(at);
    long long lost = ledger_totals(sim_ledger(stage.world.numaflow->sim), stage.world.now).lost;
    if (stage.expects_loss != (lost > 0))
        stage_fail(at, "in the end, %lld messages were lost", lost);
    if (!stage.checked)
        stage_fail(at, "it asserts nothing");
}
