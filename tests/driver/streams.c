/* The order of streams and events, which calls wait, and when a copy reads its source. */
#include "behaviour.h"

/* Whether work on `stream` stays behind a hold on `held`. */
static bool stays_behind(CUstream held, CUstream stream, bool expected)
{
    hold(held);
    OK(cuMemsetD8Async(device, 0, 1, stream));
    OK(cuEventRecord(event, stream));
    if (expected)
        release_soon();
    OK(cuEventSynchronize(event));
    bool waited = !is_held();
    settle();
    return waited;
}

#define EXPECT_ORDER(held, stream, ordered) EXPECT(stays_behind(held, stream, ordered), ordered)

static void the_default_stream_orders_with_blocking_streams(void)
{
    EXPECT_ORDER(blocking, CU_STREAM_LEGACY, true);
    EXPECT_ORDER(blocking, NULL, true);
    EXPECT_ORDER(CU_STREAM_LEGACY, blocking, true);
    EXPECT_ORDER(CU_STREAM_LEGACY, CU_STREAM_PER_THREAD, true);
    EXPECT_ORDER(CU_STREAM_PER_THREAD, CU_STREAM_LEGACY, true);
    EXPECT_ORDER(blocking, sibling, false);
    EXPECT_ORDER(blocking, CU_STREAM_PER_THREAD, false);
    EXPECT_ORDER(CU_STREAM_LEGACY, independent, false);
    EXPECT_ORDER(independent, CU_STREAM_LEGACY, false);
}

static void the_default_stream_is_busy_while_a_blocking_stream_is(void)
{
    hold(blocking);
    FAILS(cuStreamQuery(CU_STREAM_LEGACY), NOT_READY);
    OK(cuEventRecord(event, CU_STREAM_LEGACY));
    pause_briefly();
    FAILS(cuEventQuery(event), NOT_READY);
    settle();
    WAITS(blocking, cuStreamSynchronize(CU_STREAM_LEGACY));
    RETURNS(independent, cuStreamQuery(CU_STREAM_LEGACY));
    RETURNS(independent, cuStreamSynchronize(CU_STREAM_LEGACY));
    RETURNS(CU_STREAM_LEGACY, cuStreamQuery(blocking));
    RETURNS(CU_STREAM_LEGACY, cuStreamSynchronize(blocking));
}

static void an_event_waits_for_the_default_stream_but_its_stream_does_not(void)
{
    hold(CU_STREAM_LEGACY);
    OK(cuEventRecord(event, blocking));
    OK(cuStreamSynchronize(blocking));
    pause_briefly();
    FAILS(cuEventQuery(event), NOT_READY);
}

static void an_event_is_a_snapshot(void)
{
    CUevent fresh = NULL;
    OK(cuEventCreate(&fresh, CU_EVENT_DISABLE_TIMING));
    OK(cuEventQuery(fresh));
    OK(cuStreamWaitEvent(blocking, fresh, 0));
    OK(cuEventRecord(fresh, blocking));
    RETURNS(blocking, cuEventSynchronize(fresh));

    hold(blocking);
    OK(cuEventRecord(fresh, blocking));
    OK(cuStreamWaitEvent(independent, fresh, 0));
    OK(cuEventRecord(fresh, sibling));
    OK(cuEventSynchronize(fresh));
    OK(cuEventDestroy(fresh));
    OK(cuEventRecord(event, independent));
    pause_briefly();
    FAILS(cuEventQuery(event), NOT_READY);
    FAILS(cuStreamQuery(independent), NOT_READY);
}

static void a_context_event_waits_for_every_stream_and_holds_up_none(void)
{
    CUstream streams[] = {independent, blocking, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD};
    for (size_t i = 0; i < sizeof streams / sizeof(CUstream); i++) {
        hold(streams[i]);
        OK(cuCtxRecordEvent(primary, event));
        CUstream other = i ? independent : blocking;
        OK(cuMemsetD8Async(device, 0, 1, other));
        OK(cuStreamSynchronize(other));
        pause_briefly();
        FAILS(cuEventQuery(event), NOT_READY);
        settle();
        OK(cuEventSynchronize(event));
    }
}

static void a_destroyed_stream_finishes_its_work(void)
{
    CUstream stream = NULL;
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    hold(stream);
    OK(cuMemsetD8Async(device, 7, 1, stream));
    OK(cuStreamDestroy(stream));
    OK(cuCtxRecordEvent(primary, event));
    pause_briefly();
    FAILS(cuEventQuery(event), NOT_READY);
    EXPECT(byte_at(device), 7);
}

static void allocations_return_and_frees_wait(void)
{
    CUdeviceptr address = 0;
    void *host = NULL;
    CUstream stream = NULL;
    RETURNS(independent, cuMemAlloc(&address, 4 * MIB));
    WAITS(independent, cuMemFree(address));
    RETURNS(independent, cuMemHostAlloc(&host, 4 * MIB, CU_MEMHOSTALLOC_PORTABLE));
    WAITS(independent, cuMemFreeHost(host));
    RETURNS(independent, cuMemHostRegister(pageable, BYTES, CU_MEMHOSTREGISTER_PORTABLE));
    WAITS(independent, cuMemHostUnregister(pageable));
    RETURNS(independent, cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    RETURNS(stream, cuStreamDestroy(stream));
    WAITS(independent, cuCtxSynchronize());
}

static void pageable_and_plain_copies_wait(void)
{
    RETURNS(blocking, cuMemcpyHtoDAsync(device, pinned, BYTES, blocking));
    RETURNS(blocking, cuMemcpyDtoHAsync(pinned, device, BYTES, blocking));
    RETURNS(blocking, cuMemcpyDtoDAsync(device, device + MIB, MIB, blocking));
    RETURNS(blocking, cuMemcpyAsync(device, (uintptr_t)pinned, BYTES, blocking));
    RETURNS(blocking, cuMemcpyHtoDAsync(device, pageable, 64 * KIB, blocking));
    WAITS(blocking, cuMemcpyDtoHAsync(pageable, device, 1, blocking));
    WAITS(blocking, cuMemcpyAsync((uintptr_t)pageable, (uintptr_t)pinned, KIB, blocking));
    RETURNS(sibling, cuMemcpyHtoDAsync(device, pageable, BYTES, blocking));
    RETURNS(sibling, cuMemcpyDtoHAsync(pageable, device, BYTES, blocking));
    WAITS(blocking, cuMemcpyHtoD(device, pageable, 1));
    WAITS(blocking, cuMemcpyDtoH(pinned, device, 1));
    RETURNS(independent, cuMemcpyHtoD(device, pinned, BYTES));
}

static void a_full_stream_blocks_the_caller(void)
{
    hold(blocking);
    for (int i = 0; i < 500; i++)
        OK(cuMemcpyDtoHAsync(pinned, device, 1, blocking));
    EXPECT(is_held(), true);
    release_soon();
    for (int i = 0; i < 5000 && is_held(); i++)
        OK(cuMemcpyDtoHAsync(pinned, device, 1, blocking));
    EXPECT(is_held(), false);
}

static void spoil_source(void *source)
{
    memset(source, 2, BYTES);
}

/* Whether an upload on `blocking` misses a write to its source that `earlier` has yet to make. */
static bool reads_early(CUstream earlier, uint8_t *source, size_t bytes)
{
    memset(source, 1, bytes);
    hold(earlier);
    OK(cuLaunchHostFunc(earlier, spoil_source, source));
    OK(cuMemcpyHtoDAsync(device, source, bytes, blocking));
    return byte_at(device) == 1;
}

/* The sizes left out go either way. */
static void some_uploads_read_their_source_out_of_order(void)
{
    EXPECT(reads_early(blocking, pinned, 1), false);
    EXPECT(reads_early(blocking, pinned, 16 * KIB), false);
    EXPECT(reads_early(blocking, pageable, 64 * KIB), true);
    EXPECT(reads_early(CU_STREAM_LEGACY, pinned, 16 * KIB), true);
    EXPECT(reads_early(CU_STREAM_LEGACY, pinned, 64 * KIB + 1), false);
    EXPECT(reads_early(CU_STREAM_LEGACY, pageable, 64 * KIB), true);
}

/* Whether it waits for the stream first depends on the room in the driver's own buffers. */
static void a_large_pageable_upload_has_read_its_source_on_return(void)
{
    memset(pageable, 1, BYTES);
    hold(blocking);
    release_soon();
    OK(cuMemcpyHtoDAsync(device, pageable, BYTES, blocking));
    spoil_source(pageable);
    EXPECT(byte_at(device), 1);
    EXPECT(byte_at(device + BYTES - 1), 1);
}

static void a_pinned_upload_behind_an_event_reads_in_order(void)
{
    hold(independent);
    OK(cuEventRecord(event, independent));
    OK(cuStreamWaitEvent(blocking, event, 0));
    OK(cuMemcpyHtoDAsync(device, pinned, KIB, blocking));
    pinned[0] = 7;
    EXPECT(byte_at(device), 7);
}

static void values_are_waited_for_and_written_in_order(void)
{
    _Atomic uint32_t *words = (_Atomic uint32_t *)pinned;
    CUdeviceptr address = (uintptr_t)pinned;

    /* The comparison wraps. */
    words[0] = UINT32_MAX;
    OK(cuStreamWaitValue32(blocking, address, 1, CU_STREAM_WAIT_VALUE_GEQ));
    OK(cuStreamWriteValue32(blocking, address + 4, 7, CU_STREAM_WRITE_VALUE_DEFAULT));
    pause_briefly();
    EXPECT(words[1], 0);
    words[0] = 2;
    settle();
    EXPECT(words[1], 7);

    hold(CU_STREAM_LEGACY);
    OK(cuStreamWriteValue32(blocking, address + 4, 8, CU_STREAM_WRITE_VALUE_DEFAULT));
    pause_briefly();
    EXPECT(words[1], 7);
}

const behaviour stream_cases[] = {
    CASE(the_default_stream_orders_with_blocking_streams),
    CASE(the_default_stream_is_busy_while_a_blocking_stream_is),
    CASE(an_event_waits_for_the_default_stream_but_its_stream_does_not),
    CASE(an_event_is_a_snapshot),
    CASE(a_context_event_waits_for_every_stream_and_holds_up_none),
    CASE(a_destroyed_stream_finishes_its_work),
    CASE(allocations_return_and_frees_wait),
    CASE(pageable_and_plain_copies_wait),
    CASE(a_full_stream_blocks_the_caller),
    CASE(some_uploads_read_their_source_out_of_order),
    CASE(a_large_pageable_upload_has_read_its_source_on_return),
    CASE(a_pinned_upload_behind_an_event_reads_in_order),
    CASE(values_are_waited_for_and_written_in_order),
    {0},
};
