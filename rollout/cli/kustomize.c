#include "rollout/cli/kustomize.h"

#include "core/text.h"
#include "rollout/cli/kustomization.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct renderer {
    const char *program, *command;
} renderers[] = {{"kubectl", "kustomize"}, {"kustomize", "build"}};

struct rendering {
    const struct renderer *by;
    pid_t process;
    int output;
};

/* Returns an errno, or 0. Standard input is not the child's, as `-f -` may need it. */
static int spawn(struct rendering *rendering, const char *path, int output)
{
    const char *args[] = {rendering->by->program, rendering->by->command, path, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int cause = posix_spawnp(&rendering->process, args[0], &actions, NULL, (char **)args, environ);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static int start(struct rendering *rendering, const char *directory, struct error *err)
{
    /* So that it is taken for neither a flag nor the address of a repository. */
    AUTO_FREE char *path = xasprintf("%s%s", directory[0] == '/' ? "" : "./", directory);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_set(err, "cannot make a pipe: %s", strerror(errno));
    int cause = ENOENT;
    for (size_t i = 0; i < COUNT(renderers) && cause == ENOENT; i++) {
        rendering->by = &renderers[i];
        cause = spawn(rendering, path, ends[1]);
    }
    close(ends[1]);
    rendering->output = ends[0];
    if (cause == 0)
        return 0;
    close(ends[0]);
    if (cause == ENOENT)
        return error_set(err, "-k needs kubectl or kustomize on the PATH");
    return error_set(err, "cannot run %s: %s", rendering->by->program, strerror(cause));
}

static int collect(int output, size_t limit, struct buf *out, struct error *err)
{
    char chunk[BUFSIZ];
    for (ssize_t length; (length = read(output, chunk, sizeof chunk)) != 0;) {
        if (length < 0)
            return error_set(err, "%s", strerror(errno));
        if (out->length + (size_t)length > limit)
            return error_set(err, "it comes to more than %zu MiB", limit >> 20);
        buf_add(out, chunk, (size_t)length);
    }
    return 0;
}

int kustomize_render(const char *directory, size_t limit, struct buf *out, struct error *err)
{
    if (str_empty(directory) || !kustomization_is_in(directory))
        return error_set(err, "-k takes a directory with a kustomization.yaml, and \"%s\" is none",
                         directory);
    struct rendering rendering = {renderers};
    if (start(&rendering, directory, err) < 0)
        return -1;
    int result = collect(rendering.output, limit, out, err);
    close(rendering.output);
    int status;
    bool succeeded = waitpid(rendering.process, &status, 0) > 0 && status == 0;
    if (result == 0 && !succeeded)
        result = error_set(err, "'%s %s' has failed", rendering.by->program, rendering.by->command);
    return result < 0 ? error_wrap(err, "cannot render %s", directory) : 0;
}
