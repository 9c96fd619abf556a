#include "core/yaml.h"

#include "core/parse.h"
#include "core/text.h"
#include "core/yaml_scalar.h"

#include <string.h>
#include <yaml.h>

/* A value, and where it was written. `lines` is the line of a scalar, or for a collection
 * [line, the same shape holding the members' lines, the keys that are repeated if any are]. */
struct node {
    json_t *value;
    json_t *lines;
    json_t
        *merged; /* while a mapping is read: the set of the keys that `<<` has brought, or NULL */
};

struct limits {
    size_t written, aliased;
    bool by_document; /* whether `written` is for each */
    bool exceeded;    /* set by the reader */
};

struct reader {
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    struct span text;
    json_t *anchors; /* name -> [value, lines, size, height] */
    size_t size;     /* of the text so far, in values, weighed as below */
    size_t aliased;  /* the part of `size` that came from aliases */
    size_t written;  /* the values in the text itself, with no weight for long strings */
    struct limits *limits;
    int deepest; /* within the node being read */
    struct error *err;
};

/* What takes more memory than a short string counts for more, so that the limit bounds memory. */
enum {
    BYTES_PER_VALUE = 32,
    VALUES_PER_COLLECTION = 4
};

static int read_node(struct reader *reader, int depth, struct node *ret);

static void node_free(struct node *node)
{
    json_decref(node->value);
    json_decref(node->lines);
    json_decref(node->merged);
}

static int current_line(const struct reader *reader)
{
    return (int)reader->event.start_mark.line + 1;
}

/* Puts the current line before the error that has been set. */
static int locate(struct reader *reader)
{
    return error_wrap(reader->err, "line %d", current_line(reader));
}

static int fail(struct reader *reader, const char *problem)
{
    error_set(reader->err, "%s", problem);
    return locate(reader);
}

static int syntax_error(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    size_t line = parser->problem_mark.line;
    if (parser->error == YAML_MEMORY_ERROR)
        out_of_memory();
    if (parser->error == YAML_READER_ERROR) /* which knows only an offset */
        for (size_t i = 0; i < parser->problem_offset && i < reader->text.length; i++)
            line += reader->text.start[i] == '\n';
    /* libyaml does not say which character. */
    if (streq(parser->problem, "found character that cannot start any token"))
        return error_set(reader->err, "line %zu: %s", line + 1,
                         *parser->buffer.pointer == '\t'
                             ? "found a tab, but YAML is indented with spaces"
                             : "text that starts with `, @ or % needs quotes");
    if (!parser->context)
        return error_set(reader->err, "line %zu: %s", line + 1, parser->problem);
    return error_set(reader->err, "line %zu: %s %s from line %zu", line + 1, parser->problem,
                     parser->context, parser->context_mark.line + 1);
}

static int next_event(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    return yaml_parser_parse(&reader->parser, &reader->event) ? 0 : syntax_error(reader);
}

static int reach_depth(struct reader *reader, int depth)
{
    reader->deepest = MAX(reader->deepest, depth);
    if (depth <= JSON_DEPTH_LIMIT)
        return 0;
    error_set(reader->err, "nested more than %d levels deep", JSON_DEPTH_LIMIT);
    return locate(reader);
}

static int count_value(struct reader *reader)
{
    size_t weight = reader->event.type == YAML_SCALAR_EVENT ? 1 : VALUES_PER_COLLECTION;
    reader->size += weight;
    reader->written += weight;
    if (reader->written <= reader->limits->written)
        return 0;
    reader->limits->exceeded = true;
    error_set(reader->err, "more than %zu values%s", reader->limits->written,
              reader->limits->by_document ? " in one document; split it with ---" : "");
    return locate(reader);
}

static int read_scalar(struct reader *reader, struct node *node)
{
    const yaml_event_t *event = &reader->event;
    reader->size += event->data.scalar.length / BYTES_PER_VALUE;
    node->lines = json_integer(current_line(reader));
    node->value = yaml_scalar((const char *)event->data.scalar.value, event->data.scalar.length,
                              (const char *)event->data.scalar.tag,
                              event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE, reader->err);
    return node->value ? 0 : locate(reader);
}

static int read_alias(struct reader *reader, int depth, struct node *node)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    const json_t *anchor = json_object_get(reader->anchors, name);
    if (!anchor) {
        error_set(reader->err, "the alias *%s has no complete anchor before it", name);
        return locate(reader);
    }
    size_t size = (size_t)json_integer_value(json_array_get(anchor, 2));
    reader->size += size;
    reader->aliased += size;
    if (reader->aliased > reader->limits->aliased) {
        reader->limits->exceeded = true;
        error_set(reader->err, "aliases expand to more than %zu values", reader->limits->aliased);
        return locate(reader);
    }
    if (reach_depth(reader, depth + (int)json_integer_value(json_array_get(anchor, 3))) < 0)
        return -1;
    node->value = json_deep_copy(json_array_get(anchor, 0));
    node->lines = json_incref(json_array_get(anchor, 1));
    return 0;
}

json_t *yaml_lines_within(const json_t *lines)
{
    return json_array_get(lines, 1);
}

json_t *yaml_repeated_keys(const json_t *lines)
{
    return json_array_get(lines, 2);
}

static int read_sequence(struct reader *reader, int depth, struct node *node)
{
    *node = (struct node){json_array(), json_pack("[i, []]", current_line(reader))};
    while (next_event(reader) == 0) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT)
            return 0;
        CLEANUP(node_free) struct node item = {0};
        if (read_node(reader, depth + 1, &item) < 0)
            break;
        json_array_append(node->value, item.value);
        json_array_append(yaml_lines_within(node->lines), item.lines);
    }
    return -1;
}

/* kubectl applies `<<` where it stands, so it overrides the keys before it. Of several mappings,
 * the first wins. */
static int merge(struct reader *reader, struct node *into, struct node from, bool list_allowed)
{
    if (json_is_object(from.value)) {
        into->merged = into->merged ? into->merged : json_object();
        json_object_update(into->merged, from.value);
        json_object_update(into->value, from.value);
        json_object_update(yaml_lines_within(into->lines), yaml_lines_within(from.lines));
        return 0;
    }
    if (!list_allowed || !json_is_array(from.value))
        return fail(reader, "<< needs a mapping or a list of mappings");
    for (size_t i = json_array_size(from.value); i-- > 0;) {
        struct node item = {json_array_get(from.value, i),
                            json_array_get(yaml_lines_within(from.lines), i)};
        if (merge(reader, into, item, false) < 0)
            return -1;
    }
    return 0;
}

static void note_if_repeated(struct node *mapping, const char *key)
{
    const json_t *earlier = json_object_get(yaml_lines_within(mapping->lines), key);
    if (!earlier || json_object_del(mapping->merged, key) == 0)
        return;
    if (!yaml_repeated_keys(mapping->lines))
        json_array_append_new(mapping->lines, json_object());
    json_object_set_new(yaml_repeated_keys(mapping->lines), key,
                        json_integer(yaml_line(earlier, NULL)));
}

static int read_member(struct reader *reader, int depth, struct node *mapping)
{
    int line = current_line(reader);
    bool plain = reader->event.type == YAML_SCALAR_EVENT &&
                 reader->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    CLEANUP(node_free) struct node key = {0};
    if (read_node(reader, depth, &key) < 0)
        return -1;
    AUTO_FREE char *name = yaml_key(key.value, reader->err);
    if (!name)
        return locate(reader);

    CLEANUP(node_free) struct node member = {0};
    if (next_event(reader) < 0 || read_node(reader, depth, &member) < 0)
        return -1;
    if (plain && streq(name, "<<"))
        return merge(reader, mapping, member, true);
    note_if_repeated(mapping, name);
    json_object_set(mapping->value, name, member.value);
    json_object_set_new(yaml_lines_within(mapping->lines), name,
                        json_is_array(member.lines)
                            ? json_pack("[i, O, O*]", line, yaml_lines_within(member.lines),
                                        yaml_repeated_keys(member.lines))
                            : json_integer(line));
    return 0;
}

static int read_mapping(struct reader *reader, int depth, struct node *node)
{
    *node = (struct node){json_object(), json_pack("[i, {}]", current_line(reader))};
    while (next_event(reader) == 0) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return 0;
        if (read_member(reader, depth + 1, node) < 0)
            break;
    }
    return -1;
}

static const char *anchor_of(const yaml_event_t *event)
{
    if (event->type == YAML_SCALAR_EVENT)
        return (const char *)event->data.scalar.anchor;
    if (event->type == YAML_SEQUENCE_START_EVENT)
        return (const char *)event->data.sequence_start.anchor;
    return (const char *)event->data.mapping_start.anchor;
}

/* Reads the node that starts at the current event. The caller frees `ret` even on failure. */
static int read_node(struct reader *reader, int depth, struct node *ret)
{
    if (reader->event.type == YAML_ALIAS_EVENT)
        return read_alias(reader, depth, ret);

    AUTO_FREE char *anchor = xstrdup(anchor_of(&reader->event));
    size_t size_before = reader->size;
    int deepest_before = reader->deepest;
    reader->deepest = 0;
    if (count_value(reader) < 0 || reach_depth(reader, depth) < 0)
        return -1;

    int result;
    if (reader->event.type == YAML_SCALAR_EVENT)
        result = read_scalar(reader, ret);
    else if (reader->event.type == YAML_SEQUENCE_START_EVENT)
        result = read_sequence(reader, depth, ret);
    else
        result = read_mapping(reader, depth, ret);

    if (result == 0 && anchor)
        json_object_set_new(reader->anchors, anchor,
                            json_pack("[O, O, I, i]", ret->value, ret->lines,
                                      (json_int_t)(reader->size - size_before),
                                      reader->deepest - depth));
    reader->deepest = MAX(reader->deepest, deepest_before);
    return result;
}

static int read_documents(struct reader *reader, yaml_document_fn *visit, void *context)
{
    while (next_event(reader) == 0) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return 0;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        json_object_clear(reader->anchors);
        if (reader->limits->by_document)
            reader->written = 0;
        CLEANUP(node_free) struct node root = {0};
        if (next_event(reader) < 0 || read_node(reader, 0, &root) < 0)
            break;
        if (!json_is_null(root.value) && visit(context, root.value, root.lines, reader->err) < 0)
            break;
    }
    return -1;
}

static int parse(struct span text, struct limits *limits, yaml_document_fn *visit, void *context,
                 struct error *err)
{
    struct reader reader = {.text = text, .limits = limits, .anchors = json_object(), .err = err};
    if (!yaml_parser_initialize(&reader.parser))
        out_of_memory();
    yaml_parser_set_input_string(
        &reader.parser, (const unsigned char *)(text.start ? text.start : ""), text.length);
    int result = read_documents(&reader, visit, context);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    json_decref(reader.anchors);
    return result;
}

int yaml_parse(struct span text, yaml_document_fn *visit, void *context, struct error *err)
{
    return parse(text, &(struct limits){YAML_DOCUMENT_VALUES, YAML_ALIAS_LIMIT, true}, visit,
                 context, err);
}

static int keep_first(void *context, json_t *value, json_t *lines, struct error *err)
{
    (void)err;
    struct node *first = context;
    if (!first->value)
        *first = (struct node){json_incref(value), json_incref(lines)};
    return 0;
}

static json_t *parse_first(struct span text, struct limits *limits, json_t **ret_lines,
                           struct error *err)
{
    CLEANUP(node_free) struct node first = {0};
    if (parse(text, limits, keep_first, &first, err) < 0)
        return NULL;
    if (ret_lines)
        *ret_lines = TAKE(first.lines);
    return first.value ? TAKE(first.value) : json_null();
}

json_t *yaml_parse_one(struct span text, json_t **ret_lines, struct error *err)
{
    return parse_first(text, &(struct limits){YAML_VALUE_LIMIT, YAML_ALIAS_LIMIT}, ret_lines, err);
}

static json_t *parse_small(struct span text, bool *ret_exceeded, struct error *err)
{
    struct limits limits = {YAML_SMALL_VALUES, YAML_SMALL_VALUES,
                            .exceeded = text.length > YAML_SMALL_BYTES};
    if (limits.exceeded)
        error_set(err, "line 1: more than %d bytes", YAML_SMALL_BYTES);
    json_t *value = limits.exceeded ? NULL : parse_first(text, &limits, NULL, err);
    *ret_exceeded = limits.exceeded;
    return value;
}

json_t *yaml_parse_small(struct span text, struct error *err)
{
    return parse_small(text, &(bool){false}, err);
}

bool yaml_is_small(struct span text)
{
    bool exceeded;
    json_decref(parse_small(text, &exceeded, &(struct error){0}));
    return !exceeded;
}

const json_t *yaml_lines_at(const json_t *lines, const json_t *path)
{
    JSON_EACH (step, path) {
        const json_t *members = yaml_lines_within(lines);
        const json_t *next = json_is_string(step)
                                 ? json_object_get(members, json_string_value(step))
                                 : json_array_get(members, (size_t)json_integer_value(step));
        if (!next)
            break;
        lines = next;
    }
    return lines;
}

int yaml_line(const json_t *lines, const json_t *path)
{
    lines = yaml_lines_at(lines, path);
    return (int)json_int_or(json_is_array(lines) ? json_array_get(lines, 0) : lines, 1);
}

int yaml_error_line(const char *message, const char **ret_cause)
{
    char *end = NULL;
    long line = str_starts(message, "line ") ? strtol(message + strlen("line "), &end, 10) : 0;
    bool has_line = str_starts(end, ": ");
    *ret_cause = has_line ? end + strlen(": ") : message;
    return has_line ? (int)line : 0;
}
