/* The shape of a Pipeline, in time linear in its vertices and edges. Each stage runs only if the
 * one before found nothing, so that one misspelt name is one problem. */
#include "core/table.h"
#include "k8s/object.h"
#include "rollout/numaflow/validate/rules.h"

struct node {
    struct place place;
    const char *name;
    bool is_source, is_sink, is_reduce;
    struct edge *out, *in;
    bool reached;
    size_t unsorted_inputs;
    struct node *next_pending;
};

struct edge {
    struct node *from, *to;
    struct edge *next_out, *next_in;
};

struct graph {
    const struct place *vertices;
    struct node *nodes;
    size_t count;
    struct edge *edges;
    json_t *by_name;   /* a vertex's name -> its index */
    json_t *by_joined; /* the names of an edge's ends, run together -> its index */
};

static void graph_free(struct graph *graph)
{
    free(graph->nodes);
    free(graph->edges);
    json_decref(graph->by_name);
    json_decref(graph->by_joined);
}

static bool add_name(struct graph *graph, struct node *node)
{
    const struct place *name = MEMBER(&node->place, "name");
    node->name = place_text(name);
    if (!require_text(name, "a name for the vertex"))
        return false;
    if (!k8s_is_dns_label(node->name))
        return refuse(name, "must be at most 63 lower-case letters, digits and '-', start with a "
                            "letter and not end with '-'");
    if (json_object_get(graph->by_name, node->name))
        return refuse(name, "another vertex is named \"%s\"; rename one", node->name);
    json_object_set_new_nocheck(graph->by_name, node->name, json_integer(node - graph->nodes));
    return true;
}

static bool add_nodes(struct graph *graph)
{
    bool valid = true;
    for (size_t i = 0; i < graph->count; i++) {
        struct node *node = &graph->nodes[i];
        node->place = place_item(graph->vertices, i);
        node->is_source = place_has(&node->place, "source");
        node->is_sink = place_has(&node->place, "sink");
        node->is_reduce = json_at(node->place.value, "udf", "groupBy") != NULL;
        valid &= add_name(graph, node);
        if (place_has_of(&node->place, "source", "udf", "sink") != 1)
            valid = refuse(&node->place, "must have exactly one of source, udf and sink");
    }
    return valid;
}

static struct node *find_end(const struct graph *graph, const struct place *end)
{
    if (!require_text(end, "the name of a vertex"))
        return NULL;
    const char *name = place_text(end);
    const json_t *index = name ? json_object_get(graph->by_name, name) : NULL;
    if (index)
        return &graph->nodes[json_integer_value(index)];
    if (k8s_is_label_value(name))
        refuse(end, "no vertex is named \"%s\"; correct the name or add the vertex", name);
    else
        refuse(end, "no vertex has this name; correct it");
    return NULL;
}

/* Numaflow tells edges apart by their ends run together, so a->bc clashes with ab->c. */
static bool check_unique(struct graph *graph, const struct place *place, const struct edge *edge)
{
    AUTO_BUF struct buf joined = {0};
    buf_puts(&joined, edge->from->name);
    buf_puts(&joined, edge->to->name);
    const json_t *earlier = json_object_get(graph->by_joined, buf_text(&joined));
    if (!earlier) {
        json_object_set_new_nocheck(graph->by_joined, buf_text(&joined),
                                    json_integer(edge - graph->edges));
        return true;
    }
    const struct edge *other = &graph->edges[json_integer_value(earlier)];
    if (other->from == edge->from)
        return refuse(place, "repeats the edge from \"%s\" to \"%s\"; remove one", edge->from->name,
                      edge->to->name);
    return refuse(place,
                  "Numaflow cannot tell it from the edge from \"%s\" to \"%s\", as both spell "
                  "\"%s\"; rename one of the vertices",
                  other->from->name, other->to->name, buf_text(&joined));
}

static bool add_edge(struct graph *graph, const struct place *place)
{
    struct edge *edge = &graph->edges[place->index];
    edge->from = find_end(graph, MEMBER(place, "from"));
    edge->to = find_end(graph, MEMBER(place, "to"));
    if (!edge->from || !edge->to)
        return false;
    LL_PREPEND2(edge->from->out, edge, next_out);
    LL_PREPEND2(edge->to->in, edge, next_in);
    if (edge->from->is_sink)
        return refuse(MEMBER(place, "from"), "\"%s\" is a sink, which no edge can leave",
                      edge->from->name);
    if (edge->to->is_source)
        return refuse(MEMBER(place, "to"), "\"%s\" is a source, which no edge can enter",
                      edge->to->name);
    return check_unique(graph, place, edge);
}

static bool add_edges(struct graph *graph, const struct place *edges)
{
    if (place_count(edges) == 0)
        return refuse(edges, "is missing or empty; join the vertices with edges");
    graph->edges = xcalloc(place_count(edges), sizeof *graph->edges);
    bool valid = true;
    for (size_t i = 0; i < place_count(edges); i++)
        valid &= add_edge(graph, ITEM(edges, i));
    return valid;
}

static bool check_roles(const struct graph *graph)
{
    bool has_source = false;
    bool has_sink = false;
    for (size_t i = 0; i < graph->count; i++) {
        has_source |= graph->nodes[i].is_source;
        has_sink |= graph->nodes[i].is_sink;
    }
    if (!has_source)
        refuse(graph->vertices, "has no source; add a vertex with one");
    if (!has_sink)
        refuse(graph->vertices, "has no sink; add a vertex with one");
    return has_source && has_sink;
}

static bool check_loose_ends(const struct graph *graph)
{
    bool valid = true;
    for (size_t i = 0; i < graph->count; i++) {
        const struct node *node = &graph->nodes[i];
        if (!node->is_source && !node->in)
            valid = refuse(&node->place, "no edge leads to it; add one, or remove the vertex");
        else if (!node->is_sink && !node->out)
            valid = refuse(&node->place, "no edge leaves it; add one, or remove the vertex");
    }
    return valid;
}

static void push(struct node **pending, struct node *node)
{
    node->next_pending = *pending;
    *pending = node;
}

static struct node *pop(struct node **pending)
{
    struct node *node = *pending;
    if (node)
        *pending = node->next_pending;
    return node;
}

static void reach(struct node **pending, struct node *node)
{
    if (!node->reached)
        push(pending, node);
    node->reached = true;
}

/* Marks whatever can be reached from `start`: along the edges, and against them if `both_ways`. */
static void flood(struct node *start, bool both_ways)
{
    struct node *pending = NULL;
    reach(&pending, start);
    for (const struct node *node; (node = pop(&pending));) {
        for (const struct edge *edge = node->out; edge; edge = edge->next_out)
            reach(&pending, edge->to);
        for (const struct edge *edge = node->in; both_ways && edge; edge = edge->next_in)
            reach(&pending, edge->from);
    }
}

static bool check_connected(struct graph *graph)
{
    flood(&graph->nodes[0], true);
    for (size_t i = 0; i < graph->count; i++)
        if (!graph->nodes[i].reached)
            return refuse(&graph->nodes[i].place,
                          "is not connected to \"%s\"; join the two parts, or give each a rollout "
                          "of its own",
                          graph->nodes[0].name);
    return true;
}

/* Sorts what the sources reach topologically. A vertex that is left with unsorted inputs lies in
 * or after a cycle. Numaflow overlooks a cycle that no source feeds, and so does this. */
static void sort_from_sources(struct graph *graph)
{
    struct node *end = graph->nodes + graph->count;
    for (struct node *node = graph->nodes; node < end; node++)
        node->reached = false;
    for (struct node *node = graph->nodes; node < end; node++)
        if (node->is_source)
            flood(node, false);

    struct node *pending = NULL;
    for (struct node *node = graph->nodes; node < end; node++) {
        for (const struct edge *edge = node->in; edge; edge = edge->next_in)
            node->unsorted_inputs += edge->from->reached;
        if (node->is_source)
            push(&pending, node);
    }
    for (const struct node *node; (node = pop(&pending));)
        for (const struct edge *edge = node->out; edge; edge = edge->next_out)
            if (--edge->to->unsorted_inputs == 0)
                push(&pending, edge->to);
}

static void check_cycles(struct graph *graph)
{
    sort_from_sources(graph);
    for (size_t i = 0; i < graph->count; i++)
        if (graph->nodes[i].is_reduce && graph->nodes[i].unsorted_inputs > 0)
            refuse(&graph->nodes[i].place,
                   "a reduce cannot be in or after a cycle, whose messages would miss their "
                   "windows; break the cycle or move the reduce before it");
}

void check_graph(const struct place *spec)
{
    const struct place *vertices = MEMBER(spec, "vertices");
    size_t count = place_count(vertices);
    if (count == 0) {
        refuse(vertices, "is missing or empty; a pipeline needs a source and a sink");
        return;
    }
    CLEANUP(graph_free) struct graph graph = {.vertices = vertices, .count = count};
    graph.nodes = xcalloc(count, sizeof *graph.nodes);
    graph.by_name = json_object();
    graph.by_joined = json_object();
    if (add_nodes(&graph) && check_roles(&graph) && add_edges(&graph, MEMBER(spec, "edges")) &&
        check_loose_ends(&graph) && check_connected(&graph))
        check_cycles(&graph);
}
