/* k8s/object, k8s/resource and k8s/managers. */
#include "k8s/managers.h"
#include "k8s/object.h"
#include "tests/unit/support.h"

TEST(readers_accept_no_object)
{
    assert_null(k8s_name(NULL));
    assert_null(k8s_controller(NULL));
    assert_null(k8s_condition_status(NULL, "Ready"));
    assert_int_equal(k8s_deleted_at(NULL), 0);
    assert_false(k8s_is_observed(NULL));
    assert_false(k8s_is_controlled_by(NULL, NULL));
}

TEST(metadata_is_written_and_read_back)
{
    AUTO_JSON json_t *job = k8s_object_new(&k8s_jobs, "shop", "clean");
    k8s_set_label(job, "a.b/c", "1");
    k8s_set_label(job, "gone", "1");
    k8s_set_label(job, "gone", NULL);
    k8s_set_annotation(job, "note", "");
    assert_yaml(job, "{apiVersion: batch/v1, kind: Job, metadata: {namespace: shop, name: clean,"
                     " labels: {a.b/c: '1'}, annotations: {note: ''}}}");
    assert_string_equal(k8s_namespace(job), "shop");
    assert_string_equal(k8s_label(job, "a.b/c"), "1");
    assert_string_equal(k8s_annotation(job, "note"), "");
}

TEST(status_is_read_by_generation_and_type)
{
    AUTO_JSON json_t *object =
        yaml("{metadata: {generation: 2}, status: {observedGeneration: 1,"
             " conditions: [{type: A, status: Unknown}, {type: B, status: 'True'}]}}");
    assert_false(k8s_is_observed(object));
    json_put_at(object, json_integer(2), "status", "observedGeneration");
    assert_true(k8s_is_observed(object));
    assert_true(k8s_condition_is_true(object, "B"));
    assert_false(k8s_condition_is_true(object, "A") || k8s_condition_is_true(object, "C"));
}

TEST(control_goes_by_uid_and_keeps_other_owners)
{
    AUTO_JSON json_t *owner = yaml("metadata: {name: o, uid: u1}");
    AUTO_JSON json_t *namesake = yaml("metadata: {name: o, uid: u2}");
    AUTO_JSON json_t *child = yaml("metadata: {ownerReferences: [{uid: u1}, {uid: other}]}");
    assert_false(k8s_is_controlled_by(child, owner));
    k8s_set_controller(child, &k8s_jobs, owner);
    assert_true(k8s_is_controlled_by(child, owner));
    assert_false(k8s_is_controlled_by(child, namesake));
    assert_yaml(json_at(child, "metadata", "ownerReferences"),
                "[{uid: other}, {apiVersion: batch/v1, kind: Job, name: o, uid: u1,"
                " controller: true, blockOwnerDeletion: true}]");
}

TEST(finalizer_patches_and_deletes_carry_preconditions)
{
    AUTO_JSON json_t *object = yaml("metadata: {uid: u, resourceVersion: '7', finalizers: [a, b]}");
    AUTO_JSON json_t *removal = k8s_finalizer_patch(object, "a", false);
    AUTO_JSON json_t *repeat = k8s_finalizer_patch(object, "b", true);
    AUTO_JSON json_t *options = k8s_delete_options(object);
    assert_yaml(removal, "metadata: {resourceVersion: '7', finalizers: [b]}");
    assert_yaml(repeat, "metadata: {resourceVersion: '7', finalizers: [a, b]}");
    assert_yaml(options,
                "{propagationPolicy: Background, preconditions: {uid: u, resourceVersion: '7'}}");
    assert_true(k8s_has_finalizer(object, "a") && !k8s_has_finalizer(removal, "a"));
}

#define CHARS_63 "a23456789012345678901234567890123456789012345678901234567890123"
#define CHARS_253 CHARS_63 "." CHARS_63 CHARS_63 CHARS_63

TEST(names_follow_the_api_servers_rules)
{
    static const struct {
        const char *text;
        bool dns_label, dns_name, label_key, label_value;
    } rows[] = {
        {"a-1", true, true, true, true},
        {"1a", false, true, true, true},
        {"a.b", false, true, true, true},
        {"A_b", false, false, true, true},
        {"a..b", false, false, true, true},
        {"", false, false, false, true},
        {"a.b/C", false, false, true, false},
        {CHARS_63, true, true, true, true},
        {CHARS_63 "4", false, true, false, false},
        {CHARS_253, false, true, false, false},
        {CHARS_253 "/" CHARS_63, false, false, true, false},
        {CHARS_253 "4"},
        {"-a"},
        {"a-"},
        {"a."},
        {"a b"},
        {"\u00e9"},
        {"/a"},
        {"a/"},
        {"A/b"},
        {"a/b/c"},
        {NULL},
    };
    EACH_ROW (row, rows)
        expect(k8s_is_dns_label(row->text) == row->dns_label &&
                   k8s_is_dns_name(row->text) == row->dns_name &&
                   k8s_is_label_key(row->text) == row->label_key &&
                   k8s_is_label_value(row->text) == row->label_value,
               "\"%s\"", str_or(row->text, ""));
}

TEST(requests_have_a_method_and_a_path)
{
    static const struct {
        struct k8s_request request;
        const char *line;
        bool writes;
    } rows[] = {
        {{K8S_GET, &k8s_events, "n", "a/b"}, "GET /api/v1/namespaces/n/events/a%2Fb"},
        {{K8S_LIST, &k8s_jobs}, "GET /apis/batch/v1/jobs"},
        {{K8S_CREATE, &k8s_jobs, "n", "a"}, "POST /apis/batch/v1/namespaces/n/jobs", true},
        {{K8S_UPDATE, &k8s_events, "n", "a", .dry_run = true}, "PUT /api/v1/namespaces/n/events/a"},
        {{K8S_PATCH_STATUS, &k8s_jobs, "n", "a"},
         "PATCH /apis/batch/v1/namespaces/n/jobs/a/status",
         true},
        {{K8S_DELETE, &k8s_events, "n", "a"}, "DELETE /api/v1/namespaces/n/events/a", true},
    };
    EACH_ROW (row, rows) {
        AUTO_BUF struct buf line = {0};
        buf_printf(&line, "%s ", k8s_verb_method(row->request.verb));
        k8s_request_path(&row->request, &line);
        assert_string_equal(line.data, row->line);
        expect(k8s_request_writes(&row->request) == row->writes, "%s", row->line);
    }
}

TEST(a_query_skips_what_is_absent)
{
    AUTO_BUF struct buf url = {0};
    k8s_query_add(&url, "none", NULL);
    k8s_query_add(&url, "a", "x=y");
    k8s_query_add(&url, "b", "");
    assert_string_equal(buf_text(&url), "?a=x%3Dy&b=");
}

TEST(the_latest_owner_of_a_field_is_its_manager)
{
    AUTO_JSON json_t *object = yaml(
        "metadata:\n"
        "  managedFields:\n"
        "  - {manager: late, time: '2025-01-02T00:00:00Z',\n"
        "     fieldsV1: {'f:spec': {'f:vertices': {}, 'f:limits': {'f:shared': {}}}}}\n"
        "  - {manager: early, time: '2025-01-01T00:00:00Z',\n"
        "     fieldsV1: {'f:spec': {'f:atomic': {}, 'f:limits': {'f:shared': {}, 'f:own': {}}}}}");
    static const struct {
        const char *path, *manager;
    } rows[] = {
        {"[spec, limits, own]", "early"},           {"[spec, limits, shared]", "late"},
        {"[spec, vertices, [cat], scale]", "late"}, {"[spec, atomic, inner]", "early"},
        {"[spec, limits, removed]", NULL},          {"[metadata, labels, a]", NULL},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *path = yaml(row->path);
        expect_text(row->path, k8s_manager_of(object, path), row->manager);
    }
}

TEST(only_other_writers_of_the_spec_are_kept)
{
    static const struct {
        const char *object, *trimmed;
    } rows[] = {
        {"{metadata: {managedFields: [{manager: us}, {manager: a}, {manager: b, subresource: "
         "status},"
         " {manager: c, subresource: scale}], name: x}, spec: {}}",
         "{metadata: {managedFields: [{manager: a}, {manager: c, subresource: scale}], name: x},"
         " spec: {}}"},
        {"metadata: {name: x, managedFields: [{manager: us}]}", "metadata: {name: x}"},
        {"{metadata: {}, spec: {managedFields: []}}", "{metadata: {}, spec: {managedFields: []}}"},
    };
    EACH_ROW (row, rows) {
        AUTO_JSON json_t *object = yaml(row->object);
        AUTO_BUF struct buf text = {0};
        json_write(&text, object);
        k8s_trim_managers(&text, "us");
        AUTO_JSON json_t *trimmed = json_loadb(text.data, text.length, 0, NULL);
        expect_yaml(row->object, trimmed, row->trimmed);
    }
}

RUN_TESTS(cmocka_unit_test(readers_accept_no_object),
          cmocka_unit_test(metadata_is_written_and_read_back),
          cmocka_unit_test(status_is_read_by_generation_and_type),
          cmocka_unit_test(control_goes_by_uid_and_keeps_other_owners),
          cmocka_unit_test(finalizer_patches_and_deletes_carry_preconditions),
          cmocka_unit_test(names_follow_the_api_servers_rules),
          cmocka_unit_test(requests_have_a_method_and_a_path),
          cmocka_unit_test(a_query_skips_what_is_absent),
          cmocka_unit_test(the_latest_owner_of_a_field_is_its_manager),
          cmocka_unit_test(only_other_writers_of_the_spec_are_kept))
