#include "core/spelling.h"

#include "core/text.h"

#include <ctype.h>
#include <string.h>

enum {
    LONGEST_WORD = 64,
    SHORT_WORD = 3, /* with one letter replaced, such a one is another word */
    LONG_WORD = 8,  /* from here on, one may have two typos */
};

struct word {
    char letters[LONGEST_WORD + 1];
    size_t length;
};

/* Its letters and digits, in lower case. One that is too long has none. */
static struct word word_of(const char *text)
{
    struct word word = {.length = 0};
    for (; *text; text++) {
        if (!isalnum((unsigned char)*text))
            continue;
        if (word.length == LONGEST_WORD)
            return (struct word){.length = 0};
        word.letters[word.length++] = (char)tolower((unsigned char)*text);
    }
    return word;
}

/* Letters that are added, dropped, replaced, or swapped with the next. */
static size_t count_typos(const struct word *a, const struct word *b, size_t replacing)
{
    unsigned char cost[LONGEST_WORD + 1][LONGEST_WORD + 1];
    for (size_t i = 0; i <= a->length; i++) {
        for (size_t j = 0; j <= b->length; j++) {
            size_t least = i + j;
            if (i > 0 && j > 0)
                least = MIN((size_t)MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
                            cost[i - 1][j - 1] +
                                (a->letters[i - 1] == b->letters[j - 1] ? 0 : replacing));
            if (i > 1 && j > 1 && a->letters[i - 1] == b->letters[j - 2] &&
                a->letters[i - 2] == b->letters[j - 1])
                least = MIN(least, (size_t)cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)least;
        }
    }
    return cost[a->length][b->length];
}

static bool is_plural_of(const struct word *plural, const struct word *word)
{
    size_t ending = str_ends(word->letters, "ex") ? strlen("ex") : str_ends(word->letters, "y");
    size_t stem = word->length - ending;
    return plural->length > word->length && strncmp(plural->letters, word->letters, stem) == 0 &&
           str_in(plural->letters + stem, "s", "es", "ies", "ices");
}

/* As `pauseGracePeriod` is of `pauseGracePeriodSeconds`. */
static bool lacks_last_word(const struct word *typed, const char *known)
{
    size_t last = strlen(known);
    while (last > 0 && !isupper((unsigned char)known[last]))
        last--;
    while (last > 0 && isupper((unsigned char)known[last - 1]))
        last--;
    AUTO_FREE char *start = xstrndup(known, last);
    return streq(word_of(start).letters, typed->letters);
}

size_t spelling_distance(const char *typed, const char *known)
{
    struct word a = word_of(typed);
    struct word b = word_of(known);
    size_t shorter = MIN(a.length, b.length);
    if (shorter == 0)
        return SPELLING_UNRELATED;
    if (is_plural_of(&a, &b) || is_plural_of(&b, &a) || lacks_last_word(&a, known))
        return 1;
    size_t allowed = b.length >= LONG_WORD ? 2 : 1;
    if (MAX(a.length, b.length) - shorter > allowed)
        return SPELLING_UNRELATED;
    size_t typos = count_typos(&a, &b, shorter <= SHORT_WORD ? 2 : 1);
    return typos <= allowed ? typos : SPELLING_UNRELATED;
}

const char *spelling_guess(const char *typed, const char *const *known)
{
    const char *guess = NULL;
    for (size_t least = SPELLING_UNRELATED; typed && *known; known++) {
        size_t distance = spelling_distance(typed, *known);
        guess = distance < least ? *known : guess;
        least = MIN(distance, least);
    }
    return guess;
}

/* The joiners U+200C and U+200D are not among them, as Persian and emoji are spelt with those. */
static const char *name_if_invisible(uint32_t code)
{
    static const struct {
        uint32_t first, last;
        const char *name;
    } ranges[] = {
        {0x00A0, 0x00A0, "a no-break space"},     {0x00AD, 0x00AD, "a soft hyphen"},
        {0x2000, 0x200A, "a typographic space"},  {0x200B, 0x200B, "a zero-width space"},
        {0x200E, 0x200F, "a mark of direction"},  {0x2028, 0x2029, "a Unicode line break"},
        {0x202A, 0x202E, "a mark of direction"},  {0x202F, 0x202F, "a narrow no-break space"},
        {0x205F, 0x205F, "a typographic space"},  {0x2060, 0x206F, "an invisible character"},
        {0x3000, 0x3000, "an ideographic space"}, {0xFEFF, 0xFEFF, "a byte order mark"},
    };
    for (size_t i = 0; i < COUNT(ranges); i++)
        if (code >= ranges[i].first && code <= ranges[i].last)
            return ranges[i].name;
    return NULL;
}

struct invisible spelling_find_invisible(struct span text)
{
    for (size_t i = 0; i < text.length; i++) {
        const char *at = text.start + i;
        size_t length = (unsigned char)*at < 0x80 ? 1 : utf8_length(at, text.length - i);
        const char *name = length > 1 ? name_if_invisible(utf8_code(at, length)) : NULL;
        if (name)
            return (struct invisible){at, name, utf8_code(at, length)};
    }
    return (struct invisible){0};
}
