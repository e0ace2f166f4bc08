#include "core/memory/heap.h"
#include "unit.h"

#define UNIT ((size_t)256)
#define WHOLE (4096 * UNIT)

static xf_heap heap;

static xf_block *start(void)
{
    xf_block *whole = malloc(sizeof *whole);
    if (!whole)
        abort();
    *whole = (xf_block){.bytes = WHOLE};
    xf_heap_init(&heap);
    return xf_heap_put(&heap, whole);
}

static void finish(xf_block *first)
{
    assert_true(xf_block_is_idle_slab(first));
    assert_int_equal(first->bytes, WHOLE);
    assert_int_equal(heap.free_bytes, WHOLE);
    free(first);
}

/* Checks that the blocks tile the slab with no two free ones touching, and gives the size of the
 * smallest free one that has `bytes`. */
static size_t best_by_walking(const xf_block *first, size_t bytes)
{
    size_t best = SIZE_MAX, offset = 0, free_bytes = 0;
    for (const xf_block *block = first; block; block = block->above) {
        assert_int_equal(block->offset, offset);
        assert_false(block->free && block->above && block->above->free);
        offset += block->bytes;
        free_bytes += block->free ? block->bytes : 0;
        if (block->free && block->bytes >= bytes)
            best = xf_min(best, block->bytes);
    }
    assert_int_equal(offset, WHOLE);
    assert_int_equal(free_bytes, heap.free_bytes);
    return best;
}

static void random_use_finds_the_best_fit_and_merges_again(void **state)
{
    (void)state;
    xf_block *first = start();
    xf_block *live[32] = {NULL};
    size_t refusals = 0;
    for (int round = 0; round < 20000; round++) {
        xf_block **slot = &live[pick(XF_COUNT(live))];
        if (*slot) {
            xf_heap_put(&heap, *slot);
            *slot = NULL;
            continue;
        }
        size_t bytes = UNIT * (1 + pick(round % 2 ? 8 : 900));
        *slot = xf_heap_find(&heap, bytes);
        assert_int_equal(*slot ? (*slot)->bytes : SIZE_MAX, best_by_walking(first, bytes));
        refusals += !*slot;
        if (*slot) {
            xf_heap_take(&heap, *slot, bytes);
            assert_int_equal((*slot)->bytes, bytes);
        }
    }
    assert_true(refusals > 0);
    for (size_t i = 0; i < XF_COUNT(live); i++)
        if (live[i])
            xf_heap_put(&heap, live[i]);
    finish(first);
}

static xf_block *take(size_t bytes)
{
    xf_block *block = xf_heap_find(&heap, bytes);
    assert_non_null(block);
    xf_heap_take(&heap, block, bytes);
    return block;
}

static void the_one_fit_is_found_behind_many_near_misses(void **state)
{
    (void)state;
    enum { HOLES = 40 };
    xf_block *first = start();
    xf_block *holes[HOLES], *walls[HOLES];
    for (size_t i = 0; i < HOLES; i++) {
        holes[i] = take((i ? 64 : 65) * UNIT);
        walls[i] = take(i + 1 < HOLES ? UNIT : heap.free_bytes);
    }
    for (size_t i = 0; i < HOLES; i++)
        xf_heap_put(&heap, holes[i]);
    assert_ptr_equal(xf_heap_find(&heap, 65 * UNIT), first);
    for (size_t i = 0; i < HOLES; i++)
        xf_heap_put(&heap, walls[i]);
    finish(first);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_use_finds_the_best_fit_and_merges_again),
        cmocka_unit_test(the_one_fit_is_found_behind_many_near_misses),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
