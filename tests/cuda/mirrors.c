/* An XFER_AUTO buffer on a driver that refuses a call. */
#include "subjects.h"

enum { SIDE = 64, EDITS = 8, ROUNDS = 3, QUEUES = 2 };

typedef struct {
    xfer_queue *queues[QUEUES];
    xfer_view image;
    uint8_t model[SIDE][SIDE];
    bool undefined[SIDE]; /* Rows that a failed fill may have changed. */
    size_t reads;
} scene;

/* With no queue it is a host lease, which changes nothing if it is refused. */
static void edit(scene *s, xfer_queue *queue, size_t x, size_t y, uint8_t value)
{
    xfer_view box = xfer_view_crop_2d(s->image, (xfer_dim2){x, y}, (xfer_dim2){4, 2});
    xfer_lease lease;
    xfer_status status = queue ? xfer_fill_async(queue, box, &value, 1)
                               : xfer_acquire(NULL, box, XFER_DISCARD, &lease);
    for (size_t row = 0; row < 2; row++) {
        s->undefined[y + row] |= queue && status != XFER_OK;
        if (status == XFER_OK)
            memset(&s->model[y + row][x], value, 4);
        if (status == XFER_OK && !queue)
            memset((uint8_t *)lease.ptr + (ptrdiff_t)row * box.stride[1], value, 4);
    }
    if (status == XFER_OK && !queue)
        assert_ok(xfer_release(&lease));
}

static void read_back(scene *s)
{
    xfer_lease lease;
    if (xfer_acquire(NULL, s->image, XFER_READ, &lease) != XFER_OK)
        return;
    for (ptrdiff_t y = 0; y < SIDE; y++)
        if (!s->undefined[y])
            assert_memory_equal((uint8_t *)lease.ptr + y * s->image.stride[1], s->model[y], SIDE);
    assert_ok(xfer_release(&lease));
    s->reads++;
}

static void play(scene *s)
{
    for (size_t round = 0; round < ROUNDS; round++) {
        xfer_lease lease;
        for (size_t i = 0; i < EDITS; i++)
            edit(s, NULL, 7 * i, 5 * i + round, (uint8_t)(1 + round));
        if (xfer_acquire(s->queues[round % QUEUES], s->image, XFER_WRITE, &lease) == XFER_OK)
            assert_ok(xfer_release(&lease));
        edit(s, s->queues[(round + 1) % QUEUES], 9, 50 + round, (uint8_t)(101 + round));
        if (round == 1)
            (void)xfer_prefetch(s->queues[0], s->image, XFER_TO_HOST);
        read_back(s);
    }
}

/* Tells whether the call came. */
static bool play_with_failure(const char *call, unsigned nth)
{
    scene s = {0};
    xfer_buffer *buffer = NULL;
    fixture_open("cuda:0");
    for (size_t i = 0; i < QUEUES; i++)
        assert_ok(xfer_queue_create(fixture.device, &s.queues[i]));
    assert_ok(xfer_alloc_2d(XFER_AUTO, 1, (xfer_dim2){SIDE, SIDE}, &buffer));
    s.image = xfer_view_of(buffer);
    assert_ok(xfer_fill(s.image, "", 1));
    fake_cuda_fail_call(call, nth, CUDA_ERROR_OUT_OF_MEMORY);
    play(&s);
    bool injected = fake_cuda_disarm();
    require(injected || s.reads == ROUNDS);
    xfer_free(buffer);
    for (size_t i = 0; i < QUEUES; i++)
        xfer_queue_destroy(s.queues[i]);
    fixture_close();
    assert_nothing_leaked(0);
    return injected;
}

static void a_read_after_a_refused_call_is_right_or_refused(void)
{
    static const char *const calls[] = {"cuStreamCreate",    "cuEventCreate", "cuEventRecord",
                                        "cuStreamWaitEvent", "cuMemcpy",      "cuStreamSynchronize",
                                        "cuEventSynchronize"};
    retain_context(0);
    for (size_t i = 0; i < COUNT(calls); i++) {
        unsigned nth = 0;
        do
            describe_case("call %u of %s fails", ++nth, calls[i]);
        while (play_with_failure(calls[i], nth));
        require(nth > 1);
    }
}

static const test_case cases[] = {TEST(a_read_after_a_refused_call_is_right_or_refused)};

const test_subject mirrors_subject = ISOLATED_SUBJECT("mirrors", cases);
