#include "rollout/numaflow/change/class.h"

#include "core/text.h"

const char *const change_class_names[] = {"none",        "direct",  "risky",
                                          "destructive", "replace", NULL};

const char *change_class_name(enum change_class class)
{
    return change_class_names[class];
}

enum change_class change_class_parse(const char *name)
{
    for (size_t i = 0; change_class_names[i]; i++)
        if (streq(name, change_class_names[i]))
            return (enum change_class)i;
    return CHANGE_NONE;
}

enum change_class change_class_of(const json_t *entry)
{
    return change_class_parse(json_str_at(entry, "class"));
}
