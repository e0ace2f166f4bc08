#include "foreign_memory.h"

#if XFER_HAVE_CUDA
#include "app_cuda.h"
#endif

#include <sys/mman.h>

xfer_memory_desc *part_of(const test_memory *memory, size_t offset, size_t bytes)
{
    static xfer_memory_desc desc;
    desc = (xfer_memory_desc){fixture.device, memory->host + offset, .bytes = bytes};
    return &desc;
}

xfer_memory_desc *all_of(const test_memory *memory)
{
    return part_of(memory, 0, memory->bytes);
}

xfer_memory_desc *read_only(xfer_memory_desc *desc)
{
    desc->read_only = true;
    return desc;
}

test_memory *new_read_only_file(size_t bytes)
{
    test_memory *file = new_memory(MEMORY_FILE, bytes);
    require(mprotect(file->host, bytes, PROT_READ) == 0);
    return file;
}

bool driver_has_locked(const void *byte)
{
    unsigned type = 0;
#if XFER_HAVE_CUDA
    CUpointer_attribute which = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    void *value = &type;
    if (on_cuda())
        assert_cuda_in_context(cu.cuPointerGetAttributes(1, &which, &value, (CUdeviceptr)byte));
#endif
    (void)byte;
    return type != 0;
}

bool can_pin(void)
{
    return has_feature(XFER_FEATURE_PIN);
}

void assert_unwritable(xfer_view bytes, const char *cause)
{
    static const char zero;
    xfer_queue *queue = new_queue();
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, bytes.extent[0]));
    assert_invalid(xfer_copy(bytes, device), cause);
    assert_invalid(xfer_copy_async(queue, bytes, device), cause);
    assert_invalid(xfer_fill(bytes, &zero, 1), cause);
    assert_invalid(xfer_fill_async(queue, bytes, &zero, 1), cause);
    /* The first entry makes the batch remember the memory. */
    xfer_view dst[] = {slice(device, 0, 1), slice(bytes, 1, 1)};
    xfer_view src[] = {slice(bytes, 0, 1), slice(device, 1, 1)};
    assert_invalid(xfer_copy_batch(queue, dst, src, COUNT(dst)), cause);
    assert_ok(xfer_queue_wait(queue));
}

static void check_pieces(xfer_queue *queue, test_memory *to, test_memory *from)
{
    enum { PIECES = 32, PIECE = 48 };
    xfer_view dst[PIECES];
    xfer_view src[PIECES];
    for (size_t i = 0; i < PIECES; i++) {
        region d = place(xfer_view_bytes(NULL, PIECE), to, 1024 * i);
        region s = place(xfer_view_bytes(NULL, PIECE), from, 2000 * i);
        dst[i] = d.view;
        src[i] = s.view;
        expect_copy(d, s);
    }
    assert_ok(xfer_copy_batch(queue, dst, src, PIECES));
}

void check_strided_work(test_memory *subject, test_memory *other)
{
    static const uint8_t pattern[] = {1, 2, 3, 4};
    xfer_queue *queue = new_queue();
    xfer_view box = xfer_view_2d(NULL, 16, (xfer_dim2){2, 100}, 512);
    xfer_view packed = xfer_view_2d(NULL, 16, (xfer_dim2){2, 100}, 0);
    for (int way = 0; way < 2; way++) {
        test_memory *to = way ? subject : other;
        test_memory *from = way ? other : subject;
        memory_scramble(to);
        memory_scramble(from);
        region dst = place(way ? box : packed, to, 16);
        region src = place(way ? packed : box, from, 32);
        expect_copy(dst, src);
        assert_ok(xfer_copy(dst.view, src.view));
        check_pieces(queue, to, from);
        assert_ok(xfer_queue_wait(queue));
        assert_as_expected(to);
    }
    region filled = place(box, subject, 64);
    expect_fill(filled, pattern, sizeof pattern);
    assert_ok(xfer_fill(filled.view, pattern, sizeof pattern));
    assert_as_expected(subject);
}
