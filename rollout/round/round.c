#include "rollout/round/round.h"

enum {
    LISTED_NAMES = 5
};

void planner_run(struct planner *p, stage_fn *const *stages)
{
    for (; *stages && !p->halted; stages++)
        (*stages)(p);
}

struct planner planner_fork(const struct planner *p, enum role role, const json_t *child,
                            const char *const *path)
{
    if (!json_is_object(json_at_path(p->status, path)))
        json_put_path(p->status, json_object(), path);
    struct planner fork = *p;
    fork.role = role;
    fork.child = child;
    fork.known = json_at_path(p->known, path);
    fork.status = json_at_path(p->status, path);
    fork.spec_hash = p->rollout_hash;
    fork.others = fork.held = fork.pins = NULL;
    fork.home = (struct placement){0};
    fork.isb = (struct isb_link){0};
    fork.request = (struct pause_request){0};
    fork.change = (struct change){0};
    fork.pause = (struct pause){.user = p->pause.user};
    fork.child_edited = false;
    return fork;
}

void planner_join(struct planner *p, const struct planner *fork)
{
    p->questions = fork->questions;
    p->writes = fork->writes;
    p->selections = fork->selections;
    p->failure = fork->failure;
    p->failure_reason = fork->failure_reason;
    p->failure_event = fork->failure_event;
    p->wait = fork->wait;
    p->drift = fork->drift;
    p->pending = fork->pending;
    p->halted = fork->halted;
    p->wake_at = fork->wake_at;
}

void planner_start_over(struct planner *p)
{
    steps_free(&p->writes);
    p->status =
        planner_keep(p, json_is_object(p->known) ? json_deep_copy(p->known) : json_object());
    p->events = planner_keep(p, json_array());
    p->wait = (struct wait){0};
}

json_t *planner_keep(struct planner *p, json_t *value)
{
    if (value)
        json_array_append_new(p->arena, value);
    return value;
}

const char *planner_vtext(struct planner *p, const char *format, va_list args)
{
    AUTO_FREE char *text = xvasprintf(format, args);
    return json_string_value(planner_keep(p, json_string_nocheck(text)));
}

const char *planner_text(struct planner *p, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = planner_vtext(p, format, args);
    va_end(args);
    return text;
}

const char *planner_list(struct planner *p, const json_t *names)
{
    AUTO_BUF struct buf list = {0};
    JSON_EACH (name, names) {
        if (name_index == LISTED_NAMES) {
            buf_printf(&list, " and %zu more", json_array_size(names) - LISTED_NAMES);
            break;
        }
        buf_separate(&list, ", ");
        buf_put_printable(&list, str_or(json_string_value(name), ""), K8S_NAME_SIZE / 2);
    }
    return planner_text(p, "%s", buf_text(&list));
}

struct span planner_peek(const struct planner *p, enum store store, const char *name)
{
    return k8s_cache_get(cluster_cache(p->input->cluster, store), p->namespace, name);
}

const json_t *planner_get(struct planner *p, enum store store, const char *name)
{
    struct span text = planner_peek(p, store, name);
    if (!text.start)
        return NULL;
    const char *plural = store_infos[store].resource->plural;
    if (!json_at(p->parsed, plural, name))
        json_put_at(p->parsed, memo_parse(p->input->cluster->memo, text, NULL), plural, name);
    return json_at(p->parsed, plural, name);
}

static void collect_name(void *names, const char *namespace, const char *name, struct span text)
{
    (void)namespace;
    (void)text;
    json_array_append_new(names, json_string_nocheck(name));
}

json_t *planner_notes(struct planner *p, const json_t *object)
{
    return planner_keep(p, memo_notes(p->input->cluster->memo, json_at(object, "spec")));
}

struct hash planner_hash(struct planner *p, const json_t *object, const char *question,
                         const json_t *value)
{
    json_t *notes = planner_notes(p, object);
    if (!json_at(notes, question))
        json_put_at(notes, json_string(hash_json(value).text), question);
    struct hash hash;
    snprintf(hash.text, sizeof hash.text, "%s", json_str_at(notes, question));
    return hash;
}

json_t *planner_names(struct planner *p, enum store store, const char *tag)
{
    json_t *names = planner_keep(p, json_array());
    k8s_cache_each(cluster_cache(p->input->cluster, store), p->namespace, tag, collect_name, names);
    json_sort_strings(names);
    return names;
}

const json_t *planner_tagged(struct planner *p, enum store store, const char *tag)
{
    const json_t *names = planner_names(p, store, tag);
    json_t *objects = planner_keep(p, json_array());
    JSON_EACH (name, names)
        json_array_append(objects, (json_t *)planner_get(p, store, json_string_value(name)));
    return objects;
}
