/* The raw driver, used as well as an application could. Failures go to problem.h. */
#ifndef BENCH_BASELINE_H
#define BENCH_BASELINE_H

#include "bench.h"

/* A place in memory. The CPU can address it if, and only if, `host` is set. */
typedef struct {
    xfer_kind kind;
    unsigned char *host;
    void *handle; /* A device pointer or a cl_mem. */
    size_t offset;
} raw_memory;

static inline raw_memory raw_at(raw_memory memory, size_t offset)
{
    memory.offset += offset;
    return memory;
}

static inline unsigned char *raw_host(raw_memory memory)
{
    return memory.host + memory.offset;
}

/* The address, where host and device share an address space. */
static inline uintptr_t raw_address(raw_memory memory)
{
    return (uintptr_t)(memory.host ? memory.host : memory.handle) + memory.offset;
}

/* A slice is a whole number of rows. */
typedef struct {
    raw_memory first;
    size_t row_pitch, slice_pitch;
} raw_box;

/* Arrays of `count`, with addresses from raw_address(). */
typedef struct {
    unsigned long long *dst, *src;
    size_t *bytes;
    size_t count;
    xfer_kind src_kind;
} raw_batch;

/* A kernel of workloads.cl and its arguments. The memory is whole buffers; `in` may be none.
 * `count` is a multiple of 256. */
typedef struct {
    bench_workload kernel;
    raw_memory in, out;
    uint32_t count, width, seed;
} raw_launch;

extern const char *const raw_kernel_names[BENCH_WORKLOADS];

enum { RAW_STREAMS = 17 };

typedef struct {
    /* Works in the device's own context, on an ordinary stream or command queue of its own.
     * It takes the native side of `queue`, as any application with kernels does. */
    bool (*open)(xfer_device *device, xfer_queue *queue);
    void (*close)(void); /* Also after a failed open. */

    /* XFER_PINNED, XFER_ZERO_COPY or XFER_DEVICE memory, with its storage in place. */
    bool (*alloc)(xfer_kind kind, size_t bytes, raw_memory *out);
    void (*free)(raw_memory memory);

    /* The native side of a libxfer buffer that has no host pointer. */
    bool (*native)(xfer_buffer *buffer, raw_memory *out);

    /* The driver's blocking call, and whatever else it takes for the copy to be complete. */
    void (*copy)(raw_memory dst, raw_memory src, size_t bytes);
    void (*copy_async)(raw_memory dst, raw_memory src, size_t bytes);
    void (*fill_async)(raw_memory dst, const void *value, size_t value_bytes, size_t bytes);
    void (*copy_box_async)(raw_box dst, raw_box src, xfer_dim3 extent); /* x is in bytes. */
    void (*wait)(void);

    /* The rest may be NULL. */

    /* The calling thread's later calls go on this one of RAW_STREAMS, which is made on first use.
     * Every thread but the one that called `open` must choose; that one starts on stream 0. */
    void (*use_stream)(unsigned number);

    /* Starts what has been queued, where the driver may otherwise hold it back. */
    void (*flush)(void);

    /* Page-locks malloc memory. Where the driver cannot, the case is not run. */
    bool (*pin)(raw_memory memory, size_t bytes);
    void (*unpin)(raw_memory memory);

    /* Where the installed driver lacks one of these two, the case is not run. */
    void (*copy_batch_async)(const raw_batch *batch);
    void (*fill_rows_async)(raw_box dst, const void *value, size_t value_bytes, xfer_dim2 extent);

    /* Device memory with a pitch of the driver's choice; false also if it has no such call. */
    bool (*alloc_pitched)(size_t row_bytes, size_t rows, size_t *row_pitch, raw_memory *out);

    /* One stream-ordered allocation and free of device memory; false if the driver has none. */
    bool (*alloc_free_async)(size_t bytes);

    /* Device memory in use, by anyone; NAN if the driver does not tell. */
    double (*used_bytes)(void);

    /* A one-thread kernel whose time grows with `rounds`, and which then writes 4 bytes to `out`.
     * It goes on libxfer's queue or on the baseline's own. */
    bool (*load_spin)(void);
    void (*spin)(bool on_xfer_queue, raw_memory out, uint32_t rounds);

    /* The same on any queue, and not flushed. With `seconds`, it waits for the kernel and gives the
     * time by the driver's own events; an OpenCL queue must then have profiling. */
    void (*spin_on)(xfer_queue *queue, raw_memory out, uint32_t rounds, double *seconds);

    /* In place of `open`, for a process that is about to end: the least that it takes, without
     * libxfer, for `alloc`, `copy` and `wrap_queue` to work. */
    bool (*start_alone)(const xfer_device_info *device);

    /* libxfer on the baseline's own stream: as a wrapped queue, and in place of `copy_async`. */
    bool (*wrap_queue)(xfer_queue **out);
    void (*drop_in_copy_async)(raw_memory dst, raw_memory src, size_t bytes);

    /* These go on libxfer's queue, and are not flushed. */
    bool (*load_workloads)(void);
    void (*launch)(const raw_launch *launch);
} baseline;

extern const baseline baseline_cuda, baseline_opencl, baseline_host;

/* Only `alloc` and `free`: pageable memory that asks for transparent huge pages. */
extern const baseline baseline_huge_pages;

#endif
