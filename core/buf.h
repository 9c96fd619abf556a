/* A `struct buf` is a string that grows. Zero-initialise it; it owns its bytes and keeps a NUL
 * after them. */
#pragma once

#include "core/alloc.h"
#include "core/error.h"

struct buf {
    char *data;
    size_t length;
    size_t capacity;
};

#define AUTO_BUF CLEANUP(buf_free)

void buf_free(struct buf *buf);

/* The contents, never NULL, valid until the next change. */
const char *buf_text(const struct buf *buf);

/* Hands the contents to the caller, who frees them, and leaves `buf` empty. */
char *buf_take(struct buf *buf);

void buf_add(struct buf *buf, const void *bytes, size_t length);
void buf_puts(struct buf *buf, const char *text);
void buf_putc(struct buf *buf, char c);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF(2, 3);

/* Appends `separator` unless `buf` is empty: the step before each item of a list. */
void buf_separate(struct buf *buf, const char *separator);

/* Appends "a, b or c". `words` ends with NULL. */
void buf_put_alternatives(struct buf *buf, const char *const *words);

void buf_truncate(struct buf *buf, size_t length);

/* Appends `text` percent-encoded, safe as a URL's path segment or query value. */
void buf_put_url(struct buf *buf, const char *text);

/* Appends `text` as one line of valid UTF-8 that cannot steer a terminal or mislead its reader:
 * control characters, those that change the direction of text or are invisible, and stray bytes
 * become \xNN. Past `limit` bytes the rest is replaced by "...". */
void buf_put_printable(struct buf *buf, const char *text, size_t limit);

void buf_put_base64(struct buf *buf, const void *bytes, size_t length);

/* Appends the bytes that `text` encodes. White space is skipped. */
int buf_put_base64_decoded(struct buf *buf, const char *text, struct error *err);

/* Appends a file's contents, refusing more than `limit` bytes. "-" is no special name. */
int buf_read_file(struct buf *buf, const char *path, size_t limit, struct error *err);
