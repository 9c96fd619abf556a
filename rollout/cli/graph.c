#include "rollout/cli/graph.h"

#include "core/text.h"
#include "rollout/api/limits.h"
#include "rollout/cli/terminal.h"
#include "rollout/numaflow/pipeline.h"

#include <string.h>

enum {
    /* An edge that finds no free lane is named below its vertex, as one that leads back is. */
    LANE_COUNT = 12,
    NAME_WIDTH_LIMIT = 24,
    DETAIL_LIMIT = 30
};

struct drawing {
    struct buf *out;
    json_t *targets; /* by vertex: the names that its edges lead to */
    json_t *visits;  /* by vertex, while edges are counted: whether the search is still below it */
    json_t *waiting; /* by vertex not yet drawn: how many edges have yet to reach it */
    const char *lanes[LANE_COUNT]; /* the vertex that each leads to, or NULL */
    size_t name_width;
};

static size_t lanes_in_use(const struct drawing *drawing)
{
    size_t count = LANE_COUNT;
    while (count > 0 && !drawing->lanes[count - 1])
        count--;
    return count;
}

static const char *branch_glyph(bool forks, bool goes_on)
{
    if (forks)
        return goes_on ? "┬" : "╮";
    return goes_on ? "┴" : "╯";
}

/* A row that joins the lanes in the mask `others` to lane `own`, which is left of them all. */
static void put_junction(const struct drawing *drawing, size_t own, unsigned others, bool forks)
{
    const char *gap = "  ";
    for (size_t i = 0; i < lanes_in_use(drawing); i++) {
        bool goes_on = i >= own && others >> (i + 1);
        const char *next_gap = goes_on ? "─" : " ";
        const char *glyph = drawing->lanes[i] ? "│" : next_gap;
        if (i == own)
            glyph = "├";
        else if (others & (1U << i))
            glyph = branch_glyph(forks, goes_on);
        buf_printf(drawing->out, "%s%s", gap, glyph);
        gap = next_gap;
    }
    buf_putc(drawing->out, '\n');
}

/* Returns the lane in which the vertex stands, having merged the others that lead to it. */
static size_t arrive(struct drawing *drawing, const char *name)
{
    size_t own = 0;
    while (own < LANE_COUNT && !streq(drawing->lanes[own], name))
        own++;
    if (own == LANE_COUNT)
        for (own = 0; own < LANE_COUNT - 1 && drawing->lanes[own];)
            own++;
    unsigned others = 0;
    for (size_t i = own + 1; i < LANE_COUNT; i++)
        others |= streq(drawing->lanes[i], name) ? 1U << i : 0;
    if (others)
        put_junction(drawing, own, others, false);
    for (size_t i = own; i < LANE_COUNT; i++)
        if (streq(drawing->lanes[i], name))
            drawing->lanes[i] = NULL;
    return own;
}

static void put_role(struct buf *out, const json_t *vertex)
{
    static const char *const roles[] = {"source", "map", "reduce", "sink"};
    enum vertex_type type = vertex_type_of(vertex);
    const char *detail = json_str_at(vertex, "udf", "container", "image");
    JSON_EACH_MEMBER (key, value, json_at(vertex, roles[type]))
        if (!detail && json_is_object(value) &&
            !str_in(key, "transformer", "fallback", "onSuccess", "retryStrategy"))
            detail = str_or(json_str_at(value, "container", "image"), key);
    const char *slash = detail ? strrchr(detail, '/') : NULL;
    AUTO_BUF struct buf brief = {0};
    buf_put_printable(&brief, slash ? slash + 1 : str_or(detail, ""), DETAIL_LIMIT);
    put(out, STYLE_FAINT, "%s%s%s", roles[type], detail ? ": " : "", buf_text(&brief));
    if (vertex_buffer_count(vertex) > 1)
        put(out, STYLE_FAINT, ", %lld partitions", (long long)vertex_buffer_count(vertex));
}

/* Gives each edge a lane, or names it in `others`. Returns the mask of the new lanes. The last
 * lane is kept for vertices that have none. */
static unsigned depart(struct drawing *drawing, const char *name, size_t own, struct buf *others)
{
    unsigned forks = 0;
    size_t lane = own;
    JSON_EACH (target, json_at(drawing->targets, name)) {
        const char *to = json_string_value(target);
        json_t *edges = json_at(drawing->waiting, to);
        json_integer_set(edges, json_integer_value(edges) - 1);
        while (lane < LANE_COUNT - 1 && drawing->lanes[lane])
            lane++;
        if (!edges || lane == LANE_COUNT - 1) {
            buf_separate(others, " ");
            buf_printf(others, "%s%s", edges ? "→" : "↺", to);
            continue;
        }
        drawing->lanes[lane] = to;
        forks |= lane > own ? 1U << lane : 0;
    }
    return forks;
}

static void put_lanes(struct buf *out, const struct drawing *drawing, size_t count, size_t own,
                      const char *mark)
{
    buf_puts(out, "  ");
    for (size_t i = 0; i < count; i++) {
        if (i == own)
            buf_puts(out, mark);
        else
            buf_puts(out, drawing->lanes[i] ? "│ " : "  ");
    }
}

static void put_vertex(struct drawing *drawing, const char *name, const json_t *vertex)
{
    struct buf *out = drawing->out;
    json_remove_at(drawing->waiting, name);
    size_t own = arrive(drawing, name);
    size_t count = MAX(lanes_in_use(drawing), own + 1);
    /* A vertex leads to the one right below it, so a dead end has to look different. */
    put_lanes(out, drawing, count, own,
              json_array_size(json_at(drawing->targets, name)) ? "● " : "○ ");
    put_cell(out, STYLE_BOLD, drawing->name_width + 6 - MIN(2 * count, 6), name);
    buf_puts(out, "  ");
    put_role(out, vertex);
    buf_putc(out, '\n');

    AUTO_BUF struct buf others = {0};
    unsigned forks = depart(drawing, name, own, &others);
    if (forks)
        put_junction(drawing, own, forks, true);
    AUTO_BUF struct buf margin = {0};
    put_lanes(&margin, drawing, MAX(lanes_in_use(drawing), own + 1), LANE_COUNT, NULL);
    put_wrapped(out, margin.data, margin.data, STYLE_PLAIN, "%s", buf_text(&others));
}

/* Counts the edges from `name` onwards, but for those that close a cycle: what is left has an
 * order. */
static void count_edges(struct drawing *drawing, const char *name)
{
    if (json_at(drawing->visits, name))
        return;
    json_put_at(drawing->visits, json_true(), name);
    JSON_EACH (target, json_at(drawing->targets, name)) {
        const char *to = json_string_value(target);
        json_t *edges = json_at(drawing->waiting, to);
        json_integer_set(edges, json_integer_value(edges) + !json_true_at(drawing->visits, to));
        count_edges(drawing, to);
    }
    json_put_at(drawing->visits, json_false(), name);
}

/* The first whose every edge has been drawn. */
static const char *next_vertex(const struct drawing *drawing, const json_t *vertices)
{
    JSON_EACH_MEMBER (name, edges, drawing->waiting)
        if (json_integer_value(edges) == 0) /* its key there goes once it is drawn */
            return json_object_iter_key(json_object_iter_at((json_t *)vertices, name));
    return NULL;
}

void graph_put(struct buf *out, const json_t *spec)
{
    AUTO_JSON json_t *vertices = pipeline_vertices(spec);
    if (json_object_size(vertices) > VERTEX_LIMIT) {
        put_wrapped(out, "  ", "  ", STYLE_FAINT, "Not drawn, as it has more than %d vertices.",
                    VERTEX_LIMIT);
        return;
    }
    AUTO_JSON json_t *targets = json_object();
    AUTO_JSON json_t *visits = json_object();
    AUTO_JSON json_t *waiting = json_object();
    struct drawing drawing = {out, targets, visits, waiting};
    JSON_EACH_MEMBER (name, vertex, vertices) {
        json_put_at(targets, json_array(), name);
        json_put_at(waiting, json_integer(0), name);
        drawing.name_width = MAX(drawing.name_width, MIN(text_width(name), NAME_WIDTH_LIMIT));
    }
    JSON_EACH (edge, json_at(spec, "edges")) {
        const char *from = json_str_at(edge, "from");
        const char *to = json_str_at(edge, "to");
        if (from && to && json_at(vertices, to))
            json_array_append(json_at(targets, from), json_at(edge, "to"));
    }
    /* From the sources first, so that a cycle is entered where its messages enter it. */
    JSON_EACH_MEMBER (name, vertex, vertices)
        if (vertex_type_of(vertex) == VERTEX_SOURCE)
            count_edges(&drawing, name);
    JSON_EACH_MEMBER (name, vertex, vertices)
        count_edges(&drawing, name);
    for (const char *name; (name = next_vertex(&drawing, vertices));)
        put_vertex(&drawing, name, json_at(vertices, name));
}
