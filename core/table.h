/* This file has uthash's hash tables and linked lists, under this project's out-of-memory rule. */
#pragma once

#include "core/alloc.h"

#define uthash_fatal(message) out_of_memory()

#include <assert.h>
#include <uthash.h>
#include <utlist.h>

/* HASH_DEL, with the fact that the static analyzer needs to follow it: only the head has no
 * predecessor. Without that it reports a use after free in every loop that empties a table. */
#define HASH_REMOVE(head, item)                                                                    \
    do {                                                                                           \
        assert(((head) == (item)) == !(item)->hh.prev);                                            \
        HASH_DEL(head, item);                                                                      \
    } while (0)
