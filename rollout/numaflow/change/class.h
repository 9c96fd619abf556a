/* A class says what a change could do to the messages in flight. */
#pragma once

#include "core/json.h"

enum change_class {
    CHANGE_NONE,
    CHANGE_DIRECT,      /* safe while running */
    CHANGE_RISKY,       /* new code or routes meet old messages */
    CHANGE_DESTRUCTIVE, /* would lose messages, leave them unread or read them again */
    CHANGE_REPLACE,     /* cannot be done in place; destructive too */
};

extern const char *const change_class_names[]; /* up to a NULL */
const char *change_class_name(enum change_class class);

/* CHANGE_NONE for NULL or an unknown name. */
enum change_class change_class_parse(const char *name);

/* The "class" of a hazard or of a classified difference. */
enum change_class change_class_of(const json_t *entry);
