#include "tests/sim/ledger.h"

#include "core/table.h"

struct account {
    char *key; /* namespace/pipeline */
    struct flow flow;
    UT_hash_handle hh;
};

struct ledger {
    struct account *accounts;
    json_t *users; /* by namespace, then ISB: an object whose keys are pipelines */
};

struct ledger *ledger_new(void)
{
    struct ledger *ledger = xcalloc(1, sizeof *ledger);
    ledger->users = json_object();
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    struct account *account = ledger->accounts;
    HASH_CLEAR(hh, ledger->accounts);
    for (struct account *next; account; account = next) {
        next = account->hh.next;
        flow_free(&account->flow);
        free(account->key);
        free(account);
    }
    json_decref(ledger->users);
    free(ledger);
}

struct flow *ledger_flow(struct ledger *ledger, const char *namespace, const char *pipeline,
                         msec_t now)
{
    AUTO_FREE char *key = xasprintf("%s/%s", namespace, pipeline);
    struct account *account;
    HASH_FIND_STR(ledger->accounts, key, account);
    if (!account) {
        account = xcalloc(1, sizeof *account);
        account->key = TAKE(key);
        HASH_ADD_KEYPTR(hh, ledger->accounts, account->key, strlen(account->key), account);
    }
    flow_advance(&account->flow, now);
    return &account->flow;
}

void ledger_create_buffer(struct ledger *ledger, const char *namespace, const char *pipeline,
                          const char *isb, const char *buffer, msec_t now)
{
    flow_create_buffer(ledger_flow(ledger, namespace, pipeline, now), isb, buffer);
    json_put_at(ledger->users, json_true(), namespace, isb, pipeline);
}

void ledger_delete_isb(struct ledger *ledger, const char *namespace, const char *isb, msec_t now)
{
    JSON_EACH_MEMBER (pipeline, present, json_at(ledger->users, namespace, isb))
        flow_delete_buffer(ledger_flow(ledger, namespace, pipeline, now), isb, NULL);
    json_remove_at(ledger->users, namespace, isb);
}

struct flow_totals ledger_totals(struct ledger *ledger, msec_t now)
{
    struct flow_totals sum = {0};
    for (struct account *account = ledger->accounts; account; account = account->hh.next) {
        flow_advance(&account->flow, now);
        struct flow_totals totals = flow_totals(&account->flow);
        sum.produced += totals.produced;
        sum.delivered += totals.delivered;
        sum.lost += totals.lost;
        sum.buffered += totals.buffered;
    }
    return sum;
}

static json_t *totals_report(struct flow_totals totals)
{
    return json_pack("{s:I, s:I, s:I, s:I}", "produced", (json_int_t)totals.produced, "delivered",
                     (json_int_t)totals.delivered, "lost", (json_int_t)totals.lost, "buffered",
                     (json_int_t)totals.buffered);
}

json_t *ledger_report(struct ledger *ledger, msec_t now)
{
    json_t *report = totals_report(ledger_totals(ledger, now));
    json_put_at(report, json_object(), "pipelines");
    for (const struct account *account = ledger->accounts; account; account = account->hh.next) {
        json_t *entry = totals_report(flow_totals(&account->flow));
        json_put_at(entry, messages_report(&account->flow.lost), "lostNumbers");
        json_put_at(report, entry, "pipelines", account->key);
    }
    return report;
}
