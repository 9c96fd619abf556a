/* uthash's hash tables and linked lists, under this project's out-of-memory rule. */
#pragma once

#include "core/alloc.h"

#define uthash_fatal(message) out_of_memory()

#include <uthash.h>
#include <utlist.h>
