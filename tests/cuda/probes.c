/* The planner's probes, beside the application's threads and captures. */
#include "subjects.h"

#include <pthread.h>
#include <string.h>

#define BYTES (4 * MIB)

static void open_unmeasured(void)
{
    setenv("XFER_PROFILE", "", 1);
    setenv("XFER_THREADS", "2", 1);
    setenv("FAKE_CUDA_DELAY_US", "0", 1);
    fixture_open("cuda:0");
}

static xfer_profile profile(void)
{
    xfer_profile now = {0};
    (void)xfer_device_get_profile(fixture.device, &now);
    return now;
}

typedef struct {
    pthread_t thread;
    xfer_queue *queue; /* NULL for blocking copies. */
    test_memory *src, *device, *dst;
    xfer_status status;
} copier;

static copier new_copier(xfer_queue *queue)
{
    return (copier){.queue = queue,
                    .src = new_memory(MEMORY_GUARDED, BYTES),
                    .device = new_memory(MEMORY_DEVICE, BYTES),
                    .dst = new_memory(MEMORY_GUARDED, BYTES)};
}

static bool round_trip(copier *c)
{
    xfer_copy_desc desc = {.queue = c->queue};
    xfer_plan plan;
    c->status = xfer_copy_plan(&desc, c->device->view, c->src->view, &plan);
    if (c->status == XFER_OK)
        c->status = xfer_copy_with(&desc, c->device->view, c->src->view);
    if (c->status == XFER_OK)
        c->status = xfer_copy_with(&desc, c->dst->view, c->device->view);
    if (c->status == XFER_OK && c->queue)
        c->status = xfer_queue_wait(c->queue);
    return c->status == XFER_OK;
}

static void *copy_until_measured(void *c)
{
    while (round_trip(c) && profile().source != XFER_PROFILE_MEASURED) {
    }
    return NULL;
}

static void threads_copy_while_the_device_is_measured(void)
{
    open_unmeasured();
    copier copiers[] = {new_copier(NULL), new_copier(NULL), new_copier(new_queue())};
    for (copier *c = copiers; c < copiers + COUNT(copiers); c++)
        require(pthread_create(&c->thread, NULL, copy_until_measured, c) == 0);
    for (copier *c = copiers; c < copiers + COUNT(copiers); c++)
        pthread_join(c->thread, NULL);
    for (copier *c = copiers; c < copiers + COUNT(copiers); c++) {
        assert_int_equal(c->status, XFER_OK);
        assert_holds(c->dst, c->src->seed);
    }
}

static void probes_spare_a_capture_on_a_stream_that_libxfer_has_not_seen(void)
{
    open_unmeasured();
    copier c = new_copier(new_independent_queue());
    void *block = NULL;
    assert_ok(xfer_malloc(XFER_PINNED, MIB, &block));
    assert_ok(xfer_free_ptr(block));
    CUstream stream = cuda_new_stream(CU_STREAM_NON_BLOCKING);
    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    while (profile().probe_seconds == 0)
        assert_true(round_trip(&c));
    assert_capture_survived(stream);
}

static double figure(const char *name)
{
    xfer_profile now = profile();
    const char *found = strstr(now.text, name);
    assert_non_null(found);
    return strtod(found + strlen(name), NULL);
}

/* A kernel on a stream that libxfer has not seen may be holding them. */
static void probes_leave_the_cores_alone_after_copies_that_did(void)
{
    open_unmeasured();
    copier c = new_copier(NULL);
    double within = figure(",latency_within=");
    copy_until_measured(&c);
    assert_int_equal(c.status, XFER_OK);
    assert_int_equal(profile().source, XFER_PROFILE_MEASURED);
    assert_true(figure(",latency_within=") == within);
}

static const test_case cases[] = {
    TEST(probes_leave_the_cores_alone_after_copies_that_did),
    TEST(threads_copy_while_the_device_is_measured),
    TEST(probes_spare_a_capture_on_a_stream_that_libxfer_has_not_seen),
};

const test_subject probes_subject = ISOLATED_SUBJECT("probes", cases);
