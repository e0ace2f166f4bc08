#include "test_memory.h"

#include "fixture.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static bool is_raw(memory_sort sort)
{
    return sort >= MEMORY_RAW_PAGEABLE && sort <= MEMORY_RAW_DEVICE;
}

static xfer_kind kind_of(memory_sort sort)
{
    return (xfer_kind)(XFER_PAGEABLE + sort -
                       (is_raw(sort) ? MEMORY_RAW_PAGEABLE : MEMORY_PAGEABLE));
}

memory_sort memory_of_kind(xfer_kind kind)
{
    return (memory_sort)(MEMORY_PAGEABLE + kind - XFER_PAGEABLE);
}

const char *memory_name(memory_sort sort)
{
    static const char *const names[MEMORY_SORTS] = {
        "nothing",
        "pageable buffer",
        "pinned buffer",
        "zero-copy buffer",
        "device buffer",
        "pageable pointer",
        "pinned pointer",
        "zero-copy pointer",
        "device pointer",
        "malloc memory",
        "guarded pages",
        "mapped file",
        "cuMemAlloc memory",
        "cuMemHostAlloc memory",
        "managed memory",
        "registered pages",
        "pages with a registered head",
        "pages with a registered middle",
        "pages with a registered tail",
    };
    return names[sort];
}

bool memory_exists(memory_sort sort)
{
    if (sort == MEMORY_RAW_ZERO_COPY)
        return has_host_pointer(XFER_ZERO_COPY);
    if (sort < MEMORY_CUDA_DEVICE)
        return sort != MEMORY_ZERO_COPY || has_kind(XFER_ZERO_COPY);
#if XFER_HAVE_CUDA
    return on_cuda() && cuda_memory_exists(sort);
#else
    return false;
#endif
}

bool memory_is_pageable(memory_sort sort)
{
    if (sort <= MEMORY_RAW_DEVICE)
        return kind_of(sort) == XFER_PAGEABLE;
    return sort < MEMORY_CUDA_DEVICE || sort > MEMORY_CUDA_REGISTERED;
}

bool next_sort(memory_sort *sort)
{
    while (++*sort < MEMORY_SORTS) {
        describe_case("%s", memory_name(*sort));
        if (memory_exists(*sort))
            return true;
    }
    return false;
}

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t whole_pages(size_t bytes)
{
    return (bytes + page_bytes() - 1) / page_bytes() * page_bytes();
}

static uint8_t *map_guarded(size_t bytes)
{
    size_t span = whole_pages(bytes);
    uint8_t *start =
        mmap(NULL, span + 2 * page_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(start != MAP_FAILED);
    start += page_bytes();
    require(mprotect(start, span, PROT_READ | PROT_WRITE) == 0);
    (void)madvise(start, span, MADV_HUGEPAGE); /* Page faults would be most of a test's time. */
    return start + span - bytes;
}

static void unmap_guarded(uint8_t *start, size_t bytes)
{
    size_t span = whole_pages(bytes);
    require(munmap(start + bytes - span - page_bytes(), span + 2 * page_bytes()) == 0);
}

static void release_guarded(void *object)
{
    test_memory *memory = object;
    unmap_guarded(memory->host, memory->bytes);
}

static void release_file(void *object)
{
    test_memory *memory = object;
    require(munmap(memory->host, memory->bytes) == 0);
}

static void release_raw(void *pointer)
{
    assert_ok(xfer_free_ptr(pointer));
}

static uint8_t *map_file(size_t bytes)
{
    FILE *file = tmpfile();
    require(file && ftruncate(fileno(file), (off_t)bytes) == 0);
    uint8_t *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    fclose(file);
    require(start != MAP_FAILED);
    return start;
}

static void create_in_libxfer(test_memory *memory)
{
    xfer_kind kind = kind_of(memory->sort);
    if (is_raw(memory->sort)) {
        assert_ok(xfer_malloc_on(fixture.device, kind, memory->bytes, &memory->pointer));
        defer(release_raw, memory->pointer);
        assert_ok(xfer_buffer_of(memory->pointer, &memory->buffer));
    } else {
        memory->buffer = new_buffer(kind, memory->bytes);
    }
    if (has_host_pointer(kind)) {
        memory->host = memory->pointer ? memory->pointer : xfer_host_ptr(memory->buffer);
        require(memory->host);
    }
}

static void create_outside(test_memory *memory)
{
    if (memory->sort == MEMORY_MALLOC) {
        memory->host = malloc(memory->bytes);
        require(memory->host);
        defer(free, memory->host);
    } else if (memory->sort == MEMORY_FILE) {
        memory->host = map_file(memory->bytes);
        defer(release_file, memory);
    } else if (memory->sort == MEMORY_GUARDED || memory->sort >= MEMORY_CUDA_REGISTERED) {
        memory->host = map_guarded(memory->bytes);
        defer(release_guarded, memory);
    }
    memory->pointer = memory->host;
#if XFER_HAVE_CUDA
    if (memory->sort >= MEMORY_CUDA_DEVICE)
        cuda_memory_create(memory);
#endif
}

static test_memory *new_record(memory_sort sort, size_t bytes)
{
    test_memory *memory = malloc(sizeof *memory);
    require(memory);
    defer(free, memory);
    *memory = (test_memory){.sort = sort, .bytes = bytes};
    return memory;
}

test_memory *new_memory_over(xfer_buffer *buffer, xfer_kind kind, size_t bytes)
{
    test_memory *memory = new_record(memory_of_kind(kind), bytes);
    memory->view = xfer_view_bytes(NULL, bytes);
    memory->view.buffer = memory->buffer = buffer;
    memory->host = has_host_pointer(kind) ? xfer_host_ptr(buffer) : NULL;
    memory_scramble(memory);
    return memory;
}

test_memory *new_memory(memory_sort sort, size_t bytes)
{
    test_memory *memory = new_record(sort, bytes);
    if (sort <= MEMORY_RAW_DEVICE)
        create_in_libxfer(memory);
    else
        create_outside(memory);
    memory->view =
        memory->pointer ? xfer_view_bytes(memory->pointer, bytes) : xfer_view_of(memory->buffer);
    memory_scramble(memory);
    return memory;
}

static uint8_t *scratch(size_t bytes)
{
    static uint8_t *start;
    static size_t capacity;
    if (bytes > capacity) {
        if (start)
            unmap_guarded(start, capacity);
        capacity = whole_pages(bytes);
        start = map_guarded(capacity);
    }
    return start;
}

/* The host device has no driver to go round libxfer with. */
static void transfer_by_lease(const test_memory *memory, void *host, bool upload)
{
    xfer_lease lease;
    assert_ok(xfer_acquire(NULL, memory->view, upload ? XFER_DISCARD : XFER_READ, &lease));
    memcpy(upload ? lease.ptr : host, upload ? host : lease.ptr, memory->bytes);
    assert_ok(xfer_release(&lease));
}

static void queue_transfer(void *stream, const test_memory *memory, void *host, bool upload)
{
#if XFER_HAVE_CUDA
    if (!memory->buffer)
        cuda_memory_transfer(stream, memory, host, upload);
#endif
    if (memory->buffer && upload)
        fixture.app->upload(stream, memory->buffer, host, memory->bytes);
    else if (memory->buffer)
        fixture.app->download(stream, host, memory->buffer, memory->bytes);
}

static void transfer(const test_memory *memory, void *host, bool upload)
{
    const app_backend *app = fixture.app;
    if (!app) {
        transfer_by_lease(memory, host, upload);
        return;
    }
    queue_transfer(app->own_stream(), memory, host, upload);
    app->finish(app->own_stream());
}

void memory_scramble(test_memory *memory)
{
    uint8_t *bytes = memory->host ? memory->host : scratch(memory->bytes);
    memory->seed = noise_fresh();
    noise_write(bytes, memory->bytes, memory->seed);
    if (!memory->host)
        transfer(memory, bytes, true);
}

const uint8_t *memory_read(const test_memory *memory)
{
    if (memory->host)
        return memory->host;
    uint8_t *bytes = scratch(memory->bytes);
    transfer(memory, bytes, false);
    return bytes;
}

typedef struct {
    void *dst;
    const void *src;
    size_t bytes;
} copy_order;

static void run_copy(void *argument)
{
    copy_order *order = argument;
    memcpy(order->dst, order->src, order->bytes);
    free(order);
}

static void copy_on_host(void *stream, void *dst, const void *src, size_t bytes)
{
    copy_order *order = malloc(sizeof *order);
    require(order);
    *order = (copy_order){dst, src, bytes};
    fixture.app->call_on_host(stream, run_copy, order);
}

void app_writes(void *stream, const test_memory *memory, const test_memory *pinned)
{
    if (memory->host)
        copy_on_host(stream, memory->host, pinned->host, memory->bytes);
    else
        queue_transfer(stream, memory, pinned->host, true);
}

void app_reads(void *stream, const test_memory *memory, const test_memory *pinned)
{
    if (memory->host)
        copy_on_host(stream, pinned->host, memory->host, memory->bytes);
    else
        queue_transfer(stream, memory, pinned->host, false);
}

const uint8_t *read_changed_range(const test_memory *memory, size_t offset, size_t bytes)
{
    const uint8_t *before = memory_read(memory);
    const uint8_t *after = before + offset + bytes;
    assert_noise(before, offset, memory->seed);
    assert_noise(after, memory->bytes - offset - bytes, memory->seed + offset + bytes);
    return before + offset;
}

void check_copy(xfer_queue *queue, test_memory *dst, size_t dst_offset, test_memory *src,
                size_t src_offset, size_t bytes)
{
    describe_case("%s copy of %zu bytes from %s + %zu to %s + %zu", queue ? "queued" : "blocking",
                  bytes, memory_name(src->sort), src_offset, memory_name(dst->sort), dst_offset);
    memory_scramble(src);
    if (dst != src)
        memory_scramble(dst);
    copy_and_wait(queue, slice(dst->view, dst_offset, bytes), slice(src->view, src_offset, bytes));
    const uint8_t *copied = read_changed_range(dst, dst_offset, bytes);
    assert_noise(copied, bytes, src->seed + src_offset);
}
