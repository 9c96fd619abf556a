/* Rules for sources, UDFs, sinks and the pods around them, wherever they stand. */
#include "core/text.h"
#include "rollout/numaflow/validate/rules.h"

#include <string.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    DEFAULT_RETRY_NANOSECONDS = 1000000
};

/* `owner` is a UDF, a transformer or a udsource. */
static void check_image(const struct place *owner)
{
    const struct place *image = MEMBER(MEMBER(owner, "container"), "image");
    if (place_is_blank(image) && place_has(owner, "builtin"))
        refuse(MEMBER(owner, "builtin"), "Numaflow dropped built-in functions in v1.6.0, and "
                                         "v1.8.3 refuses them; set container.image instead");
    else
        require_text(image, "the image to run");
}

static bool is_made_of(const char *text, const char *characters, size_t min, size_t max)
{
    size_t length = text ? strspn(text, characters) : 0;
    return text && text[length] == '\0' && length >= min && length <= max;
}

static void check_assume_role(const struct place *role)
{
    const struct place *arn = MEMBER(role, "roleArn");
    if (!str_starts(place_text(arn), "arn:aws:iam::") || !strstr(place_text(arn), ":role/"))
        refuse(arn, "must be a role's ARN, such as arn:aws:iam::123456789012:role/name");

    const struct place *duration = MEMBER(role, "durationSeconds");
    int64_t seconds;
    if (json_as_int(duration->value, &seconds) && (seconds < 900 || seconds > 43200))
        refuse(duration, "must be from 900 to 43200");

    const struct place *session = MEMBER(role, "sessionName");
    if (session->value && !is_made_of(place_text(session), LETTERS DIGITS "_.,@=-", 2, 64))
        refuse(session, "must be 2 to 64 letters, digits and characters of _.,@=-");
}

static void check_sqs(const struct place *sqs)
{
    if (!sqs->value)
        return;
    require_text(MEMBER(sqs, "awsRegion"), "the queue's region");
    require_text(MEMBER(sqs, "queueName"), "the queue's name");
    const struct place *account = MEMBER(sqs, "queueOwnerAWSAccountID");
    if (!is_made_of(place_text(account), DIGITS, 12, 12))
        refuse(account, "must be the 12 digits of an AWS account, in quotes");
    if (place_has(sqs, "assumeRole"))
        check_assume_role(MEMBER(sqs, "assumeRole"));
}

static void check_source(const struct place *source)
{
    if (place_has(source, "transformer"))
        check_image(MEMBER(source, "transformer"));
    if (place_has(source, "udsource")) {
        check_image(MEMBER(source, "udsource"));
        if (place_has_of(source, "http", "kafka", "nats", "generator") > 0)
            refuse(source, "udsource excludes http, kafka, nats and generator; keep one");
    }
    check_sqs(MEMBER(source, "sqs"));
}

static void check_backoff(const struct place *backoff)
{
    const struct place *steps = MEMBER(backoff, "steps");
    if (json_int_or(steps->value, 1) == 0)
        refuse(steps, "must be at least 1, or left out");

    const struct place *factor = MEMBER(backoff, "factor");
    if (factor->value && json_number_value(factor->value) < 1)
        refuse(factor, "must be at least 1");

    const struct place *cap = MEMBER(backoff, "cap");
    if (place_duration(cap, INT64_MAX) <
        place_duration(MEMBER(backoff, "interval"), DEFAULT_RETRY_NANOSECONDS))
        refuse(cap, "must be at least the interval, which is 1ms unless set");

    const struct place *jitter = MEMBER(backoff, "jitter");
    if (json_number_value(jitter->value) < 0 || json_number_value(jitter->value) >= 1)
        refuse(jitter, "must be at least 0 and less than 1");
}

static void check_sink(const struct place *sink)
{
    const struct place *retry = MEMBER(sink, "retryStrategy");
    const struct place *fallback = MEMBER(sink, "fallback");
    if (streq(place_text(MEMBER(retry, "onFailure")), "fallback") &&
        place_has_of(fallback, "log", "kafka", "blackhole", "udsink", "sqs", "pulsar") == 0)
        refuse(fallback, "names no sink, but retryStrategy.onFailure is fallback; add one, or "
                         "choose retry or drop");
    check_backoff(MEMBER(retry, "backoff"));
    check_sqs(MEMBER(sink, "sqs"));
}

static void check_window(const struct place *window)
{
    static const struct {
        const char *kind, *needs;
    } durations[] = {{"fixed", "length"},
                     {"sliding", "length"},
                     {"sliding", "slide"},
                     {"session", "timeout"},
                     {"accumulator", "timeout"}};

    /* Numaflow lets an accumulator stand beside another kind. */
    size_t kinds = place_has_of(window, "fixed", "sliding", "session");
    if (kinds > 1 || (kinds == 0 && !place_has(window, "accumulator")))
        refuse(window, "must have exactly one of fixed, sliding, session and accumulator");
    for (size_t i = 0; i < COUNT(durations); i++) {
        const struct place *kind = MEMBER(window, durations[i].kind);
        if (kind->value)
            require_text(MEMBER(kind, durations[i].needs), "a duration such as 60s");
    }
}

static void check_udf(const struct place *udf)
{
    const struct place *group_by = MEMBER(udf, "groupBy");
    if (!group_by->value || place_has(udf, "container"))
        check_image(udf);
    if (!group_by->value)
        return;
    check_window(MEMBER(group_by, "window"));
    const struct place *storage = MEMBER(group_by, "storage");
    if (place_has_of(storage, "persistentVolumeClaim", "emptyDir", "no_store") != 1)
        refuse(storage, "must have exactly one of persistentVolumeClaim, emptyDir and no_store");
}

static void check_container_names(const struct place *containers)
{
    for (size_t i = 0; i < place_count(containers); i++) {
        const struct place *name = MEMBER(ITEM(containers, i), "name");
        const char *text = place_text(name);
        if (name->value && !text)
            refuse(name, "contains a NUL character; remove it");
        else if (str_in(text, "init", "numa", "udf", "udsink", "fb-udsink", "ons-udsink",
                        "udsource", "transformer", "udsi", "init-side-inputs",
                        "side-inputs-synchronizer"))
            refuse(name, "Numaflow keeps \"%s\" for a container of its own; choose another name",
                   text);
    }
}

static bool is_percentage(const char *text)
{
    if (!str_ends(text, "%"))
        return false;
    text += *text == '+' || *text == '-';
    AUTO_FREE char *digits = xstrndup(text, strlen(text) - 1);
    int64_t percent;
    return str_to_natural(digits, &percent);
}

static void check_update_strategy(const struct place *strategy)
{
    const struct place *limit = MEMBER(MEMBER(strategy, "rollingUpdate"), "maxUnavailable");
    if (json_is_string(limit->value) && !is_percentage(place_text(limit)))
        refuse(limit, "must be a whole number without quotes, or a percentage such as 25%%");
}

void check_workload(const struct place *workload)
{
    if (place_has(workload, "source"))
        check_source(MEMBER(workload, "source"));
    if (place_has(workload, "udf"))
        check_udf(MEMBER(workload, "udf"));
    if (place_has(workload, "sink"))
        check_sink(MEMBER(workload, "sink"));
    check_container_names(MEMBER(workload, "initContainers"));
    check_container_names(MEMBER(workload, "sidecars"));
    check_update_strategy(MEMBER(workload, "updateStrategy"));
    check_cron(MEMBER(workload, "scale"));
}
