/* How a reply is cut into pieces changes nothing, and the objects are those that jansson finds. */
#include "k8s/split.h"
#include "tests/fuzz/fuzz.h"

static void collect(void *objects, struct span object)
{
    REQUIRE(scan_value(object) == object.length);
    json_array_append_new(objects, json_stringn_nocheck(object.start, object.length));
}

/* A new object with all that a caller learns from the splitter. */
static json_t *split(struct span text, enum k8s_split_mode mode, size_t piece_size)
{
    struct k8s_splitter splitter = {.mode = mode};
    json_t *objects = json_array();
    struct error err;
    int result = 0;
    for (size_t at = 0; result == 0 && at < text.length; at += piece_size) {
        struct span piece = {text.start + at, MIN(piece_size, text.length - at)};
        result = k8s_split(&splitter, piece, collect, objects, &err);
    }
    struct span envelope = result == 0 ? span_of_buf(&splitter.envelope) : span_of("");
    json_t *outcome = json_pack("{s:o, s:b, s:o}", "objects", objects, "complete",
                                result == 0 && k8s_split_is_complete(&splitter), "envelope",
                                json_stringn_nocheck(envelope.start, envelope.length));
    k8s_split_reset(&splitter, mode);
    return outcome;
}

static json_t *expected_objects(json_t *document, enum k8s_split_mode mode)
{
    if (mode == K8S_SPLIT_WATCH)
        return json_pack("[O]", document);
    json_t *objects = json_array();
    JSON_EACH_MEMBER (key, member, document)
        JSON_EACH (item, member)
            if (json_is_object(item))
                json_array_append(objects, item);
    return objects;
}

static void check_mode(struct span input, json_t *document, enum k8s_split_mode mode)
{
    AUTO_JSON json_t *whole = split(input, mode, input.length);
    AUTO_JSON json_t *in_bytes = split(input, mode, 1);
    AUTO_JSON json_t *in_pieces = split(input, mode, 2 + input.length % 13);
    REQUIRE(json_equal(whole, in_bytes) && json_equal(whole, in_pieces));
    if (!json_is_object(document))
        return;

    AUTO_JSON json_t *expected = expected_objects(document, mode);
    const json_t *objects = json_at(whole, "objects");
    REQUIRE(json_true_at(whole, "complete"));
    REQUIRE(json_array_size(objects) == json_array_size(expected));
    JSON_EACH (text, objects)
        REQUIRE(reads_as((struct span){json_string_value(text), json_string_length(text)},
                         json_array_get(expected, text_index)));
}

void fuzz(struct span input)
{
    AUTO_JSON json_t *document = reference_parse(input);
    check_mode(input, document, K8S_SPLIT_WATCH);
    check_mode(input, document, K8S_SPLIT_LIST);
}
