#include "rollout/cli/output.h"

#include "core/text.h"
#include "core/yaml_write.h"
#include "rollout/api/names.h"
#include "rollout/cli/command.h"
#include "rollout/cli/terminal.h"

#include <ctype.h>

bool output_is(const char *format)
{
    return streq(shared_flags.output, format);
}

bool output_is_data(void)
{
    return output_is("json") || output_is("yaml");
}

void output_print(const json_t *document)
{
    static bool follows_another;
    if (!output_is("yaml")) {
        print_json(document);
        return;
    }
    AUTO_BUF struct buf out = {0};
    yaml_write(&out, document);
    printf("%s%s", follows_another ? "---\n" : "", buf_text(&out));
    follows_another = true;
}

void output_print_name(const char *kind, const char *name)
{
    AUTO_BUF struct buf line = {0};
    for (; *kind; kind++)
        buf_putc(&line, (char)tolower((unsigned char)*kind));
    put(&line, STYLE_PLAIN, "." NUMAPLANE("%s"), name);
    puts(line.data);
}
