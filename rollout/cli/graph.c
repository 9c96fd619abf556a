#include "rollout/cli/graph.h"

#include "core/text.h"
#include "rollout/cli/terminal.h"
#include "rollout/numaflow/pipeline.h"

#include <string.h>

enum {
    /* An edge that finds no free lane is named beside its vertex, as one that leads back is. */
    LANE_COUNT = 12,
    NAME_WIDTH_LIMIT = 24
};

struct drawing {
    struct buf *out;
    json_t *targets; /* by vertex: the names that its edges lead to */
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

/* A row that joins the lanes in the mask `others` to lane `own`, which is left of them all. */
static void put_junction(const struct drawing *drawing, size_t own, unsigned others, bool forks)
{
    buf_puts(drawing->out, "  ");
    size_t count = lanes_in_use(drawing);
    for (size_t i = 0; i < count; i++) {
        bool goes_on = i >= own && others >> (i + 1);
        const char *glyph = drawing->lanes[i] ? "│" : goes_on ? "─" : " ";
        if (i == own)
            glyph = "├";
        else if (others & (1U << i))
            glyph = forks ? (goes_on ? "┬" : "╮") : (goes_on ? "┴" : "╯");
        buf_printf(drawing->out, "%s%s", glyph, goes_on ? "─" : i + 1 < count ? " " : "\n");
    }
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
    put(out, STYLE_FAINT, "%s%s%s", roles[type], detail ? ": " : "",
        slash ? slash + 1 : str_or(detail, ""));
    if (vertex_buffer_count(vertex) > 1)
        put(out, STYLE_FAINT, ", %lld partitions", (long long)vertex_buffer_count(vertex));
}

/* Gives each edge a lane, or names it on the vertex's line. Returns the mask of the new lanes. The
 * last lane is kept for vertices that have none. */
static unsigned depart(struct drawing *drawing, const char *name, size_t own)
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
            put(drawing->out, STYLE_PLAIN, "  %s %s", edges ? "→" : "↺", to);
            continue;
        }
        drawing->lanes[lane] = to;
        forks |= lane > own ? 1U << lane : 0;
    }
    return forks;
}

static void put_vertex(struct drawing *drawing, const char *name, const json_t *vertex)
{
    struct buf *out = drawing->out;
    json_remove_at(drawing->waiting, name);
    size_t own = arrive(drawing, name);
    buf_puts(out, "  ");
    size_t count = MAX(lanes_in_use(drawing), own + 1);
    for (size_t i = 0; i < count; i++)
        buf_puts(out, i == own ? "● " : drawing->lanes[i] ? "│ " : "  ");
    put_cell(out, STYLE_BOLD, drawing->name_width + 6 - MIN(2 * count, 6), name);
    buf_puts(out, "  ");
    put_role(out, vertex);
    unsigned forks = depart(drawing, name, own);
    buf_putc(out, '\n');
    if (forks)
        put_junction(drawing, own, forks, true);
}

/* The first whose every edge has been drawn; in a cycle, one that has been reached. */
static const char *next_vertex(const struct drawing *drawing, const json_t *vertices)
{
    const char *any = NULL;
    JSON_EACH_MEMBER (name, vertex, vertices) {
        const json_t *edges = json_at(drawing->waiting, name);
        if (edges && json_integer_value(edges) <= 0)
            return name;
        any = edges && !any ? name : any;
    }
    for (size_t i = 0; i < LANE_COUNT; i++)
        if (drawing->lanes[i])
            return drawing->lanes[i];
    return any;
}

void graph_put(struct buf *out, const json_t *spec)
{
    AUTO_JSON json_t *vertices = pipeline_vertices(spec);
    AUTO_JSON json_t *targets = json_object();
    AUTO_JSON json_t *waiting = json_object();
    struct drawing drawing = {out, targets, waiting};
    JSON_EACH_MEMBER (name, vertex, vertices) {
        json_put_at(targets, json_array(), name);
        json_put_at(waiting, json_integer(0), name);
        drawing.name_width = MAX(drawing.name_width, MIN(text_width(name), NAME_WIDTH_LIMIT));
    }
    JSON_EACH (edge, json_at(spec, "edges")) {
        json_t *from = json_at(targets, str_or(json_str_at(edge, "from"), "?"));
        json_t *count = json_at(waiting, str_or(json_str_at(edge, "to"), "?"));
        if (from && count && json_str_at(edge, "to")) {
            json_array_append(from, json_at(edge, "to"));
            json_integer_set(count, json_integer_value(count) + 1);
        }
    }
    for (const char *name; (name = next_vertex(&drawing, vertices));)
        put_vertex(&drawing, name, json_at(vertices, name));
}
