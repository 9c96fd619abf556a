/* Whatever a daemon says, a count that is accepted adds up, and a rate is a usable number. */
#include "core/parse.h"
#include "rollout/numaflow/daemon.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>

static const char pipeline_text[] =
    "{\"metadata\": {\"namespace\": \"n\", \"name\": \"p\"}, \"spec\": {\"vertices\": ["
    "{\"name\": \"in\", \"source\": {}}, {\"name\": \"a\", \"udf\": {}, \"partitions\": 2},"
    "{\"name\": \"out\", \"sink\": {}}]}}";

void fuzz(struct span input)
{
    AUTO_JSON json_t *pipeline = json_parse(span_of(pipeline_text), NULL);
    AUTO_JSON json_t *reply = json_parse(input, NULL);
    REQUIRE(isfinite(daemon_read_rate(reply, "1m")));

    struct buffer_counts counts;
    if (!daemon_read_counts(reply, pipeline, &counts))
        return;
    AUTO_JSON json_t *by_vertex = counts.by_vertex;
    REQUIRE(json_array_size(json_at(reply, "buffers")) == 3);
    REQUIRE(counts.total == json_int_at(by_vertex, "a") + json_int_at(by_vertex, "out"));
    REQUIRE(counts.fullest >= 0 && counts.fullest <= counts.total);
    REQUIRE(counts.total <= 3 * counts.fullest);
}
