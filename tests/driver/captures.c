/* What spoils a graph capture, and what a graph keeps. */
#include "behaviour.h"

static void begin(CUstream stream)
{
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuMemsetD8Async(device, 0, 1, stream));
}

static CUresult end(CUstream stream)
{
    CUgraph graph = NULL;
    CUresult result = cu.cuStreamEndCapture(stream, &graph);
    if (graph)
        OK(cuGraphDestroy(graph));
    return result;
}

/* The call, made during a capture of `stream`, gives `result`, and the capture ends with `fate`. */
#define DURING(stream, call, result, fate)                                                         \
    (begin(stream), compare(__FILE__, __LINE__, #call, cu.call, result),                           \
     compare(__FILE__, __LINE__, "the capture after " #call, end(stream), fate))
#define HARMLESS(stream, call) DURING(stream, call, CUDA_SUCCESS, CUDA_SUCCESS)
#define SPOILS(stream, call, error)                                                                \
    DURING(stream, call, CUDA_ERROR_STREAM_CAPTURE_##error, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)

static void set_mode(CUstreamCaptureMode mode)
{
    OK(cuThreadExchangeStreamCaptureMode(&mode));
}

static void unsafe_calls_spoil_a_capture(void)
{
    CUdeviceptr address = 0;
    OK(cuEventRecord(event, sibling));
    SPOILS(independent, cuMemAlloc(&address, KIB), UNSUPPORTED);
    SPOILS(independent, cuEventQuery(event), UNSUPPORTED);
    SPOILS(independent, cuStreamSynchronize(sibling), UNSUPPORTED);
}

static void a_relaxed_thread_may_make_them(void)
{
    CUdeviceptr address = 0;
    void *host = NULL;
    CUstream stream = NULL;
    CUevent fresh = NULL;
    size_t spare = 0, total = 0;
    set_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    HARMLESS(blocking, cuMemAlloc(&address, 4 * MIB));
    HARMLESS(blocking, cuMemHostAlloc(&host, 4 * MIB, CU_MEMHOSTALLOC_PORTABLE));
    HARMLESS(blocking, cuMemHostRegister(pageable, BYTES, CU_MEMHOSTREGISTER_PORTABLE));
    HARMLESS(blocking, cuMemGetInfo(&spare, &total));
    HARMLESS(blocking, cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    HARMLESS(blocking, cuEventCreate(&fresh, CU_EVENT_DISABLE_TIMING));
    HARMLESS(blocking, cuMemcpyHtoDAsync(device, pinned, KIB, stream));
    HARMLESS(blocking, cuEventRecord(fresh, stream));
    HARMLESS(blocking, cuEventSynchronize(fresh));
    HARMLESS(blocking, cuEventQuery(fresh));
    HARMLESS(blocking, cuStreamSynchronize(stream));
    HARMLESS(blocking, cuStreamQuery(stream));
    HARMLESS(blocking, cuEventDestroy(fresh));
    HARMLESS(blocking, cuStreamDestroy(stream));

    SPOILS(independent, cuCtxSynchronize(), UNSUPPORTED);
    SPOILS(independent, cuCtxRecordEvent(primary, event), UNSUPPORTED);
    HARMLESS(independent, cuMemFree(address));
    HARMLESS(independent, cuMemFreeHost(host));
    HARMLESS(independent, cuMemHostUnregister(pageable));
    set_mode(CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static void some_questions_about_the_stream_spoil_its_capture(void)
{
    unsigned flags = 0;
    CUcontext context = NULL;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    set_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    SPOILS(blocking, cuStreamQuery(blocking), UNSUPPORTED);
    SPOILS(blocking, cuStreamSynchronize(blocking), UNSUPPORTED);
    SPOILS(blocking, cuStreamGetFlags(blocking, &flags), UNSUPPORTED);
    HARMLESS(blocking, cuStreamGetCtx(blocking, &context));
    EXPECT(context, primary);
    HARMLESS(blocking, cuStreamIsCapturing(blocking, &status));
    EXPECT(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
    set_mode(CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static void the_default_stream_spoils_a_blocking_streams_capture(void)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    set_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    FAILS(cuStreamBeginCapture(CU_STREAM_LEGACY, CU_STREAM_CAPTURE_MODE_GLOBAL),
          STREAM_CAPTURE_UNSUPPORTED);
    DURING(blocking, cuStreamIsCapturing(CU_STREAM_LEGACY, &status),
           CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, CUDA_SUCCESS);
    SPOILS(blocking, cuMemsetD8Async(device, 0, 1, CU_STREAM_LEGACY), IMPLICIT);
    SPOILS(blocking, cuStreamQuery(CU_STREAM_LEGACY), IMPLICIT);
    SPOILS(blocking, cuEventRecord(event, CU_STREAM_LEGACY), IMPLICIT);
    HARMLESS(independent, cuStreamIsCapturing(CU_STREAM_LEGACY, &status));
    EXPECT(status, CU_STREAM_CAPTURE_STATUS_NONE);
    HARMLESS(independent, cuMemcpyHtoD(device, pageable, KIB));
    HARMLESS(independent, cuStreamSynchronize(CU_STREAM_LEGACY));
    set_mode(CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static void events_do_not_cross_the_edge_of_a_capture(void)
{
    set_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    OK(cuEventRecord(event, sibling));
    SPOILS(blocking, cuStreamWaitEvent(blocking, event, 0), ISOLATION);

    begin(blocking);
    OK(cuEventRecord(event, blocking));
    FAILS(cuEventQuery(event), CAPTURED_EVENT);
    EXPECT(end(blocking), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);

    HARMLESS(blocking, cuEventRecord(event, blocking));
    FAILS(cuEventQuery(event), INVALID_VALUE);
    FAILS(cuStreamWaitEvent(sibling, event, 0), INVALID_VALUE);
    OK(cuEventRecord(event, blocking));
    OK(cuEventSynchronize(event));
    set_mode(CU_STREAM_CAPTURE_MODE_GLOBAL);
}

static void a_stream_that_is_drawn_in_must_join_again(void)
{
    for (int joins = 0; joins < 2; joins++) {
        CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
        begin(blocking);
        OK(cuEventRecord(event, blocking));
        OK(cuStreamWaitEvent(independent, event, 0));
        OK(cuStreamIsCapturing(independent, &status));
        EXPECT(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
        OK(cuMemsetD8Async(device, 0, 1, independent));
        OK(cuEventRecord(second_event, independent));
        if (joins)
            OK(cuStreamWaitEvent(blocking, second_event, 0));
        EXPECT(end(blocking), joins ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    }
}

static void note_release(void *released)
{
    *(_Atomic bool *)released = true;
}

static void a_graph_reads_when_launched_and_keeps_its_objects_until_it_has_run(void)
{
    static _Atomic bool released;
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    CUuserObject object = NULL;
    begin(blocking);
    OK(cuMemcpyHtoDAsync(device, pinned, 1, blocking));
    OK(cuMemcpyHtoDAsync(device + 1, pageable, 1, blocking));
    OK(cuStreamGetCaptureInfo_v2(blocking, &status, NULL, &graph, NULL, NULL));
    OK(cuUserObjectCreate(&object, (void *)&released, note_release, 1,
                          CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    OK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    OK(cuStreamEndCapture(blocking, &graph));
    OK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    OK(cuGraphDestroy(graph));

    pinned[0] = pageable[0] = 7;
    hold(blocking);
    OK(cuGraphLaunch(executable, blocking));
    OK(cuGraphExecDestroy(executable));
    pause_briefly();
    EXPECT(released, false);
    EXPECT(byte_at(device), 7);
    EXPECT(byte_at(device + 1), 7);
    EXPECT(comes_true(&released), true);
}

const behaviour capture_cases[] = {
    CASE(unsafe_calls_spoil_a_capture),
    CASE(a_relaxed_thread_may_make_them),
    CASE(some_questions_about_the_stream_spoil_its_capture),
    CASE(the_default_stream_spoils_a_blocking_streams_capture),
    CASE(events_do_not_cross_the_edge_of_a_capture),
    CASE(a_stream_that_is_drawn_in_must_join_again),
    CASE(a_graph_reads_when_launched_and_keeps_its_objects_until_it_has_run),
    {0},
};
