#include "k8s/split.h"

enum boundary {
    NO_BOUNDARY,
    OBJECT_STARTS,
    OBJECT_ENDS,
    UNBALANCED,
};

static enum boundary on_bracket(struct k8s_splitter *splitter, char c)
{
    bool list = splitter->mode == K8S_SPLIT_LIST;
    size_t object_depth = list ? 2 : 0;
    if (c == '}' || c == ']') {
        if (splitter->depth == 0)
            return UNBALANCED;
        return --splitter->depth == object_depth && splitter->in_object ? OBJECT_ENDS : NO_BOUNDARY;
    }
    if (splitter->depth == 1)
        splitter->in_array = c == '[';
    bool starts = splitter->depth++ == object_depth && c == '{' && (!list || splitter->in_array);
    return starts ? OBJECT_STARTS : NO_BOUNDARY;
}

static enum boundary on_byte(struct k8s_splitter *splitter, char c)
{
    if (splitter->escaped)
        splitter->escaped = false;
    else if (c == '"')
        splitter->in_string = !splitter->in_string;
    else if (splitter->in_string)
        splitter->escaped = c == '\\';
    else if (c == '{' || c == '[' || c == '}' || c == ']')
        return on_bracket(splitter, c);
    return NO_BOUNDARY;
}

static void keep(struct k8s_splitter *splitter, const char *from, const char *to)
{
    if (splitter->in_object)
        buf_add(&splitter->partial, from, (size_t)(to - from));
    else if (splitter->mode == K8S_SPLIT_LIST)
        buf_add(&splitter->envelope, from, (size_t)(to - from));
}

int k8s_split(struct k8s_splitter *splitter, struct span data, k8s_object_fn *found, void *context,
              struct error *err)
{
    const char *from = data.start;
    for (size_t i = 0; i < data.length; i++) {
        const char *at = data.start + i;
        enum boundary boundary = on_byte(splitter, *at);
        if (boundary == UNBALANCED)
            return error_set(err, "the reply is not JSON");
        if (boundary == OBJECT_STARTS) {
            keep(splitter, from, at);
            from = at;
            splitter->in_object = true;
        } else if (boundary == OBJECT_ENDS) {
            keep(splitter, from, at + 1);
            from = at + 1;
            splitter->in_object = false;
            found(context, span_of_buf(&splitter->partial));
            buf_free(&splitter->partial);
        }
    }
    if (data.length > 0)
        keep(splitter, from, data.start + data.length);
    if (splitter->partial.length + splitter->envelope.length > K8S_OBJECT_LIMIT)
        return error_set(err, "an object in the reply is larger than %d MiB",
                         K8S_OBJECT_LIMIT >> 20);
    return 0;
}

bool k8s_split_is_complete(const struct k8s_splitter *splitter)
{
    return splitter->depth == 0 && !splitter->in_string;
}

void k8s_split_reset(struct k8s_splitter *splitter, enum k8s_split_mode mode)
{
    buf_free(&splitter->envelope);
    buf_free(&splitter->partial);
    *splitter = (struct k8s_splitter){.mode = mode};
}
