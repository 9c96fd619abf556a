#include "tests/unit/support.h"

#include "core/yaml.h"

#include <string.h>
#include <unistd.h>

json_t *yaml(const char *text)
{
    struct error err;
    json_t *value = yaml_parse_one(span_of(text), NULL, &err);
    if (!value)
        fail_msg("%s in: %s", err.message, text);
    return value;
}

json_t *yaml_file(const char *path)
{
    struct error err;
    AUTO_BUF struct buf text = {0};
    expect(buf_read_file(&text, path, SIZE_MAX, &err) == 0, "%s", err.message);
    return yaml(buf_text(&text));
}

void need_shared_data(void)
{
    if (access(SHARED_DATA, F_OK) == 0)
        return;
    print_message("%s is absent\n", SHARED_DATA);
    skip();
}

void expect(bool condition, const char *format, ...)
{
    if (condition)
        return;
    va_list args;
    va_start(args, format);
    AUTO_FREE char *message = xvasprintf(format, args);
    va_end(args);
    fail_msg("%s", message);
}

void expect_text(const char *row, const char *actual, const char *expected)
{
    expect(streq(actual, expected), "%s: got \"%s\", expected \"%s\"", row,
           actual ? actual : "(nothing)", expected ? expected : "(nothing)");
}

void expect_yaml(const char *row, const json_t *actual, const char *expected)
{
    AUTO_JSON json_t *wanted = yaml(expected);
    if (json_equal(actual ? actual : json_null(), wanted))
        return;
    AUTO_BUF struct buf text = {0};
    json_write(&text, actual);
    fail_msg("%s: got %s, expected %s", row, buf_text(&text), expected);
}

void assert_yaml(const json_t *actual, const char *expected)
{
    expect_yaml("value", actual, expected);
}

void assert_contains(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("\"%s\" lacks \"%s\"", text ? text : "(nothing)", part);
}

uint32_t random_below(uint64_t *seed, uint32_t bound)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33) % bound;
}

static void note_timer(uv_handle_t *handle, void *context)
{
    msec_t *latest = context;
    if (handle->type == UV_TIMER && uv_is_active(handle))
        *latest = MAX(*latest, (msec_t)uv_timer_get_due_in((uv_timer_t *)handle));
}

msec_t time_to_last_timer(uv_loop_t *loop)
{
    msec_t latest = 0;
    uv_update_time(loop);
    uv_walk(loop, note_timer, &latest);
    return latest;
}
