/* The three ways to hold and move the arrays, and the part of the program that talks to CUDA or
 * OpenCL itself. */
#ifndef VOLUME_STEP_VARIANT_H
#define VOLUME_STEP_VARIANT_H

#include "backends.h"
#include "kernel.h"
#include "model.h"

typedef enum { LINEAR, PITCHED, LIBXFER, VARIANTS } variant_kind;

/* In the kernel's order. It reads LOOKUP and A1, and writes A2. */
enum { LOOKUP, A1, A2, ARRAYS };

/* The most regions in one read-back. */
enum { MAX_REGIONS = 4 };

typedef struct variant variant;

/* Close is called even if open failed. The transfers are complete only after wait. */
typedef struct {
    /* Allocates, and fills in the variant from `queue` on. */
    bool (*open)(variant *v);
    void (*close)(variant *v);
    bool (*upload)(const variant *v, int array, const void *packed);
    bool (*copy_a2_to_a1)(const variant *v);
    bool (*read_a1)(const variant *v, const region *regions, size_t count);
    bool (*wait)(const variant *v);
} memory_calls;

struct variant {
    variant_kind kind;
    unsigned size;
    const backend *backend;
    const memory_calls *calls;

    void *queue;          /* A cudaStream_t or a cl_command_queue. */
    void *arrays[ARRAYS]; /* Device pointers or cl_mem objects. */
    size_t pitch[ARRAYS]; /* Of a row, in bytes. */

    /* For LIBXFER: the owners of the queue and the arrays. */
    xfer_queue *owner;
    xfer_buffer *buffers[ARRAYS];
};

/* A backend serves one device at a time, on one thread. */
struct backend {
    /* Gets the kernel ready on the device. Close may be NULL, and is called even if open failed. */
    bool (*open)(xfer_device *device, const xfer_device_info *info);
    void (*close)(void);

    /* Puts the kernel on the variant's queue. */
    bool (*launch)(const variant *v);

    /* The driver's objects behind libxfer's. */
    bool (*native_queue)(xfer_queue *queue, void **out);
    bool (*native_array)(xfer_buffer *buffer, void **out);

    /* LINEAR and PITCHED, and what each is made of, for the report. */
    memory_calls driver;
    const char *description[LIBXFER];
};

static inline const char *variant_name(variant_kind kind)
{
    return kind == LINEAR ? "linear" : kind == PITCHED ? "pitched" : "libxfer";
}

static inline size_t element_size(int array)
{
    return array == LOOKUP ? sizeof(unsigned char) : sizeof(short);
}

static inline size_t row_bytes(const variant *v, int array)
{
    return v->size * element_size(array);
}

/* With the padding. */
static inline size_t array_bytes(const variant *v, int array)
{
    return v->pitch[array] * v->size * v->size;
}

/* In elements, as the kernel takes it. */
static inline unsigned kernel_pitch(const variant *v, int array)
{
    return (unsigned)(v->pitch[array] / element_size(array));
}

static inline unsigned tiles_a_side(const variant *v)
{
    return (v->size + TILE - 1) / TILE;
}

extern const memory_calls libxfer_calls;

#endif
