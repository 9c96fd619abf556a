#include "rollout/cluster/stores.h"

#include "core/text.h"
#include "k8s/managers.h"
#include "rollout/api/declared.h"
#include "rollout/api/names.h"
#include "rollout/numaflow/api.h"

#include "rollout/record/peek.h"

#include <string.h>

#define ISB_TAG_PREFIX "isb:"
#define ADOPTEE_TAG_PREFIX "adoptee:"

enum store store_of_rollouts(const struct rollout_kind *kind)
{
    if (kind->plan)
        return STORE_POLICIES;
    return kind->parent ? store_of_children(kind->parent)
                        : (enum store)(STORE_PIPELINE_ROLLOUTS + kind->id);
}

enum store store_of_children(const struct rollout_kind *kind)
{
    return (enum store)(STORE_PIPELINES + kind->id);
}

static const char *after_prefix(const char *text, const char *prefix)
{
    return str_starts(text, prefix) ? text + strlen(prefix) : NULL;
}

struct name isb_tag(const char *isb)
{
    return name_joined(ISB_TAG_PREFIX, isb);
}

const char *isb_of_tag(const char *tag)
{
    return after_prefix(tag, ISB_TAG_PREFIX);
}

struct name adoptee_tag(const char *child)
{
    return name_joined(ADOPTEE_TAG_PREFIX, child);
}

const char *adoptee_of_tag(const char *tag)
{
    return after_prefix(tag, ADOPTEE_TAG_PREFIX);
}

static struct name own_name(struct span text)
{
    return name_of(scan_at(text, "metadata", "name"));
}

static struct name label_of(struct span text, const char *key)
{
    return name_of(scan_at(text, "metadata", "labels", key));
}

bool store_trim_bookkeeping(struct buf *text)
{
    scan_cut_path(text, JSON_PATH("metadata", "managedFields"));
    scan_cut_path(text, JSON_PATH("metadata", "annotations", LAST_APPLIED));
    return true;
}

static bool trim_rollout(struct buf *text)
{
    declared_keep(text);
    return store_trim_bookkeeping(text);
}

/* Numaflow renews them on every pass, so they say nothing. */
static void cut_condition_times(struct buf *text)
{
    struct span rest = scan_at(span_of_buf(text), "status", "conditions");
    for (struct span item; scan_item(&rest, &item);) {
        size_t before = text->length;
        scan_cut_member(text, item, "lastTransitionTime");
        rest.start -= before - text->length;
    }
}

static bool trim_controller(struct buf *text)
{
    k8s_trim_managers(text, FIELD_MANAGER);
    return true;
}

static bool trim_child(struct buf *text)
{
    k8s_trim_managers(text, FIELD_MANAGER);
    cut_condition_times(text);
    return true;
}

static bool trim_stateful_set(struct buf *text)
{
    scan_cut_path(text, JSON_PATH("spec", "template"));
    scan_cut_path(text, JSON_PATH("spec", "volumeClaimTemplates"));
    return store_trim_bookkeeping(text);
}

static bool trim_job(struct buf *text)
{
    scan_cut_path(text, JSON_PATH("spec"));
    return cleaned_pipeline(own_name(span_of_buf(text)).text).text[0] &&
           store_trim_bookkeeping(text);
}

static void index_budget(struct span text, struct k8s_tags *tags)
{
    struct span selected = scan_at(text, "spec", "selector", "matchLabels");
    k8s_tags_add(tags, name_of(scan_at(selected, NUMAFLOW_ISB_NAME)).text);
    k8s_tags_add(tags, budgeted_isb(own_name(text).text).text);
}

static bool trim_budget(struct buf *text)
{
    struct k8s_tags isbs = {.count = 0};
    index_budget(span_of_buf(text), &isbs);
    scan_cut_path(text, JSON_PATH("status"));
    return isbs.count > 0 && store_trim_bookkeeping(text);
}

static void tag_if_adoptee(const char *rollout, struct span child, struct k8s_tags *tags)
{
    struct name name = name_of(child);
    if (name.text[0] && !streq(parent_name(name.text).text, rollout))
        k8s_tags_add(tags, adoptee_tag(name.text).text);
}

void rollout_adoptees(struct span rollout, struct k8s_tags *tags)
{
    struct span metadata = scan_at(rollout, "metadata");
    struct span status = peek_status(rollout);
    struct name name = name_of(scan_at(metadata, "name"));
    tag_if_adoptee(name.text, scan_at(metadata, "annotations", ANNOTATION_ADOPT), tags);
    tag_if_adoptee(name.text, peek(status, PEEK_CHILD_NAME), tags);
    struct span retired = peek(status, PEEK_RETIRED);
    for (struct span child, record; scan_member(&retired, &child, &record);)
        tag_if_adoptee(name.text, child, tags);
}

bool rollout_has_child(struct span rollout, const char *child)
{
    struct span status = peek_status(rollout);
    return scan_at(peek(status, PEEK_RETIRED), child).start ||
           (span_is_string(peek(status, PEEK_CHILD_NAME), child) &&
            !peek(status, PEEK_CHILD_DELETED).start);
}

static void tag_with_home(struct span holder, struct k8s_tags *tags)
{
    struct name home = name_of(peek(holder, PEEK_CHILD_ISB));
    k8s_tags_add(tags, home.text);
    k8s_tags_add(tags, parent_name(home.text).text);
}

static void index_pipeline_rollout(struct span text, struct k8s_tags *tags)
{
    struct span status = peek_status(text);
    rollout_adoptees(text, tags);
    k8s_tags_add(tags, str_or(name_of(peek_isb_name(text)).text, NUMAFLOW_DEFAULT_ISB));
    tag_with_home(status, tags);
    tag_with_home(peek(status, PEEK_TRIAL), tags);
    for (struct span name, old, rest = peek(status, PEEK_RETIRED); scan_member(&rest, &name, &old);)
        tag_with_home(old, tags);
}

/* By name first, which nobody can edit. */
static void index_child(struct span text, struct k8s_tags *tags)
{
    k8s_tags_add(tags, parent_name(own_name(text).text).text);
    k8s_tags_add(tags, label_of(text, LABEL_PARENT).text);
}

static void index_pipeline(struct span text, struct k8s_tags *tags)
{
    struct name named = name_of(scan_at(text, "spec", "interStepBufferServiceName"));
    struct name labelled = label_of(text, LABEL_ISB_CHILD);
    index_child(text, tags);
    k8s_tags_add(tags, isb_tag(str_or(named.text, NUMAFLOW_DEFAULT_ISB)).text);
    if (labelled.text[0])
        k8s_tags_add(tags, isb_tag(labelled.text).text);
}

static void index_controller(struct span text, struct k8s_tags *tags)
{
    k8s_tags_add(tags, own_name(text).text);
}

static void index_stateful_set(struct span text, struct k8s_tags *tags)
{
    k8s_tags_add(tags, label_of(text, NUMAFLOW_ISB_NAME).text);
}

static void index_job(struct span text, struct k8s_tags *tags)
{
    k8s_tags_add(tags, cleaned_pipeline(own_name(text).text).text);
}

#define NO_OWN_CRD "apply Trimtab's CRDs, from manifests/crds"
#define NO_NUMAFLOW_CRD "install Numaflow, or at least its CRDs"

const struct store_info store_infos[STORE_COUNT] = {
    [STORE_PIPELINE_ROLLOUTS] = {&rollout_kinds[KIND_PIPELINE].resource, trim_rollout,
                                 index_pipeline_rollout, NO_OWN_CRD},
    [STORE_ISB_ROLLOUTS] = {&rollout_kinds[KIND_ISB].resource, trim_rollout, rollout_adoptees,
                            NO_OWN_CRD},
    [STORE_MONO_VERTEX_ROLLOUTS] = {&rollout_kinds[KIND_MONO_VERTEX].resource, trim_rollout,
                                    rollout_adoptees, NO_OWN_CRD},
    [STORE_CONTROLLER_ROLLOUTS] = {&rollout_kinds[KIND_CONTROLLER].resource, trim_rollout, NULL,
                                   NO_OWN_CRD},
    [STORE_PIPELINES] = {&numaflow_pipelines, trim_child, index_pipeline, NO_NUMAFLOW_CRD},
    [STORE_ISBS] = {&numaflow_isbs, trim_child, index_child, NO_NUMAFLOW_CRD},
    [STORE_MONO_VERTICES] = {&numaflow_mono_vertices, trim_child, index_child, NO_NUMAFLOW_CRD},
    [STORE_CONTROLLERS] = {&rollout_kinds[KIND_INSTALLATION].resource, trim_controller,
                           index_controller, NO_OWN_CRD},
    [STORE_POLICIES] = {&rollout_kinds[KIND_POLICY].resource, store_trim_bookkeeping,
                        .is_optional = true},
    [STORE_STATEFUL_SETS] = {&k8s_stateful_sets, trim_stateful_set, index_stateful_set,
                             .labels = NUMAFLOW_ISB_SETS},
    [STORE_JOBS] = {&k8s_jobs, trim_job, index_job, .labels = NUMAFLOW_JOBS},
    [STORE_BUDGETS] = {&k8s_disruption_budgets, trim_budget, index_budget},
    [STORE_GLOBAL_CONFIG] = {&k8s_config_maps, store_trim_bookkeeping,
                             .fields = "metadata.name=" GLOBAL_CONFIG_NAME},
    [STORE_LABELLED_CONFIG] = {&k8s_config_maps, store_trim_bookkeeping,
                               .labels = LABEL_CONFIG
                               " in (usde-config,namespace-level-config," CONFIG_DEFINITIONS ")"},
};
