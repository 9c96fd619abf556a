#include "rollout/sync/definition.h"

#include "core/yaml.h"
#include "rollout/api/render.h"
#include "rollout/sync/permission.h"

#include <string.h>

enum {
    OBJECT_LIMIT = 500,
};

static const char *suffix_of(struct round *r, const json_t *request)
{
    const char *instance = json_str_at(request, "instanceID");
    return str_empty(instance) ? "" : round_text(r, "-%s", instance);
}

const char *definition_deployment_name(struct round *r, const json_t *request)
{
    return round_text(r, "numaflow-controller%s", suffix_of(r, request));
}

static const json_t *find_text(struct round *r, const char *version)
{
    const json_t *own = config_definition(r->config, r->namespace, version);
    const json_t *shared = config_definition(r->config, r->config->system_namespace, version);
    if (own && r->config->settings.allows_tenant_definitions)
        return own;
    if (!shared && own)
        round_fail(r, "UnknownVersion",
                   "Version %s is defined only in this namespace. Such a definition could grant "
                   "rights, so it counts only with allowTenantControllerDefinitions in "
                   "ConfigMap " GLOBAL_CONFIG_NAME "; or have it defined in namespace %s",
                   version, r->config->system_namespace);
    else if (!shared)
        round_fail(r, "UnknownVersion",
                   "Version %s has no definition; correct it, or add one to a ConfigMap in "
                   "namespace %s with the label " LABEL_CONFIG "=" CONFIG_DEFINITIONS,
                   version, r->config->system_namespace);
    return shared;
}

static int add_manifest(void *manifests, json_t *definition, json_t *lines, struct error *err)
{
    CLEANUP(problems_free) struct problems problems = problems_new();
    manifest_validate(definition, &problems);
    if (json_array_size(manifests) == OBJECT_LIMIT)
        problem_at(&problems, NULL, "is one object more than the limit of %d", OBJECT_LIMIT);
    JSON_EACH (other, (json_t *)manifests)
        if (streq(k8s_name(other), k8s_name(definition)) &&
            json_equal(json_at(other, "kind"), json_at(definition, "kind")))
            problem_at(&problems, "metadata.name",
                       "another object of this kind has it; rename one");
    const json_t *problem = json_array_get(problems.found, 0);
    if (!problem)
        return json_array_append_new(manifests, manifest_new(definition, k8s_name(definition)));
    AUTO_BUF struct buf text = {0};
    problem_format(problem, &text);
    return error_set(err, "line %d: %s", yaml_line(lines, json_at(problem, "path")), text.data);
}

static int parse(const char *text, json_t *manifests, struct error *err)
{
    const char *braces = strstr(text, "{{");
    if (braces) {
        int line = 1;
        for (const char *at = text; at < braces; at++)
            line += *at == '\n';
        return error_set(
            err, "line %d: the only templates are {{ .InstanceID }} and {{ .InstanceSuffix }}",
            line);
    }
    if (yaml_parse(span_of(text), add_manifest, manifests, err) < 0)
        return -1;
    return json_array_size(manifests) > 0 ? 0 : error_set(err, "it has no objects");
}

const json_t *definition_manifests(struct round *r, const json_t *request)
{
    const char *version = json_str_at(request, "version");
    const json_t *text = find_text(r, version);
    if (!text)
        return NULL;
    AUTO_JSON json_t *variables =
        json_pack("{s:s, s:s}", "InstanceID", str_or(json_str_at(request, "instanceID"), ""),
                  "InstanceSuffix", suffix_of(r, request));
    AUTO_JSON json_t *rendered = render(text, variables);
    const char *title = round_text(r, "The definition of version %s", version);
    json_t *manifests = round_keep(r, json_array());
    struct error err;
    if (parse(json_string_value(rendered), manifests, &err) < 0) {
        round_fail(r, "InvalidDefinition", "%s: fullSpec: %s; correct it", title, err.message);
        return NULL;
    }
    return manifests_are_allowed(r, manifests, "includedResources", title) ? manifests : NULL;
}
