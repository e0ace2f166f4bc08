#include "arena.h"

#include "problem.h"
#include "session.h"

#define WINDOW_BYTES (64 * MIB)
#define MOST_ROUNDED_BYTES (256 * MIB)

static bool create_raw(const baseline *allocator, xfer_kind kind, size_t bytes, arena *out)
{
    raw_memory raw;
    if (!allocator->alloc(kind, bytes, &raw))
        return false;
    *out = (arena){.bytes = bytes, .raw = raw, .allocator = allocator, .pointer = raw.host};
    return true;
}

bool arena_create_untouched(size_t bytes, arena *out)
{
    return create_raw(&baseline_host, XFER_PAGEABLE, bytes, out);
}

static bool create_xfer(bench_session *session, xfer_kind kind, size_t bytes, arena *out)
{
    *out = (arena){.bytes = bytes};
    bool has_pointer = kind != XFER_ZERO_COPY ||
                       (session->machine.device.features & XFER_FEATURE_ZERO_COPY_POINTER);
    if (has_pointer) {
        void *pointer;
        if (!succeeded(xfer_malloc_on(session->device, kind, bytes, &pointer)))
            return false;
        out->pointer = pointer;
        if (!succeeded(xfer_buffer_of(pointer, &out->buffer)))
            return false;
    } else {
        xfer_buffer_desc desc = {.kind = kind, .bytes = bytes, .device = session->device};
        if (!succeeded(xfer_buffer_create(&desc, &out->buffer)))
            return false;
    }

    if (kind == XFER_DEVICE || !has_pointer)
        return session->driver->native(out->buffer, &out->raw);
    out->raw = (raw_memory){.kind = kind, .host = out->pointer};
    return true;
}

static bool create_raw_pitched(const baseline *driver, size_t row_bytes, size_t rows,
                               size_t *row_pitch, arena *out)
{
    raw_memory raw;
    if (driver->alloc_pitched && driver->alloc_pitched(row_bytes, rows, row_pitch, &raw)) {
        *out = (arena){.bytes = *row_pitch * rows, .raw = raw, .allocator = driver};
        return true;
    }
    return problem_none() && create_raw(driver, XFER_DEVICE, *row_pitch * rows, out);
}

bool arena_create_pitched(bench_session *session, arena_owner owner, size_t elem_size,
                          xfer_dim3 extent, size_t *row_pitch, arena *out)
{
    *out = (arena){0};
    if (owner == OWNER_DRIVER)
        return create_raw_pitched(session->driver, elem_size * extent.x, extent.y * extent.z,
                                  row_pitch, out);

    xfer_buffer_desc desc = {
        .kind = XFER_DEVICE, .device = session->device, .elem_size = elem_size, .extent = extent};
    xfer_buffer_layout layout;
    if (!succeeded(xfer_buffer_create(&desc, &out->buffer)) ||
        !succeeded(xfer_buffer_get_layout(out->buffer, &layout)))
        return false;
    out->bytes = layout.bytes;
    *row_pitch = layout.row_pitch;
    return session->driver->native(out->buffer, &out->raw);
}

void arena_release(arena *memory)
{
    if (memory->allocator)
        memory->allocator->free(memory->raw);
    else if (memory->pointer)
        succeeded(xfer_free_ptr(memory->pointer));
    else
        xfer_free(memory->buffer);
    *memory = (arena){0};
}

void arena_release_all(bench_session *session)
{
    for (int owner = 0; owner < OWNER_COUNT; owner++) {
        for (int kind = 0; kind <= XFER_DEVICE; kind++) {
            arena_release(&session->arenas.by_use[owner][kind][0]);
            arena_release(&session->arenas.by_use[owner][kind][1]);
        }
    }
    arena_release(&session->arenas.huge_pages);
    arena_release(&session->arenas.window);
}

static void touch(bench_session *session, const arena *memory)
{
    if (memory->raw.host) {
        arena_write(session, memory, 0, memory->bytes, pattern_fresh());
    } else {
        /* Any use places the whole buffer, and NVIDIA's OpenCL dies of a fill from 2 GiB on. */
        const unsigned char zero = 0;
        session->driver->fill_async(memory->raw, &zero, 1, smaller(memory->bytes, GIB));
        session->driver->wait();
    }
}

/* The allocator is for the driver's memory. */
static arena *grow(bench_session *session, arena_owner owner, const baseline *allocator,
                   xfer_kind kind, size_t bytes, arena *memory)
{
    if (memory->bytes >= bytes)
        return memory;

    arena_release(memory);
    if (!(owner == OWNER_DRIVER ? create_raw(allocator, kind, bytes, memory)
                                : create_xfer(session, kind, bytes, memory))) {
        arena_release(memory);
        return NULL;
    }
    touch(session, memory);
    return memory;
}

arena *arena_get(bench_session *session, arena_owner owner, xfer_kind kind, bool second,
                 size_t bytes)
{
    if (kind == XFER_PAGEABLE)
        owner = OWNER_DRIVER;
    return grow(session, owner, kind == XFER_PAGEABLE ? &baseline_host : session->driver, kind,
                bytes, &session->arenas.by_use[owner][kind][second]);
}

arena *arena_get_huge_pages(bench_session *session, size_t bytes)
{
    return grow(session, OWNER_DRIVER, &baseline_huge_pages, XFER_PAGEABLE, bytes,
                &session->arenas.huge_pages);
}

size_t arena_roomy_size(const bench_session *session, size_t bytes)
{
    size_t most = smaller(MOST_ROUNDED_BYTES, session->machine.device.max_buffer_bytes);
    size_t rounded = MIB;
    while (rounded < bytes)
        rounded *= 2;
    return rounded <= most ? rounded : bytes;
}

xfer_view arena_view(const arena *memory, size_t offset, size_t bytes)
{
    if (!memory->buffer)
        return xfer_view_bytes(memory->pointer + offset, bytes);
    return xfer_view_crop(xfer_view_of(memory->buffer), (xfer_dim3){offset, 0, 0},
                          (xfer_dim3){bytes, 1, 1});
}

const arena *arena_window(bench_session *session, size_t bytes)
{
    arena *window = &session->arenas.window;
    size_t wanted = bytes <= 4 * MIB ? 4 * MIB : WINDOW_BYTES;
    if (window->bytes >= wanted)
        return window;
    arena_release(window);
    return create_raw(session->driver, XFER_PINNED, wanted, window) ? window : NULL;
}

void arena_write(bench_session *session, const arena *memory, size_t offset, size_t bytes,
                 pattern data)
{
    raw_memory place = raw_at(memory->raw, offset);
    if (place.host) {
        pattern_write(data, raw_host(place), bytes, session->machine.cores);
        return;
    }
    const arena *window = arena_window(session, bytes);
    for (size_t done = 0; window && done < bytes; done += window->bytes) {
        size_t piece = smaller(bytes - done, window->bytes);
        pattern_write(pattern_after(data, done), window->raw.host, piece, session->machine.cores);
        session->driver->copy(raw_at(place, done), window->raw, piece);
    }
}

static size_t compare_on_device(bench_session *session, raw_memory place, size_t bytes,
                                pattern data)
{
    const arena *window = arena_window(session, bytes);
    size_t done = 0;
    while (window && done < bytes) {
        size_t piece = smaller(bytes - done, window->bytes);
        session->driver->copy(window->raw, raw_at(place, done), piece);
        size_t matching = pattern_compare(pattern_after(data, done), window->raw.host, piece,
                                          session->machine.cores);
        done += matching;
        if (matching < piece)
            break;
    }
    return done;
}

const char *arena_owner_name(arena_owner owner)
{
    return owner == OWNER_XFER ? "libxfer" : "the driver";
}

void arena_check(bench_session *session, const arena *memory, size_t offset, size_t bytes,
                 pattern data, arena_owner culprit)
{
    raw_memory place = raw_at(memory->raw, offset);
    size_t matching = place.host
                          ? pattern_compare(data, raw_host(place), bytes, session->machine.cores)
                          : compare_on_device(session, place, bytes, data);
    if (matching < bytes)
        problem_set(BENCH_FAILED, "%s left a wrong byte at offset %zu of %zu",
                    arena_owner_name(culprit), matching, bytes);
}
