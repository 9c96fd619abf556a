/* What Numaflow's controller accepts of a source or a sink, and its pods then refuse as they start.
 * The rules follow the Rust data plane of v1.8.3, which reads the spec by itself. */
#include "core/text.h"
#include "rollout/numaflow/validate/rules.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static void need_one_kind(const struct place *place, const char *const *kinds)
{
    need_one_of_list(place, kinds);
    if (place_has_of_list(place, kinds) > 1)
        place_record(place, place->problems->doubts,
                     "names several kinds, of which Numaflow runs one");
}

static void check_source(const struct frame *frame)
{
    const struct place *serving = MEMBER(frame->place, "serving");
    if (serving->value)
        note_slip(serving, "works only in a ServingPipeline; choose another source");
    else
        need_one_kind(frame->place, JSON_PATH("udsource", "generator", "http", "kafka", "nats",
                                              "jetstream", "pulsar", "sqs"));
}

static void check_sink(const struct frame *frame)
{
    const struct place *serve = MEMBER(frame->place, "serve");
    const struct place *udsink = MEMBER(frame->place, "udsink");
    if (serve->value)
        note_slip(serve, "works only in a ServingPipeline; choose another sink");
    else
        need_one_kind(frame->place,
                      JSON_PATH("udsink", "log", "blackhole", "kafka", "pulsar", "sqs"));
    if (udsink->value && place_is_blank(MEMBER(MEMBER(udsink, "container"), "image")))
        note_slip(MEMBER(MEMBER(udsink, "container"), "image"),
                  "is missing; set it to the image to run");
}

static void check_bypass(const struct frame *frame)
{
    const struct place *sink = MEMBER(frame->parent->place, "sink");
    for (const char *const *key = JSON_PATH("sink", "fallback", "onSuccess"); *key; key++) {
        const struct place *route = MEMBER(frame->place, *key);
        if (route->value && !json_at(route->value, "tags", "values"))
            note_slip(MEMBER(MEMBER(route, "tags"), "values"), "is missing; list the tags");
        if (route->value && !streq(*key, "sink") && !place_has(sink, *key))
            note_slip(route, "leads nowhere; add sink.%s, or remove it", *key);
    }
}

static void check_generator(const struct frame *frame)
{
    const struct place *blob = MEMBER(frame->place, "valueBlob");
    const struct place *duration = MEMBER(frame->place, "duration");
    AUTO_BUF struct buf bytes = {0};
    if (place_text(blob) &&
        buf_put_base64_decoded(&bytes, place_text(blob), &(struct error){0}) < 0)
        note_slip(blob, "must be in base64");
    if (place_duration(duration, 1) <= 0)
        note_slip(duration, "must be above 0");
}

static void check_http(const struct frame *frame)
{
    enum {
        HTTPS_PORT = 8443
    };
    const struct place *ports = MEMBER(frame->place, "ports");
    const struct place *plain = MEMBER(ports, "http");
    need_members(MEMBER(frame->place, "auth"), "token");
    need_range(plain, 1, UINT16_MAX);
    need_range(MEMBER(ports, "https"), 1, UINT16_MAX);
    if (json_int_or(plain->value, -1) == json_int_or(json_at(ports->value, "https"), HTTPS_PORT))
        note_slip(plain, "is the port of https too; choose another");
}

static bool is_deliver_policy(const char *text)
{
    char word[20];
    char number[24];
    char more;
    int64_t value;
    int words = sscanf(text, "%19s %23s %c", word, number, &more);
    if (words == 2)
        return (strcasecmp(word, "by_start_sequence") == 0 ||
                strcasecmp(word, "by_start_time") == 0) &&
               str_to_natural(number + strspn(number, "+-"), &value);
    for (const char *const *policy = JSON_PATH("all", "new", "last", "last_per_subject");
         words == 1 && *policy; policy++)
        if (strcasecmp(word, *policy) == 0)
            return true;
    return false;
}

static void check_jetstream(const struct frame *frame)
{
    const struct place *policy = MEMBER(frame->place, "deliver_policy");
    need_members(frame->place, "url", "stream");
    if (!str_empty(place_text(policy)) && !is_deliver_policy(place_text(policy)))
        note_slip(policy, "must be all, new, last, last_per_subject, \"by_start_sequence N\" or "
                          "\"by_start_time MILLISECONDS\"");
}

static void check_nats(const struct frame *frame)
{
    need_members(frame->place, "url", "subject");
}

static void check_nats_auth(const struct frame *frame)
{
    need_one_of(frame->place, "basic", "token", "nkey");
    need_members(MEMBER(frame->place, "basic"), "user", "password");
}

static void check_tls(const struct frame *frame)
{
    bool is_read = str_starts(frame->parent->type->name, "Kafka") ||
                   !json_true_at(frame->place->value, "insecureSkipVerify");
    if (is_read && place_has(frame->place, "certSecret"))
        need_members(frame->place, "keySecret");
}

static void check_kafka_sink(const struct frame *frame)
{
    need_members(frame->place, "brokers", "topic");
}

static void check_kafka_source(const struct frame *frame)
{
    need_members(frame->place, "brokers", "topic", "consumerGroup");
    const struct place *topic = MEMBER(frame->place, "topic");
    AUTO_FREE char *copy = xstrdup(str_or(place_text(topic), "none"));
    AUTO_JSON json_t *seen = json_object();
    for (char *rest = copy, *name; (name = strsep(&rest, ","));) {
        name += strspn(name, " ");
        name[strcspn(name, " ")] = '\0';
        if (!*name || json_at(seen, name)) {
            note_slip(topic, "lists a topic twice, or has a comma too many");
            return;
        }
        json_put_at(seen, json_true(), name);
    }
}

static void check_sasl(const struct frame *frame)
{
    static const struct {
        const char *mechanism, *settings;
    } rows[] = {{"PLAIN", "plain"},   {"SCRAM-SHA-256", "scramsha256"},
                {"GSSAPI", "gssapi"}, {"SCRAM-SHA-512", "scramsha512"},
                {"OAUTH", "oauth"},   {"OAUTHBEARER", "oauth"}};
    const char *mechanism = str_or(place_text(MEMBER(frame->place, "mechanism")), "");
    need_members(frame->place, "mechanism");
    for (size_t i = 0; i < COUNT(rows); i++) {
        if (strcasecmp(mechanism, rows[i].mechanism) != 0)
            continue;
        need_members(frame->place, rows[i].settings);
        if (!str_in(rows[i].settings, "gssapi", "oauth"))
            need_members(MEMBER(frame->place, rows[i].settings), "passwordSecret");
    }
}

static void check_sasl_plain(const struct frame *frame)
{
    need_members(frame->place, "userSecret");
}

static void check_gssapi(const struct frame *frame)
{
    need_members(frame->place, "usernameSecret", "authType");
}

static void check_oauth(const struct frame *frame)
{
    need_members(frame->place, "clientID", "clientSecret");
}

static void check_pulsar_auth(const struct frame *frame)
{
    need_one_of(frame->place, "token", "basicAuth");
    if (!place_has(frame->place, "token"))
        need_members(MEMBER(frame->place, "basicAuth"), "username", "password");
}

static void check_sqs(const struct frame *frame)
{
    need_range(MEMBER(frame->place, "visibilityTimeout"), 0, 43200);
    need_range(MEMBER(frame->place, "waitTimeSeconds"), 0, 20);
    need_range(MEMBER(frame->place, "maxNumberOfMessages"), 1, 10);
}

void check_connector(const struct frame *frame)
{
    static const struct type_rule rules[] = {
        {"Bypass", check_bypass},
        {"GeneratorSource", check_generator},
        {"Gssapi", check_gssapi},
        {"HttpSource", check_http},
        {"JetStreamSource", check_jetstream},
        {"KafkaSink", check_kafka_sink},
        {"KafkaSource", check_kafka_source},
        {"NatsAuth", check_nats_auth},
        {"NatsSource", check_nats},
        {"PulsarAuth", check_pulsar_auth},
        {"Sasl", check_sasl},
        {"SaslOauth", check_oauth},
        {"SaslPlain", check_sasl_plain},
        {"Sink", check_sink},
        {"SinkTarget", check_sink},
        {"Source", check_source},
        {"SqsSource", check_sqs},
        {"Tls", check_tls},
    };
    apply_type_rule(frame, rules, COUNT(rules));
}
