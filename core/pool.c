#include "core/pool.h"

#include "core/alloc.h"

/* The sanitizers' builds keep none, as a block that is lent again hides a use after its release. */
#ifndef POOL_SPARE_BYTES
#define POOL_SPARE_BYTES (512 << 10)
#endif

enum {
    GRAIN = 16,
    SHELF_COUNT = 12,
};

struct block {
    size_t grains;
    struct block *next; /* while it is spare; otherwise the borrower's bytes begin here */
};

/* With malloc's own word before them, blocks fill whole grains. */
#define HEADER offsetof(struct block, next)
#define OVERHEAD (HEADER + sizeof(size_t))

static struct block *shelves[SHELF_COUNT]; /* the spare blocks, by their number of grains */
static size_t bytes_in_use, bytes_spare;

void *pool_allocate(size_t size)
{
    size_t grains = (MAX(size, 1) + OVERHEAD + GRAIN - 1) / GRAIN;
    struct block *block = grains < SHELF_COUNT ? shelves[grains] : NULL;
    if (block) {
        shelves[grains] = block->next;
        bytes_spare -= grains * GRAIN;
    } else {
        block = xmalloc(grains * GRAIN - sizeof(size_t));
        block->grains = grains;
    }
    bytes_in_use += grains * GRAIN;
    return &block->next;
}

void pool_release(void *lent)
{
    struct block *block = (struct block *)((char *)lent - HEADER);
    size_t bytes = block->grains * GRAIN;
    bytes_in_use -= bytes;
    if (block->grains >= SHELF_COUNT || bytes_spare + bytes > POOL_SPARE_BYTES) {
        free(block);
        return;
    }
    block->next = shelves[block->grains];
    shelves[block->grains] = block;
    bytes_spare += bytes;
}

size_t pool_bytes_in_use(void)
{
    return bytes_in_use;
}
