/* Sizes at the edges of vectors, pages, chunks and rings. The pageable side touches a guard page,
 * so reading or writing one byte too many is a crash. */
#include "subjects.h"

enum { PAGE = 4096 };

typedef struct {
    test_memory *host, *other;
    xfer_queue *queue;
} pair;

static pair new_pair(memory_sort other, size_t largest)
{
    size_t capacity = (largest / PAGE + 1) * PAGE;
    return (pair){new_memory(MEMORY_GUARDED, capacity), new_memory(other, capacity), new_queue()};
}

/* Bit 0 of the variant chooses a queued copy, and bit 1 the guard page at the end. */
static void check_both_ways(pair p, size_t bytes, size_t variant)
{
    size_t slack = p.host->bytes - bytes;
    size_t host_offset = variant & 2 ? slack : 0;
    size_t other_offset = (slack / 2) | 1;
    xfer_queue *queue = variant & 1 ? p.queue : NULL;
    check_copy(queue, p.other, other_offset, p.host, host_offset, bytes);
    check_copy(queue, p.host, host_offset, p.other, other_offset, bytes);
}

static void check_edges(memory_sort other, size_t first, size_t last, size_t variants)
{
    size_t variant = 0;
    for (size_t edge = first; edge <= last; edge *= 2) {
        pair p = new_pair(other, edge + 1);
        for (size_t bytes = edge - 1; bytes <= edge + 1; bytes++)
            for (size_t i = 0; i < variants; i++)
                check_both_ways(p, bytes, variant++);
        fixture_clean_up();
    }
}

static void pageable_and_device_from_nothing_to_64_kib(void)
{
    check_edges(MEMORY_DEVICE, 1, 64 * KIB, 4);
}

static void pageable_and_device_at_chunk_edges(void)
{
    check_edges(MEMORY_DEVICE, 128 * KIB, 4 * MIB, 2);
}

static void pageable_and_device_at_the_ring_edge(void)
{
    check_edges(MEMORY_DEVICE, 32 * MIB, 32 * MIB, 1);
}

static void pageable_and_device_round_the_ring_twice(void)
{
    const size_t bytes = 80 * MIB + 4099;
    pair p = new_pair(MEMORY_DEVICE, bytes);
    check_both_ways(p, bytes, 1);
    check_both_ways(p, bytes, 2);
}

static void pageable_and_pinned_at_every_edge(void)
{
    check_edges(MEMORY_PINNED, 1, 4 * MIB, 1);
}

static void every_pair_of_kinds_at_several_chunks(void)
{
    const size_t bytes = 9 * MIB + 1;
    xfer_queue *queue = new_queue();
    for (xfer_kind from = XFER_AUTO; next_kind(&from);) {
        test_memory *src = new_memory(memory_of_kind(from), bytes + 5);
        for (xfer_kind to = XFER_AUTO; next_kind(&to);) {
            test_memory *dst = new_memory(memory_of_kind(to), bytes + 70);
            check_copy((from + to) % 2 ? queue : NULL, dst, 67, src, 5, bytes);
        }
    }
}

static const test_case cases[] = {
    TEST(pageable_and_device_from_nothing_to_64_kib),
    TEST(pageable_and_device_at_chunk_edges),
    TEST(pageable_and_device_at_the_ring_edge),
    TEST(pageable_and_device_round_the_ring_twice),
    TEST(pageable_and_pinned_at_every_edge),
    TEST(every_pair_of_kinds_at_several_chunks),
};

const test_subject sizes_subject = SUBJECT("sizes", cases);
