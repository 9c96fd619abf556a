/* k8s/exec: what a plugin gets of the terminal, and how much time. Standard input is a
 * pseudo-terminal or a pipe of the test's own. */
#include "k8s/exec.h"
#include "tests/unit/support.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define AUTO_RIG CLEANUP(rig_free)
#define API "client.authentication.k8s.io/v1beta1"

/* Its token tells what it could read, and what it was told. */
#define REPORT                                                                                     \
    "read -r typed; case $KUBERNETES_EXEC_INFO in *'\"interactive\":true'*) told=yes;; esac; "     \
    "printf '{\"apiVersion\": \"" API "\", \"kind\": \"ExecCredential\", "                         \
    "\"status\": {\"token\": \"read=%s told=%s\"}}' \"$typed\" \"$told\""

struct rig {
    uv_loop_t loop;
    struct k8s_config config;
    int keyboard;  /* the other end of standard input */
    char *outcome; /* the token or the problem */
};

static void rig_start(struct rig *rig, bool has_terminal, const char *mode, const char *script)
{
    int ends[2];
    if (has_terminal) {
        ends[1] = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
        assert_int_equal(unlockpt(ends[1]), 0);
        ends[0] = open(ptsname(ends[1]), O_RDWR | O_NOCTTY);
    } else {
        assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    }
    assert_int_equal(dup2(ends[0], STDIN_FILENO), STDIN_FILENO);
    close(ends[0]);
    rig->keyboard = ends[1];
    rig->config.exec = json_pack("{s:s, s:s, s:[s, s], s:s*}", "apiVersion", API, "command", "sh",
                                 "args", "-c", script, "interactiveMode", mode);
    uv_loop_init(&rig->loop);
    alarm(120); /* A test that waits for what never comes ends the program, and so fails. */
}

static void rig_free(struct rig *rig)
{
    close(rig->keyboard);
    assert_int_equal(loop_close(&rig->loop), 0);
    k8s_config_free(&rig->config);
    free(rig->outcome);
}

static void on_done(void *context, const json_t *status, const char *problem)
{
    struct rig *rig = context;
    rig->outcome = xstrdup(str_or(problem, json_str_at(status, "token")));
}

/* Types a line ahead, and runs the plugin. Returns its outcome, or "refused". */
static const char *log_in(struct rig *rig)
{
    if (exec_check(&rig->config, &(struct error){0}) < 0)
        return "refused";
    assert_int_equal(write(rig->keyboard, "pw\n", 3), 3);
    exec_start(&rig->loop, &rig->config, on_done, rig);
    uv_run(&rig->loop, UV_RUN_DEFAULT);
    return rig->outcome;
}

TEST(a_plugin_gets_the_terminal_as_its_mode_says)
{
    static const char with[] = "read=pw told=yes";
    static const char without[] = "read= told=";
    static const struct {
        const char *name;
        bool attended, has_terminal;
        const char *mode, *outcome;
    } rows[] = {
        {"a person, by default", true, true, NULL, with},
        {"a person, if available", true, true, "IfAvailable", with},
        {"a person, always", true, true, "Always", with},
        {"a person, never", true, true, "Never", without},
        {"a pipe, if available", true, false, "IfAvailable", without},
        {"a pipe, always", true, false, "Always", "refused"},
        {"the operator, if available", false, true, "IfAvailable", without},
        {"the operator, always", false, true, "Always", "refused"},
    };
    EACH_ROW (row, rows) {
        AUTO_RIG struct rig rig = {.config.attended = row->attended};
        rig_start(&rig, row->has_terminal, row->mode, REPORT);
        expect_text(row->name, log_in(&rig), row->outcome);
    }
}

/* The time that a plugin is given, or 0 for no limit. */
static msec_t time_limit(bool attended, const char *mode)
{
    AUTO_RIG struct rig rig = {.config.attended = attended};
    rig_start(&rig, true, mode, REPORT);
    struct exec_run *run = exec_start(&rig.loop, &rig.config, on_done, &rig);
    msec_t limit = time_to_last_timer(&rig.loop);
    exec_cancel(run);
    return limit;
}

TEST(only_a_person_is_waited_for_without_end)
{
    assert_int_equal(time_limit(true, "IfAvailable"), 0);
    assert_int_equal(time_limit(true, "Never"), 0); /* the login may be in a browser */
    assert_in_range(time_limit(false, "IfAvailable"), 1, MINUTE + SECOND);
}

TEST(what_a_plugin_leaves_running_is_not_waited_for)
{
    AUTO_RIG struct rig rig = {.config.attended = true};
    /* The `cat` keeps the output open until the terminal is closed. */
    rig_start(&rig, true, "Always", REPORT "; exec 3<&0; cat <&3 2>/dev/null &");
    assert_string_equal(log_in(&rig), "read=pw told=yes");
}

RUN_TESTS(cmocka_unit_test(a_plugin_gets_the_terminal_as_its_mode_says),
          cmocka_unit_test(only_a_person_is_waited_for_without_end),
          cmocka_unit_test(what_a_plugin_leaves_running_is_not_waited_for))
