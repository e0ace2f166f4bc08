/* DLPack tensors, in and out. */
#include "foreign_memory.h"

#include <dlpack/dlpack.h>
#include <stdlib.h>
#include <xfer/dlpack.h>
#include <xfer/opencl.h>

static const DLDataType float32 = {kDLFloat, 32, 1};
static const xfer_dlpack_desc as_floats = {.code = kDLFloat, .bits = 32};

/* Another framework's tensor, in both forms. */
typedef struct {
    DLManagedTensorVersioned versioned;
    DLManagedTensor legacy;
    int64_t shape[XFER_MAX_AXES + 1], strides[XFER_MAX_AXES + 1];
    int deletions;
} produced;

static void delete_versioned(DLManagedTensorVersioned *tensor)
{
    ((produced *)tensor->manager_ctx)->deletions++;
}

static void delete_legacy(DLManagedTensor *tensor)
{
    ((produced *)tensor->manager_ctx)->deletions++;
}

static void release_produced(void *tensor)
{
    assert_ok(xfer_trim(fixture.device));
    free(tensor);
}

static DLDeviceType type_of(const test_memory *memory)
{
    if (memory->sort == MEMORY_CUDA_MANAGED)
        return kDLCUDAManaged;
    if (memory->sort == MEMORY_CUDA_PINNED)
        return kDLCUDAHost;
    return memory->host || !on_accelerator() ? kDLCPU : on_cuda() ? kDLCUDA : kDLOpenCL;
}

/* The region is of floats. */
static produced *produce(region r)
{
    produced *p = calloc(1, sizeof *p);
    require(p);
    defer(release_produced, p);
    const test_memory *memory = r.memory;
    DLTensor tensor = {memory->pointer,
                       {type_of(memory), 0},
                       (int32_t)r.view.axes,
                       float32,
                       p->shape,
                       p->strides,
                       r.view.origin - memory->view.origin};
    if (tensor.device.device_type == kDLOpenCL)
        assert_ok(xfer_opencl_mem(memory->buffer, (struct _cl_mem **)&tensor.data));
    if (tensor.device.device_type == kDLCUDA)
        tensor.device.device_id = fixture.info.ordinal;
    for (size_t axis = 0; axis < r.view.axes; axis++) {
        p->shape[r.view.axes - 1 - axis] = (int64_t)r.view.extent[axis];
        p->strides[r.view.axes - 1 - axis] = r.view.stride[axis] / (ptrdiff_t)sizeof(float);
    }
    p->versioned = (DLManagedTensorVersioned){{1, 0}, p, delete_versioned, 0, tensor};
    p->legacy = (DLManagedTensor){tensor, p, delete_legacy};
    return p;
}

static xfer_view volume(ptrdiff_t row_pitch)
{
    return xfer_view_3d(NULL, sizeof(float), (xfer_dim3){10, 4, 3}, row_pitch, 0);
}

static region new_volume(memory_sort sort)
{
    return place(volume(0), new_memory(sort, KIB), 16);
}

static xfer_view import(produced *p)
{
    xfer_buffer *buffer = NULL;
    xfer_view view;
    assert_ok(xfer_dlpack_import(fixture.device, &p->versioned, &buffer, &view));
    assert_ptr_equal(view.buffer, buffer);
    return view;
}

static void check_reads_as(xfer_view imported, region original)
{
    region out = new_region(MEMORY_MALLOC, volume(0));
    expect_copy(out, original);
    assert_ok(xfer_copy(out.view, imported));
    assert_as_expected(out.memory);
}

static void every_sort_of_memory_is_imported(void)
{
    for (memory_sort sort = MEMORY_DEVICE; next_sort(&sort); fixture_clean_up()) {
        region r = place(xfer_view_flip(volume(64), 1), new_memory(sort, 64 * KIB), 128);
        produced *p = produce(r);
        for (int legacy = 0; legacy < 2; legacy++) {
            xfer_buffer *buffer = NULL;
            xfer_view view;
            assert_ok(legacy ? xfer_dlpack_import_legacy(NULL, &p->legacy, &buffer, &view)
                             : xfer_dlpack_import(NULL, &p->versioned, &buffer, &view));
            check_reads_as(view, r);
            region in = new_volume(MEMORY_DEVICE);
            expect_copy(r, in);
            assert_ok(xfer_copy(view, in.view));
            assert_as_expected(r.memory);
            assert_int_equal(p->deletions, legacy);
            xfer_free(buffer);
            assert_int_equal(p->deletions, legacy + 1);
        }
    }
}

static void odd_tensors_are_imported(void)
{
    region r = new_volume(MEMORY_MALLOC);
    produced *p = produce(r);
    DLTensor *tensor = &p->versioned.dl_tensor;
    p->versioned.deleter = NULL;
    p->strides[0] = 0;
    region broadcast = r;
    broadcast.view.stride[2] = 0;
    xfer_view view = import(p);
    free_later(view.buffer);
    check_reads_as(view, broadcast);
    assert_invalid(xfer_copy(view, new_volume(MEMORY_DEVICE).view), "overlap");

    tensor->strides = NULL;
    view = import(p);
    free_later(view.buffer);
    check_reads_as(view, r);

    float scalar = 0;
    tensor->ndim = 0;
    view = import(p);
    free_later(view.buffer);
    assert_ok(xfer_copy(xfer_view_bytes(&scalar, sizeof scalar), view));
    assert_noise(&scalar, sizeof scalar, r.memory->seed + tensor->byte_offset);

    p->versioned.deleter = delete_versioned;
    tensor->ndim = 3;
    tensor->data = NULL;
    p->shape[0] = 0;
    view = import(p);
    assert_ok(xfer_copy(xfer_view_bytes(&scalar, 0), view));
    xfer_free(view.buffer);
    assert_int_equal(p->deletions, 1);
}

static void the_deleter_runs_after_the_last_queued_use(void)
{
    for (int by_trim = 0; by_trim < 2; by_trim++, fixture_clean_up()) {
        region r = new_volume(MEMORY_RAW_DEVICE);
        region out = new_volume(MEMORY_DEVICE);
        produced *p = produce(r);
        xfer_queue *queue = new_queue();
        xfer_view view = import(p);
        hold_queue(queue);
        assert_ok(xfer_copy_async(queue, out.view, view));
        xfer_free(view.buffer);
        assert_ok(xfer_queue_wait(new_independent_queue()));
        assert_int_equal(p->deletions, 0);
        hold_release_soon();
        assert_ok(by_trim ? xfer_trim(fixture.device) : xfer_queue_wait(queue));
        assert_int_equal(p->deletions, 1);
        assert_true(hold_is_over());
        expect_copy(out, r);
        assert_as_expected(out.memory);
    }
}

static void the_deleter_runs_after_the_applications_own_work(void)
{
    test_memory *out = new_memory(MEMORY_PINNED, KIB);
    produced *p = produce(new_volume(MEMORY_RAW_DEVICE));
    xfer_queue *queue = new_independent_queue();
    xfer_view view = import(p);
    hold_queue(queue);
    fixture.app->download(fixture.app->stream_of(queue), out->host, view.buffer, sizeof(float));
    xfer_free(view.buffer);
    assert_int_equal(p->deletions, 0);
    hold_release_soon();
    assert_ok(xfer_trim(fixture.device));
    assert_int_equal(p->deletions, 1);
    assert_true(hold_is_over());
}

/* The program waits only through the driver. */
static void tensors_do_not_pile_up_without_a_queue_wait(void)
{
    enum { HELD = 40, LATER = 80, FEW = 8 };
    region out = new_volume(MEMORY_DEVICE);
    produced *p = produce(new_volume(MEMORY_RAW_DEVICE));
    xfer_queue *queue = new_queue();
    hold_queue(queue);
    for (int i = 0; i < HELD + LATER; i++) {
        xfer_view view = import(p);
        assert_ok(xfer_copy_async(queue, out.view, view));
        xfer_free(view.buffer);
        if (i == HELD) {
            assert_int_equal(p->deletions, 0);
            hold_release();
        }
        if (i >= HELD)
            fixture.app->finish(fixture.app->stream_of(queue));
    }
    assert_true(p->deletions >= HELD + LATER - FEW);
    assert_ok(xfer_queue_wait(queue));
    assert_int_equal(p->deletions, HELD + LATER);
}

static void a_read_only_tensor_is_not_written(void)
{
    for (memory_sort sort = MEMORY_RAW_DEVICE; sort <= MEMORY_MALLOC; sort++, fixture_clean_up()) {
        region r = new_volume(sort);
        produced *p = produce(r);
        p->versioned.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
        xfer_view view = import(p);
        free_later(view.buffer);
        assert_unwritable(xfer_view_of(view.buffer), "read-only");
        check_reads_as(view, r);

        DLManagedTensorVersioned *again = NULL;
        DLManagedTensor *legacy = NULL;
        assert_refused(xfer_dlpack_export_legacy(&as_floats, view, &legacy), XFER_ERROR_UNSUPPORTED,
                       "read-only");
        assert_ok(xfer_dlpack_export(&as_floats, view, &again));
        assert_int_equal(again->flags, DLPACK_FLAG_BITMASK_READ_ONLY);
        again->deleter(again);
    }
}

/* Spoils one field of a good tensor, and mends it. */
#define assert_import_refused(p, field, value, status, cause)                                      \
    do {                                                                                           \
        __typeof__((p)->field) good = (p)->field;                                                  \
        (p)->field = value;                                                                        \
        assert_refused(xfer_dlpack_import(fixture.device, &(p)->versioned, &buffer, &view),        \
                       XFER_ERROR_##status, cause);                                                \
        assert_null(buffer);                                                                       \
        (p)->field = good;                                                                         \
    } while (0)

static void a_refused_tensor_stays_usable(void)
{
    region r = new_volume(MEMORY_MALLOC);
    produced *p = produce(r);
    xfer_buffer *buffer = NULL;
    xfer_view view;
    assert_import_refused(p, versioned.version.major, 2, UNSUPPORTED, "DLPack 2");
    assert_import_refused(p, versioned.dl_tensor.device.device_type, kDLVulkan, UNSUPPORTED,
                          "device type 7");
    assert_import_refused(p, versioned.dl_tensor.device.device_type, kDLCUDA, INVALID,
                          "not CUDA memory");
    assert_import_refused(p, versioned.dl_tensor.dtype.bits, 4, UNSUPPORTED, "whole bytes");
    assert_import_refused(p, versioned.dl_tensor.dtype.lanes, 0, INVALID, "0 lanes");
    assert_import_refused(p, versioned.dl_tensor.ndim, 7, UNSUPPORTED, "7 dimensions");
    assert_import_refused(p, versioned.dl_tensor.ndim, -1, INVALID, "-1 dimensions");
    assert_import_refused(p, versioned.dl_tensor.shape, NULL, INVALID, "shape is NULL");
    assert_import_refused(p, versioned.dl_tensor.data, NULL, INVALID, "data is NULL");
    assert_import_refused(p, versioned.dl_tensor.byte_offset, UINT64_MAX, INVALID, "overflow");
    assert_import_refused(p, shape[1], -4, INVALID, "negative");
    assert_import_refused(p, strides[1], INT64_MAX, INVALID, "overflow");
    assert_invalid(xfer_dlpack_import(NULL, NULL, &buffer, &view), "tensor is NULL");
    assert_invalid(xfer_dlpack_import_legacy(NULL, &p->legacy, NULL, &view), "out is NULL");
    assert_invalid(xfer_dlpack_import_legacy(NULL, &p->legacy, &buffer, NULL), "view is NULL");
    assert_int_equal(p->deletions, 0);
    view = import(p);
    free_later(view.buffer);
    check_reads_as(view, r);
}

static void a_misplaced_device_tensor_is_refused(void)
{
    produced *p = produce(new_volume(MEMORY_RAW_DEVICE));
    xfer_buffer *buffer = NULL;
    xfer_view view;
    assert_import_refused(p, shape[0], 100, INVALID, on_cuda() ? "past the end" : "outside");
    if (on_cuda()) {
        assert_import_refused(p, versioned.dl_tensor.device.device_id, 9, INVALID, "device id");
        assert_import_refused(p, versioned.dl_tensor.device.device_type, kDLCPU, INVALID,
                              "not host memory");
    }
    assert_invalid(xfer_dlpack_import(new_device("host"), &p->versioned, &buffer, &view), "host");
    assert_int_equal(p->deletions, 0);
}

static void every_kind_is_exported_with_its_strides(void)
{
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind); fixture_clean_up()) {
        region r = place(xfer_view_flip(volume(64), 2), new_memory(memory_of_kind(kind), KIB), 32);
        DLManagedTensorVersioned *managed = NULL;
        assert_ok(xfer_dlpack_export(&as_floats, r.view, &managed));
        const DLTensor *tensor = &managed->dl_tensor;
        bool locked = on_cuda() && (kind == XFER_PINNED || kind == XFER_ZERO_COPY);
        assert_int_equal(tensor->device.device_type, locked ? kDLCUDAHost : type_of(r.memory));
        assert_int_equal(managed->version.major, 1);
        assert_int_equal(managed->flags, 0);
        assert_int_equal(tensor->ndim, 3);
        assert_memory_equal(tensor->shape, ((int64_t[]){3, 4, 10}), 3 * sizeof(int64_t));
        assert_memory_equal(tensor->strides, ((int64_t[]){-64, 16, 1}), 3 * sizeof(int64_t));
        assert_memory_equal(&tensor->dtype, &float32, sizeof float32);
        if (r.memory->host)
            assert_ptr_equal(tensor->data, r.memory->host + r.view.origin);

        xfer_buffer *buffer = NULL;
        xfer_view view;
        assert_ok(xfer_dlpack_import(fixture.device, managed, &buffer, &view));
        check_reads_as(view, r);
        assert_invalid(xfer_copy(view, r.view), "overlap");
        xfer_free(buffer);
    }
}

static void an_export_keeps_the_buffer_in_either_order(void)
{
    for (int deleter_first = 0; deleter_first < 2; deleter_first++) {
        size_t before = pool_stats(XFER_PINNED).buffers;
        void *pointer = NULL;
        DLManagedTensor *tensor = NULL;
        xfer_dlpack_desc desc = {.code = kDLInt, .bits = 16, .lanes = 2, .device_type = kDLCPU};
        assert_ok(xfer_malloc_on(fixture.device, XFER_PINNED, KIB, &pointer));
        assert_ok(xfer_dlpack_export_legacy(&desc, xfer_view_bytes(pointer, KIB), &tensor));
        assert_int_equal(tensor->dl_tensor.shape[0], KIB / 4);
        assert_int_equal(tensor->dl_tensor.device.device_type, kDLCPU);
        for (int step = 0; step < 2; step++) {
            assert_int_equal(pool_stats(XFER_PINNED).buffers, before + 1);
            if (step == deleter_first)
                assert_ok(xfer_free_ptr(pointer));
            else
                tensor->deleter(tensor);
        }
        assert_int_equal(pool_stats(XFER_PINNED).buffers, before);
    }
}

static void an_export_waits_unless_told_not_to(void)
{
    test_memory *src = new_memory(MEMORY_DEVICE, 64 * KIB);
    test_memory *dst = new_memory(MEMORY_PINNED, 64 * KIB);
    xfer_queue *queue = new_queue();
    xfer_dlpack_desc at_once = {.code = kDLUInt, .bits = 8, .no_wait = true};
    DLManagedTensorVersioned *tensor = NULL;
    hold_queue(queue);
    assert_ok(xfer_copy_async(queue, dst->view, src->view));
    assert_ok(xfer_dlpack_export(&at_once, dst->view, &tensor));
    tensor->deleter(tensor);
    hold_release_soon();
    assert_ok(xfer_dlpack_export(&as_floats, dst->view, &tensor));
    assert_noise(tensor->dl_tensor.data, dst->bytes, src->seed);
    tensor->deleter(tensor);
}

static void bad_exports_are_refused(void)
{
    test_memory *memory = new_memory(MEMORY_PAGEABLE, KIB);
    DLManagedTensorVersioned *tensor = NULL;
    xfer_dlpack_desc doubles = {.code = kDLFloat, .bits = 64};
    xfer_dlpack_desc on_gpu = {.code = kDLFloat, .bits = 32, .device_type = kDLCUDA};
    assert_invalid(xfer_dlpack_export(NULL, memory->view, &tensor), "desc is NULL");
    assert_invalid(xfer_dlpack_export(&as_floats, memory->view, NULL), "out is NULL");
    assert_invalid(xfer_dlpack_export(&(xfer_dlpack_desc){0}, memory->view, &tensor), "0 bits");
    assert_invalid(xfer_dlpack_export(&doubles, place(volume(0), memory, 0).view, &tensor),
                   "size mismatch");
    assert_invalid(xfer_dlpack_export(&doubles, slice(memory->view, 0, 12), &tensor),
                   "size mismatch");
    assert_refused(xfer_dlpack_export(&as_floats, place(volume(42), memory, 0).view, &tensor),
                   XFER_ERROR_UNSUPPORTED, "no multiple");
    assert_refused(xfer_dlpack_export(&on_gpu, memory->view, &tensor), XFER_ERROR_UNSUPPORTED,
                   "device type 2");
    assert_invalid(xfer_dlpack_export(&as_floats, new_memory(MEMORY_MALLOC, KIB)->view, &tensor),
                   "not of a libxfer buffer");
    assert_invalid(
        xfer_dlpack_export(&as_floats, xfer_view_of(new_buffer(XFER_AUTO, KIB)), &tensor),
        "XFER_AUTO");
    assert_null(tensor);

    assert_ok(xfer_dlpack_export(&as_floats, xfer_view_of(new_buffer(XFER_DEVICE, 0)), &tensor));
    assert_null(tensor->dl_tensor.data);
    assert_int_equal(tensor->dl_tensor.shape[0], 0);
    tensor->deleter(tensor);
}

static const test_case cases[] = {
    TEST(every_sort_of_memory_is_imported),
    TEST(odd_tensors_are_imported),
    TEST_IF(on_accelerator, the_deleter_runs_after_the_last_queued_use),
    TEST_IF(on_accelerator, the_deleter_runs_after_the_applications_own_work),
    TEST_IF(on_accelerator, tensors_do_not_pile_up_without_a_queue_wait),
    TEST(a_read_only_tensor_is_not_written),
    TEST(a_refused_tensor_stays_usable),
    TEST_IF(on_accelerator, a_misplaced_device_tensor_is_refused),
    TEST(every_kind_is_exported_with_its_strides),
    TEST(an_export_keeps_the_buffer_in_either_order),
    TEST_IF(on_accelerator, an_export_waits_unless_told_not_to),
    TEST(bad_exports_are_refused),
};

const test_subject tensors_subject = SUBJECT("tensors", cases);
