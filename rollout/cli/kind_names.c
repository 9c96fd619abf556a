#include "rollout/cli/kind_names.h"

#include "core/text.h"

#include <string.h>
#include <strings.h>

const struct rollout_kind *const named_kinds[] = {
    PIPELINE_ROLLOUT, ISB_ROLLOUT, MONO_VERTEX_ROLLOUT, CONTROLLER_ROLLOUT, POLICY, NULL,
};

/* The plain word, its plural, the short name in the CRD, and what Numaflow's users type. */
static const char *const *const words[KEYED_KIND_COUNT] = {
    [KIND_PIPELINE] = JSON_PATH("pipeline", "pipelines", "plr"),
    [KIND_ISB] = JSON_PATH("isb", "isbs", "isbr", "isbsvc"),
    [KIND_MONO_VERTEX] = JSON_PATH("monovertex", "monovertices", "mvr"),
    [KIND_CONTROLLER] = JSON_PATH("controller", "controllers", "ncr"),
    [KIND_POLICY] = JSON_PATH("policy", "policies", "rop"),
};

const char *kind_word(const struct rollout_kind *kind)
{
    return words[kind->id][0];
}

static bool is_start_of(const char *start, const char *whole)
{
    return *start && strncasecmp(start, whole, strlen(start)) == 0;
}

/* `suffix` is empty, ".GROUP" or ".VERSION.GROUP". As in kubectl, the group may be cut short. */
static bool is_group_of(const struct rollout_kind *kind, const char *suffix)
{
    const char *api_version = kind->resource.api_version;
    int length = (int)strcspn(api_version, "/");
    AUTO_FREE char *full = xasprintf(".%s.%.*s", api_version + length + 1, length, api_version);
    const char *group = strchr(full + 1, '.');
    return !*suffix || strcasecmp(suffix, full) == 0 || is_start_of(suffix, group);
}

static bool spells(const struct rollout_kind *kind, const char *word)
{
    for (const char *const *known = words[kind->id]; *known; known++)
        if (strcasecmp(word, *known) == 0)
            return true;
    return strcasecmp(word, kind->resource.kind) == 0 ||
           strcasecmp(word, kind->resource.plural) == 0;
}

static bool abbreviates(const struct rollout_kind *kind, const char *word)
{
    return kind != POLICY &&
           (is_start_of(word, kind->resource.plural) || is_start_of(word, kind->definition));
}

static const struct rollout_kind *find(const char *text,
                                       bool (*fits)(const struct rollout_kind *, const char *))
{
    AUTO_FREE char *word = xstrndup(text, strcspn(text, "."));
    const struct rollout_kind *const *kind = named_kinds;
    while (*kind && !(fits(*kind, word) && is_group_of(*kind, text + strlen(word))))
        kind++;
    return *kind;
}

const struct rollout_kind *kind_named(const char *text)
{
    return find(text, spells);
}

const struct rollout_kind *kind_parse(const char *text, struct error *err)
{
    const struct rollout_kind *kind = kind_named(text);
    kind = kind ? kind : find(text, abbreviates);
    if (!kind)
        error_set(err,
                  "\"%s\" names no kind of rollout; try pipeline, monovertex, isb, controller or "
                  "policy",
                  text);
    return kind;
}
