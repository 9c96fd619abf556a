#include "k8s/managers.h"

#include "core/scan.h"
#include "core/units.h"

static bool owns(const json_t *fields, const json_t *path)
{
    JSON_EACH (step, path) {
        /* An empty set stands for a value that is owned whole. */
        if (!json_is_string(step) || !fields || (step_index > 1 && json_object_size(fields) == 0))
            break;
        AUTO_FREE char *key = xasprintf("f:%s", json_string_value(step));
        fields = json_object_get(fields, key);
    }
    return fields != NULL;
}

const char *k8s_manager_of(const json_t *object, const json_t *path)
{
    const json_t *entries = json_at(object, "metadata", "managedFields");
    const char *manager = NULL;
    msec_t latest = 0;
    JSON_EACH (entry, entries) {
        msec_t when = timestamp_parse(json_str_at(entry, "time"));
        if (when >= latest && owns(json_at(entry, "fieldsV1"), path)) {
            manager = json_str_at(entry, "manager");
            latest = when;
        }
    }
    return manager;
}

/* The value of an object's member `key`, if it has no other. */
static struct span sole_member(struct span object, const char *key)
{
    struct span name;
    struct span value;
    struct span next;
    bool sole = scan_member(&object, &name, &value) && span_is_string(name, key) &&
                !scan_member(&object, &name, &next);
    return sole ? value : (struct span){0};
}

void k8s_trim_managers(struct buf *text, const char *own)
{
    struct span list = scan_at(span_of_buf(text), "metadata", "managedFields");
    AUTO_BUF struct buf kept = {0};
    struct span rest = list;
    for (struct span entry; scan_item(&rest, &entry);) {
        if (span_is_string(scan_at(entry, "manager"), own) ||
            span_is_string(scan_at(entry, "subresource"), "status") ||
            sole_member(sole_member(scan_at(entry, "fieldsV1"), "f:metadata"), "f:finalizers")
                .start)
            continue;
        buf_separate(&kept, ",");
        buf_add(&kept, entry.start, entry.length);
    }
    if (kept.length == 0) {
        scan_cut_path(text, JSON_PATH("metadata", "managedFields"));
        return;
    }
    struct buf trimmed = {0};
    const char *after = list.start + list.length;
    buf_add(&trimmed, text->data, (size_t)(list.start - text->data));
    buf_printf(&trimmed, "[%s]%s", kept.data, after);
    buf_free(text);
    *text = trimmed;
}
