/* This file formats text for people. Whatever is formatted here may come from a cluster or a file,
 * so control characters in it are escaped. */
#pragma once

#include "core/json.h"

enum style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_FAINT,
    STYLE_GOOD,
    STYLE_BUSY,
    STYLE_BAD,
};

bool terminal_is_interactive(void);

/* 80 columns by 24 rows, if standard output is no terminal. */
size_t terminal_width(void);
size_t terminal_height(void);

/* In columns, taking each character for one. */
size_t text_width(const char *text);

/* How many line ends it has. */
size_t text_lines(const char *text);

/* Appends part of a line. It is styled only on a terminal, and never with NO_COLOR. */
void put(struct buf *out, enum style style, const char *format, ...) PRINTF(3, 4);

/* Likewise, with spaces up to `width`. */
void put_cell(struct buf *out, enum style style, size_t width, const char *text);

/* Likewise, ending in "…" if it is wider than `width`. */
void put_cut(struct buf *out, enum style style, size_t width, const char *text);

/* Appends whole lines that fit the terminal, broken between words. The first starts with `first`
 * and the others with `rest`. */
void put_wrapped(struct buf *out, const char *first, const char *rest, enum style style,
                 const char *format, ...) PRINTF(5, 6);

/* To standard output, indented. */
void print_json(const json_t *value);

/* A line on standard error, after "trimtab: ". */
void complain(const char *format, ...) PRINTF(1, 2);
