/* This file reads the settings in the global ConfigMap. */
#pragma once

#include "core/log.h"
#include "heal/fight.h"
#include "rollout/api/kind.h"

#define STRATEGY_NAMES "pause-and-drain, progressive or no-strategy"

enum strategy {
    STRATEGY_PAUSE_AND_DRAIN,
    STRATEGY_PROGRESSIVE,
    STRATEGY_NONE,
};

bool strategy_parse(const char *name, enum strategy *ret);

/* When a trial is judged. docs/progressive.md explains the four. */
struct schedule {
    msec_t delay, end, period, interval;
};

/* "delay,end,period,interval" in seconds. Leaves `ret` alone if `text` is NULL or anything else. */
bool schedule_parse(const char *text, struct schedule *ret);

enum {
    SCALE_FACTOR_LIMIT = 1000
};

/* From the global ConfigMap. docs/configuration.md describes each. */
struct settings {
    enum log_level log_level;
    enum strategy strategy;
    struct deadlines {
        msec_t unready, failure, drain, pause_margin, deploy, cleanup, deletion, pipelines, restore;
    } deadlines;
    struct fight_limits fight;
    struct schedule schedules[KIND_COUNT];
    msec_t analysis_timeout;
    bool no_pipeline_analysis;
    struct recycling {
        msec_t expiry, failure_wait;
        int64_t scale_factor; /* 0 unless it is set */
        bool keeps_undrained;
    } recycling;
    bool allows_tenant_definitions;
    json_t *kind_lists; /* owned: by config key, an array of [group, kind], or false if malformed */
};

/* The caller releases its `kind_lists`. */
struct settings settings_new(void);

/* An empty kind in the list stands for all of its group. */
bool kind_list_has(const json_t *list, const char *group, const char *kind);

/* Reads the YAML mapping into the `struct settings` at `ret`, and records what is wrong with it. */
void settings_read(const json_t *document, void *ret, struct problems *problems);
