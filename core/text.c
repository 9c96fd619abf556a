#include "core/text.h"

#include <string.h>

bool streq(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool str_empty(const char *text)
{
    return !text || !*text;
}

bool str_starts(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

bool str_ends(const char *text, const char *suffix)
{
    size_t length = strlen(suffix);
    return text && strlen(text) >= length && strcmp(text + strlen(text) - length, suffix) == 0;
}

const char *str_or(const char *text, const char *fallback)
{
    return str_empty(text) ? fallback : text;
}

bool str_in_list(const char *text, const char *const *list)
{
    for (; *list; list++)
        if (streq(text, *list))
            return true;
    return false;
}

bool str_list_has(const char *list, const char *item)
{
    while (list && item && *list) {
        size_t length = strcspn(list, ",");
        if (length == strlen(item) && strncmp(list, item, length) == 0)
            return true;
        list += length + (list[length] == ',');
    }
    return false;
}

bool str_to_natural(const char *text, int64_t *ret)
{
    if (str_empty(text))
        return false;
    int64_t value = 0;
    for (; *text; text++) {
        if (*text < '0' || *text > '9' || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, *text - '0', &value))
            return false;
    }
    *ret = value;
    return true;
}

void str_join_lines(char *text)
{
    for (const char *rest = text; rest;) {
        size_t breaks = strspn(rest, "\r\n");
        rest += breaks;
        if (breaks > 0 && *rest)
            *text++ = ' ';
        *text++ = *rest;
        rest = *rest ? rest + 1 : NULL;
    }
}

size_t utf8_length(const char *text, size_t available)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (available == 0 || (bytes[0] >= 0x80 && bytes[0] < 0xC0) || bytes[0] > 0xF4)
        return 0;
    if (bytes[0] < 0x80)
        return 1;

    size_t length = 2U + (bytes[0] >= 0xE0) + (bytes[0] >= 0xF0);
    if (length > available)
        return 0;
    for (size_t i = 1; i < length; i++)
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
    uint32_t code = utf8_code(text, length);
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code < smallest[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

uint32_t utf8_code(const char *text, size_t length)
{
    const unsigned char *bytes = (const unsigned char *)text;
    uint32_t code = length == 1 ? bytes[0] : bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++)
        code = code << 6 | (bytes[i] & 0x3FU);
    return code;
}
