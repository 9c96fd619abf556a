#include "rollout/cluster/sight.h"

#include "core/table.h"
#include "core/text.h"

#include <string.h>

struct spell {
    msec_t from, until;
};

/* One scope's spells, which are in order and do not overlap. */
struct sight {
    char *namespace;
    struct spell spells[SIGHT_SPELLS];
    size_t count;
    bool is_blind; /* the last has no end yet */
    struct sight *next;
};

static struct sight *scope_for(struct sight **sight, const char *namespace)
{
    struct sight *scope;
    LL_FOREACH (*sight, scope)
        if (streq(scope->namespace, namespace))
            return scope;
    scope = xcalloc(1, sizeof *scope);
    scope->namespace = xstrdup(namespace);
    LL_PREPEND(*sight, scope);
    return scope;
}

/* The oldest two become one of their joint length, so that no deadline moves back by much. */
static void make_room(struct sight *scope)
{
    struct spell *spells = scope->spells;
    spells[1].from -= spells[0].until - spells[0].from;
    memmove(spells, spells + 1, --scope->count * sizeof *spells);
}

void sight_lose(struct sight **sight, const char *namespace, msec_t from, msec_t until)
{
    struct sight *scope = scope_for(sight, namespace);
    while (scope->count > 0 && (scope->is_blind || scope->spells[scope->count - 1].until >= from)) {
        scope->count--;
        from = MIN(from, scope->spells[scope->count].from);
        scope->is_blind = false;
    }
    if (scope->count == SIGHT_SPELLS)
        make_room(scope);
    scope->spells[scope->count++] = (struct spell){from, until};
    scope->is_blind = until == 0;
}

static bool covers(const struct sight *scope, const char *namespace)
{
    return !scope->namespace || streq(scope->namespace, namespace);
}

static msec_t end_of(const struct spell *spell, msec_t now)
{
    return spell->until ? spell->until : now;
}

msec_t sight_regained_at(const struct sight *sight, const char *namespace, msec_t now)
{
    msec_t latest = 0;
    for (; sight; sight = sight->next)
        if (covers(sight, namespace))
            latest = MAX(latest, end_of(&sight->spells[sight->count - 1], now));
    return latest;
}

msec_t sight_deadline(const struct sight *sight, const char *namespace, msec_t now, msec_t since,
                      msec_t limit)
{
    msec_t latest = since + limit;
    for (; sight; sight = sight->next) {
        msec_t deadline = since + limit;
        for (size_t i = 0; covers(sight, namespace) && i < sight->count; i++) {
            const struct spell *spell = &sight->spells[i];
            if (spell->from < deadline)
                deadline += MAX(end_of(spell, now) - MAX(spell->from, since), 0);
        }
        latest = MAX(latest, deadline);
    }
    return latest;
}

void sight_free(struct sight *sight)
{
    for (struct sight *next; sight; sight = next) {
        next = sight->next;
        free(sight->namespace);
        free(sight);
    }
}
