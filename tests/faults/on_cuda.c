/* The sweep's work with CUDA's own objects, and with a second GPU. */
#include "sweep.h"

#include "app_cuda.h"
#include "cuda_leaks.h"

#include <xfer/cuda.h>

/* The test's own retains keep the driver from cleaning up after libxfer. */
static CUcontext primary[2];

void retain_cuda_contexts(void)
{
    assert_cuda(cuInit(0));
    for (int device = 0; device < (int)COUNT(primary); device++)
        assert_cuda(cuDevicePrimaryCtxRetain(&primary[device], device));
}

void kill_cuda_context(void)
{
    fake_cuda_fault(0, 0);
}

void reset_cuda_context(void)
{
    assert_cuda(cuDevicePrimaryCtxReset(0));
    assert_cuda(cuDevicePrimaryCtxRetain(&primary[0], 0));
    assert_cuda(cuDevicePrimaryCtxRelease(0));
}

void assert_cuda_unused(void)
{
    CUcontext current = NULL;
    assert_cuda(cuCtxGetCurrent(&current));
    assert_null(current);
    for (size_t device = 0; device < COUNT(primary); device++)
        assert_nothing_leaked_in(primary[device]);
}

static struct {
    CUcontext context;
    CUstream stream;
    CUevent event;
} own;

static void make_own_objects(CUcontext context)
{
    own.context = context;
    assert_cuda(cuStreamCreate(&own.stream, CU_STREAM_NON_BLOCKING));
    assert_cuda(cuEventCreate(&own.event, CU_EVENT_DISABLE_TIMING));
    assert_cuda(cuEventRecord(own.event, own.stream));
    assert_cuda(cuCtxPopCurrent(NULL));
}

static void destroy_own_objects(void)
{
    assert_cuda(cuCtxPushCurrent(own.context));
    assert_cuda(cuStreamSynchronize(own.stream));
    assert_cuda(cuStreamDestroy(own.stream));
    assert_cuda(cuEventDestroy(own.event));
    assert_cuda(cuCtxPopCurrent(NULL));
    if (own.context != primary[0]) {
        assert_nothing_leaked_in(own.context);
        assert_cuda(cuCtxDestroy(own.context));
    }
}

static void wrapped_context(scene *s)
{
    CUcontext context = NULL;
    assert_cuda(cuCtxCreate_v2(&context, 0, 0));
    make_own_objects(context);
    s->undo = destroy_own_objects;
    begin_faults(s);
    STEP(xfer_cuda_wrap_context(context, &s->other_device));
    STEP(xfer_cuda_wrap_stream(own.stream, &s->other_queue));
    STEP(xfer_cuda_wrap_event(s->other_device, own.event, &s->fence));
    STEP(xfer_queue_after(s->other_queue, s->fence));
    STEP(xfer_buffer_create(&(xfer_buffer_desc){XFER_DEVICE, SMALL, .queue = s->other_queue},
                            &s->buffers[0]));
    xfer_view device = xfer_view_of(s->buffers[0]);
    STEP(xfer_copy_async(s->other_queue, device, xfer_view_bytes(source, SMALL)));
    STEP(xfer_copy_async(s->other_queue, xfer_view_bytes(result, SMALL), device));
    STEP(xfer_queue_wait(s->other_queue));
    assert_noise(result, SMALL, s->seed);
}
WORKLOAD(wrapped_context, .calls_the_driver = true, .strategy = "direct")

static void drop_in_copies(scene *s)
{
    assert_cuda(cuCtxPushCurrent(primary[0]));
    make_own_objects(primary[0]);
    s->undo = destroy_own_objects;
    assert_ok(xfer_malloc(XFER_DEVICE, WORK_BYTES, &s->pointer));
    begin_faults(s);
    STEP(xfer_cuda_memcpy_async(s->pointer, source, WORK_BYTES, own.stream));
    STEP(xfer_cuda_memcpy_async(result, s->pointer, WORK_BYTES, own.stream));
    assert_noise(result, WORK_BYTES, s->seed);
}
WORKLOAD(drop_in_copies, .calls_the_driver = true, .strategy = "staged")

static void record_trip(scene *s, xfer_view pinned, xfer_view device)
{
    STEP(xfer_fill_async(s->queue, device, "", 1));
    STEP(xfer_copy_async(s->queue, device, slice(pinned, 0, SMALL)));
    STEP(xfer_copy_async(s->queue, slice(pinned, SMALL, SMALL), device));
}

/* The driver may tell of a graph's end late, and only then can its buffers go. */
static void collect_graphs(void)
{
    xfer_device *device = NULL;
    xfer_pool_stats stats;
    assert_ok(xfer_device_open(NULL, &device));
    assert_eventually(xfer_pool_get_stats(device, XFER_DEVICE, &stats) == XFER_OK &&
                      !stats.buffers);
    xfer_device_close(device);
}

static void captures(scene *s)
{
    xfer_view pinned = scene_buffer(s, XFER_PINNED, 2 * SMALL);
    xfer_view device = scene_buffer(s, XFER_DEVICE, SMALL);
    uint8_t *host = memcpy(xfer_host_ptr(pinned.buffer), source, SMALL);
    CUstream stream = NULL;
    CUgraph graph = NULL;
    CUgraphExec ready = NULL;
    s->undo = collect_graphs;
    assert_ok(xfer_cuda_stream(s->queue, &stream));
    assert_cuda(cuCtxPushCurrent(primary[0]));
    assert_cuda(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    begin_faults(s);
    record_trip(s, pinned, device);
    assert_cuda(cuStreamEndCapture(stream, &graph));
    if (!s->stopped) {
        assert_cuda(cuGraphInstantiateWithFlags(&ready, graph, 0));
        assert_cuda(cuGraphLaunch(ready, stream));
        assert_cuda(cuStreamSynchronize(stream));
        assert_cuda(cuGraphExecDestroy(ready));
        assert_noise(host + SMALL, SMALL, s->seed);
    }
    assert_cuda(cuGraphDestroy(graph));
    assert_cuda(cuCtxPopCurrent(NULL));
}
WORKLOAD(captures, .calls_the_driver = true, .strategy = "direct")

static void trip_by_way_of(scene *s, const char *other)
{
    assert_ok(xfer_device_open(other, &s->other_device));
    xfer_view here = scene_buffer(s, XFER_DEVICE, SMALL);
    xfer_view back = scene_buffer(s, XFER_DEVICE, SMALL);
    assert_ok(xfer_buffer_create(&(xfer_buffer_desc){XFER_DEVICE, SMALL, .device = s->other_device},
                                 &s->buffers[2]));
    xfer_view there = xfer_view_of(s->buffers[2]);
    assert_ok(xfer_copy(here, xfer_view_bytes(source, SMALL)));
    begin_faults(s);
    STEP(xfer_copy(there, here));
    STEP(xfer_copy_async(s->queue, back, there));
    STEP(xfer_copy(xfer_view_bytes(result, SMALL), back));
    assert_noise(result, SMALL, s->seed);
}

static void peer_copies(scene *s)
{
    trip_by_way_of(s, "cuda:1");
}
WORKLOAD(peer_copies, .strategy = "direct")

static void bounced_copies(scene *s)
{
    trip_by_way_of(s, "cuda:1");
}
WORKLOAD(bounced_copies, .strategy = "direct", .variable = {"FAKE_CUDA_NO_PEERS", "1"})

#if XFER_HAVE_OPENCL
static void copies_to_opencl(scene *s)
{
    trip_by_way_of(s, "opencl:0");
}
WORKLOAD(copies_to_opencl, .strategy = "direct")
#endif

static const test_case cases[] = {
    TEST_IF(testing_cuda, sweep_wrapped_context),  TEST_IF(testing_cuda, sweep_drop_in_copies),
    TEST_IF(testing_cuda, sweep_captures),         TEST_IF(testing_cuda, sweep_peer_copies),
    TEST_IF(testing_cuda, sweep_bounced_copies),
#if XFER_HAVE_OPENCL
    TEST_IF(testing_cuda, sweep_copies_to_opencl),
#endif
};

const test_subject on_cuda_subject = ISOLATED_SUBJECT("on_cuda", cases);
