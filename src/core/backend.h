/* What core asks of a backend.
 *
 * A backend translates: core has already checked every argument, and sizes are never zero. A call
 * that fails sets the thread's message. Any call may come from any thread and leaves that thread's
 * driver state as it found it. Whatever is queued is also flushed, unless it says otherwise. A
 * member that a backend has no use for is NULL; its comment says when. */
#ifndef XF_BACKEND_H
#define XF_BACKEND_H

#include "core/error.h"
#include "kernels/launch.h"

#include <xfer/access.h>
#include <xfer/device.h>

#define XF_BACKENDS (XFER_BACKEND_HOST + 1)
#define XF_KINDS (XFER_DEVICE + 1)
#define XF_ALIGNMENT 256
#define XF_MAX_ORDINALS 31 /* Devices for each backend. */

/* The backend's own objects. A stream or event is the native handle itself. */
typedef struct xf_context xf_context;
typedef struct xf_stream xf_stream;
typedef struct xf_event xf_event;
typedef struct xf_barrier xf_barrier;

/* Where the slabs of one kind come from. */
typedef enum {
    XF_SOURCE_NONE,    /* The device has no such memory. */
    XF_SOURCE_PAGES,   /* Core maps pages; the driver is not told. */
    XF_SOURCE_ADOPTED, /* Core maps and touches pages, then memory_create hands them over. */
    XF_SOURCE_DRIVER   /* memory_create allocates. */
} xf_source;

typedef enum { XF_UPLOAD, XF_DOWNLOAD, XF_ON_DEVICE, XF_ON_HOST } xf_direction;

/* Facts about one device. They are known before it is opened. */
typedef struct {
    xfer_device_info info; /* Core fills in name, backend and ordinal. */
    xf_source source[XF_KINDS];
    size_t alignment;             /* Of a window's offset, or a texture's start. */
    size_t max_pinned_bytes;      /* Of one pinned or zero-copy allocation; 0 for no limit. */
    size_t max_pitch[XF_ON_HOST]; /* Of a rectangle's rows, by direction; 0 for no rectangles. */
    size_t texture_pitch_bytes, texture_pitch_pixels; /* Whichever the device states. */
    double memory_rate; /* Of device memory, in bytes a nanosecond; 0 if unknown. */
    char bus_id[16]; /* As "0000:3b:00.0"; empty if there is none, or the driver does not tell. */
    size_t max_fill_pattern; /* A power of two. */
    /* A fill or a rectangle ends within this much of its window's start, or of its own on the host;
     * 0 for no limit. */
    size_t shaped_reach;
    /* In a `copy_list`, the CPU puts an upload of up to this many bytes into the command itself. */
    size_t list_inline_bytes;
    /* A queued upload of up to this many pageable bytes may read its source during the call, and
     * does not wait. With `default_stream_orders`, a pinned one may read ahead of that order. */
    size_t eager_upload_bytes;
    /* A larger one may read during the call too, ahead of earlier work. It, and any download to
     * pageable memory, may also wait in the call for the stream. */
    bool pageable_copies_block;
    bool hands_over_pageable;   /* Instead it gives them, and rectangles, to a thread of its own. */
    bool default_stream_orders; /* It waits for every stream that is not independent. */
    /* Making or releasing a window is unsafe while any command uses the same memory, so an
     * allocation's own handle has to serve. */
    bool windows_race;
    /* Calls from several threads take turns at one lock, which a wait holds too. */
    bool calls_take_turns;
    bool copies_lists;        /* The driver has `copy_list`. */
    bool kernels_load_slowly; /* They are compiled at run time. */
    bool waits_hide_failures; /* Only a command's event tells that it was cancelled. */
    bool link_is_coherent;   /* The device reaches pageable memory through the host's own tables. */
    bool pinned_is_portable; /* Pinned memory is pinned for all of the backend's devices. */
    bool events_are_portable; /* A stream can wait for an event of any of them. */
} xf_caps;

/* The host's device has none: all of its memory is core's own pages. */
static inline bool xf_has_driver(const xf_caps *caps)
{
    return caps->source[XFER_DEVICE] != XF_SOURCE_PAGES;
}

/* One allocation as the driver knows it. */
typedef struct {
    xfer_kind kind;
    size_t bytes;
    char *host;    /* Aligned to XF_ALIGNMENT; NULL where the host has no lasting pointer. */
    void *mapping; /* The backend's own. */
    void *handle;  /* The native object, for a backend with windows. */
    uintptr_t device_address; /* 0 where kernels do not work with addresses. */
    bool adopted;             /* It lies in core's pages. */
} xf_memory;

/* A place in device memory: a window and an offset, or no window and an address. */
typedef struct {
    void *window;
    uintptr_t offset;
} xf_address;

static inline xf_address xf_address_plus(xf_address address, size_t bytes)
{
    address.offset += bytes;
    return address;
}

/* One driver copy. Each side uses the field that the direction calls for. */
typedef struct {
    xf_direction direction; /* Never XF_ON_HOST. */
    xf_address dst, src;
    char *host;
    size_t bytes;
    bool pageable; /* The host side. */
} xf_transfer;

#define XF_MAX_LIST 256 /* Transfers in one `copy_list`. */

/* Repeats a transfer's bytes as rows, and those as slices. Pitches are indexed as dst, src. A row
 * pitch is at least the row, and a slice pitch is a multiple of it that holds all the rows. */
typedef struct {
    size_t rows, slices;
    size_t row_pitch[2], slice_pitch[2];
} xf_rect;

#define XF_KERNEL_ID(name) XF_KERNEL_##name,
typedef enum { XF_KERNELS(XF_KERNEL_ID) XF_KERNEL_COUNT } xf_kernel;
#undef XF_KERNEL_ID

typedef struct {
    xf_kernel kernel;
    size_t groups;
    void *dst, *src, *table; /* Windows; those that the kernel does not use are NULL. */
    xf_launch arguments;
} xf_kernel_call;

typedef enum {
    XF_LAZY, /* It need not start until something else is flushed or waited for. */
    XF_FLUSH,
    XF_WAIT /* It is done on return. */
} xf_urgency;

/* What a driver knows about a pointer that libxfer did not allocate. */
typedef struct {
    int ordinal;
    void *context;      /* The native one that it was allocated in; NULL if it belongs to none. */
    char *host;         /* The host's address for that byte, or NULL. */
    bool device_memory; /* Else pinned. Managed memory is device memory with a host address. */
    size_t bytes_before, bytes_left; /* In its allocation, either side of the pointer. */
} xf_foreign;

typedef enum { XF_NATIVE_CONTEXT, XF_NATIVE_DEVICE } xf_native;

/* Which device a context of the application's is on. */
typedef struct {
    int ordinal;
    void *context; /* NULL for the one that opening the device gives anyway. */
} xf_origin;

typedef struct {
    xf_stream *stream;
    void *context, *device; /* Native. No context: a default stream, on a thread that has none. */
    bool independent;       /* Blocking copies need not wait for it. */
    bool per_thread;        /* On another thread, the handle means another stream. */
    /* It is being captured, which asking for its flags would spoil, so `independent` is not set. */
    bool guessed;
} xf_stream_facts;

/* How one device gets at another's memory. */
typedef enum { XF_PEER_NONE, XF_PEER_COPIES, XF_PEER_KERNELS_TOO } xf_peer;

typedef struct {
    /* Loads the driver and describes up to XF_MAX_ORDINALS devices. Called once. */
    size_t (*probe)(xfer_backend_info *info, xf_caps *devices);

    /* These two never load or start a driver, and may be NULL. `current` gives the ordinal that
     * the application selected on this thread, or -1, and the native context. */
    int (*current)(void **context);
    bool (*locate)(const void *ptr, xf_foreign *out);

    /* For the application's own handles, which they check as far as the driver can. NULL in a
     * backend that has none. `device` may be NULL. */
    xfer_status (*context_identify)(void *context, void *device, xf_origin *out);
    xfer_status (*stream_identify)(void *stream, xf_stream_facts *out);
    /* These take a reference for `stream_destroy` and `event_destroy` to drop. NULL where the
     * driver counts none, so that the object is only borrowed. */
    xfer_status (*stream_retain)(xf_context *context, xf_stream *stream);
    xfer_status (*event_retain)(xf_context *context, xf_event *event);

    xfer_status (*open)(xf_origin origin, xf_context **context, xf_stream **default_stream);
    void (*close)(xf_context *context);
    void *(*native)(xf_context *context, xf_native which);
    /* Whether the application has destroyed everything in the context. Calls in it then fail, and
     * releases do nothing. Quick enough for every call; NULL where that cannot happen. */
    bool (*was_reset)(const xf_context *context);

    /* Streams are in order. `stream_poll` is NULL where only an event can tell. */
    xfer_status (*stream_create)(xf_context *context, bool independent, xf_stream **out);
    void (*stream_destroy)(xf_context *context, xf_stream *stream);
    xfer_status (*stream_wait)(xf_context *context, xf_stream *stream);
    xfer_status (*stream_poll)(xf_context *context, xf_stream *stream, bool *idle);
    xfer_status (*stream_after)(xf_context *context, xf_stream *stream, xf_event *event);
    /* Whether the application is recording the stream instead of running it. May be NULL. */
    bool (*stream_capturing)(xf_context *context, xf_stream *stream);

    /* Recording reuses or replaces a non-NULL *event. A poll that reports `done` makes the
     * results visible, as a wait does. */
    xfer_status (*event_record)(xf_context *context, xf_stream *stream, xf_event **event);
    xfer_status (*event_poll)(xf_context *context, xf_event *event, bool *done);
    xfer_status (*event_wait)(xf_context *context, xf_event *event);
    void (*event_destroy)(xf_context *context, xf_event *event);

    /* The rest is NULL in a backend whose every source is XF_SOURCE_PAGES. */

    /* Core sets kind and bytes, and for adoption `host` and `adopted`. XFER_ERROR_UNSUPPORTED from
     * an adoption makes core ask for driver memory. Destroying may wait for running kernels. */
    xfer_status (*memory_create)(xf_context *context, xf_memory *memory);
    void (*memory_destroy)(xf_context *context, xf_memory *memory);

    /* A native object for a part of `memory`. NULL where addresses serve. Neither call waits. */
    xfer_status (*window_create)(const xf_memory *memory, size_t offset, size_t bytes, void **out);
    void (*window_destroy)(void *window);

    /* For zero-copy memory with no lasting host pointer. Both are done on return. */
    xfer_status (*map)(xf_context *context, xf_address at, size_t bytes, xfer_access access,
                       void **out);
    xfer_status (*unmap)(xf_context *context, void *window, void *mapped);

    /* With XF_FLUSH, a non-NULL `done` is recorded after the copy.
     * XFER_ERROR_INVALID means that the driver refused the host range and did nothing. */
    xfer_status (*copy)(xf_context *context, xf_stream *stream, const xf_transfer *transfer,
                        xf_urgency urgency, xf_event **done);
    /* XFER_ERROR_INVALID means that the driver refused this shape and did nothing. */
    xfer_status (*copy_rect)(xf_context *context, xf_stream *stream, const xf_transfer *transfer,
                             const xf_rect *rect, xf_urgency urgency);
    /* Copies across the link that have pinned host sides, in no order among themselves. NULL where
     * no device `copies_lists`. XFER_ERROR_INVALID means that the driver refused the list. */
    xfer_status (*copy_list)(xf_context *context, xf_stream *stream, const xf_transfer *list,
                             size_t count);
    /* Called once for a context, and before any launch; closing the context unloads them. After
     * this, a launch never waits for a compiler or a loader. */
    xfer_status (*kernels_load)(xf_context *context);
    xfer_status (*launch)(xf_context *context, xf_stream *stream, const xf_kernel_call *call);
    /* The pattern's size is a power of two that divides the offset and `bytes`. */
    xfer_status (*fill)(xf_context *context, xf_stream *stream, xf_address dst, size_t bytes,
                        const void *pattern, size_t pattern_bytes);

    /* With XFER_FEATURE_QUEUED_STAGING: the stream waits until a 32-bit counter in pinned memory
     * has reached `value`, wrapping around, or stores `value` there after its earlier work. */
    xfer_status (*flag_wait)(xf_context *context, xf_stream *stream, uintptr_t flag,
                             uint32_t value);
    xfer_status (*flag_write)(xf_context *context, xf_stream *stream, uintptr_t flag,
                              uint32_t value);

    /* Where the application has streams that libxfer never sees: an event after the work on all
     * of them, on this device or, with `everywhere`, on all that the process uses. Recording
     * gives XFER_ERROR_BUSY during a capture that it would spoil. On a driver that has no such
     * event, a barrier is done only after a poll with `may_block`. A device that has faulted counts
     * as done. */
    xfer_status (*barrier_record)(xf_context *context, bool everywhere, xf_barrier **barrier);
    xfer_status (*barrier_poll)(xf_barrier *barrier, bool may_block, bool *done);
    void (*barrier_destroy)(xf_barrier *barrier);
    /* Makes later barriers follow the work now in another native context, and keeps nothing of it.
     * A driver that has no such event waits for that work instead. */
    xfer_status (*barrier_extend)(xf_context *context, void *other);

    /* NULL where devices cannot be peers. `peer_open` gives `context` what access it can have to
     * the allocation at `address` in `other`. `peer_copy` is linear; its pair is dst, src. */
    xf_peer (*peer_open)(xf_context *context, xf_context *other, xf_address address);
    xfer_status (*peer_copy)(xf_context *context, xf_stream *stream, xf_context *const owners[2],
                             const xf_transfer *transfer);

    /* For the application's streams, on which no device need be open; NULL in a backend that has no
     * captures. They work in a native context, or with NULL in the thread's current one. */
    bool (*raw_capturing)(void *context, void *stream);
    xfer_status (*raw_order)(void *context); /* Waits for its default stream. */
    /* The driver's own copy of any pointers. XFER_ERROR_INVALID means that it did nothing. */
    xfer_status (*raw_copy)(void *context, void *stream, void *dst, const void *src, size_t bytes);
    /* Has `release` called when the graph being captured and all its launches are gone, or soon if
     * this fails. That may be on a thread that must not call the driver. */
    xfer_status (*raw_keep)(void *context, void *stream, void (*release)(void *), void *object);

    /* For memory that the application made; see core/memory/foreign.h. */
    const struct xf_foreign_ops *foreign;
    const struct xf_timing_ops *timing; /* See core/trace/timing.h. */
} xf_backend;

typedef struct {
    const char *name;
    const xf_backend *ops; /* NULL when it was left out of the build. */
    bool numbered;         /* Its devices are "name:N". */
} xf_backend_entry;

/* Indexed by xfer_backend. */
extern const xf_backend_entry xf_backends[XF_BACKENDS];

#endif
