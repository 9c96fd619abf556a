/* Children, and what goes with them, are named after their rollout. This file knows how. */
#pragma once

#include "core/scan.h"
#include "k8s/cache.h"

/* A child's name ends in a number up to this, after which it wraps. */
enum {
    LAST_CHILD_NUMBER = 999,
    CHILD_NUMBERS
};

/* Returned by value, so that `parent_name(child).text` can be an argument. */
struct name {
    char text[K8S_NAME_SIZE];
};

/* The contents of a JSON string; empty for anything else. */
struct name name_of(struct span string);

/* "a-b" for "a-b-12"; empty for what is not named like a child. */
struct name parent_name(const char *child);

/* 12 for "a-b-12"; 0 for any other name. */
int64_t child_number(const char *child);

struct name name_joined(const char *head, const char *tail);

/* The name of the budget that Trimtab gives an ISB. */
struct name budget_name(const char *isb);

/* The way back; empty for any other budget. */
struct name budgeted_isb(const char *budget);

/* The Pipeline that a Job of this name cleans up after; empty for any other Job. */
struct name cleaned_pipeline(const char *job);

/* Of two children of this rollout, by their names alone, which a restore keeps. */
bool child_is_newer(const char *rollout, const char *child, const char *rival);
