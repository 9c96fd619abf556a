#include "rollout/cli/scope.h"

#include "core/text.h"
#include "k8s/object.h"
#include "rollout/cli/kind_names.h"

#include <string.h>

static int add(struct scope *scope, const struct rollout_kind *kind, const char *name,
               struct error *err)
{
    if (name && !k8s_is_dns_name(name))
        return error_set(err, "\"%s\" is not the name of a rollout", name);
    scope->targets = xreallocarray(scope->targets, scope->count + 1, sizeof *scope->targets);
    scope->targets[scope->count++] = (struct target){kind, name};
    return 0;
}

/* `kinds` has commas between them, and ends at a slash if there is one. */
static int add_for_kinds(struct scope *scope, const char *kinds, const char *name,
                         struct error *err)
{
    AUTO_FREE char *copy = xstrndup(kinds, strcspn(kinds, "/"));
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        const struct rollout_kind *kind = kind_parse(word, err);
        if (!kind || add(scope, kind, name, err) < 0)
            return -1;
    }
    return 0;
}

/* `kinds` is the operand that names them for all others, or NULL. */
static int add_operand(struct scope *scope, const char *kinds, const char *operand,
                       struct error *err)
{
    const char *slash = strchr(operand, '/');
    if (slash && kinds)
        return error_set(err,
                         "\"%s\" is a kind, so \"%s\" cannot have another; write each as KIND/NAME",
                         kinds, operand);
    if (slash)
        return add_for_kinds(scope, operand, slash + 1, err);
    return kinds ? add_for_kinds(scope, kinds, operand, err) : add(scope, NULL, operand, err);
}

static bool starts_with_kinds(const struct string_list *operands, const char *labels)
{
    if (operands->count == 0 || strchr(operands->items[0], '/'))
        return false;
    const char *first = operands->items[0];
    return strchr(first, ',') || ((operands->count > 1 || labels) && kind_named(first));
}

int scope_parse(struct scope *scope, const struct string_list *operands, const char *labels,
                struct error *err)
{
    /* The server takes that for everything, and it is what a variable that is not set leaves. */
    if (labels && labels[strspn(labels, " \t\r\n")] == '\0')
        return error_set(err, "-l is empty; give it a selector, such as team=shop");
    scope->labels = labels;

    const char *kinds = starts_with_kinds(operands, labels) ? operands->items[0] : NULL;
    size_t first_name = kinds ? 1 : 0;
    if (first_name == operands->count)
        return kinds ? add_for_kinds(scope, kinds, NULL, err) : add(scope, NULL, NULL, err);
    if (labels)
        return error_set(err, "give names or -l, but not both");
    for (size_t i = first_name; i < operands->count; i++)
        if (add_operand(scope, kinds, operands->items[i], err) < 0)
            return -1;
    return 0;
}

void scope_free(struct scope *scope)
{
    free(scope->targets);
}

void scope_take_as_kind(struct scope *scope)
{
    struct target *only = scope->targets;
    if (scope->count == 1 && !only->kind && only->name && kind_named(only->name))
        *only = (struct target){kind_named(only->name)};
}

bool scope_has_names(const struct scope *scope)
{
    return scope->targets[0].name != NULL;
}

bool scope_is_everything(const struct scope *scope)
{
    return !scope_has_names(scope) && !scope->targets[0].kind && !scope->labels;
}

bool target_has_kind(const struct target *target, const struct rollout_kind *kind)
{
    return target->kind ? target->kind == kind : kind != POLICY;
}

const char *target_noun(const struct target *target)
{
    if (target->kind == POLICY)
        return kind_word(POLICY);
    return target->kind ? target->kind->resource.kind : "rollout";
}

bool scope_has(const struct scope *scope, const struct rollout_kind *kind, const char *name)
{
    for (const struct target *it = scope->targets; it < scope->targets + scope->count; it++)
        if (target_has_kind(it, kind) && (!name || !it->name || streq(it->name, name)))
            return true;
    return false;
}
