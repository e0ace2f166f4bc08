/* Cases of the mirrors subject: CUDA graph captures. */
#include "app_cuda.h"
#include "leasing.h"

#include <xfer/cuda.h>

static xfer_view new_written(xfer_queue *queue, size_t seed)
{
    xfer_view view = xfer_view_of(new_auto((xfer_buffer_desc){.bytes = KIB, .use.once = true}));
    write_noise(queue, view, seed);
    assert_ok(xfer_queue_wait(queue));
    return view;
}

void a_capture_refuses_an_acquire_that_has_nothing_to_move(void)
{
    xfer_queue *queue = new_independent_queue();
    CUstream stream = fixture.app->stream_of(queue);
    size_t seed = noise_fresh();
    xfer_view view = new_written(queue, seed);
    xfer_lease refused;

    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    xfer_status statuses[] = {xfer_acquire(queue, view, XFER_WRITE, &refused),
                              xfer_prefetch(queue, view, XFER_TO_DEVICE)};
    assert_capture_survived(stream);
    for (size_t i = 0; i < COUNT(statuses); i++)
        assert_int_equal(statuses[i], XFER_ERROR_UNSUPPORTED);
    assert_noise(read_view(NULL, view), KIB, seed);
}

void the_host_reads_finished_work_during_a_capture(void)
{
    xfer_queue *queue = new_queue();
    CUstream stream = fixture.app->stream_of(queue);
    size_t seed = noise_fresh();
    xfer_view view = new_written(queue, seed);
    xfer_lease lease;

    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    xfer_status status = xfer_acquire(NULL, view, XFER_READ, &lease);
    assert_capture_survived(stream);
    assert_ok(status);
    assert_noise(lease.ptr, KIB, seed);
    release(lease);
}

void a_queue_destroyed_in_a_capture_is_waited_for_once(void)
{
    xfer_queue *queue = NULL;
    CUstream stream = cuda_new_stream(CU_STREAM_DEFAULT);
    assert_ok(xfer_cuda_wrap_stream(stream, &queue));
    xfer_view view = new_settled_auto(queue, KIB);
    size_t seed = noise_fresh();
    hold_queue(queue);
    write_noise(queue, view, seed);
    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    xfer_queue_destroy(queue);
    assert_capture_survived(stream);
    hold_release_soon();
    assert_noise(read_view(NULL, view), KIB, seed);

    hold_stream(stream);
    release(acquire(new_independent_queue(), view, XFER_WRITE));
    hold_release();
}

void an_independent_queue_keeps_its_lease_until_the_capture_ends(void)
{
    xfer_queue *queue = new_independent_queue();
    CUstream stream = fixture.app->stream_of(queue);
    xfer_lease lease = acquire(queue, new_written(queue, noise_fresh()), XFER_WRITE);
    cuda_begin_capture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
    xfer_status status = xfer_release(&lease);
    assert_capture_survived(stream);
    assert_int_equal(status, XFER_ERROR_UNSUPPORTED);
    release(lease);
}
