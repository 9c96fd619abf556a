#include "core/yaml_scalar.h"

#include "core/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>

#define STANDARD_TAG "tag:yaml.org,2002:"
#define DIGITS "0123456789"

/* Decimal, 0x hexadecimal, 0b binary, and octal with 0o or just a leading zero. */
static int take_base(const char **text)
{
    static const struct {
        const char *prefix;
        int base;
    } bases[] = {{"0x", 16}, {"0o", 8}, {"0b", 2}};
    for (size_t i = 0; i < COUNT(bases); i++) {
        if (strncasecmp(*text, bases[i].prefix, 2) == 0) {
            *text += 2;
            return bases[i].base;
        }
    }
    return **text == '0' ? 8 : 10;
}

/* A whole float reaches the server as an integer, because Go writes 1e3 as 1000. */
static json_t *number_of(double value)
{
    AUTO_JSON json_t *real = json_real(value);
    int64_t whole;
    return json_as_int(real, &whole) ? json_integer(whole) : TAKE(real);
}

static json_t *as_integer(const char *text)
{
    bool negative = *text == '-';
    text += *text == '-' || *text == '+';
    int base = take_base(&text);
    if (!*text || text[strspn(text, DIGITS "abcdefABCDEF")] != '\0')
        return NULL;

    char *end;
    errno = 0;
    unsigned long long size = strtoull(text, &end, base);
    if (*end || errno)
        return NULL;
    if (size > (unsigned long long)INT64_MAX + negative)
        return number_of(negative ? -(double)size : (double)size);
    return json_integer((json_int_t)(negative ? 0 - size : size));
}

static json_t *as_float(const char *text)
{
    if (text[strspn(text, DIGITS "+-.eE")] != '\0')
        return NULL;
    char *end;
    double value = strtod(text, &end);
    return *end || end == text || isinf(value) ? NULL : number_of(value);
}

static bool underscores_join_digits(const char *text)
{
    for (const char *at = text + 1; (at = strchr(at, '_')); at++)
        if (!isdigit((unsigned char)at[-1]) || !isdigit((unsigned char)at[1]))
            return false;
    return true;
}

/* Underscores may stand anywhere, unless the number starts with its point. */
static json_t *as_number(const char *text)
{
    if (*text == '.' ? !underscores_join_digits(text) : !strchr(DIGITS "+-", *text))
        return NULL;
    AUTO_BUF struct buf bare = {0};
    for (; *text; text++)
        if (*text != '_')
            buf_putc(&bare, *text);
    json_t *integer = as_integer(buf_text(&bare));
    return integer ? integer : as_float(buf_text(&bare));
}

static json_t *resolve(const char *text, size_t length, struct error *err)
{
    if (str_in(text, "", "~", "null", "Null", "NULL"))
        return json_null();
    if (strchr("yYtToO", *text) &&
        str_in(text, "y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"))
        return json_true();
    if (strchr("nNfFoO", *text) &&
        str_in(text, "n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"))
        return json_false();
    if (strchr(".+-", *text) && (str_in(text + (*text != '.'), ".inf", ".Inf", ".INF") ||
                                 str_in(text, ".nan", ".NaN", ".NAN"))) {
        error_set(err, "JSON has no infinity or NaN; quote it if it is text");
        return NULL;
    }
    json_t *number = as_number(text);
    return number ? number : json_stringn_nocheck(text, length);
}

static json_t *as_binary(const char *text, struct error *err)
{
    AUTO_BUF struct buf bytes = {0};
    if (buf_put_base64_decoded(&bytes, text, err) < 0)
        return NULL;
    json_t *string = json_stringn(buf_text(&bytes), bytes.length);
    if (!string)
        error_set(err, "the !!binary value is not UTF-8 text");
    return string;
}

static bool fits_type(const json_t *value, const char *type)
{
    if (streq(type, "null"))
        return json_is_null(value);
    if (streq(type, "bool"))
        return json_is_boolean(value);
    return streq(type, "int") ? json_is_integer(value) : json_is_number(value);
}

json_t *yaml_scalar(const char *text, size_t length, const char *tag, bool plain, struct error *err)
{
    if (!tag)
        return plain ? resolve(text, length, err) : json_stringn_nocheck(text, length);

    const char *type = str_starts(tag, STANDARD_TAG) ? tag + strlen(STANDARD_TAG) : NULL;
    if (streq(type, "binary"))
        return as_binary(text, err);
    if (!str_in(type, "null", "bool", "int", "float"))
        return json_stringn_nocheck(text, length);

    AUTO_JSON json_t *value = resolve(text, length, err);
    if (value && !fits_type(value, type)) {
        error_set(err, "the value is tagged !!%s but is %s", type, json_type_name(value));
        return NULL;
    }
    return TAKE(value);
}

char *yaml_key(const json_t *scalar, struct error *err)
{
    if (json_is_boolean(scalar))
        return xstrdup(json_is_true(scalar) ? "true" : "false");
    if (json_is_integer(scalar))
        return xasprintf("%" JSON_INTEGER_FORMAT, json_integer_value(scalar));
    if (json_is_real(scalar))
        return xasprintf("%.7g", json_real_value(scalar));
    if (!json_is_string(scalar))
        error_set(err, "a key cannot be %s", json_type_name(scalar));
    else if (strlen(json_string_value(scalar)) != json_string_length(scalar))
        error_set(err, "a key cannot contain a NUL character");
    else
        return xstrdup(json_string_value(scalar));
    return NULL;
}
