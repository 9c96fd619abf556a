/* A history is steps separated by commas. A step is a verb and, for most, an object written as its
 * name, its UID and its version: "event ax5" is version 5 of the object named a with UID x. */
#include "k8s/cache.h"
#include "tests/unit/support.h"

#include <string.h>

#define AUTO_RIG CLEANUP(rig_stop)

struct rig {
    struct k8s_cache *cache;
    const char *namespace; /* of the objects in the next steps */
    const char *scope;     /* of the next lists */
    struct buf told;       /* each change, such as "ax1>ax2" or "ax2>" */
};

static void put_member(struct buf *out, struct span object, const char *key)
{
    char text[32];
    buf_puts(out, scan_string(scan_at(object, "metadata", key), text, sizeof text));
}

static void put_object(struct buf *out, struct span object)
{
    put_member(out, object, "name");
    put_member(out, object, "uid");
    put_member(out, object, "resourceVersion");
}

static void on_change(void *context, const struct k8s_change *change)
{
    struct rig *rig = context;
    assert_ptr_equal(k8s_cache_get(rig->cache, change->namespace, change->name).start,
                     change->after.start);
    buf_separate(&rig->told, " ");
    put_object(&rig->told, change->before);
    buf_putc(&rig->told, '>');
    put_object(&rig->told, change->after);
    buf_puts(&rig->told, change->listed ? "(listed)" : "");
    buf_puts(&rig->told, change->own ? "(own)" : "");
}

static bool trim(struct buf *text)
{
    scan_cut_path(text, JSON_PATH("bulk"));
    return !scan_at(span_of_buf(text), "metadata", "unwanted").start;
}

static void index_by_uid(struct span text, struct k8s_tags *tags)
{
    char uid[8];
    k8s_tags_add(tags, scan_string(scan_at(text, "metadata", "uid"), uid, sizeof uid));
}

static void rig_start(struct rig *rig)
{
    rig->namespace = "n";
    rig->cache = k8s_cache_new((struct k8s_cache_hooks){trim, index_by_uid, on_change, rig});
}

static void rig_stop(struct rig *rig)
{
    k8s_cache_free(rig->cache);
    buf_free(&rig->told);
}

/* After the version, "!" marks a deletion held by a finalizer, "." one that is held by none, and
 * "?" an object that trim() turns away. */
static char *object_text(const char *namespace, const char *word)
{
    const char *more = "";
    if (strchr(word, '!'))
        more = ",\"deletionTimestamp\":\"t\",\"finalizers\":[\"f\"]";
    else if (strchr(word, '.'))
        more = ",\"deletionTimestamp\":\"t\",\"finalizers\":[]";
    else if (strchr(word, '?'))
        more = ",\"unwanted\":true";
    return xasprintf("{\"bulk\":1,\"metadata\":{\"namespace\":\"%s\",\"name\":\"%c\","
                     "\"uid\":\"%c\",\"resourceVersion\":\"%.*s\"%s}}",
                     namespace, word[0], word[1], (int)strcspn(word + 2, "!.?"), word + 2, more);
}

static void play_object(struct rig *rig, const char *verb, const char *word)
{
    AUTO_FREE char *text = object_text(rig->namespace, word);
    if (streq(verb, "item"))
        k8s_cache_list_item(rig->cache, span_of(text));
    else if (streq(verb, "reply"))
        k8s_cache_reply(rig->cache, span_of(text));
    else if (streq(verb, "gone"))
        k8s_cache_reply_gone(rig->cache, rig->namespace, (char[]){word[0], 0}, word + 1);
    else if (str_in(verb, "event", "deleted"))
        k8s_cache_event(rig->cache, span_of(text), streq(verb, "deleted"));
    else
        fail_msg("unknown verb %s", verb);
}

static void play(struct rig *rig, const char *history)
{
    AUTO_FREE char *copy = xstrdup(history);
    for (char *rest = copy, *step; (step = strsep(&rest, ","));) {
        step += strspn(step, " ");
        const char *verb = strsep(&step, " ");
        if (!step)
            k8s_cache_list_begin(rig->cache, rig->scope);
        else if (streq(verb, "end"))
            k8s_cache_list_end(rig->cache, rig->scope, step);
        else
            play_object(rig, verb, step);
    }
}

static void visit(void *found, const char *namespace, const char *name, struct span text)
{
    (void)name;
    buf_separate(found, " ");
    buf_printf(found, "%s/", namespace);
    put_object(found, text);
}

static void assert_holds(struct rig *rig, const char *namespace, const char *tag,
                         const char *expected)
{
    AUTO_BUF struct buf found = {0};
    k8s_cache_each(rig->cache, namespace, tag, visit, &found);
    assert_string_equal(buf_text(&found), expected);
}

struct history {
    const char *name, *steps, *told;
};

/* Each history starts from a list of version 2 that held ax1. */
static void expect_history(const struct history *history)
{
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig);
    play(&rig, "list, item ax1, end 2");
    buf_truncate(&rig.told, 0);
    play(&rig, history->steps);
    expect_text(history->name, buf_text(&rig.told), history->told);
}

TEST(replies_and_events_never_go_back_in_time)
{
    static const struct history rows[] = {
        {"the watch alone", "event ax3, event by4, deleted ax5", "ax1>ax3 >by4 ax3>"},
        {"a reply outlasts older events", "reply ax5, event ax3, event ax5, event ax6",
         "ax1>ax5(own) ax5>ax6"},
        {"versions are numbers", "reply ax10, event ax9", "ax1>ax10(own)"},
        {"a late reply", "event ax4, reply ax3", "ax1>ax4"},
        {"replies out of order", "reply ax4, reply ax3", "ax1>ax4(own)"},
        {"a late reply about a deleted object", "event ax3, deleted ax4, reply ax3",
         "ax1>ax3 ax3>"},
        {"a reply about a successor", "reply ay5, event ax3, deleted ax4, event ay5, deleted ay6",
         "ax1>ay5(own) ay5>"},
        {"a deleted object stays gone", "gone ax, event ax3, reply ax4, deleted ax5", "ax1>(own)"},
        {"its name is used again", "gone ax, deleted ax3, event ay4", "ax1>(own) >ay4"},
        {"and by us first", "gone ax, reply ay4, deleted ax3, event ay4", "ax1>(own) >ay4(own)"},
        {"a late deletion spares a successor", "deleted ax3, event ay4, gone ax", "ax1> >ay4"},
        {"the last finalizer goes", "reply ax3!, reply ax3., event ax3!", "ax1>ax3(own) ax3>(own)"},
        {"an object becomes unwanted and wanted", "event ax3?, event ax4", "ax1> >ax4"},
        {"a reply makes it unwanted", "reply ax4?, event ax3, event ax4?, event ax5",
         "ax1>(own) >ax5"},
        {"versions that are not numbers", "reply ax+b, event ax+a", "ax1>ax+a"},
    };
    EACH_ROW (row, rows)
        expect_history(row);
}

TEST(a_list_makes_up_for_missed_events)
{
    static const struct history rows[] = {
        {"nothing changed", "list, item ax1, end 9", ""},
        {"changed and added", "list, item ax3, item by4, end 9", "ax1>ax3(listed) >by4(listed)"},
        {"deleted", "list, end 9", "ax1>(listed)"},
        {"replaced", "list, item ay4, end 9", "ax1>ay4(listed)"},
        {"an unfinished list removes nothing", "list, list, item ax1, end 9", ""},
        {"a list begun again forgets its items", "list, item ax1, list, end 9", "ax1>(listed)"},
        {"a restored server", "reply ax8, list, item ax1, end 2, reply ax3",
         "ax1>ax8(own) ax8>ax1(listed) ax1>ax3(own)"},
        {"updated during the list", "list, reply ax10, item ax3, end 9", "ax1>ax10(own)"},
        {"created during the list", "list, item ax1, reply by10, end 9, event by10", ">by10(own)"},
        {"deleted during the list", "list, gone ax, item ax3, end 9, deleted ax10", "ax1>(own)"},
        {"created and deleted before it", "list, item ax1, reply by3, end 9",
         ">by3(own) by3>(listed)"},
        {"a reply older than the list", "list, item ax1, end 9, reply by3", ""},
    };
    EACH_ROW (row, rows)
        expect_history(row);
}

TEST(watches_of_namespaces_share_a_cache)
{
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig);
    rig.namespace = rig.scope = "slow";
    play(&rig, "list, item ax1, end 2");
    rig.namespace = rig.scope = "fast";
    play(&rig, "list, item ay3, end 50, reply bz10");
    rig.namespace = "slow";
    play(&rig, "reply bz10");
    assert_holds(&rig, NULL, NULL, "slow/ax1 fast/ay3 slow/bz10");
    assert_holds(&rig, "fast", NULL, "fast/ay3");
}

TEST(the_index_follows_every_change)
{
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig);
    play(&rig, "event ax1, event bx2, event cy3");
    assert_holds(&rig, "n", "x", "n/ax1 n/bx2");
    assert_holds(&rig, "other", "x", "");
    play(&rig, "event ay4, gone bx");
    assert_holds(&rig, "n", "x", "");
    assert_holds(&rig, "n", "y", "n/cy3 n/ay4");
    assert_holds(&rig, NULL, NULL, "n/ay4 n/cy3");
}

TEST(text_is_trimmed_and_needs_a_name)
{
    AUTO_RIG struct rig rig = {0};
    rig_start(&rig);
    k8s_cache_reply(rig.cache, span_of("{\"kind\":\"Status\",\"metadata\":{}}"));
    k8s_cache_event(rig.cache, span_of("{"), false);
    play(&rig, "event ax1");
    assert_holds(&rig, NULL, NULL, "n/ax1");
    assert_true(str_starts(k8s_cache_get(rig.cache, "n", "a").start, "{\"metadata\""));
    assert_null(k8s_cache_get(rig.cache, "n", NULL).start);
}

TEST(tags_are_distinct_and_bounded)
{
    static const char *const words[] = {"a", "", NULL, "a", "b", "c", "d", "e"};
    struct k8s_tags tags = {0};
    EACH_ROW (word, words)
        k8s_tags_add(&tags, *word);
    assert_int_equal(tags.count, 5);
    for (char word[] = "f"; word[0] <= 'z'; word[0]++)
        k8s_tags_add(&tags, word);
    assert_int_equal(tags.count, K8S_TAG_LIMIT);
    assert_int_equal(tags.tag[K8S_TAG_LIMIT - 1][0], 'a' + K8S_TAG_LIMIT - 1);
}

RUN_TESTS(cmocka_unit_test(replies_and_events_never_go_back_in_time),
          cmocka_unit_test(a_list_makes_up_for_missed_events),
          cmocka_unit_test(watches_of_namespaces_share_a_cache),
          cmocka_unit_test(the_index_follows_every_change),
          cmocka_unit_test(text_is_trimmed_and_needs_a_name),
          cmocka_unit_test(tags_are_distinct_and_bounded))
