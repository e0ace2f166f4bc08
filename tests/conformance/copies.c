/* Copies between every pair of sorts of memory. */
#include "subjects.h"

#include <stdlib.h>
#include <sys/mman.h>

typedef struct {
    size_t dst_offset, src_offset, bytes;
} placement;

static void check_every_pair(size_t capacity, const placement *places, size_t count)
{
    test_memory *sources[MEMORY_SORTS] = {0};
    xfer_queue *queue = new_queue();
    for (memory_sort from = MEMORY_NONE; next_sort(&from);)
        sources[from] = new_memory(from, capacity);
    for (memory_sort to = MEMORY_NONE; next_sort(&to);) {
        test_memory *dst = new_memory(to, capacity);
        for (memory_sort from = MEMORY_NONE; next_sort(&from);) {
            for (const placement *at = places; at < places + count; at++) {
                check_copy(NULL, dst, at->dst_offset, sources[from], at->src_offset, at->bytes);
                check_copy(queue, dst, at->dst_offset, sources[from], at->src_offset, at->bytes);
            }
            assert_untouched(sources[from]);
        }
    }
}

static void small_copies_between_every_pair(void)
{
    static const placement places[] = {{16 * KIB - 1, 7, 1}, {3, 4 * KIB - 5, 12 * KIB + 5}};
    check_every_pair(16 * KIB, places, COUNT(places));
}

static void large_copies_between_every_pair(void)
{
    static const placement places[] = {{13, 1, MIB + 15 * KIB}};
    check_every_pair(MIB + 16 * KIB, places, COUNT(places));
}

static void copies_within_one_allocation(void)
{
    const size_t half = 128 * KIB;
    xfer_queue *queue = new_queue();
    for (memory_sort sort = MEMORY_NONE; next_sort(&sort);) {
        test_memory *memory = new_memory(sort, 2 * half);
        check_copy(NULL, memory, half, memory, 0, half);
        check_copy(queue, memory, 1, memory, half, half - 1);
    }
}

static void offsets_need_no_alignment(void)
{
    test_memory *device = new_memory(MEMORY_DEVICE, MIB);
    test_memory *host = new_memory(MEMORY_GUARDED, MIB);
    const size_t offset = 321984; /* a multiple of 64, but not of OpenCL's usual 128 */
    check_copy(NULL, device, offset, host, 0, MIB - offset);
    check_copy(NULL, host, 0, device, offset, MIB - offset);
}

static void a_read_only_file_can_be_uploaded(void)
{
    const size_t bytes = 5 * MIB / 2;
    test_memory *file = new_memory(MEMORY_FILE, bytes);
    test_memory *device = new_memory(MEMORY_DEVICE, bytes);
    xfer_queue *const queues[] = {NULL, new_queue()};
    require(mprotect(file->host, bytes, PROT_READ) == 0);
    for (size_t i = 0; i < COUNT(queues); i++) {
        memory_scramble(device);
        copy_and_wait(queues[i], device->view, file->view);
        assert_holds(device, file->seed);
    }
}

static void downloads_into_untouched_memory(void)
{
    const size_t bytes = 5 * MIB;
    test_memory *device = new_memory(MEMORY_RAW_DEVICE, bytes);
    test_memory *fresh = new_memory(MEMORY_GUARDED, bytes);
    require(madvise(fresh->host, bytes, MADV_DONTNEED) == 0);
    assert_ok(xfer_memcpy(fresh->host, device->pointer, bytes));
    assert_holds(fresh, device->seed);
}

/* Anything remembered about an address would go stale here. */
static void downloads_into_a_growing_array(void)
{
    test_memory *device = new_memory(MEMORY_RAW_DEVICE, 2000 * sizeof(float));
    float *array = NULL;
    for (size_t count = 100; count <= 2000; count += 19) {
        float *grown = realloc(array, count * sizeof *array);
        require(grown);
        array = grown;
        noise_write(array, count * sizeof *array, noise_fresh());
        assert_ok(xfer_memcpy(array, device->pointer, count * sizeof *array));
        assert_noise(array, count * sizeof *array, device->seed);
    }
    free(array);
}

static void a_crop_of_a_crop_adds_up(void)
{
    test_memory *src = new_memory(MEMORY_DEVICE, KIB);
    uint8_t bytes[10];
    xfer_view inner = slice(slice(src->view, 100, 500), 23, sizeof bytes);
    assert_ok(xfer_copy(xfer_view_bytes(bytes, sizeof bytes), inner));
    assert_noise(bytes, sizeof bytes, src->seed + 123);
}

static const test_case cases[] = {
    TEST(small_copies_between_every_pair),  TEST(large_copies_between_every_pair),
    TEST(copies_within_one_allocation),     TEST(offsets_need_no_alignment),
    TEST(a_read_only_file_can_be_uploaded), TEST(downloads_into_untouched_memory),
    TEST(downloads_into_a_growing_array),   TEST(a_crop_of_a_crop_adds_up),
};

const test_subject copies_subject = SUBJECT("copies", cases);
