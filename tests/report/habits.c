/* A small application with one habit, bad or mended, for the report to judge: habits NAME [bad]. */
#include "fixture.h"
#include "process.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xfer/trace.h>

#if XFER_HAVE_CUDA
#include "fake_cuda.h"
#endif

enum { PIECES = 256, PIECE_BYTES = 256, KERNEL_US = 5000, THREADS = 4, THREAD_COPIES = 100 };
#define FRAME (4 * MIB)

static bool bad;
static uint64_t launched_ms;

/* Goes on until the loop is most of the run, however slow the machine is. */
static bool another_round(void)
{
    static uint64_t first_ms, rounds;
    first_ms = rounds++ ? first_ms : now_ms();
    return rounds <= 20 || (bad && now_ms() - first_ms < 100 + first_ms - launched_ms);
}

static xfer_view new_frame(xfer_kind kind)
{
    xfer_buffer *buffer = new_buffer(kind, FRAME);
    if (kind != XFER_DEVICE)
        memset(xfer_host_ptr(buffer), 1, FRAME);
    return xfer_view_of(buffer);
}

static void batch(void)
{
    static xfer_view dst[PIECES], src[PIECES];
    xfer_queue *queue = new_queue();
    xfer_view device = new_frame(XFER_DEVICE);
    xfer_view host = new_frame(XFER_PINNED);
    for (size_t i = 0; i < PIECES; i++) {
        dst[i] = slice(device, 2 * i * PIECE_BYTES, PIECE_BYTES);
        src[i] = slice(host, i * PIECE_BYTES, PIECE_BYTES);
    }
    while (another_round()) {
        for (size_t i = 0; i < PIECES && bad; i++)
            assert_ok(xfer_copy_async(queue, dst[i], src[i]));
        if (!bad)
            assert_ok(xfer_copy_batch(queue, dst, src, PIECES));
        assert_ok(xfer_queue_wait(queue));
    }
}

static void pin(void)
{
    xfer_queue *queue = new_queue();
    xfer_view device = new_frame(XFER_DEVICE);
    xfer_view host = new_frame(bad ? XFER_PAGEABLE : XFER_PINNED);
    while (another_round())
        copy_and_wait(queue, device, host);
}

static void kernel(void *unused)
{
    (void)unused;
    sleep_us(KERNEL_US);
}

static void overlap(void)
{
    xfer_queue *queues[] = {new_queue(), new_queue()};
    xfer_view device[] = {new_frame(XFER_DEVICE), new_frame(XFER_DEVICE)};
    xfer_view host = new_frame(XFER_PINNED);
    for (size_t lane = 0; another_round(); lane = !lane) {
        xfer_span *span = NULL;
        assert_ok(bad ? xfer_copy(device[lane], host)
                      : xfer_copy_async(queues[lane], device[lane], host));
        assert_ok(xfer_span_begin(queues[lane], "step", &span));
        fixture.app->call_on_host(fixture.app->stream_of(queues[lane]), kernel, NULL);
        xfer_span_destroy(span);
    }
}

/* The event that would relate the device's clock to the host's is never seen to pass. */
static void unrelated_clocks(void)
{
    xfer_queue *queue = new_queue();
    xfer_span *span = NULL;
#if XFER_HAVE_CUDA
    fake_cuda_fail_call("cuEventQuery", 1, CUDA_ERROR_UNKNOWN);
#endif
    assert_ok(xfer_span_begin(queue, "step", &span));
    xfer_span_destroy(span);
    assert_ok(xfer_queue_wait(queue));
}

/* The slab is large, so that making it counts beside the trim's waits on a busy machine too. */
static void pool(void)
{
    while (another_round()) {
        xfer_free(take_buffer(XFER_PINNED, 8 * FRAME, NULL));
        if (bad)
            assert_ok(xfer_trim(fixture.device));
    }
}

static void warm_up(void)
{
    /* Advice needs a millisecond at stake, which one ring is not on a quick machine. */
    xfer_view device = new_frame(XFER_DEVICE), host = new_frame(XFER_PAGEABLE);
    copy_and_wait(NULL, device, host);
    for (int i = 0; bad && i < 12; i++) {
        assert_ok(xfer_trim(fixture.device));
        copy_and_wait(NULL, device, host);
    }
}

static xfer_buffer *kept[2];

static void free_kept(void)
{
    for (size_t i = 0; i < COUNT(kept) && !bad; i++)
        xfer_free(kept[i]);
}

static void leak(void)
{
    xfer_buffer_desc desc = {.kind = XFER_DEVICE, .bytes = MIB, .name = "grid\033[2J"};
    assert_ok(xfer_buffer_create(&desc, &kept[0]));
    kept[1] = take_buffer(XFER_AUTO, MIB, NULL);
    assert_ok(xfer_fill(xfer_view_of(kept[1]), "", 1));
}

static void two_devices(void)
{
    xfer_view host = new_frame(XFER_PINNED);
    xfer_buffer *far = NULL;
    xfer_buffer_desc desc = {.kind = XFER_DEVICE, .bytes = FRAME, .device = new_device("cuda:1")};
    assert_ok(xfer_buffer_create(&desc, &far));
    copy_and_wait(NULL, xfer_view_of(free_later(far)), host);
    copy_and_wait(NULL, new_frame(XFER_DEVICE), host);
}

static void forks(void)
{
    copy_and_wait(NULL, new_frame(XFER_DEVICE), new_frame(XFER_PINNED));
    pid_t child = fork();
    if (child == 0)
        exit(0);
    require(child_succeeded(child));
}

static void *upload_often(void *views)
{
    const xfer_view *pair = views;
    for (size_t i = 0; i < THREAD_COPIES; i++)
        if (xfer_copy(pair[0], pair[1]) != XFER_OK)
            abort();
    return NULL;
}

static void threads(void)
{
    pthread_t started[THREADS];
    xfer_view pairs[THREADS][2];
    for (size_t i = 0; i < THREADS; i++) {
        pairs[i][0] = xfer_view_of(new_buffer(XFER_DEVICE, KIB));
        pairs[i][1] = xfer_view_of(new_buffer(XFER_PINNED, KIB));
        require(pthread_create(&started[i], NULL, upload_often, pairs[i]) == 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(started[i], NULL);
}

static void never_closes(void)
{
    xfer_queue *queue = new_queue();
    copy_and_wait(queue, new_frame(XFER_DEVICE), new_frame(XFER_PINNED));
    exit(0);
}

int main(int argc, char **argv)
{
#define HABIT(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } habits[] = {HABIT(batch),       HABIT(pin),          HABIT(overlap),         HABIT(pool),
                  HABIT(warm_up),     HABIT(leak),         HABIT(forks),           HABIT(threads),
                  HABIT(two_devices), HABIT(never_closes), HABIT(unrelated_clocks)};
    launched_ms = now_ms();
    bad = argc > 2;
    /* Before libxfer has started, so it runs after any exit handler of libxfer's. */
    require(argc > 1 && atexit(free_kept) == 0);
    if (strcmp(argv[1], "no_device") == 0)
        return xfer_device_list(NULL, 0, &(size_t){0}) != XFER_OK;

    size_t i = 0;
    while (strcmp(argv[1], habits[i].name) != 0)
        require(++i < COUNT(habits));
    fixture_open(NULL);
    if (!bad)
        assert_ok(xfer_device_warm_up(fixture.device, NULL));
    habits[i].run();
    fixture_close();
    return 0;
}
