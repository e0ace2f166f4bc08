#include "wrapping.h"

static void close_device(void *device)
{
    xfer_device_close(device);
}

static void destroy_queue(void *queue)
{
    xfer_queue_destroy(queue);
}

xfer_device *close_later(xfer_device *device)
{
    defer(close_device, device);
    return device;
}

xfer_queue *destroy_later(xfer_queue *queue)
{
    defer(destroy_queue, queue);
    return queue;
}

xfer_buffer *new_buffer_on(xfer_device *device, xfer_kind kind, size_t bytes)
{
    xfer_buffer *buffer = NULL;
    assert_ok(xfer_buffer_create(&(xfer_buffer_desc){kind, bytes, .device = device}, &buffer));
    return free_later(buffer);
}

void check_round_trips(xfer_queue *queue)
{
    static const size_t sizes[] = {64, 300 * KIB, 6 * MIB};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        size_t bytes = sizes[i];
        xfer_device *device = xfer_queue_device(queue);
        test_memory *src = new_memory(MEMORY_GUARDED, bytes);
        test_memory *dst = new_memory(MEMORY_GUARDED, bytes);
        xfer_buffer *a = NULL;
        xfer_buffer *b = NULL;
        xfer_buffer_desc desc = {XFER_DEVICE, .device = device, .elem_size = bytes / 4,
                                 .extent = {4, 1, 1}};
        assert_ok(xfer_buffer_create(&desc, &a));
        assert_ok(xfer_buffer_create(&desc, &b));
        assert_ok(xfer_fill_async(queue, xfer_view_of(a), "ab", 2));
        assert_ok(xfer_copy_async(queue, xfer_view_of(a), src->view));
        assert_ok(xfer_copy_async(queue, xfer_view_of(b), xfer_view_flip(xfer_view_of(a), 0)));
        assert_ok(xfer_fill_async(queue, xfer_view_of(a), "", 1));
        assert_ok(xfer_copy_async(queue, dst->view, xfer_view_flip(xfer_view_of(b), 0)));
        xfer_free(a);
        xfer_free(b);
        assert_ok(xfer_queue_wait(queue));
        assert_holds(dst, src->seed);
    }
}

void check_order_on(xfer_queue *queue, void *stream)
{
    const size_t bytes = 5 * MIB;
    test_memory *first = new_memory(MEMORY_PINNED, bytes);
    test_memory *last = new_memory(MEMORY_PINNED, bytes);
    test_memory *host = new_memory(MEMORY_GUARDED, bytes);
    test_memory *b = new_memory(MEMORY_DEVICE, bytes);
    xfer_buffer *a = take_buffer(XFER_DEVICE, bytes, NULL);

    hold_stream(stream);
    fixture.app->upload(stream, a, first->host, bytes);
    if (pageable_copies_may_wait())
        hold_release_soon();
    assert_ok(xfer_copy_async(queue, host->view, xfer_view_of(a)));
    assert_ok(xfer_copy_async(queue, b->view, host->view));
    fixture.app->download(stream, last->host, b->buffer, bytes);
    xfer_free(a);
    xfer_queue *other = new_independent_queue();
    assert_ok(xfer_fill_async(other, xfer_view_of(new_buffer(XFER_DEVICE, bytes)), "", 1));
    hold_release();
    fixture.app->finish(stream);
    assert_holds(last, first->seed);
    assert_ok(xfer_queue_wait(queue));
}

void check_blocking_copy_waits_for(void *stream, bool waits)
{
    test_memory *src = new_memory(MEMORY_PINNED, MIB);
    test_memory *dst = new_memory(MEMORY_PINNED, MIB);
    test_memory *device = new_memory(MEMORY_DEVICE, MIB);
    test_memory *unrelated = new_memory(MEMORY_DEVICE, MIB);
    hold_stream(stream);
    fixture.app->upload(stream, device->buffer, src->host, MIB);
    if (waits)
        hold_release_soon();
    assert_ok(xfer_copy(dst->view, (waits ? device : unrelated)->view));
    assert_holds(dst, (waits ? src : unrelated)->seed);
    hold_release();
    fixture.app->finish(stream);
}
