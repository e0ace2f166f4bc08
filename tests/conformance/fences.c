/* Fences, and the end of a queue. */
#include "subjects.h"

static void waiting_or_polling_makes_results_visible(void)
{
    test_memory *device = new_memory(MEMORY_DEVICE, 2 * MIB);
    xfer_queue *queue = new_queue();
    assert_ok(xfer_fence_wait(new_fence(queue)));
    for (int round = 0; round < 4; round++) {
        test_memory *host = new_memory(round % 2 ? MEMORY_PINNED : MEMORY_GUARDED, 2 * MIB);
        assert_ok(xfer_copy_async(queue, host->view, device->view));
        xfer_fence *fence = new_fence(queue);
        if (round < 2)
            assert_ok(xfer_fence_wait(fence));
        assert_eventually(fence_reached(fence));
        assert_holds(host, device->seed);
    }
}

static void a_fence_covers_earlier_work_only(void)
{
    xfer_queue *queue = new_queue();
    xfer_fence *before = new_fence(queue);
    hold_queue(queue);
    xfer_fence *after = new_fence(queue);
    assert_ok(xfer_fence_wait(before));
    assert_false(fence_reached(after));
    hold_release_soon();
    assert_ok(xfer_fence_wait(after));
    assert_true(hold_is_over());
    assert_true(fence_reached(after));
}

/* The second queue starts once the first has written `between`. */
static void hand_over(xfer_queue *first, xfer_queue *second, const test_memory *dst,
                      const test_memory *between, const test_memory *src)
{
    xfer_fence *written = NULL;
    assert_ok(xfer_copy_async(first, between->view, src->view));
    assert_ok(xfer_fence_create(first, &written));
    assert_ok(xfer_queue_after(second, written));
    xfer_fence_destroy(written);
    assert_ok(xfer_copy_async(second, dst->view, between->view));
}

static void a_queue_waits_for_another_without_the_caller(void)
{
    xfer_queue *first = new_independent_queue();
    xfer_queue *second = new_independent_queue();
    test_memory *src = new_memory(MEMORY_DEVICE, MIB);
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        test_memory *between = new_memory(memory_of_kind(kind), MIB);
        test_memory *dst = new_memory(MEMORY_DEVICE, MIB);
        hold_queue(first);
        if (kind == XFER_PAGEABLE && pageable_copies_may_wait())
            hold_release_soon();
        hand_over(first, second, dst, between, src);
        hold_release_soon();
        assert_ok(xfer_queue_wait(second));
        assert_holds(dst, src->seed);
    }
}

static void a_fence_orders_a_queue_of_another_device(void)
{
    xfer_queue *on_host = new_queue_on(new_device("host"));
    test_memory *src = new_memory(MEMORY_DEVICE, MIB);
    test_memory *between = new_memory(MEMORY_PINNED, MIB);
    test_memory *dst = new_memory(MEMORY_MALLOC, MIB);
    xfer_queue *queue = new_queue();
    hold_queue(queue);
    hold_release_soon();
    hand_over(queue, on_host, dst, between, src);
    assert_ok(xfer_queue_wait(on_host));
    assert_holds(dst, src->seed);
}

static void destroying_a_queue_waits_and_leaves_its_fences(void)
{
    test_memory *device = new_memory(MEMORY_DEVICE, 2 * MIB);
    test_memory *host = new_memory(MEMORY_GUARDED, 2 * MIB);
    xfer_queue *queue = NULL;
    assert_ok(xfer_queue_create(fixture.device, &queue));
    if (on_accelerator()) {
        hold_queue(queue);
        hold_release_soon();
    }
    assert_ok(xfer_copy_async(queue, host->view, device->view));
    xfer_fence *fence = new_fence(queue);
    xfer_queue_destroy(queue);
    assert_holds(host, device->seed);
    assert_true(fence_reached(fence));
    assert_ok(xfer_queue_after(new_queue(), fence));
}

static const test_case cases[] = {
    TEST(waiting_or_polling_makes_results_visible),
    TEST_IF(on_accelerator, a_fence_covers_earlier_work_only),
    TEST_IF(on_accelerator, a_queue_waits_for_another_without_the_caller),
    TEST_IF(on_accelerator, a_fence_orders_a_queue_of_another_device),
    TEST(destroying_a_queue_waits_and_leaves_its_fences),
};

const test_subject fences_subject = SUBJECT("fences", cases);
