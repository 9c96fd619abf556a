#include "tests/story/given.h"

#include "tests/story/stage.h"

static void create_and_settle(struct place at, const char *kind, const char *name,
                              const char *const *usual, const char *const *fields)
{
    user_creates(at, kind, name, usual);
    user_edits(at, name, fields);
    skip_to_quiet(at);
}

void given_an_isb(struct place at, const char *const *fields)
{
    create_and_settle(at, "ISBServiceRollout", "isb", LIST(ISB_VERSION("1.0")), fields);
}

void given_a_pipeline(struct place at, const char *name, const char *const *fields)
{
    if (!stage_find("isb").object)
        given_an_isb(at, FIELDS());
    create_and_settle(at, "PipelineRollout", name,
                      LIST("in > cat > out", "interStepBufferServiceName=isb"), fields);
}

void given_a_stalled_pipeline(struct place at, const char *const *fields)
{
    given_a_pipeline(at, "p", fields);
    pipeline_slows(at, "p-0", "0");
}

void given_a_mono_vertex(struct place at, const char *const *fields)
{
    create_and_settle(at, "MonoVertexRollout", "mv", LIST("source.generator={}", SINK("sink:v1")),
                      fields);
}

void given_a_controller(struct place at, const char *const *fields)
{
    create_and_settle(at, "NumaflowControllerRollout", CONTROLLER, LIST("version='2.1'"), fields);
}

void given_pipelines(struct place at, const char *letters, const char *const *fields)
{
    for (; *letters; letters++)
        given_a_pipeline(at, (const char[]){*letters, '\0'}, fields);
}

void apply_to_each(struct place at, const char *letters, const char *const *fields)
{
    for (; *letters; letters++)
        user_edits(at, (const char[]){*letters, '\0'}, fields);
}

void freeze_trimtab(void)
{
    TRIMTAB_FREEZES();
}

void suspend_the_pipeline(void)
{
    SUSPEND("p");
}
