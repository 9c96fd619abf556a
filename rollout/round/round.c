#include "rollout/round/round.h"

enum {
    LISTED_NAMES = 5
};

void round_start_over(struct round *r)
{
    steps_free(&r->writes);
    *r->status = *r->stored;
    r->events = round_keep(r, json_array());
    r->wait = (struct wait){0};
}

json_t *round_keep(struct round *r, json_t *value)
{
    return json_keep(r->arena, value);
}

const char *round_vtext(struct round *r, const char *format, va_list args)
{
    AUTO_FREE char *text = xvasprintf(format, args);
    return json_string_value(round_keep(r, json_string_nocheck(text)));
}

const char *round_text(struct round *r, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = round_vtext(r, format, args);
    va_end(args);
    return text;
}

const char *round_hash_text(struct round *r, const json_t *value)
{
    return round_text(r, "%s", hash_json(value).text);
}

const char *round_list(struct round *r, const json_t *names)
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
    return round_text(r, "%s", buf_text(&list));
}

struct span round_peek(const struct round *r, enum store store, const char *name)
{
    return k8s_cache_get(cluster_cache(r->input->cluster, store), r->namespace, name);
}

json_t *round_load(const struct round *r, enum store store, const char *name)
{
    return memo_parse(r->input->cluster->memo, round_peek(r, store, name), NULL);
}

const json_t *round_get(struct round *r, enum store store, const char *name)
{
    struct span text = round_peek(r, store, name);
    if (!text.start)
        return NULL;
    const char *plural = store_infos[store].resource->plural;
    if (!json_at(r->parsed, plural, name))
        json_put_at(r->parsed, memo_parse(r->input->cluster->memo, text, NULL), plural, name);
    return json_at(r->parsed, plural, name);
}

const json_t *round_parent(struct round *r, const json_t *object)
{
    const json_t *parent = round_get(r, store_of_rollouts(r->kind->parent), k8s_name(object));
    return k8s_is_controlled_by(object, parent) ? parent : NULL;
}

struct rollout round_peer(const struct round *r, const struct rollout_kind *kind,
                          const json_t *object)
{
    return rollout_read(kind, object, r->now);
}

static void collect_name(void *names, const char *namespace, const char *name, struct span text)
{
    (void)namespace;
    (void)text;
    json_array_append_new(names, json_string_nocheck(name));
}

json_t *round_notes(struct round *r, const json_t *object)
{
    return round_keep(r, memo_notes(r->input->cluster->memo, json_at(object, "spec")));
}

bool round_has_hash(struct round *r, const json_t *object, const char *question)
{
    return json_at(round_notes(r, object), question) != NULL;
}

struct hash round_hash(struct round *r, const json_t *object, const char *question,
                       const json_t *value)
{
    json_t *notes = round_notes(r, object);
    if (!json_at(notes, question))
        json_put_at(notes, json_string(hash_json(value).text), question);
    struct hash hash;
    snprintf(hash.text, sizeof hash.text, "%s", json_str_at(notes, question));
    return hash;
}

json_t *round_names(struct round *r, enum store store, const char *tag)
{
    json_t *names = round_keep(r, json_array());
    k8s_cache_each(cluster_cache(r->input->cluster, store), r->namespace, tag, collect_name, names);
    json_sort_strings(names);
    return names;
}

const json_t *round_tagged(struct round *r, enum store store, const char *tag)
{
    const json_t *names = round_names(r, store, tag);
    json_t *objects = round_keep(r, json_array());
    JSON_EACH (name, names)
        json_array_append(objects, (json_t *)round_get(r, store, json_string_value(name)));
    return objects;
}
