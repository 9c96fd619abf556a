#include "rollout/numaflow/change/findings.h"

#include "core/table.h"
#include "heal/path.h"

#include <xxhash.h>

/* A path, known by its hash, with the gravest finding at it, within it and of its order. Were two
 * paths to collide, a difference could only get a graver class. */
struct finding_node {
    XXH64_hash_t path;
    const json_t *at, *within, *order;
    UT_hash_handle hh;
};

static XXH64_hash_t path_below(XXH64_hash_t path, const json_t *step)
{
    json_int_t index = json_integer_value(step);
    const char *text = json_is_array(step) ? path_step_name(step) : json_string_value(step);
    XXH64_hash_t seed = path + json_typeof(step);
    return text ? XXH3_64bits_withSeed(text, strlen(text), seed)
                : XXH3_64bits_withSeed(&index, sizeof index, seed);
}

static struct finding_node *find(const struct findings *index, XXH64_hash_t path)
{
    struct finding_node *node;
    HASH_FIND(hh, index->nodes, &path, sizeof path, node);
    return node;
}

static struct finding_node *make(struct findings *index, XXH64_hash_t path)
{
    struct finding_node *node = find(index, path);
    if (!node) {
        node = xcalloc(1, sizeof *node);
        node->path = path;
        HASH_ADD(hh, index->nodes, path, sizeof path, node);
    }
    return node;
}

static const json_t *graver(const json_t *finding, const json_t *rival)
{
    if (!finding || !rival)
        return finding ? finding : rival;
    return change_class_of(rival) > change_class_of(finding) ? rival : finding;
}

void findings_free(struct findings *index)
{
    struct finding_node *node = index->nodes;
    HASH_CLEAR(hh, index->nodes);
    for (struct finding_node *next; node; node = next) {
        next = node->hh.next;
        free(node);
    }
}

void findings_add(struct findings *index, const json_t *findings)
{
    JSON_EACH (finding, findings) {
        const json_t *path = json_at(finding, "path");
        struct finding_node *node = make(index, 0);
        JSON_EACH (step, path) {
            node->within = graver(node->within, finding);
            node = make(index, path_below(node->path, step));
        }
        /* That a list is in another order says nothing about its items. */
        const json_t **slot = json_true_at(finding, "reordered") ? &node->order : &node->at;
        *slot = graver(*slot, finding);
    }
}

const json_t *findings_gravest(const struct findings *index, const json_t *difference)
{
    const json_t *path = json_at(difference, "path");
    const struct finding_node *node = find(index, 0);
    const json_t *found = node ? node->at : NULL;
    JSON_EACH (step, path) {
        node = node ? find(index, path_below(node->path, step)) : NULL;
        found = graver(found, node ? node->at : NULL);
    }
    if (json_true_at(difference, "reordered"))
        return node ? graver(node->order, node->at) : NULL;
    return node ? graver(graver(found, node->within), node->order) : found;
}
