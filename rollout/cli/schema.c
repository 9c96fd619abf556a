/* `trimtab schema` prints the table that validation uses as a JSON Schema. */
#include "rollout/numaflow/validate/schema.h"
#include "core/text.h"
#include "rollout/cli/command.h"
#include "rollout/cli/kind_names.h"
#include "rollout/cli/terminal.h"

#include <ctype.h>
#include <string.h>

static const struct {
    const char *name, *schema;
} scalars[] = {
    {"any", "{}"},
    {"bool", "{'type': ['boolean', 'null']}"},
    {"duration", "{'type': ['string', 'null'], "
                 "'pattern': '^[-+]?(0|(([0-9]+[.]?[0-9]*|[.][0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$'}"},
    {"int32", "{'type': ['integer', 'null'], 'minimum': -2147483648, 'maximum': 2147483647}"},
    {"int64", "{'type': ['integer', 'null']}"},
    {"intorstring", "{'type': ['integer', 'string', 'null']}"},
    {"number", "{'type': ['number', 'null']}"},
    {"quantity", "{'type': ['number', 'string', 'null']}"},
    {"string", "{'type': ['string', 'null']}"},
    {"time", "{'type': ['string', 'null']}"},
    {"uint32", "{'type': ['integer', 'null'], 'minimum': 0, 'maximum': 4294967295}"},
    {"uint64", "{'type': ['integer', 'null'], 'minimum': 0}"},
};

static json_t *schema_of(const char *type, json_t *definitions);

static json_t *of_scalar(const char *type)
{
    size_t i = 0;
    while (i + 1 < COUNT(scalars) && !schema_type_is(type, scalars[i].name))
        i++;
    AUTO_FREE char *text = xstrdup(scalars[i].schema);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    return json_loads(text, 0, NULL);
}

/* An editor offers the values, so they are listed even where a pattern allows any case. */
static json_t *of_choice(const struct choice_type *choice)
{
    json_t *values = json_array();
    AUTO_BUF struct buf pattern = {0};
    for (const char *const *value = choice->values; *value; value++) {
        json_array_append_new(values, json_string(*value));
        buf_putc(&pattern, '|');
        for (const char *at = *value; *at; at++)
            buf_printf(&pattern, isalpha(*at) ? "[%c%c]" : "%c", toupper(*at), tolower(*at));
    }
    if (choice->ignores_case)
        return json_pack("{s:[s, s], s:s++, s:o}", "type", "string", "null", "pattern", "^(",
                         pattern.data, ")$", "examples", values);
    json_array_append_new(values, json_string(""));
    json_array_append_new(values, json_null());
    return json_pack("{s:o}", "enum", values);
}

static json_t *of_object(const struct object_type *type, json_t *definitions)
{
    json_t *properties = json_object();
    for (struct schema_field field = {type}; schema_next_field(&field);)
        json_put_at(properties, schema_of(field.type, definitions), field.name);
    return json_pack("{s:[s, s], s:b, s:o}", "type", "object", "null", "additionalProperties",
                     false, "properties", properties);
}

static json_t *schema_of(const char *type, json_t *definitions)
{
    if (*type == '[' || *type == '{')
        return json_pack("{s:[s, s], s:o}", "type", *type == '[' ? "array" : "object", "null",
                         *type == '[' ? "items" : "additionalProperties",
                         schema_of(type + strlen("[]"), definitions));
    AUTO_FREE char *name = xstrndup(type, strcspn(type, " "));
    const struct object_type *object = schema_object_type(name);
    const struct choice_type *choice = schema_choice_type(name);
    if (!json_at(definitions, name))
        json_put_at(definitions,
                    object   ? of_object(object, definitions)
                    : choice ? of_choice(choice)
                             : of_scalar(name),
                    name);
    return json_pack("{s:s+}", "$ref", "#/definitions/", name);
}

static int run(const struct string_list *operands, struct error *err)
{
    const struct rollout_kind *kind = kind_parse(operands->items[0], err);
    if (!kind)
        return -1;
    const struct k8s_resource *resource = &kind->resource;
    json_t *definitions = json_object();
    json_t *root = of_object(schema_object_type(resource->kind), definitions);
    json_put_at(root, json_pack("{s:s}", "const", resource->api_version), "properties",
                "apiVersion");
    json_put_at(root, json_pack("{s:s}", "const", resource->kind), "properties", "kind");
    AUTO_JSON json_t *schema = json_pack(
        "{s:s, s:s, s:[s, s, s, s]}", "$schema", "http://json-schema.org/draft-07/schema#", "title",
        resource->kind, "required", "apiVersion", "kind", "metadata", "spec");
    json_object_update_new(schema, root);
    json_put_at(schema, definitions, "definitions");
    print_json(schema);
    return EXIT_SUCCESS;
}

const struct command command_schema = {
    .name = "schema",
    .summary = "Print the JSON Schema of a kind of rollout",
    .usage = "KIND",
    .description = "For editors and kubeconform. It has the child's whole spec, and allows no\n"
                   "unknown field. KIND is pipeline, monovertex, isb, controller or policy.\n"
                   "\n"
                   "Example:\n"
                   "  trimtab schema pipeline > pipelinerollout_v1alpha1.json",
    .flags = (const struct flag[]){{NULL}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
    .choices = FLAG_CHOICES("pipeline", "monovertex", "isb", "controller", "policy"),
};
