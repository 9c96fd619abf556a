#include "rollout/sync/definition.h"

#include "core/yaml.h"
#include "rollout/api/manifest.h"
#include "rollout/api/render.h"

#include <string.h>

enum {
    INSTANCE_LIMIT = 30, /* the longest name that it is appended to has 32 characters */
    NAME_LIMIT = 63,     /* of a label's value */
    OBJECT_LIMIT = 500,
};

/* The instance goes into YAML as text, so nothing but a name may pass. */
void definition_check_request(const json_t *request, size_t name_length, struct problems *problems)
{
    const json_t *instance = json_at(request, "instanceID");
    const char *text = json_string_value(instance);
    bool is_name = k8s_is_dns_name(text) && !strchr(text, '.') &&
                   strlen(text) == json_string_length(instance) && strlen(text) <= INSTANCE_LIMIT;
    if (str_empty(json_str_at(request, "version")))
        problem_at(problems, "version", "must be a version in quotes, such as \"1.8.1\"");
    if (instance && !streq(text, "") && !is_name)
        problem_at(problems, "instanceID",
                   "must be up to %d lower-case letters, digits and '-', in quotes",
                   INSTANCE_LIMIT);
    if (name_length > NAME_LIMIT)
        problem_at(problems, NULL,
                   "its objects carry its name in a label; shorten that to %d characters",
                   NAME_LIMIT);
}

static const char *suffix_of(struct planner *p, const json_t *request)
{
    const char *instance = json_str_at(request, "instanceID");
    return str_empty(instance) ? "" : planner_text(p, "-%s", instance);
}

const char *definition_deployment_name(struct planner *p, const json_t *request)
{
    return planner_text(p, "numaflow-controller%s", suffix_of(p, request));
}

static const json_t *find_text(struct planner *p, const char *version)
{
    const json_t *own = config_definition(p->config, p->namespace, version);
    const json_t *shared = config_definition(p->config, p->config->system_namespace, version);
    if (own && p->config->settings.allows_tenant_definitions)
        return own;
    if (!shared && own)
        planner_fail(p, "UnknownVersion",
                     "Version %s is defined only in this namespace. Such a definition could grant "
                     "rights, so it counts only with allowTenantControllerDefinitions in "
                     "ConfigMap " GLOBAL_CONFIG_NAME "; or have it defined in namespace %s",
                     version, p->config->system_namespace);
    else if (!shared)
        planner_fail(p, "UnknownVersion",
                     "Version %s has no definition; correct it, or add one to a ConfigMap in "
                     "namespace %s with the label " LABEL_CONFIG "=" CONFIG_DEFINITIONS,
                     version, p->config->system_namespace);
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

const json_t *definition_manifests(struct planner *p, const json_t *request)
{
    const char *version = json_str_at(request, "version");
    const json_t *text = find_text(p, version);
    if (!text)
        return NULL;
    AUTO_JSON json_t *variables =
        json_pack("{s:s, s:s}", "InstanceID", str_or(json_str_at(request, "instanceID"), ""),
                  "InstanceSuffix", suffix_of(p, request));
    AUTO_JSON json_t *rendered = render(text, variables);
    const char *title = planner_text(p, "The definition of version %s", version);
    json_t *manifests = planner_keep(p, json_array());
    struct error err;
    if (parse(json_string_value(rendered), manifests, &err) < 0) {
        planner_fail(p, "InvalidDefinition", "%s: fullSpec: %s; correct it", title, err.message);
        return NULL;
    }
    return manifests_are_allowed(p, manifests, "includedResources", title) ? manifests : NULL;
}
