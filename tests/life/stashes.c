/* A pool keeps its promises once threads have met at its lock. The tests look inside the pool only
 * to arrange such a meeting, and to see that it has had its effect. */
#include "core/device/device.h"
#include "core/memory/buffer.h"
#include "core/memory/reclaim.h"
#include "testing.h"

#include <stdlib.h>

#define SMALL (64 * KIB - 1)
#define THREADS 4

static atomic_bool stashed;

/* The free that opens the stashes goes to the pool, so this ends with one that found them open. */
static void *free_until_stashed(void *context)
{
    xf_pool *pool = context;
    for (bool open = false; !open;) {
        xfer_buffer *buffer = NULL;
        (void)xfer_alloc(pool->kind, 1, &buffer);
        open = atomic_load(&pool->stashing);
        xfer_free(buffer);
    }
    stashed = true;
    return NULL;
}

/* Unless they are open already, leaves a block in another thread's stash. It takes one thread,
 * however long that takes: a later one might be dealt the caller's own lane. */
static void crowd(xfer_kind kind)
{
    xf_pool *pool = &fixture.device->pools[kind];
    pthread_t thread;
    if (atomic_load(&pool->stashing))
        return;
    stashed = false;
    require(pthread_create(&thread, NULL, free_until_stashed, pool) == 0);
    for (uint64_t give_up = now_ms() + PATIENCE_MS; !stashed; sleep_us(200)) {
        require(now_ms() < give_up);
        pthread_mutex_lock(&pool->lock);
        sleep_us(1000);
        pthread_mutex_unlock(&pool->lock);
    }
    pthread_join(thread, NULL);
}

static void churn(xfer_kind kind, size_t count, size_t bytes, bool exposed)
{
    xfer_buffer *buffers[count];
    for (size_t i = 0; i < count; i++) {
        buffers[i] = take_buffer(kind, bytes, NULL);
        require(!exposed || xfer_host_ptr(buffers[i]));
    }
    for (size_t i = 0; i < count; i++)
        xfer_free(buffers[i]);
}

/* The byte in another thread's stash counts towards a peak, and towards nothing else. */
static void counters_are_exact_and_no_peak_is_missed(void)
{
    fixture_open(NULL);
    crowd(XFER_PINNED);
    churn(XFER_PINNED, 3, 1000, false);
    churn(XFER_PINNED, 2, 1001, false);
    churn(XFER_PINNED, 3, 1002, true);
    churn(XFER_PINNED, 1, 2000, true);
    new_buffer(XFER_PINNED, 7);
    xfer_pool_stats stats = pool_stats(XFER_PINNED);
    assert_int_equal(stats.buffers, 1);
    assert_int_equal(stats.requested_bytes, 7);
    assert_int_equal(stats.peak_requested_bytes, 3 * 1002 + 1);
    assert_int_equal(stats.waiting_bytes, 3 * 1024 + 2048);

    crowd(XFER_PINNED);
    new_buffer(XFER_PINNED, 3 * 1002);
    stats = pool_stats(XFER_PINNED);
    assert_int_equal(stats.requested_bytes, 3 * 1002 + 7);
    assert_int_equal(stats.peak_requested_bytes, 3 * 1002 + 7 + 1);
}

static void stashed_blocks_make_way_at_the_limit_and_in_a_trim(void)
{
    fixture_open(NULL);
    for (int exposed = 0; exposed < 2; exposed++, fixture_clean_up()) {
        limit_pool(XFER_PINNED, 2 * MIB);
        crowd(XFER_PINNED);
        churn(XFER_PINNED, 8, SMALL, exposed);
        xfer_free(take_buffer(XFER_PINNED, 2 * MIB, NULL));

        crowd(XFER_PINNED);
        churn(XFER_PINNED, 8, SMALL, exposed);
        assert_ok(xfer_trim(fixture.device));
        assert_int_equal(pool_stats(XFER_PINNED).reserved_bytes, 0);
    }
}

static void the_last_close_releases_stashes_and_spare_references(void)
{
    fixture_open(NULL);
    xfer_device *device = fixture.device;
    xfer_buffer *last = take_buffer(XFER_PINNED, SMALL, NULL);
    crowd(XFER_PINNED);
    churn(XFER_PINNED, 8, SMALL, true);
    xfer_device_close(device);
    crowd(XFER_PINNED);
    require(xfer_host_ptr(last));
    xfer_free(last);
    assert_int_equal(device->pools[XFER_PINNED].reserved, 0);
    assert_invalid(xfer_trim(device), "closed");
}

static void a_stashed_block_waits_for_its_copy_and_is_then_reused(void)
{
    fixture_open(NULL);
    xfer_queue *queue = new_queue();
    test_memory *dst = new_memory(MEMORY_DEVICE, SMALL);
    churn(XFER_PINNED, 2, SMALL, false);
    crowd(XFER_PINNED);
    xfer_buffer *src = take_buffer(XFER_PINNED, SMALL, NULL);
    void *first = xfer_host_ptr(src);
    size_t seed = noise_fresh();
    noise_write(first, SMALL, seed);
    hold_queue(queue);
    assert_ok(xfer_copy_async(queue, dst->view, xfer_view_of(src)));
    xfer_free(src);
    for (int i = 0; i < 100; i++) {
        xfer_buffer *next = take_buffer(XFER_PINNED, SMALL, NULL);
        assert_ptr_not_equal(xfer_host_ptr(next), first);
        xfer_free(next);
    }
    hold_release();
    assert_ok(xfer_queue_wait(queue));
    assert_holds(dst, seed);

    /* The pool's books stand still while a lane lives off its stash. */
    const xf_pool *pool = &fixture.device->pools[XFER_PINNED];
    size_t still = 0;
    for (uint64_t give_up = now_ms() + PATIENCE_MS; still < 8; sleep_us(200)) {
        require(now_ms() < give_up);
        size_t before[] = {pool->heap.free_bytes, pool->waiting_bytes};
        churn(XFER_PINNED, 1, SMALL, true);
        still =
            before[0] == pool->heap.free_bytes && before[1] == pool->waiting_bytes ? still + 1 : 0;
    }
}

static void a_stashed_block_keeps_to_its_queue_and_outlives_it(void)
{
    fixture_open(NULL);
    xfer_queue *held = new_queue(), *other = new_queue(), *passing = NULL;
    const xfer_kind kinds[] = {XFER_DEVICE, XFER_PINNED};
    for (size_t i = 0; i < COUNT(kinds); i++) {
        const xf_pool *pool = &fixture.device->pools[kinds[i]];
        test_memory *dst = new_memory(MEMORY_DEVICE, MIB);
        xfer_buffer *src = take_buffer(kinds[i], MIB, held);
        const xf_block *block = src->block;
        crowd(kinds[i]);
        hold_queue(held);
        assert_ok(xfer_copy_async(held, dst->view, xfer_view_of(src)));
        assert_ok(xfer_free_async(held, src));
        assert_int_equal(pool->ordered_blocks, 0);
        assert_ptr_not_equal(new_buffer(kinds[i], MIB)->block, block);
        xfer_buffer *elsewhere = take_buffer(kinds[i], MIB, other);
        xfer_buffer *next = take_buffer(kinds[i], MIB, held);
        assert_ptr_not_equal(elsewhere->block, block);
        assert_int_equal(next->block == block, !xf_pool_is_host_memory(pool));
        hold_release();
        assert_ok(xfer_queue_wait(held));
        xfer_free(elsewhere);
        xfer_free(next);

        assert_ok(xfer_queue_create(fixture.device, &passing));
        src = take_buffer(kinds[i], MIB, passing);
        assert_ok(xfer_copy_async(passing, xfer_view_of(src), dst->view));
        assert_ok(xfer_free_async(passing, src));
        xfer_queue_destroy(passing);
        assert_ok(xfer_trim(fixture.device));
        assert_int_equal(pool_stats(kinds[i]).waiting_bytes, 0);
    }
}

/* No size here fits a block that was freed before it. */
static void large_stashed_blocks_come_back_before_the_pool_grows(void)
{
    fixture_open(NULL);
    const size_t most = 40 * MIB;
    const xf_pool *pool = &fixture.device->pools[XFER_DEVICE];
    for (size_t bytes = most; bytes > most - 6 * MIB; bytes -= MIB) {
        xfer_buffer *buffer = take_buffer(XFER_DEVICE, bytes, NULL);
        crowd(XFER_DEVICE);
        size_t before = pool->heap.free_bytes;
        xfer_free(buffer);
        assert_true(xf_pool_is_host_memory(pool) || pool->heap.free_bytes == before);
    }
    assert_in_range(pool_stats(XFER_DEVICE).peak_reserved_bytes, most, 2 * most + 2 * MIB);
}

static void *leave_a_large_block(void *unused)
{
    xfer_buffer *buffer = NULL;
    if (xfer_alloc(XFER_PINNED, 8 * MIB, &buffer) == XFER_OK)
        xfer_free(buffer);
    return unused;
}

static void an_idle_threads_blocks_come_back_before_the_pool_grows(void)
{
    pthread_t thread;
    fixture_open(NULL);
    crowd(XFER_PINNED);
    require(pthread_create(&thread, NULL, leave_a_large_block, NULL) == 0);
    pthread_join(thread, NULL);
    size_t reserved = fixture.device->pools[XFER_PINNED].reserved;
    assert_true(reserved >= 8 * MIB);
    new_buffer(XFER_PINNED, 8 * MIB);
    assert_int_equal(pool_stats(XFER_PINNED).reserved_bytes, reserved);
}

#define TURNS 16

typedef struct {
    pthread_barrier_t turn;
    atomic_size_t arrivals, changes, failures;
} relay;

/* Counts the allocations that move the pool's books in the second half of the turns. */
static void *peak_in_turn(void *context)
{
    relay *shared = context;
    const xf_pool *pool = &fixture.device->pools[XFER_PINNED];
    size_t number = atomic_fetch_add(&shared->arrivals, 1);
    for (size_t turn = 0; turn < TURNS; turn++, pthread_barrier_wait(&shared->turn)) {
        xfer_buffer *buffers[8] = {0};
        if (turn % THREADS != number)
            continue;
        for (size_t i = 0; i < COUNT(buffers); i++) {
            size_t before = pool->requested;
            shared->failures += xfer_alloc(XFER_PINNED, (i + 1) * 32 * KIB, &buffers[i]) != XFER_OK;
            shared->changes += turn >= TURNS / 2 && pool->requested != before;
        }
        for (size_t i = 0; i < COUNT(buffers); i++)
            xfer_free(buffers[i]);
    }
    return NULL;
}

static void threads_that_peak_in_turn_leave_the_pool_alone(void)
{
    pthread_t threads[THREADS];
    relay shared = {0};
    fixture_open(NULL);
    crowd(XFER_PINNED);
    pthread_barrier_init(&shared.turn, NULL, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        require(pthread_create(&threads[i], NULL, peak_in_turn, &shared) == 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&shared.turn);
    assert_int_equal(shared.failures, 0);
    assert_int_equal(shared.changes, 0);
}

/* Each buffer takes the block of a larger one, which leaves credit over. */
static void credit_never_exceeds_a_stash(void)
{
    xfer_buffer *buffers[32];
    fixture_open(NULL);
    for (size_t i = 0; i < COUNT(buffers); i++)
        buffers[i] = take_buffer(XFER_PINNED, 1000, NULL);
    crowd(XFER_PINNED);
    for (size_t i = 0; i < COUNT(buffers); i++) {
        xfer_free(buffers[i]);
        new_buffer(XFER_PINNED, 990);
    }
    assert_int_equal(fixture.device->pools[XFER_PINNED].requested, COUNT(buffers) * 990 + 1);
}

static void a_held_queue_costs_a_pool_its_patience_and_it_grows(void)
{
    fixture_open(NULL);
    xf_pool *pool = &fixture.device->pools[XFER_PINNED];
    xfer_queue *queue = new_queue();
    test_memory *dst = new_memory(MEMORY_DEVICE, 2 * MIB);
    xfer_buffer *src = take_buffer(XFER_PINNED, 2 * MIB, NULL);
    size_t reserved = pool->reserved;
    assert_true(pool->patience.slab_ns > 0);
    crowd(XFER_PINNED);
    pool->patience.earned = XF_MS;
    hold_queue(queue);
    assert_ok(xfer_copy_async(queue, dst->view, xfer_view_of(src)));
    xfer_free(src);
    new_buffer(XFER_PINNED, 2 * MIB);
    assert_int_equal(pool->patience.earned, 0);
    assert_int_equal(pool->reserved, reserved + 4 * MIB);
    hold_release();
    assert_ok(xfer_queue_wait(queue));
}

/* Gives NULL if all went well. */
static void *own_blocks_in_turn(void *number)
{
    unsigned random = (unsigned)(uintptr_t)number;
    for (size_t round = 0; round < (TEST_SANITIZED ? 200 : 3000); round++) {
        size_t bytes = (size_t)1000 << rand_r(&random) % 8;
        size_t seed = noise_fresh();
        void *block = NULL;
        if (xfer_malloc(XFER_PINNED, bytes, &block) != XFER_OK)
            return "an allocation failed";
        noise_write(block, KIB / 2, seed);
        xfer_buffer *passing = NULL;
        (void)xfer_alloc(XFER_PINNED, 1, &passing);
        xfer_free(passing);
        if (noise_matching(block, KIB / 2, seed) != KIB / 2 || xfer_free_ptr(block) != XFER_OK)
            return "a block had two owners";
    }
    return NULL;
}

static void a_tight_pool_serves_a_crowd(void)
{
    pthread_t threads[THREADS];
    fixture_open(NULL);
    limit_pool(XFER_PINNED, 4 * MIB);
    crowd(XFER_PINNED);
    for (uintptr_t i = 0; i < THREADS; i++)
        require(pthread_create(&threads[i], NULL, own_blocks_in_turn, (void *)i) == 0);
    void *problem = NULL;
    for (size_t i = 0; i < THREADS; i++) {
        void *result = NULL;
        crowd(XFER_PINNED);
        pthread_join(threads[i], &result);
        problem = result ? result : problem;
    }
    if (problem)
        fail_test("%s", (char *)problem);
    xfer_pool_stats stats = pool_stats(XFER_PINNED);
    assert_int_equal(stats.buffers + stats.requested_bytes, 0);
    assert_in_range(stats.peak_requested_bytes, 128000, 4 * MIB);
    assert_ok(xfer_trim(fixture.device));
    assert_int_equal(pool_stats(XFER_PINNED).reserved_bytes, 0);
}

static const test_case cases[] = {
    TEST(counters_are_exact_and_no_peak_is_missed),
    TEST(threads_that_peak_in_turn_leave_the_pool_alone),
    TEST(an_idle_threads_blocks_come_back_before_the_pool_grows),
    TEST(credit_never_exceeds_a_stash),
    TEST(a_held_queue_costs_a_pool_its_patience_and_it_grows),
    TEST(stashed_blocks_make_way_at_the_limit_and_in_a_trim),
    TEST(the_last_close_releases_stashes_and_spare_references),
    TEST(a_stashed_block_waits_for_its_copy_and_is_then_reused),
    TEST(a_stashed_block_keeps_to_its_queue_and_outlives_it),
    TEST(large_stashed_blocks_come_back_before_the_pool_grows),
    TEST(a_tight_pool_serves_a_crowd),
};

int main(int argc, char **argv)
{
    static const test_subject subject = ISOLATED_SUBJECT("stashes", cases);
    return run_subjects((const test_subject *[]){&subject}, 1, argc, argv);
}
