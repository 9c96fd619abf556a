/* No child of a rollout reads its JetStream source from the start again. */
#include "tests/model/facts/children.h"
#include "tests/model/rules/rules.h"

void judge_source(struct world *world, const struct deed *deed)
{
    const json_t *stream = spec_stream(deed->new_spec);
    if (!stream || json_equal(stream, spec_stream(deed->old_spec)))
        return;

    const char *name = deed->child->name.text;
    AUTO_FREE char *derived =
        xasprintf("numaflow-%s-%s-%s", name, child_is_pipeline(deed->child) ? "in" : "mvtx",
                  json_str_at(stream, "stream"));
    const char *consumer = str_or(json_str_at(stream, "consumer"), derived);
    if (!deed->family->consumer)
        deed->family->consumer = xstrdup(consumer);
    world_require(world, streq(consumer, deed->family->consumer),
                  "%s replays its stream, as consumer %s", name, consumer);
}
