/* Runs a fuzz target on the files that it is given, for compilers without libFuzzer. */
#include "tests/fuzz/fuzz.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

static const char *volatile current = "";

static void name_the_input(int number)
{
    (void)number;
    (void)!write(STDERR_FILENO, current, strlen(current));
    (void)!write(STDERR_FILENO, " fails\n", strlen(" fails\n"));
}

int main(int argc, char **argv)
{
    signal(SIGABRT, name_the_input);
    for (int i = 1; i < argc; i++) {
        AUTO_BUF struct buf text = {0};
        struct error err;
        current = argv[i];
        REQUIRE(buf_read_file(&text, argv[i], SIZE_MAX, &err) == 0);
        AUTO_FREE uint8_t *exact = xmalloc(MAX(text.length, 1));
        memcpy(exact, buf_text(&text), text.length);
        LLVMFuzzerTestOneInput(exact, text.length);
    }
    printf("%s: %d inputs pass\n", argv[0], argc - 1);
    return 0;
}
