/* This file writes the log, on standard error: text on a terminal, else one JSON object a line. */
#pragma once

#include "core/alloc.h"

#include <stdbool.h>

enum log_level {
    LOG_DEBUG,
    LOG_INFO,
    LOG_WARN,
    LOG_ERROR,
    LOG_SILENT, /* only as a threshold */
};

void log_set_level(enum log_level level);

/* Accepts the levels' names in any case, and Numaplane's "verbose" and "fatal". */
bool log_level_parse(const char *name, enum log_level *ret);

/* `subject` names the object that the line is about, or is NULL. Control characters are escaped. */
void log_about(enum log_level level, const char *subject, const char *format, ...) PRINTF(3, 4);

#define log_debug(...) log_about(LOG_DEBUG, NULL, __VA_ARGS__)
#define log_info(...) log_about(LOG_INFO, NULL, __VA_ARGS__)
#define log_warn(...) log_about(LOG_WARN, NULL, __VA_ARGS__)
#define log_error(...) log_about(LOG_ERROR, NULL, __VA_ARGS__)
