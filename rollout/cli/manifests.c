#include "rollout/cli/manifests.h"

#include "core/parse.h"
#include "core/text.h"
#include "core/yaml.h"
#include "heal/path.h"
#include "k8s/object.h"
#include "rollout/api/names.h"
#include "rollout/cli/command.h"
#include "rollout/cli/github.h"
#include "rollout/cli/kustomization.h"
#include "rollout/cli/kustomize.h"
#include "rollout/cli/terminal.h"

#include <dirent.h>
#include <errno.h>
#include <iconv.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define RENDER_CHART "pipe `helm template` into -f - to read it"
#define JSON_SPACE " \t\r\n"

enum {
    FILE_LIMIT = 256 << 20,
    /* A document is parsed whole. An API server takes 3 MiB, so only a List can have a use for
     * more. */
    DOCUMENT_LIMIT = 16 << 20,
};

struct tally {
    size_t objects;      /* that have been visited, or passed over as somebody else's */
    bool has_more_below; /* which is not read without -R */
};

struct reader {
    manifest_fn *visit;
    void *context;
    struct tally *tally;
    const char *file;
    const struct strays *strays;
    bool was_found; /* in a directory, where not every file need be a manifest */
    const char *scope;
    const json_t *patches; /* the set of the paths that kustomizations name as such */
};

static int lines_in(const char *start, const char *end)
{
    int lines = 0;
    for (; start && start < end; start++)
        lines += *start == '\n';
    return lines;
}

static int refuse_document(int line, struct error *err)
{
    return error_set(err, "line %d: the document has more than %d MiB; split it with ---", line,
                     DOCUMENT_LIMIT >> 20);
}

/* At the start of a line, three dashes begin a document wherever they stand. */
static int check_yaml_sizes(const struct buf *text, struct error *err)
{
    const char *start = buf_text(text);
    const char *end = start + text->length;
    for (const char *at = start, *next; at < end; at = next + 1) {
        next = memmem(at, (size_t)(end - at), "\n---", strlen("\n---"));
        next = next ? next : end;
        if (next - at > DOCUMENT_LIMIT)
            return refuse_document(1 + lines_in(start, at), err);
    }
    return 0;
}

static int check_json_size(struct span json, int line, struct error *err)
{
    if (json.length > DOCUMENT_LIMIT)
        return refuse_document(line, err);
    if (scan_count_values(json) > YAML_DOCUMENT_VALUES)
        return error_set(err, "line %d: more than %d values in one document; split it with ---",
                         line, YAML_DOCUMENT_VALUES);
    return 0;
}

static struct span json_step(struct span value, const json_t *step)
{
    if (json_is_string(step))
        return scan_at(value, json_string_value(step));
    struct span item = {0};
    for (json_int_t i = 0; i <= json_integer_value(step); i++)
        if (!scan_item(&value, &item))
            return (struct span){0};
    return item;
}

/* `path` with the names of list items turned into their positions. */
static json_t *locate(const struct manifest *manifest, const json_t *path)
{
    json_t *located = json_copy((json_t *)manifest->path);
    const json_t *value = manifest->object;
    JSON_EACH (step, path) {
        size_t index = (size_t)json_integer_value(step);
        JSON_EACH (item, value)
            if (path_step_name(step) && streq(json_str_at(item, "name"), path_step_name(step)))
                index = item_index;
        json_array_append_new(located, json_is_string(step) ? json_incref(step)
                                                            : json_integer((json_int_t)index));
        value = json_is_string(step) ? json_at(value, json_string_value(step))
                                     : json_array_get(value, index);
    }
    return located;
}

bool manifest_is_policy(const struct manifest *manifest)
{
    return streq(json_str_at(manifest->object, "kind"), POLICY->resource.kind) &&
           streq(json_str_at(manifest->object, "apiVersion"), POLICY->resource.api_version);
}

const struct rollout_kind *manifest_wrapper(const struct manifest *manifest)
{
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT; kind++)
        if (!kind->bare && streq(json_str_at(manifest->object, "kind"), kind->child->kind) &&
            streq(json_str_at(manifest->object, "apiVersion"), kind->child->api_version))
            return kind;
    return NULL;
}

int manifest_line(const struct manifest *manifest, const json_t *path)
{
    AUTO_JSON json_t *located = locate(manifest, path);
    if (manifest->lines)
        return yaml_line(manifest->lines, located);
    struct span value = manifest->json;
    JSON_EACH (step, located) {
        struct span below = json_step(value, step);
        if (!below.start)
            break;
        value = below;
    }
    return manifest->json_line + lines_in(manifest->json.start, value.start);
}

/* A rollout under a mistyped apiVersion or kind must not be skipped in silence as another kind. */
static int identify(struct manifest *manifest, struct error *err)
{
    const json_t *object = manifest->object;
    if (!json_is_object(object))
        return error_set(err, "expected an object with apiVersion and kind, not %s",
                         json_type_name(object));
    for (const struct rollout_kind *kind = rollout_kinds; kind < rollout_kinds + KIND_COUNT;
         kind++) {
        if (!streq(json_str_at(object, "kind"), kind->resource.kind))
            continue;
        if (!streq(json_str_at(object, "apiVersion"), kind->resource.api_version))
            return error_set(err, "a %s needs \"apiVersion: %s\"", kind->resource.kind,
                             kind->resource.api_version);
        manifest->kind = kind;
    }
    const char *kind = json_str_at(object, "kind");
    if (str_empty(kind))
        return error_set(err, "kind is missing");
    /* Other projects have a kind of this name too. */
    const char *api_version = str_or(json_str_at(object, "apiVersion"), "");
    if (streq(kind, POLICY->resource.kind) && !manifest_is_policy(manifest) &&
        (!strchr(api_version, '/') || strstr(api_version, "numa")))
        return error_set(err, "a %s needs \"apiVersion: %s\"", kind, POLICY->resource.api_version);
    if (manifest->kind || manifest_is_policy(manifest) || str_ends(kind, "List") ||
        streq(kind, INSTALLATION->resource.kind) ||
        !str_starts(json_str_at(object, "apiVersion"), NUMAPLANE("")))
        return 0;
    return error_set(err, "there is no kind \"%s\"; try %s, %s, %s, %s or %s", kind,
                     PIPELINE_ROLLOUT->resource.kind, MONO_VERTEX_ROLLOUT->resource.kind,
                     ISB_ROLLOUT->resource.kind, CONTROLLER_ROLLOUT->resource.kind,
                     POLICY->resource.kind);
}

/* Such as Helm's values, a workflow or a JSON patch. */
static bool is_no_manifest(const json_t *document)
{
    return json_is_array(document) ||
           (json_is_object(document) && !json_at(document, "apiVersion") &&
            !json_at(document, "kind") && !json_at(document, "spec"));
}

static int visit_object(const struct reader *reader, struct manifest manifest, struct error *err)
{
    manifest.strays = reader->strays;
    manifest.scope = reader->scope;
    if (reader->was_found && is_no_manifest(manifest.object))
        return 0;
    if (identify(&manifest, err) < 0)
        return error_wrap(err, "line %d", manifest_line(&manifest, NULL));
    if (!str_ends(json_str_at(manifest.object, "kind"), "List")) {
        reader->tally->objects++;
        if (reader->visit(reader->context, &manifest, err) < 0)
            return error_wrap(err, "line %d", manifest_line(&manifest, NULL));
        return 0;
    }

    const json_t *items = json_at(manifest.object, "items");
    struct span rest = scan_at(manifest.json, "items");
    struct manifest inner = manifest;
    JSON_EACH (item, items) {
        AUTO_JSON json_t *path = json_copy((json_t *)manifest.path);
        /* An item of JSON gets its own text, or each problem would be sought from the List's start.
         */
        struct span text;
        if (rest.start && scan_item(&rest, &text)) {
            inner.json_line += lines_in(inner.json.start, text.start);
            inner.json = text;
        } else {
            path_push_key(path, "items");
            path_push_index(path, item_index);
        }
        inner.object = item;
        inner.path = path;
        if (visit_object(reader, inner, err) < 0)
            return -1;
    }
    return 0;
}

static int visit_yaml(void *context, json_t *value, json_t *lines, struct error *err)
{
    const struct reader *reader = context;
    AUTO_JSON json_t *root = json_array();
    return visit_object(reader, (struct manifest){reader->file, value, NULL, root, lines}, err);
}

/* Returns 1 if the text does not begin with a JSON object, and so may be YAML. */
static int read_json(const struct reader *reader, const struct buf *text, struct error *err)
{
    const char *start = buf_text(text);
    const char *end = start + text->length;
    const char *at = start + (str_starts(start, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0);
    AUTO_JSON json_t *root = json_array();
    int line = 1;
    for (bool first = true; (at += strspn(at, JSON_SPACE)) < end; first = false) {
        struct span json = {at, *at == '{' ? scan_value((struct span){at, (size_t)(end - at)}) : 0};
        const char *next = at + json.length + strspn(at + json.length, JSON_SPACE);
        line += lines_in(start, at);
        start = at;
        if (check_json_size(json, line, err) < 0)
            return -1;
        AUTO_JSON json_t *value = json.length > 0 ? json_parse(json, err) : NULL;
        if (first && (!value || (next < end && *next != '{')))
            return 1;
        if (!value)
            return error_set(err, "line %d: this is not a JSON object, as those before it are",
                             line);
        if (err->message[0])
            return error_wrap(err, "line %d", line);
        if (visit_object(reader,
                         (struct manifest){reader->file, value, NULL, root, NULL, json, line},
                         err) < 0)
            return -1;
        at = next;
    }
    return 0;
}

static int read_standard_input(struct buf *text, struct error *err)
{
    char chunk[BUFSIZ];
    for (size_t length; (length = fread(chunk, 1, sizeof chunk, stdin)) > 0;) {
        if (text->length + length > FILE_LIMIT)
            return error_set(err, "standard input has more than %d MiB", FILE_LIMIT >> 20);
        buf_add(text, chunk, length);
    }
    return ferror(stdin) ? error_set(err, "cannot read standard input: %s", strerror(errno)) : 0;
}

static bool is_utf16(const struct buf *text)
{
    return str_starts(text->data, "\xff\xfe") || str_starts(text->data, "\xfe\xff");
}

/* libyaml reads UTF-16 by itself, but not every JSON text is YAML. What cannot be converted is left
 * for it to read, or to say what is wrong. */
static void convert_utf16(struct buf *text)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return;
    size_t unread = text->length;
    size_t room = 2 * unread;
    AUTO_FREE char *converted = xmalloc(room);
    char *from = text->data;
    char *to = converted;
    if (iconv(converter, &from, &unread, &to, &room) == 0) {
        buf_truncate(text, 0);
        buf_add(text, converted, (size_t)(to - converted));
    }
    iconv_close(converter);
}

static int read_text(const struct reader *reader, struct buf *text, struct error *err)
{
    int result = read_json(reader, text, err);
    if (result <= 0)
        return result;
    /* kubectl ends the last line, which shows in a block of text that ends the file. */
    if (text->length > 0 && !is_utf16(text) && text->data[text->length - 1] != '\n')
        buf_putc(text, '\n');
    if (check_yaml_sizes(text, err) < 0)
        return -1;
    return yaml_parse(span_of_buf(text), visit_yaml, (void *)reader, err);
}

static int explain(const struct reader *reader, struct error *err)
{
    const char *cause;
    int line = yaml_error_line(err->message, &cause);
    AUTO_FREE char *hint = strays_near(reader->strays, line, STRAYS_IN_DOCUMENT);
    AUTO_FREE char *message = xasprintf("%s%s", cause, str_or(hint, ""));
    github_annotate("error", reader->file, line, message);
    if (line > 0)
        return error_set(err, "%s: line %d: %s", reader->file, line, message);
    return error_wrap(err, "%s", reader->file);
}

/* Whatever Trimtab reads has one of these, unless it has two typos at once. */
static bool may_be_ours(const struct buf *text)
{
    for (const char *const *word =
             JSON_PATH("numaplane", "numaflow.numaproj.io", "PipelineRollout", "VertexRollout",
                       "ServiceRollout", "ControllerRollout", "RolloutPolicy");
         *word; word++)
        if (memmem(buf_text(text), text->length, *word, strlen(*word)))
            return true;
    return false;
}

static int read_named_text(struct reader reader, const char *name, struct buf *text,
                           struct error *err)
{
    CLEANUP(strays_free) struct strays strays = strays_find(span_of_buf(text));
    reader.file = name;
    reader.strays = &strays;
    return read_text(&reader, text, err) < 0 ? explain(&reader, err) : 0;
}

static int read_rendered(struct reader reader, const char *directory, struct error *err)
{
    AUTO_BUF struct buf text = {0};
    if (kustomize_render(directory, FILE_LIMIT, &text, err) < 0)
        return -1;
    AUTO_FREE char *name = xasprintf(NO_FILE("kustomize %s"), directory);
    reader.scope = directory;
    return read_named_text(reader, name, &text, err);
}

static int read_file(struct reader reader, const char *path, struct error *err)
{
    bool piped = streq(path, "-");
    AUTO_BUF struct buf text = {0};
    if ((piped ? read_standard_input(&text, err) : buf_read_file(&text, path, FILE_LIMIT, err)) < 0)
        return -1;
    if (is_utf16(&text))
        convert_utf16(&text);
    if (kustomization_is(path) || (reader.was_found && !may_be_ours(&text) && !is_utf16(&text))) {
        reader.tally->objects += text.length > 0;
        return 0;
    }
    return read_named_text(reader, piped ? STANDARD_INPUT : path, &text, err);
}

static int read_directory(struct reader reader, const char *path, struct error *err);

static bool is_chart(const char *directory)
{
    AUTO_FREE char *chart = xasprintf("%s/Chart.yaml", directory);
    return access(chart, F_OK) == 0;
}

static int read_below(struct reader reader, const char *path, const char *name, struct error *err)
{
    if (str_in(name, ".", ".."))
        return 0;
    if (!shared_flags.recursive)
        reader.tally->has_more_below |= name[0] != '.';
    else if (is_chart(path))
        complain("skipped the Helm chart %s; " RENDER_CHART, path);
    else
        return read_directory(reader, path, err);
    return 0;
}

/* Links to directories are not followed, so there is no cycle. */
static int read_entry(struct reader reader, const char *directory, const char *name,
                      struct error *err)
{
    AUTO_FREE char *path = path_within(directory, name);
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return read_below(reader, path, name, err);
    bool manifest = str_ends(name, ".yaml") || str_ends(name, ".yml") || str_ends(name, ".json");
    return manifest && !json_at(reader.patches, path) ? read_file(reader, path, err) : 0;
}

static int read_directory(struct reader reader, const char *path, struct error *err)
{
    if (is_chart(path))
        return error_set(err, "%s is a Helm chart; " RENDER_CHART, path);
    AUTO_JSON json_t *patches = kustomization_patches(path, reader.patches);
    reader.scope = patches ? path : reader.scope;
    reader.patches = patches ? patches : reader.patches;
    reader.was_found = true;
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, alphasort);
    if (count < 0)
        return error_set(err, "cannot read %s: %s", path, strerror(errno));
    int result = 0;
    for (int i = 0; i < count; i++) {
        if (result == 0)
            result = read_entry(reader, path, entries[i]->d_name, err);
        free(entries[i]);
    }
    free((void *)entries);
    return result;
}

static int read_path(struct reader reader, const char *path, bool renders, struct error *err)
{
    struct stat status;
    if (streq(path, "-") || stat(path, &status) < 0 || !S_ISDIR(status.st_mode))
        return read_file(reader, path, err);
    return renders && kustomization_is_in(path) ? read_rendered(reader, path, err)
                                                : read_directory(reader, path, err);
}

struct sources manifests_of_flags(void)
{
    return (struct sources){shared_flags.files, shared_flags.kustomizations};
}

int manifests_read(struct sources sources, enum emptiness emptiness, manifest_fn *visit,
                   void *context, struct error *err)
{
    if (sources.files.count + sources.kustomizations.count == 0)
        return error_set(err, "say what to read, with -f FILE, -f DIRECTORY, -f - or -k DIRECTORY");
    struct tally tally = {0};
    struct reader reader = {visit, context, &tally};
    for (size_t i = 0; i < sources.files.count; i++)
        if (read_path(reader, sources.files.items[i], sources.renders_directories, err) < 0)
            return -1;
    for (size_t i = 0; i < sources.kustomizations.count; i++)
        if (read_rendered(reader, sources.kustomizations.items[i], err) < 0)
            return -1;
    if (tally.objects == 0 && tally.has_more_below)
        return error_set(err, "there are no objects in %s itself; add -R for its sub-directories",
                         sources.files.items[0]);
    if (tally.objects == 0 && emptiness == EMPTY_IS_ERROR)
        return error_set(err, "there are no objects in what %s names",
                         sources.files.count > 0 ? "-f" : "-k");
    return 0;
}
