/* No child of a rollout reads its JetStream source from the start again. */
#include "tests/model/facts/children.h"
#include "tests/model/rules/rules.h"

static char *consumer_of(const struct child *child, const json_t *stream)
{
    if (!str_empty(json_str_at(stream, "consumer")))
        return xstrdup(json_str_at(stream, "consumer"));
    return xasprintf("numaflow-%s-%s-%s", child->name.text,
                     child_is_pipeline(child) ? "in" : "mvtx", json_str_at(stream, "stream"));
}

static bool reads_as(const struct child *child, const char *consumer)
{
    const json_t *stream = child ? spec_stream(child_live_spec(child)) : NULL;
    AUTO_FREE char *own = stream ? consumer_of(child, stream) : NULL;
    return streq(own, consumer);
}

static bool has_read_as(const struct child *child, const char *consumer)
{
    JSON_EACH (spec, child->had) {
        AUTO_FREE char *own = spec_stream(spec) ? consumer_of(child, spec_stream(spec)) : NULL;
        if (streq(own, consumer))
            return true;
    }
    return false;
}

static void note_deletion(const struct deed *deed)
{
    if (deed->by_hand && deed->family->lost_status_at < deed->child->created_at)
        return; /* status still has the one to go on with */
    if (!deed->deletes || deed->child->role != ROLE_SERVES || !spec_stream(deed->old_spec))
        return;
    AUTO_FREE char *consumer = consumer_of(deed->child, spec_stream(deed->old_spec));
    json_put_at(deed->family->consumers, json_true(), consumer);
}

void judge_source(struct world *world, const struct deed *deed)
{
    note_deletion(deed);
    const json_t *stream = spec_stream(deed->new_spec);
    if (!stream || deed->by_hand || json_equal(stream, spec_stream(deed->old_spec)))
        return;

    const char *name = deed->child->name.text;
    AUTO_FREE char *consumer = consumer_of(deed->child, stream);
    /* After its drain, a failed trial gets back a hand edit that was not to be healed. */
    if (deed->child->failed_spec && spec_is_stopped(deed->new_spec) &&
        has_read_as(deed->child, consumer))
        return;
    /* A hand edit may have given its predecessor another, which is then the one to go on with. */
    const struct child *serving = child_with_role(world, deed->family, ROLE_SERVES);
    json_t *known = deed->family->consumers;
    world_require(world,
                  json_object_size(known) == 0 || json_at(known, consumer) ||
                      reads_as(child_predecessor(deed->child), consumer) ||
                      (serving != deed->child && reads_as(serving, consumer)),
                  "%s replays its stream, as consumer %s", name, consumer);
    json_put_at(known, json_true(), consumer);
}

/* Only status and a live source can tell what the consumer was called: see docs/sources.md. */
void note_lost_consumer(struct world *world, const struct deed *deed)
{
    if (!deed->after || json_at(deed->after, "status", "specHash"))
        return;
    AUTO_JSON json_t *in_use = json_object();
    for (const struct child *it = world->oracle->children; it; it = it->next) {
        const json_t *stream = spec_stream(child_live_spec(it));
        if (it->family != deed->family || !child_is_alive(it) || !stream)
            continue;
        AUTO_FREE char *consumer = consumer_of(it, stream);
        json_put_at(in_use, json_true(), consumer);
    }
    if (json_object_size(in_use) == 0)
        json_object_clear(deed->family->consumers);
    json_object_update(deed->family->consumers, in_use);
}
