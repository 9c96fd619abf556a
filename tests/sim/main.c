#include "core/flags.h"
#include "core/log.h"
#include "k8s/config_load.h"
#include "tests/sim/shell.h"

#include <signal.h>

enum {
    EXIT_USAGE = 2
};

static struct sim_options options;
static const char *kubeconfig;
static struct sim_outlets outlets;
static bool help;

static const struct flag flags[] = {
    {"kubeconfig", FLAG_STRING, &kubeconfig, "FILE", "How to reach the API server."},
    {"ledger-file", FLAG_STRING, &outlets.ledger_file, "FILE",
     "Write the count of messages here, as JSON, on SIGUSR1 and at exit."},
    {"daemon-address", FLAG_STRING, &outlets.daemon_address, "ADDRESS",
     "Serve the daemons' counts here, under the API server's paths for Services."},
    {"source-linger", FLAG_DURATION, &options.source_linger, "TIME",
     "For a JetStream source, which goes on ingesting, to go (500ms)."},
    {"pod-delay", FLAG_DURATION, &options.pod_delay, "TIME",
     "For a Vertex's pods to start or to go (100ms)."},
    {"daemon-delay", FLAG_DURATION, &options.daemon_delay, "TIME",
     "For a new daemon to get ready (100ms)."},
    {"job-delay", FLAG_DURATION, &options.job_delay, "TIME", "For a buffer Job to run (50ms)."},
    {"job-ttl", FLAG_DURATION, &options.job_ttl, "TIME",
     "From then until the Job is removed (500ms)."},
    {"roll-delay", FLAG_DURATION, &options.roll_delay, "TIME",
     "For a StatefulSet's roll to start, and then for each pod (100ms)."},
    {"pause-delay", FLAG_DURATION, &options.pause_delay, "TIME",
     "Between a pause's stamp and the phase Pausing (50ms)."},
    {"poll", FLAG_DURATION, &options.poll, "TIME", "Between looks at a drain (100ms)."},
    {"max-backoff", FLAG_DURATION, &options.max_backoff, "TIME",
     "The longest wait before a failed pass is tried again (1s)."},
    {"vertex-rate", FLAG_NUMBER, &options.vertex_rate, "N",
     "Messages a second that a UDF or a sink moves (1000)."},
    {"source-rate", FLAG_NUMBER, &options.source_rate, "N",
     "Messages a second from a source that is no generator (10)."},
    {"no-vertices", FLAG_BOOL, &options.no_vertices, NULL,
     "Write no Vertices or Jobs, and move no messages: for benchmarks."},
    {"all-instances", FLAG_BOOL, &options.all_instances, NULL,
     "Also serve objects that name a controller instance."},
    {"mute-daemon", FLAG_BOOL, &options.mute_daemon, NULL,
     "Never learn of a drain, so that every pause times out undrained."},
    {"fault-born-paused", FLAG_BOOL, &options.faults.born_paused, NULL,
     "Numaflow #1991: build nothing while a pause is wanted; with no daemon, stay Pausing."},
    {"fault-daemon-down", FLAG_BOOL, &options.faults.daemon_down, NULL,
     "Numaflow #1992: every pause stays Pausing, past its deadline."},
    {"fault-stuck-pause", FLAG_NUMBER, &options.faults.stuck_pause, "N",
     "Numaflow #2057: the same from a Pipeline's Nth pause on."},
    {"fault-skip-job", FLAG_BOOL, &options.faults.skip_job, NULL,
     "Numaflow #2083: a topology edit fails once and gets no buffer Job."},
    {"fault-stale-flag", FLAG_BOOL, &options.faults.stale_flag, NULL,
     "A moment after each resume, drainedOnPause is written back."},
    {"fault-vertex-conflict", FLAG_BOOL, &options.faults.vertex_conflict, NULL,
     "One Vertex write of each topology edit fails, after the Jobs were created."},
    {"help", FLAG_BOOL, &help, NULL, "Show this text.", 'h'},
    {NULL},
};

static void print_help(void)
{
    puts("Usage: numaflow-sim [FLAGS]\n\n"
         "Simulates Numaflow's controller, pods and messages on a cluster that runs no pods.\n\n"
         "An image with \"crash\" in it never gets healthy, nor does an ISB version with\n"
         "\"broken\". One with \"pending\" looks healthy and moves nothing. The ISB version\n"
         "\"unknown\" is refused. A Pipeline's annotation sim.trimtab.test/rate overrides\n"
         "--vertex-rate.\n\n"
         "Flags:");
    flags_print_help(flags, stdout);
}

static int run(struct error *err)
{
    struct k8s_config config;
    if (k8s_config_load(kubeconfig, NULL, &config, err) < 0)
        return -1;
    int result = sim_shell_run(&config, &options, &outlets, err);
    k8s_config_free(&config);
    return result;
}

int main(int argc, char **argv)
{
    (void)argc;
    json_init();
    signal(SIGPIPE, SIG_IGN);
    options = sim_defaults;
    struct error err;
    if (flags_parse(flags, argv + 1, NULL, &err) < 0) {
        fprintf(stderr, "numaflow-sim: %s; try --help\n", err.message);
        return EXIT_USAGE;
    }
    if (help) {
        print_help();
    } else if (run(&err) < 0) {
        log_error("%s", err.message);
        return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
