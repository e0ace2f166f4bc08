/* Uploads whose source the driver would read in the call, ahead of the work that writes it. */
#include "subjects.h"

#include <xfer/wrap.h>

/* So few and so long that a batch hands them to the driver as a list. */
enum { ENTRIES = 2 };
typedef enum { BY_COPY, BY_BATCH, BY_FILL, WAYS } way;

static void queue_write(xfer_queue *queue, way how, xfer_view host, xfer_view device, size_t bytes)
{
    xfer_view dst[ENTRIES];
    xfer_view src[ENTRIES];
    for (size_t i = 0, step = bytes / ENTRIES; i < ENTRIES; i++) {
        dst[i] = slice(host, i * step, step);
        src[i] = slice(device, i * step, step);
    }
    assert_ok(how == BY_COPY    ? xfer_copy_async(queue, host, device)
              : how == BY_BATCH ? xfer_copy_batch(queue, dst, src, ENTRIES)
                                : xfer_fill_async(queue, host, "x", 1));
}

/* The source is pageable to the driver, though its second half is written as pinned memory. */
static void an_upload_follows_a_write_to_its_pinned_part(void)
{
    const size_t quarter = 256 * KIB;
    const size_t edge = KIB;
    fixture_open("cuda:0");
    for (way how = BY_COPY; how < WAYS; how++) {
        xfer_view from = new_memory(MEMORY_DEVICE, quarter)->view;
        xfer_view host = new_memory(MEMORY_CUDA_MIDDLE_REGISTERED, 4 * quarter)->view;
        xfer_view to = new_memory(MEMORY_DEVICE, 2 * edge)->view;
        test_memory *seen = new_memory(MEMORY_GUARDED, edge);
        xfer_queue *queue = new_queue();
        describe_case("way %d", (int)how);
        assert_ok(xfer_fill(from, "x", 1));

        /* Asking for the queue's own stream would make libxfer expect any work on it. */
        hold_stream(CU_STREAM_LEGACY);
        queue_write(queue, how, slice(host, quarter, quarter), from, quarter);
        assert_ok(xfer_copy_async(queue, to, slice(host, quarter - edge, 2 * edge)));
        hold_release();
        assert_ok(xfer_copy(seen->view, slice(to, edge, edge)));
        for (size_t i = 0; i < edge; i++)
            assert_int_equal(seen->host[i], 'x');
    }
}

/* A batch checks most entries by what its earlier ones taught it, here an upload. */
static void an_upload_follows_a_batch_that_read_and_then_wrote_its_pinned_part(void)
{
    enum { PIECES = 64 };
    const size_t quarter = 256 * KIB;
    const size_t edge = KIB;
    fixture_open("cuda:0");
    xfer_view from = new_memory(MEMORY_DEVICE, quarter)->view;
    test_memory *host = new_memory(MEMORY_CUDA_MIDDLE_REGISTERED, 4 * quarter);
    xfer_view to = new_memory(MEMORY_DEVICE, 2 * edge)->view;
    test_memory *seen = new_memory(MEMORY_GUARDED, edge);
    xfer_queue *queue = new_queue();
    xfer_buffer *wrapped = NULL;
    assert_ok(
        xfer_wrap_host(&(xfer_memory_desc){fixture.device, host->host + quarter, .bytes = quarter},
                       &wrapped, NULL));
    assert_ok(xfer_fill(from, "x", 1));
    xfer_view dst[1 + PIECES] = {slice(from, quarter - 1, 1)};
    xfer_view src[1 + PIECES] = {slice(xfer_view_of(wrapped), quarter - 1, 1)};
    for (size_t i = 0; i < PIECES; i++) {
        dst[1 + i] = slice(xfer_view_of(wrapped), i * edge, edge);
        src[1 + i] = slice(from, i * edge, edge);
    }

    hold_stream(CU_STREAM_LEGACY);
    assert_ok(xfer_copy_batch(queue, dst, src, COUNT(dst)));
    assert_ok(xfer_copy_async(queue, to, slice(host->view, quarter - edge, 2 * edge)));
    hold_release();
    assert_ok(xfer_copy(seen->view, slice(to, edge, edge)));
    xfer_free(wrapped);
    for (size_t i = 0; i < edge; i++)
        assert_int_equal(seen->host[i], 'x');
}

static const test_case cases[] = {
    TEST(an_upload_follows_a_write_to_its_pinned_part),
    TEST(an_upload_follows_a_batch_that_read_and_then_wrote_its_pinned_part),
};

const test_subject early_reads_subject = ISOLATED_SUBJECT("early_reads", cases);
