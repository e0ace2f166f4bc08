/* Pinning the application's memory where it lies. */
#include "dice.h"
#include "foreign_memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t page(void)
{
    return (size_t)getpagesize();
}

static bool locks(void)
{
    return on_cuda() && can_pin();
}

static bool locks_and_may_copy_directly(void)
{
    return locks() && !strategy_is("staged");
}

static bool cannot_pin(void)
{
    return !can_pin();
}

static bool pins_for_an_accelerator(void)
{
    return can_pin() && on_accelerator();
}

static void assert_locked(const test_memory *memory, size_t offset, bool locked)
{
    if (locks())
        assert_int_equal(driver_has_locked(memory->host + offset), locked);
}

static void check_both_ways(test_memory *memory, size_t offset, size_t bytes)
{
    test_memory *device = new_memory(MEMORY_DEVICE, bytes);
    xfer_queue *queue = new_queue();
    check_copy(NULL, device, 0, memory, offset, bytes);
    check_copy(queue, device, 0, memory, offset, bytes);
    check_copy(NULL, memory, offset, device, 0, bytes);
    check_copy(queue, memory, offset, device, 0, bytes);
}

static void pins_are_counted(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, 2 * page());
    assert_ok(xfer_pin(all_of(memory)));
    assert_ok(xfer_pin(all_of(memory)));
    assert_ok(xfer_unpin(all_of(memory)));
    assert_locked(memory, 0, true);
    check_both_ways(memory, 0, memory->bytes);
    assert_ok(xfer_unpin(all_of(memory)));
    assert_locked(memory, 0, false);
    assert_invalid(xfer_unpin(all_of(memory)), "not pinned");
}

static void a_page_and_its_region_are_pinned_in_any_order(void)
{
    for (unsigned order = 0; order < 4; order++, fixture_clean_up()) {
        test_memory *memory = new_memory(MEMORY_GUARDED, 2 * page());
        xfer_memory_desc ranges[2];
        ranges[0] = *all_of(memory);
        ranges[1] = *part_of(memory, page(), page());
        assert_ok(xfer_pin(&ranges[order % 2]));
        assert_ok(xfer_pin(&ranges[1 - order % 2]));
        check_both_ways(memory, 0, memory->bytes);

        unsigned kept = order / 2;
        assert_ok(xfer_unpin(&ranges[1 - kept]));
        assert_locked(memory, 0, kept == 0 || order % 2 == 0);
        assert_locked(memory, page(), true);
        check_both_ways(memory, 0, memory->bytes);
        assert_ok(xfer_unpin(&ranges[kept]));
        assert_locked(memory, 0, false);
        assert_locked(memory, page(), false);
    }
}

static void pinned_ranges_are_copied_directly(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, 8 * MIB);
    assert_ok(xfer_pin(part_of(memory, 0, 4 * MIB)));
    assert_ok(xfer_pin(part_of(memory, 2 * MIB, 6 * MIB)));
    xfer_stats before = copy_stats();
    check_both_ways(memory, 0, 4 * MIB);
    check_both_ways(memory, 4 * MIB, 4 * MIB);
    assert_int_equal(copy_stats_since(before).direct.bytes, 4 * memory->bytes);
    assert_ok(xfer_unpin(part_of(memory, 0, 4 * MIB)));
    assert_ok(xfer_unpin(part_of(memory, 2 * MIB, 6 * MIB)));
}

/* Another thread may be copying the first pin's bytes at any moment, as the queue is here. */
static void an_overlapping_pin_does_not_disturb_the_first(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, 8 * page());
    test_memory *device = new_memory(MEMORY_DEVICE, 4 * page());
    xfer_queue *queue = new_queue();
    assert_ok(xfer_pin(part_of(memory, 0, device->bytes)));
    hold_queue(queue);
    assert_ok(xfer_copy_async(queue, device->view, slice(memory->view, 0, device->bytes)));
    assert_ok(xfer_pin(part_of(memory, 2 * page(), 6 * page())));
    hold_release();
    assert_ok(xfer_unpin(part_of(memory, 2 * page(), 6 * page())));
    assert_holds(device, memory->seed);
    assert_ok(xfer_unpin(part_of(memory, 0, device->bytes)));
}

static void a_partly_pinned_array_arrives_whole(void)
{
    static const size_t offsets[] = {0, 100 * KIB + 1, 448 * KIB};
    for (size_t i = 0; i < COUNT(offsets); i++, fixture_clean_up()) {
        test_memory *memory = new_memory(MEMORY_GUARDED, 512 * KIB);
        assert_ok(xfer_pin(part_of(memory, offsets[i], 64 * KIB)));
        check_both_ways(memory, 0, memory->bytes);
        check_strided_work(memory, new_memory(MEMORY_DEVICE, 64 * KIB));
        assert_ok(xfer_unpin(part_of(memory, offsets[i], 64 * KIB)));
    }
}

static void a_copy_may_cross_neighbouring_pins(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, 2 * MIB);
    assert_ok(xfer_pin(part_of(memory, 0, MIB)));
    assert_ok(xfer_pin(part_of(memory, MIB, MIB)));
    check_both_ways(memory, 0, memory->bytes);
    check_both_ways(memory, MIB - 100, 300);
    assert_ok(xfer_unpin(part_of(memory, 0, MIB)));
    assert_ok(xfer_unpin(part_of(memory, MIB, MIB)));
}

static void two_buffers_share_a_page(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, page());
    assert_ok(xfer_pin(part_of(memory, 16, 80)));
    assert_ok(xfer_pin(part_of(memory, 112, 20)));
    check_both_ways(memory, 200, 100);
    assert_ok(xfer_unpin(part_of(memory, 16, 80)));
    assert_locked(memory, 112, true);
    check_both_ways(memory, 112, 20);
    assert_ok(xfer_unpin(part_of(memory, 112, 20)));
    assert_locked(memory, 112, false);
}

static void a_read_only_file_is_pinned_only_for_reading(void)
{
    test_memory *file = new_read_only_file(2560 * KIB);
    test_memory *device = new_memory(MEMORY_DEVICE, file->bytes);
    assert_invalid(xfer_pin(all_of(file)), "mapped read-only");
    /* Some drivers and file systems cannot lock a file's pages. */
    xfer_status pinned = xfer_pin(read_only(all_of(file)));
    require(pinned == XFER_OK || (pinned == XFER_ERROR_UNSUPPORTED && on_cuda()));
    assert_locked(file, 0, pinned == XFER_OK);
    copy_and_wait(new_queue(), device->view, file->view);
    assert_holds(device, file->seed);
    assert_invalid(xfer_pin(all_of(file)), "mapped read-only");
    if (pinned == XFER_OK) {
        assert_unwritable(file->view, "pinned read-only");
        assert_ok(xfer_unpin(read_only(all_of(file))));
    }
}

static void a_read_only_pin_is_not_written(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, 3 * page());
    assert_ok(xfer_pin(all_of(memory)));
    assert_ok(xfer_pin(read_only(part_of(memory, page(), page()))));
    assert_unwritable(slice(memory->view, page(), page()), "pinned read-only");
    assert_unwritable(slice(memory->view, page() - 1, 2), "pinned read-only");
    assert_untouched(memory);
    check_both_ways(memory, 0, page());
    assert_ok(xfer_unpin(read_only(part_of(memory, page(), page()))));
    check_both_ways(memory, 0, memory->bytes);
    assert_ok(xfer_unpin(all_of(memory)));
}

/* The test's clean-up fails if libxfer has unregistered what was not its own. */
static void other_registrations_stay_their_owners(void)
{
    for (memory_sort sort = MEMORY_NONE; next_sort(&sort); fixture_clean_up()) {
        if (sort != MEMORY_PINNED && sort != MEMORY_CUDA_PINNED && sort < MEMORY_CUDA_REGISTERED)
            continue;
        test_memory *memory = new_memory(sort, 64 * page());
        size_t last = memory->bytes - 1;
        bool before[] = {driver_has_locked(memory->host), driver_has_locked(memory->host + last)};
        assert_ok(xfer_pin(all_of(memory)));
        for (size_t offset = 0; offset < memory->bytes; offset += page())
            assert_locked(memory, offset, true);
        check_both_ways(memory, 0, memory->bytes);
        assert_ok(xfer_unpin(all_of(memory)));
        assert_locked(memory, 0, before[0]);
        assert_locked(memory, last, before[1]);
    }
}

static void a_growing_array_is_pinned_at_each_size(void)
{
    enum { MOST = 2000 };
    test_memory *device = new_memory(MEMORY_DEVICE, MOST * sizeof(float));
    float *array = NULL;
    for (size_t count = 100; count <= MOST; count += TEST_SANITIZED || count > 400 ? 19 : 1) {
        size_t bytes = count * sizeof *array;
        float *grown = realloc(array, bytes);
        require(grown);
        array = grown;
        noise_write(array, bytes, noise_fresh());
        xfer_memory_desc desc = {fixture.device, array, .bytes = bytes};
        assert_ok(xfer_pin(&desc));
        assert_ok(xfer_copy(xfer_view_bytes(array, bytes), slice(device->view, 0, bytes)));
        assert_noise(array, bytes, device->seed);
        assert_ok(xfer_unpin(&desc));
    }
    free(array);
}

/* As when realloc gives new pages at the old address, and the old pin was left behind. */
static void a_longer_pin_is_not_mistaken_for_a_leftover(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, 8 * page());
    assert_ok(xfer_pin(part_of(memory, 0, 4 * page())));
    assert_invalid(xfer_unpin(all_of(memory)), "there is a writable pin of");
    require(mmap(memory->host, memory->bytes, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == memory->host);
    assert_refused(xfer_pin(all_of(memory)), XFER_ERROR_BUSY, "a shorter pin");
    assert_ok(xfer_unpin(part_of(memory, 0, 4 * page())));
    assert_ok(xfer_pin(all_of(memory)));
    check_both_ways(memory, 0, memory->bytes);
    assert_ok(xfer_unpin(all_of(memory)));
}

static void random_pins_lock_their_pages_and_leave_none(void)
{
    enum { PAGES = 12, SLOTS = 4, STEPS = 16 };
    for (size_t number = 0; next_case(&number, 6);) {
        test_memory *memory = new_memory(MEMORY_GUARDED, PAGES * page());
        test_memory *device = new_memory(MEMORY_DEVICE, memory->bytes);
        xfer_memory_desc slots[SLOTS] = {0};
        for (size_t step = 0; step < STEPS + SLOTS; step++) {
            xfer_memory_desc *slot = &slots[step < STEPS ? random_below(SLOTS) : step - STEPS];
            assert_ok(xfer_unpin(slot));
            size_t first = random_below(PAGES);
            size_t count = step < STEPS ? random_below(PAGES - first + 1) : 0;
            *slot = *part_of(memory, first * page(), count * page());
            xfer_status status = xfer_pin(slot);
            if (status != XFER_OK) {
                assert_int_equal(status, XFER_ERROR_BUSY); /* A shorter pin starts there. */
                slot->bytes = 0;
            }
            for (size_t offset = 0; offset < memory->bytes; offset += page()) {
                bool pinned = false;
                for (size_t i = 0; i < SLOTS; i++)
                    pinned |= (uintptr_t)(memory->host + offset) - (uintptr_t)slots[i].ptr <
                              slots[i].bytes;
                if (pinned || step == STEPS + SLOTS - 1)
                    assert_locked(memory, offset, pinned);
            }
            check_copy(NULL, memory, 0, device, 0, memory->bytes);
        }
    }
}

static void unpinning_waits_for_a_queued_copy(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, MIB);
    test_memory *device = new_memory(MEMORY_DEVICE, MIB);
    xfer_queue *queue = new_independent_queue();
    assert_ok(xfer_pin(all_of(memory)));
    hold_queue(queue);
    assert_ok(xfer_copy_async(queue, memory->view, device->view));
    assert_ok(xfer_pin(all_of(memory)));
    assert_ok(xfer_unpin(all_of(memory)));
    hold_release_soon();
    assert_ok(xfer_unpin(all_of(memory)));
    assert_holds(memory, device->seed);
}

static void without_the_feature_pinning_is_unsupported(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, 16 * MIB);
    assert_refused(xfer_pin(all_of(memory)), XFER_ERROR_UNSUPPORTED, "cannot lock memory in place");
    assert_invalid(xfer_unpin(all_of(memory)), "not pinned");
    check_copy(NULL, memory, 0, new_memory(MEMORY_DEVICE, memory->bytes), 0, memory->bytes);
}

static void bad_pins_are_refused(void)
{
    test_memory *memory = new_memory(MEMORY_GUARDED, page());
    assert_invalid(xfer_pin(NULL), "desc is NULL");
    assert_invalid(xfer_unpin(NULL), "desc is NULL");
    assert_invalid(xfer_pin(&(xfer_memory_desc){.bytes = 1}), "NULL");
    assert_invalid(xfer_pin(part_of(memory, 0, SIZE_MAX)), "overflow");
    assert_invalid(xfer_pin(part_of(memory, 0, page() + 1)), "not readable");
    assert_invalid(xfer_pin(&(xfer_memory_desc){.reserved = {1}}), "reserved");
    if (on_accelerator()) {
        void *device = new_memory(MEMORY_RAW_DEVICE, 1)->pointer;
        assert_invalid(xfer_pin(&(xfer_memory_desc){fixture.device, device, .bytes = 1}), "host");
    }
    if (memory_exists(MEMORY_CUDA_MANAGED))
        assert_invalid(xfer_pin(all_of(new_memory(MEMORY_CUDA_MANAGED, page()))), "managed");
    test_memory *pooled = new_memory(MEMORY_RAW_PAGEABLE, KIB);
    assert_invalid(xfer_pin(part_of(pooled, 0, KIB + 1)), "past the end");
    assert_locked(memory, 0, false);

    assert_ok(xfer_pin(all_of(memory)));
    assert_invalid(xfer_unpin(part_of(memory, 1, page() - 1)), "not pinned that way");
    assert_invalid(xfer_unpin(read_only(all_of(memory))), "not pinned that way");
    assert_ok(xfer_unpin(&(xfer_memory_desc){NULL, memory->host, .bytes = page()}));
}

static const test_case cases[] = {
    TEST_IF(can_pin, pins_are_counted),
    TEST_IF(can_pin, a_page_and_its_region_are_pinned_in_any_order),
    TEST_IF(locks_and_may_copy_directly, pinned_ranges_are_copied_directly),
    TEST_IF(pins_for_an_accelerator, an_overlapping_pin_does_not_disturb_the_first),
    TEST_IF(can_pin, a_partly_pinned_array_arrives_whole),
    TEST_IF(can_pin, a_copy_may_cross_neighbouring_pins),
    TEST_IF(can_pin, two_buffers_share_a_page),
    TEST_IF(can_pin, a_read_only_file_is_pinned_only_for_reading),
    TEST_IF(can_pin, a_read_only_pin_is_not_written),
    TEST_IF(can_pin, other_registrations_stay_their_owners),
    TEST_IF(can_pin, a_growing_array_is_pinned_at_each_size),
    TEST_IF(can_pin, a_longer_pin_is_not_mistaken_for_a_leftover),
    TEST_IF(can_pin, random_pins_lock_their_pages_and_leave_none),
    TEST_IF(pins_for_an_accelerator, unpinning_waits_for_a_queued_copy),
    TEST_IF(cannot_pin, without_the_feature_pinning_is_unsupported),
    TEST_IF(can_pin, bad_pins_are_refused),
};

const test_subject pins_subject = SUBJECT("pins", cases);
