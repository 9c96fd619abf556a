#include "rollout/api/naming.h"

#include "core/text.h"

#include <stdio.h>
#include <string.h>

#define BUDGET_SUFFIX "-jetstream"
#define CLEANUP_INFIX "-cln-"

struct name name_of(struct span string)
{
    struct name name;
    scan_string(string, name.text, sizeof name.text);
    return name;
}

static struct name name_before(const char *text, const char *end)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "%.*s", end ? (int)(end - text) : 0, text);
    return name;
}

struct name parent_name(const char *child)
{
    const char *dash = strrchr(child, '-');
    return name_before(child, dash && str_to_natural(dash + 1, &(int64_t){0}) ? dash : NULL);
}

struct name name_joined(const char *head, const char *tail)
{
    struct name name;
    size_t room = sizeof name.text - 1;
    snprintf(name.text, sizeof name.text, "%.*s", (int)room, head);
    strncat(name.text, tail, room - strlen(name.text));
    return name;
}

int64_t child_number(const char *child)
{
    int64_t number = 0;
    const char *dash = strrchr(child, '-');
    str_to_natural(dash ? dash + 1 : NULL, &number);
    return number % CHILD_NUMBERS;
}

/* An adopted child is the first. Numbers wrap, but no rollout has children half the range apart. */
bool child_is_newer(const char *rollout, const char *child, const char *rival)
{
    if (!streq(parent_name(child).text, rollout) || !streq(parent_name(rival).text, rollout))
        return streq(parent_name(child).text, rollout);
    int64_t lead = (child_number(child) - child_number(rival) + CHILD_NUMBERS) % CHILD_NUMBERS;
    return lead > 0 && lead < CHILD_NUMBERS / 2;
}

/* Either form can be told from the names of the cluster's other budgets, which are not cached. */
struct name budget_name(const char *isb)
{
    return name_joined(isb, parent_name(isb).text[0] ? "" : BUDGET_SUFFIX);
}

struct name budgeted_isb(const char *budget)
{
    if (parent_name(budget).text[0])
        return name_joined(budget, "");
    return name_before(budget, str_ends(budget, BUDGET_SUFFIX) ? strrchr(budget, '-') : NULL);
}

struct name cleaned_pipeline(const char *job)
{
    const char *hash = strrchr(job, '-');
    size_t infix = strlen(CLEANUP_INFIX);
    const char *end = hash && (size_t)(hash - job) >= infix ? hash + 1 - infix : NULL;
    return name_before(job, str_starts(end, CLEANUP_INFIX) ? end : NULL);
}
