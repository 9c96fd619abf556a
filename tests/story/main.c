/* This program tells the stories, each on a stage of its own, and reports those that fail. */
#include "core/flags.h"
#include "core/table.h"
#include "core/text.h"
#include "tests/story/stage.h"

#include <string.h>

static struct story *stories;
static const char *only = "";
static int64_t part, parts = 1;
static bool shows_traces;

static const struct flag flags[] = {
    {"only", FLAG_STRING, &only, "TEXT", "Tell the stories with this in their title or file name."},
    {"parts", FLAG_NUMBER, &parts, "N", "Deal the stories out into N parts, to run side by side."},
    {"part", FLAG_NUMBER, &part, "I", "Tell only that part, counted from 0."},
    {"trace", FLAG_BOOL, &shows_traces, NULL, "Print each story's whole trace, skipped lines too."},
    {NULL},
};

void story_register(struct story *story)
{
    LL_APPEND(stories, story);
}

static void end_case(struct place at)
{
    check_ending(at);
    if (shows_traces)
        printf("%s\n%s\n", str_or(stage.case_title, ""), buf_text(&stage.world.trace));
}

void story_begins_case(struct place at, const char *title)
{
    if (stage.case_title && !stage.world.failure)
        end_case(at);
    if (stage.world.failure)
        return;
    stage_close();
    stage_open();
    stage.case_title = title;
}

static bool passes(const struct story *story)
{
    if (shows_traces)
        printf("%s: ", story->title);
    stage_open();
    story->tell();
    end_case(story->place);
    bool passed = !stage.world.failure;
    if (!passed)
        printf("FAILED: %s%s%s\n%s\n\n", story->title, stage.case_title ? ": " : "",
               str_or(stage.case_title, ""), stage.world.failure);
    stage_close();
    return passed;
}

static bool is_chosen(const struct story *story, int64_t number)
{
    return number % MAX(parts, 1) == part &&
           (strstr(story->title, only) || strstr(story->place.file, only));
}

int main(int argc, char **argv)
{
    (void)argc;
    json_init();
    setlinebuf(stdout);
    struct error err;
    if (flags_parse(flags, argv + 1, NULL, &err) < 0) {
        fprintf(stderr, "%s\n", err.message);
        flags_print_help(flags, stderr);
        return EXIT_FAILURE;
    }
    int64_t number = 0;
    int told = 0;
    int passed = 0;
    for (const struct story *story = stories; story; story = story->next) {
        if (is_chosen(story, number++)) {
            told++;
            passed += passes(story);
        }
    }
    printf("stories: %d of %d passed\n", passed, told);
    return told > 0 && passed == told ? EXIT_SUCCESS : EXIT_FAILURE;
}
