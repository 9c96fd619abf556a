#include "k8s/lease.h"

#include "core/clock.h"
#include "core/log.h"
#include "core/loop.h"
#include "core/parse.h"
#include "core/text.h"
#include "k8s/object.h"

#include <inttypes.h>

struct k8s_lease {
    struct k8s_client *client;
    struct k8s_lease_options options;
    char *identity;
    uv_timer_t *next_try, *expiry;
    struct k8s_call *call;
    enum k8s_verb verb;
    msec_t sent_at;

    json_t *record; /* as last seen, or NULL */
    msec_t seen_at; /* when it last changed */
    msec_t held_until;
    bool leads, releasing;
    int reported; /* the last status that was logged as a failure */
};

/* client-go's 10 s and 2 s, for its 15 s. */
static msec_t renew_deadline(const struct k8s_lease *lease)
{
    return lease->options.duration * 2 / 3;
}

static msec_t retry_period(const struct k8s_lease *lease)
{
    return lease->options.duration * 2 / 15;
}

static const char *holder_of(const json_t *record)
{
    return str_or(json_str_at(record, "spec", "holderIdentity"), NULL);
}

static bool names_us(const struct k8s_lease *lease)
{
    return streq(holder_of(lease->record), lease->identity);
}

static void set_leads(struct k8s_lease *lease, bool leads)
{
    if (lease->leads == leads)
        return;
    lease->leads = leads;
    const struct k8s_lease_options *options = &lease->options;
    if (leads)
        log_info("leading, with Lease %s/%s", options->namespace, options->name);
    else if (!lease->releasing)
        log_warn("lost Lease %s/%s; standing by", options->namespace, options->name);
    options->changed(options->context, leads);
}

static void on_expiry(uv_timer_t *timer)
{
    set_leads(timer->data, false);
}

static void on_reply(void *context, const struct k8s_reply *reply);

static void send_request(struct k8s_lease *lease, enum k8s_verb verb, const json_t *body)
{
    k8s_cancel(lease->call);
    lease->verb = verb;
    lease->sent_at = clock_steady();
    lease->call = k8s_send(lease->client,
                           &(struct k8s_request){verb, &k8s_leases, lease->options.namespace,
                                                 lease->options.name, .body = body},
                           on_reply, lease);
}

static void write_record(struct k8s_lease *lease)
{
    AUTO_JSON json_t *record =
        lease->record ? json_deep_copy(lease->record)
                      : k8s_object_new(&k8s_leases, lease->options.namespace, lease->options.name);
    AUTO_JSON json_t *now = json_string(timestamp_format_micro(clock_wall()).text);
    if (!names_us(lease)) {
        int64_t transitions = json_int_at(record, "spec", "leaseTransitions") + !!lease->record;
        json_put_at(record, json_integer(transitions), "spec", "leaseTransitions");
        json_put_at(record, json_incref(now), "spec", "acquireTime");
    }
    json_put_at(record, json_incref(now), "spec", "renewTime");
    json_put_at(record, json_string(lease->releasing ? "" : lease->identity), "spec",
                "holderIdentity");
    json_put_at(record, json_integer(lease->releasing ? 1 : lease->options.duration / SECOND),
                "spec", "leaseDurationSeconds");
    json_remove_at(record, "metadata", "managedFields");
    send_request(lease, lease->record ? K8S_UPDATE : K8S_CREATE, record);
}

/* Takes the reference to `record`. */
static void observe(struct k8s_lease *lease, json_t *record)
{
    const char *holder = holder_of(record);
    if (holder && !streq(holder, lease->identity) && !streq(holder, holder_of(lease->record)))
        log_info("standing by: Lease %s/%s is held by %s", lease->options.namespace,
                 lease->options.name, holder);
    if (!json_equal(json_at(record, "spec"), json_at(lease->record, "spec")))
        lease->seen_at = clock_steady();
    json_decref(lease->record);
    lease->record = record;
    if (holder && !names_us(lease))
        set_leads(lease, false);
}

static bool may_write(const struct k8s_lease *lease)
{
    if (lease->releasing || names_us(lease))
        return names_us(lease);
    msec_t duration = json_int_at(lease->record, "spec", "leaseDurationSeconds") * SECOND;
    return !holder_of(lease->record) || clock_steady() >= lease->seen_at + duration;
}

static void on_reply(void *context, const struct k8s_reply *reply)
{
    struct k8s_lease *lease = context;
    lease->call = NULL;
    bool absent = reply->status == HTTP_NOT_FOUND && lease->verb != K8S_CREATE;
    if (reply->status == HTTP_CONFLICT) {
        send_request(lease, K8S_GET, NULL);
        return;
    }
    if (reply->problem && !absent) {
        if (reply->status != HTTP_NO_REPLY && reply->status != lease->reported)
            log_error("cannot %s Lease %s/%s: %s; retrying", k8s_verb_name(lease->verb),
                      lease->options.namespace, lease->options.name, reply->problem);
        lease->reported = reply->status;
        return;
    }
    observe(lease, absent ? NULL : json_parse(reply->body, NULL));
    /* A bid that was on its way when the release began has won a Lease that must go back. */
    if (absent || lease->verb == K8S_GET || lease->releasing) {
        if (may_write(lease))
            write_record(lease);
    } else if (names_us(lease)) {
        /* From when it was sent: a rival may have seen the write long before this reply. */
        lease->reported = 0;
        set_leads(lease, k8s_lease_is_held(lease)); /* the timer may not have had its turn */
        lease->held_until = lease->sent_at + renew_deadline(lease);
        timer_after(lease->expiry, lease->held_until - clock_steady(), on_expiry);
        set_leads(lease, clock_steady() < lease->held_until);
    }
}

static void try_again(uv_timer_t *timer)
{
    struct k8s_lease *lease = timer->data;
    msec_t period = retry_period(lease);
    timer_after(timer, lease->leads ? period : clock_jitter(period, period / 5), try_again);
    if (lease->call && clock_steady() - lease->sent_at < renew_deadline(lease) / 2)
        return;
    if (names_us(lease))
        write_record(lease);
    else
        send_request(lease, K8S_GET, NULL);
}

static char *new_identity(void)
{
    char host[UV_MAXHOSTNAMESIZE] = "trimtab";
    size_t size = sizeof host;
    uint64_t unique = (uint64_t)clock_wall() ^ ((uint64_t)uv_os_getpid() << 40);
    uv_os_gethostname(host, &size);
    uv_random(NULL, NULL, &unique, sizeof unique, 0, NULL);
    return xasprintf("%s_%016" PRIx64, host, unique);
}

struct k8s_lease *k8s_lease_start(struct k8s_client *client, struct k8s_lease_options options)
{
    struct k8s_lease *lease = xmalloc(sizeof *lease);
    *lease = (struct k8s_lease){client, options, new_identity()};
    lease->next_try = timer_new(k8s_client_loop(client), lease);
    lease->expiry = timer_new(k8s_client_loop(client), lease);
    try_again(lease->next_try);
    return lease;
}

void k8s_lease_free(struct k8s_lease *lease)
{
    if (!lease)
        return;
    k8s_cancel(lease->call);
    handle_free(lease->next_try);
    handle_free(lease->expiry);
    json_decref(lease->record);
    free(lease->identity);
    free(lease);
}

bool k8s_lease_is_held(const struct k8s_lease *lease)
{
    return lease->leads && clock_steady() < lease->held_until;
}

bool k8s_lease_release(struct k8s_lease *lease)
{
    if (!lease->releasing) {
        lease->releasing = true;
        set_leads(lease, false);
        if (names_us(lease))
            write_record(lease);
    }
    return !names_us(lease) && (!lease->call || lease->verb == K8S_GET);
}
