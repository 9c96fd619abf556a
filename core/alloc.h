/* This file has allocation that cannot fail, and cleanup at the end of a scope.
 *
 * Running out of memory aborts. All durable state is on the cluster, so a restart is a recovery
 * that the tests exercise, which no hand-written unwinding path would be. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/param.h> /* MIN and MAX */

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF(format_at, args_at) __attribute__((format(printf, format_at, args_at)))
#define NONNULL_RESULT __attribute__((returns_nonnull))
#define CLEANUP(function) __attribute__((cleanup(function)))

/* Frees the variable when it goes out of scope, unless TAKE() has moved the pointer out. */
#define AUTO_FREE CLEANUP(free_indirect)
#define TAKE(pointer) ((__typeof__(pointer))take_indirect(&(pointer)))

static inline void free_indirect(void *variable)
{
    free(*(void **)variable);
}

static inline void *take_indirect(void *variable)
{
    void *pointer = *(void **)variable;
    *(void **)variable = NULL;
    return pointer;
}

/* The caller owns each result and releases it with free(). */
void *xmalloc(size_t size) NONNULL_RESULT;
void *xcalloc(size_t count, size_t size) NONNULL_RESULT;
void *xreallocarray(void *array, size_t count, size_t size) NONNULL_RESULT;
char *xstrndup(const char *text, size_t length) NONNULL_RESULT;
char *xasprintf(const char *format, ...) PRINTF(1, 2) NONNULL_RESULT;
char *xvasprintf(const char *format, va_list args) PRINTF(1, 0) NONNULL_RESULT;

/* NULL stays NULL. */
char *xstrdup(const char *text);

_Noreturn void out_of_memory(void);
