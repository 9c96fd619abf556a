/* The tables of types in rollout/numaflow/validate/schema_*.c. */
#include "heal/path.h"
#include "rollout/api/kind.h"
#include "rollout/numaflow/validate/rules.h"
#include "rollout/numaflow/validate/schema.h"
#include "tests/unit/support.h"

#include <string.h>

static const struct schema *const schemas[] = {&numaflow_schema, &kubernetes_schema,
                                               &trimtab_schema};

static void expect_one_definition(const char *name, size_t length)
{
    AUTO_FREE char *wanted = xstrndup(name, length);
    size_t definitions = str_in(wanted, "string", "bool", "int32", "int64", "uint32", "uint64",
                                "number", "intorstring", "duration", "quantity", "time", "any");
    definitions += schema_choice_type(wanted) != NULL;
    EACH_ROW (schema, schemas)
        for (size_t i = 0; i < (*schema)->count; i++)
            definitions += streq((*schema)->types[i].name, wanted);
    expect(definitions == 1, "%s has %zu definitions", wanted, definitions);
}

/* A type that the search missed would let any object pass. */
TEST(every_type_in_the_schemas_can_be_found)
{
    EACH_ROW (schema, schemas) {
        for (size_t i = 0; i < (*schema)->count; i++) {
            const struct object_type *type = &(*schema)->types[i];
            expect(i == 0 || strcmp(type[-1].name, type->name) < 0, "%s is misplaced", type->name);
            if (type->embeds)
                expect_one_definition(type->embeds, strlen(type->embeds));
            for (const char *at = type->fields; (at = strchr(at, ':'));) {
                at += strspn(at, ":[]{}");
                expect_one_definition(at, strcspn(at, " "));
            }
        }
    }
}

struct walk {
    const char *type;
    json_t *path;
    size_t fields;
};

/* Whether a spec that holds only `value`, at the walk's path, passes. Takes the reference. */
static bool accepts(const struct walk *walk, json_t *value)
{
    for (size_t i = json_array_size(walk->path); i-- > 0;) {
        const char *key = json_string_value(json_array_get(walk->path, i));
        value = key ? json_pack("{s:o}", key, value) : json_pack("[o]", value);
    }
    CLEANUP(problems_free) struct problems problems = problems_new();
    bool valid = check_types(&(struct place){.value = value, .problems = &problems}, walk->type);
    json_decref(value);
    return valid;
}

/* A CRD calls durations and times strings, so one of several texts has to pass. */
static bool agrees(const struct walk *walk, const char *type)
{
    bool number = accepts(walk, json_integer(1));
    bool boolean = accepts(walk, json_true());
    bool text =
        accepts(walk, json_string("1m")) || accepts(walk, json_string("2025-01-01T00:00:00Z"));
    if (!type)
        return number && text && !boolean;
    return number == str_in(type, "integer", "number") && boolean == streq(type, "boolean") &&
           text == streq(type, "string");
}

static void walk_schema(struct walk *walk, const json_t *schema);

static void walk_below(struct walk *walk, json_t *step, const json_t *schema)
{
    json_array_append_new(walk->path, step);
    if (schema)
        walk_schema(walk, schema);
    path_pop(walk->path);
}

static void walk_schema(struct walk *walk, const json_t *schema)
{
    if (!agrees(walk, json_str_at(schema, "type"))) {
        AUTO_BUF struct buf path = {0};
        path_format(walk->path, &path);
        fail_msg("%s: the CRD has another type at %s", walk->type, buf_text(&path));
    }
    walk->fields++;
    walk_below(walk, json_integer(0), json_at(schema, "items"));
    walk_below(walk, json_string("any"), json_at(schema, "additionalProperties"));
    JSON_EACH_MEMBER (key, property, json_at(schema, "properties"))
        walk_below(walk, json_string(key), property);
}

TEST(every_field_of_numaflows_crds_has_its_type)
{
    static const struct {
        const char *type, *file;
    } rows[] = {
        {"PipelineSpec", SHARED_DATA "numaflow/crds-full/pipelines.yaml"},
        {"IsbSpec", SHARED_DATA "numaflow/crds-full/interstepbufferservices.yaml"},
    };
    need_shared_data();
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *crd = yaml_file(row->file);
        AUTO_JSON json_t *path = json_array();
        const json_t *version = json_array_get(json_at(crd, "spec", "versions"), 0);
        struct walk walk = {row->type, path};
        walk_schema(&walk, json_at(version, "schema", "openAPIV3Schema", "properties", "spec"));
        assert_true(walk.fields > 100);
    }
}

/* Both ways: a field that only the table had would be dropped in silence. */
static void expect_same_fields(const json_t *schema, const char *type, const char *where)
{
    if (*type == '[') {
        expect_same_fields(json_at(schema, "items"), type + strlen("[]"), where);
        return;
    }
    const struct choice_type *choice = schema_choice_type(type);
    JSON_EACH (value, json_at(schema, "enum"))
        expect(choice && str_in_list(json_string_value(value), choice->values), "%s", where);
    if (!json_at(schema, "properties") || schema_type_is(type, "any"))
        return;
    size_t count = 0;
    for (struct schema_field field = {schema_object_type(type)}; schema_next_field(&field);
         count++) {
        const json_t *property = json_at(schema, "properties", field.name);
        expect(property, "the CRD has no %s in %s", field.name, where);
        expect_same_fields(property, field.type, field.name);
    }
    expect(count == json_object_size(json_at(schema, "properties")), "the CRD has more in %s",
           where);
}

TEST(trimtabs_own_types_are_those_of_its_crds)
{
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT;
         kind++) {
        AUTO_FREE char *file = xasprintf("manifests/crds/%s.yaml", kind->resource.plural);
        AUTO_JSON json_t *crd = yaml_file(file);
        const json_t *version = json_array_get(json_at(crd, "spec", "versions"), 0);
        expect_same_fields(json_at(version, "schema", "openAPIV3Schema"), kind->resource.kind,
                           file);
    }
}

RUN_TESTS(cmocka_unit_test(trimtabs_own_types_are_those_of_its_crds),
          cmocka_unit_test(every_type_in_the_schemas_can_be_found),
          cmocka_unit_test(every_field_of_numaflows_crds_has_its_type))
