/* The model test: the real planner and the Numaflow simulator, against an API server in memory on a
 * virtual clock. docs/development.md says how to read a failure. */
#include "core/flags.h"
#include "tests/model/story.h"

enum {
    /* A run this long that never gets somewhere is no longer testing it. */
    SEEDS_FOR_COVERAGE = 500
};

static int64_t first = 1, count = 1;
static bool trace, keep_going;

static const struct flag flags[] = {
    {"seed", FLAG_NUMBER, &first, "N", "The first seed (1)."},
    {"count", FLAG_NUMBER, &count, "N", "How many seeds to run (1)."},
    {"trace", FLAG_BOOL, &trace, NULL, "Print the trace of a run that passes, too."},
    {"keep-going", FLAG_BOOL, &keep_going, NULL, "List every failing seed, without traces."},
    {NULL},
};

static bool run_seed(int64_t seed, json_t *tally)
{
    struct world world = world_new((uint64_t)seed, tally);
    story_play(&world);
    bool passed = !world.failure;
    if (trace || (!passed && !keep_going))
        fputs(buf_text(&world.trace), stdout);
    if (!passed)
        printf("FAILED: %s (replay it with --seed %lld)\n", world.failure, (long long)seed);
    world_free(&world);
    return passed;
}

static const char *const expected[] = {
    "UpgradeStarted",
    "UpgradeRetrying",
    "UpgradeBlocked",
    "UpgradeCancelled",
    "Undrained",
    "Replaced",
    "PausedForISB",
    "Moving",
    "DriftHealed",
    "DrainFlagCleared",
    "PauseNudged",
    "InvalidSpec",
    "Adopted",
    "RolledBack",
    "Aborted",
    "AwaitingApproval",
    "FleetStopped",
    "FleetResumed",
    "second place",
    "after a canary",
    "PolicyWave",
    "NotOurs",
    "typo",
    "kill",
    "freeze",
    "status lost",
    "restore",
    "late write",
    "foretold trial",
    "foretold drain",
    "foretold blocked",
    "foretold paused",
    "foretold replaced",
    "foretold deleted",
    "foretold risky",
    "foretold destructive",
    "foretold replace",
    "lost reply",
    "loss",
    "converged",
    "windows lost",
    "backlog named",
    "deletion held",
    "deleted with no consent",
    "PausedForController",
    "Pruned",
    "TrialPromoted",
    "TrialFailed",
    "TrialForced",
    "TrialReplaced",
    "TrialDiscontinued",
    "StandardDrain",
    "ForceDrain",
    "DrainIncomplete",
    "ISB held for its pipelines",
    "ignored edit",
    "healed edit",
    "pods handed over",
    "pods given back",
};

static bool reached_everything(const json_t *tally)
{
    bool reached = true;
    for (size_t i = 0; i < COUNT(expected); i++) {
        if (json_int_at(tally, expected[i]) == 0) {
            printf("FAILED: no seed came to \"%s\"\n", expected[i]);
            reached = false;
        }
    }
    return reached;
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
    AUTO_JSON json_t *tally = json_object();
    bool passed = true;
    for (int64_t seed = first; seed < first + count && (passed || keep_going); seed++)
        passed &= run_seed(seed, tally);
    if (!passed || (count >= SEEDS_FOR_COVERAGE && !reached_everything(tally)))
        return EXIT_FAILURE;

    printf("model: seeds %lld to %lld passed: ", (long long)first, (long long)(first + count - 1));
    json_dumpf(tally, stdout, JSON_SORT_KEYS);
    putchar('\n');
    return EXIT_SUCCESS;
}
