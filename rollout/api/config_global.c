#include "rollout/api/config_global.h"

#include "core/text.h"
#include "heal/path.h"

#include <string.h>
#include <strings.h>

#define LONGEST_DURATION (HOUR * 24 * 365)
#define CONTROLLER_KINDS                                                                           \
    "group=apps,kind=Deployment;group=,kind=ConfigMap;group=,kind=ServiceAccount;"                 \
    "group=,kind=Secret;group=,kind=Service;group=rbac.authorization.k8s.io,kind=Role;"            \
    "group=rbac.authorization.k8s.io,kind=RoleBinding"
#define USUAL_SCHEDULE                                                                             \
    {                                                                                              \
        10 * SECOND, 200 * SECOND, 60 * SECOND, 10 * SECOND                                        \
    }

enum {
    FIGHT_COUNT_LIMIT = 100
};

static const struct settings defaults = {
    .log_level = LOG_INFO,
    .strategy = STRATEGY_PAUSE_AND_DRAIN,
    .deadlines = {.unready = 10 * MINUTE,
                  .drain = 10 * MINUTE,
                  .failure = 30 * SECOND,
                  .pause_margin = MINUTE,
                  .deploy = 5 * MINUTE,
                  .cleanup = 2 * MINUTE,
                  .deletion = 5 * MINUTE,
                  .pipelines = HOUR,
                  .restore = 10 * MINUTE},
    .fight = {.count = 5, .window = MINUTE, .backoff = 5 * SECOND, .max_backoff = 5 * MINUTE},
    .schedules = {[KIND_PIPELINE] = USUAL_SCHEDULE,
                  [KIND_MONO_VERTEX] = USUAL_SCHEDULE,
                  [KIND_ISB] = {.interval = 10 * SECOND}},
    .analysis_timeout = 20 * MINUTE,
    .recycling = {.expiry = HOUR, .failure_wait = 15 * SECOND, .keeps_undrained = true},
};

/* "group=G,kind=K;..." */
static json_t *parse_kind_list(const char *text)
{
    AUTO_JSON json_t *list = json_array();
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy, *item; (item = strsep(&rest, "; \n"));) {
        const char *group = strsep(&item, ",");
        if (!*group && !item)
            continue;
        if (!str_starts(group, "group=") || !str_starts(item, "kind=") || strchr(item, ','))
            return json_false();
        json_array_append_new(
            list, json_pack("[s, s]", group + strlen("group="), item + strlen("kind=")));
    }
    return TAKE(list);
}

bool kind_list_has(const json_t *list, const char *group, const char *kind)
{
    JSON_EACH (entry, list)
        if (streq(json_string_value(json_array_get(entry, 0)), group) &&
            str_in(json_string_value(json_array_get(entry, 1)), "", kind))
            return true;
    return false;
}

struct settings settings_new(void)
{
    struct settings settings = defaults;
    settings.kind_lists =
        json_pack("{s:o}", "includedResources", parse_kind_list(CONTROLLER_KINDS));
    return settings;
}

bool strategy_parse(const char *name, enum strategy *ret)
{
    static const char *const names[] = {"pause-and-drain", "progressive", "no-strategy"};
    for (size_t i = 0; i < COUNT(names); i++) {
        if (streq(name, names[i])) {
            *ret = (enum strategy)i;
            return true;
        }
    }
    return false;
}

static void read_duration(const json_t *value, msec_t *ret, struct problems *problems)
{
    int64_t nanoseconds = 0;
    bool parsed = json_is_string(value) && duration_parse(json_string_value(value), &nanoseconds);
    *ret = nanoseconds / 1000000;
    if (!parsed || *ret < SECOND || *ret > LONGEST_DURATION)
        problem_at(problems, NULL, "must be a duration from 1s to a year, such as 90s or 10m");
}

static void read_own_key(const char *section, const char *key, const json_t *value,
                         struct settings *settings, struct problems *problems)
{
    const struct {
        const char *section, *key;
        msec_t *value;
    } durations[] = {
        {"deadlines", "unready", &settings->deadlines.unready},
        {"deadlines", "failure", &settings->deadlines.failure},
        {"deadlines", "drain", &settings->deadlines.drain},
        {"deadlines", "pauseMargin", &settings->deadlines.pause_margin},
        {"deadlines", "deploy", &settings->deadlines.deploy},
        {"deadlines", "cleanup", &settings->deadlines.cleanup},
        {"deadlines", "deletion", &settings->deadlines.deletion},
        {"deadlines", "pipelines", &settings->deadlines.pipelines},
        {"deadlines", "restore", &settings->deadlines.restore},
        {"heal", "fightWindow", &settings->fight.window},
        {"heal", "backoff", &settings->fight.backoff},
        {"heal", "maxBackoff", &settings->fight.max_backoff},
    };
    AUTO_BUF struct buf known = {0};
    for (size_t i = 0; i < COUNT(durations); i++) {
        if (!streq(section, durations[i].section))
            continue;
        if (streq(key, durations[i].key)) {
            read_duration(value, durations[i].value, problems);
            return;
        }
        buf_separate(&known, ", ");
        buf_puts(&known, durations[i].key);
    }
    bool heal = streq(section, "heal");
    int64_t *count = &settings->fight.count;
    if (!heal || !streq(key, "fightCount"))
        problem_at(problems, NULL, "is not a setting; there are %s%s", buf_text(&known),
                   heal ? ", fightCount" : "");
    else if (!json_as_int(value, count) || *count < 1 || *count > FIGHT_COUNT_LIMIT)
        problem_at(problems, NULL, "must be a whole number from 1 to %d", FIGHT_COUNT_LIMIT);
}

/* Unknown keys are refused only in Trimtab's own sections: Numaplane's file must load as it is. */
static void read_own_section(const json_t *document, const char *section, struct settings *settings,
                             struct problems *problems)
{
    const json_t *members = json_at(document, section);
    path_push_key(problems->path, section);
    if (members && !json_is_object(members))
        problem_at(problems, NULL, "must be a mapping, not %s", json_type_name(members));
    JSON_EACH_MEMBER (key, value, members) {
        path_push_key(problems->path, key);
        read_own_key(section, key, value, settings, problems);
        path_pop(problems->path);
    }
    path_pop(problems->path);
}

static bool is_given(const json_t *value)
{
    return value && !streq(json_string_value(value), "");
}

bool schedule_parse(const char *text, struct schedule *ret)
{
    AUTO_FREE char *copy = xstrdup(text);
    char *rest = copy;
    msec_t times[4];
    for (size_t i = 0; i < COUNT(times); i++) {
        char *field = strsep(&rest, ",");
        if (!field)
            return false;
        field += strspn(field, " ");
        for (size_t end = strlen(field); end > 0 && field[end - 1] == ' ';)
            field[--end] = '\0';
        if (!str_to_natural(field, &times[i]) || times[i] > LONGEST_DURATION / SECOND)
            return false;
    }
    if (!rest)
        *ret = (struct schedule){times[0] * SECOND, times[1] * SECOND, times[2] * SECOND,
                                 MAX(times[3], 1) * SECOND};
    return !rest;
}

/* The readers of Numaplane's keys take a dotted path of one or two keys. */
static const json_t *value_at(const json_t *document, const char *path)
{
    const char *dot = strchr(path, '.');
    const json_t *value =
        dot ? json_at(json_object_getn(document, path, (size_t)(dot - path)), dot + 1)
            : json_at(document, path);
    return is_given(value) ? value : NULL;
}

static void read_flag(const json_t *document, const char *path, bool *ret,
                      struct problems *problems)
{
    const json_t *value = value_at(document, path);
    if (json_is_boolean(value) || str_in(json_string_value(value), "true", "false"))
        *ret = json_is_true(value) || streq(json_string_value(value), "true");
    else if (value)
        problem_at(problems, path, "must be true or false");
}

static int64_t read_number(const json_t *document, const char *path, int64_t fallback,
                           int64_t least, int64_t most, struct problems *problems)
{
    const json_t *value = value_at(document, path);
    int64_t number = fallback;
    if (value &&
        (!(json_as_int(value, &number) || str_to_natural(json_string_value(value), &number)) ||
         number < least || number > most)) {
        problem_at(problems, path, "must be a whole number from %lld to %lld", (long long)least,
                   (long long)most);
        return fallback;
    }
    return number;
}

static void read_time(const json_t *document, const char *path, msec_t unit, msec_t *ret,
                      struct problems *problems)
{
    *ret = unit * read_number(document, path, *ret / unit, 0, LONGEST_DURATION / unit, problems);
}

/* Numaplane ships the ISB's kind as InterstepBufferService, and compares without regard to case. */
static void read_schedules(const json_t *entries, struct settings *settings,
                           struct problems *problems)
{
    path_push_key(problems->path, "progressive");
    path_push_key(problems->path, "defaultAssessmentSchedule");
    if (entries && !json_is_array(entries))
        problem_at(problems, NULL, "must be a list, not %s", json_type_name(entries));
    JSON_EACH (entry, entries) {
        const char *name = str_or(json_str_at(entry, "kind"), "");
        size_t id = 0;
        while (id < KIND_COUNT && (!rollout_kinds[id].trial.upgrading ||
                                   strcasecmp(name, rollout_kinds[id].child->kind) != 0))
            id++;
        path_push_index(problems->path, entry_index);
        if (id == KIND_COUNT)
            problem_at(problems, "kind", "must be Pipeline, MonoVertex or InterStepBufferService");
        else if (!schedule_parse(json_str_at(entry, "schedule"), &settings->schedules[id]))
            problem_at(problems, "schedule",
                       "must be four numbers of seconds, such as \"10,200,60,10\"");
        path_pop(problems->path);
    }
    json_array_clear(problems->path);
}

static void read_progressive(const json_t *document, struct settings *settings,
                             struct problems *problems)
{
    struct recycling *recycling = &settings->recycling;
    read_schedules(json_at(document, "progressive", "defaultAssessmentSchedule"), settings,
                   problems);
    read_time(document, "progressive.analysisRunTimeout", SECOND, &settings->analysis_timeout,
              problems);
    read_flag(document, "featureFlagDisableAnalysisRunsForPipeline",
              &settings->no_pipeline_analysis, problems);
    read_time(document, "pipeline.maxRecyclableDurationMinutes", MINUTE, &recycling->expiry,
              problems);
    read_time(document, "pipeline.forceDrainFailureWaitDuration", SECOND, &recycling->failure_wait,
              problems);
    read_flag(document, "pipeline.keepUndrainedPipelines", &recycling->keeps_undrained, problems);
    recycling->scale_factor = read_number(document, "pipeline.recycleScaleFactor",
                                          recycling->scale_factor, 1, SCALE_FACTOR_LIMIT, problems);
}

/* A list that cannot be read permits nothing, where the last good one might permit too much. */
static void read_kind_list(const json_t *document, const char *key, struct settings *settings,
                           struct problems *problems)
{
    const json_t *value = value_at(document, key);
    if (!value)
        return;
    json_t *list = json_is_string(value) ? parse_kind_list(json_string_value(value)) : json_false();
    if (json_is_false(list))
        slip_at(problems, key,
                "is malformed, and so permits no kind; write it as in "
                "\"group=policy,kind=PodDisruptionBudget;group=,kind=Service\"");
    json_put_at(settings->kind_lists, list, key);
}

void settings_read(const json_t *document, void *ret, struct problems *problems)
{
    struct settings *settings = ret;
    const json_t *level = json_at(document, "logLevel");
    if (is_given(level) &&
        !log_level_parse(str_or(json_string_value(level), ""), &settings->log_level))
        problem_at(problems, "logLevel", "must be debug, info, warn or error");
    const json_t *strategy = json_at(document, "defaultUpgradeStrategy");
    if (is_given(strategy) && !strategy_parse(json_string_value(strategy), &settings->strategy))
        problem_at(problems, "defaultUpgradeStrategy", "must be " STRATEGY_NAMES);
    read_progressive(document, settings, problems);
    read_kind_list(document, "permittedRiders", settings, problems);
    read_kind_list(document, "includedResources", settings, problems);
    read_flag(document, "allowTenantControllerDefinitions", &settings->allows_tenant_definitions,
              problems);
    read_own_section(document, "deadlines", settings, problems);
    read_own_section(document, "heal", settings, problems);
}
