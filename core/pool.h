/* This file lends the blocks that JSON values are made of, and counts them.
 *
 * Each round builds and drops thousands of small ones, in bursts that are far longer than what
 * malloc keeps at hand. Without the pool, a third of the planner's time goes into splitting and
 * merging them. */
#pragma once

#include <stddef.h>

/* The block is aligned for pointers and doubles, and goes back by pool_release(), not by free(). */
void *pool_allocate(size_t size);
void pool_release(void *lent);

/* Of all that is lent. */
size_t pool_bytes_in_use(void);
