/* The part of the program that talks to CUDA or OpenCL itself. */
#ifndef SPLIT_VS_FUSED_BACKEND_H
#define SPLIT_VS_FUSED_BACKEND_H

#include "backends.h"
#include "kernel.h"

#include <xfer/xfer.h>

enum { KERNEL_COUNT = FILTERS + 2 };

/* kernel.h is compiled twice; the second time, a thread may have only REGISTER_CAP registers. */
typedef enum { UNCAPPED, CAPPED, BUILDS } build;

/* Each is NAN where the driver does not tell. */
typedef struct {
    double registers, spilled_bytes; /* For each thread. */
    double occupancy; /* The threads that fit on a multiprocessor, as a share of the most. */
} kernel_facts;

struct backend {
    /* Gets the kernels ready, and says whether the CAPPED ones exist. Close may be NULL, and is
     * called even if open failed. */
    bool (*open)(xfer_device *device, const xfer_device_info *info, bool *has_cap);
    void (*close)(void);

    bool (*describe)(build how, unsigned kernel, kernel_facts *out);

    /* Puts the kernel on the queue, on which its output and its input are acquired. */
    bool (*launch)(xfer_queue *queue, build how, unsigned kernel, const xfer_lease args[2],
                   unsigned channels);
};

static inline const char *kernel_name(unsigned kernel)
{
#define NAME_OF(name, first, count) #name,
    static const char *const names[KERNEL_COUNT] = {KERNELS(NAME_OF)};
    return names[kernel];
}

static inline unsigned groups_over(unsigned channels)
{
    return (channels + GROUP_SIZE - 1) / GROUP_SIZE;
}

#ifdef __CUDACC__
#define ADDRESS_OF(name, first, count) (const void *)name,
extern const void *const capped_kernels[KERNEL_COUNT];
#endif

#endif
