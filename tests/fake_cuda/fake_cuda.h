/* A test double for libcuda.so.1, and its controls. Put its folder on LD_LIBRARY_PATH.
 *
 * Every stream runs late, on a thread of its own. Device addresses fault when the host touches
 * them, and registered memory has a device address that differs from its host address. The only
 * kernels are libxfer's, run from their source; loading or unloading them waits for the context's
 * work. A graph replays its operations one after another, in the order of their capture.
 *
 * Read once, by cuInit:
 *
 *   FAKE_CUDA_INIT_ERROR=N      cuInit fails with that CUresult
 *   FAKE_CUDA_DEVICES=N         0 to 2 devices (2)
 *   FAKE_CUDA_MEMORY_MIB=N      memory of each device (2048)
 *   FAKE_CUDA_NO_MEMOPS=1       stream wait and write value are not supported
 *   FAKE_CUDA_NO_REGISTER=1     host registration is not supported
 *   FAKE_CUDA_NO_KERNELS=1      modules have no binary for the devices
 *   FAKE_CUDA_NO_PEERS=1        the devices cannot reach each other's memory
 *   FAKE_CUDA_MAX_PITCH=N       the largest pitch of a 3D copy (2147483647)
 *   FAKE_CUDA_NO_ODD_PITCH=1    a 3D copy within the device needs pitches of 512 bytes' multiples
 *   FAKE_CUDA_DELAY_US=N        the longest random delay before an operation (100)
 *   FAKE_CUDA_SEED=N            of those delays (1)
 *   FAKE_CUDA_STRICT=1          abort on misuse that a caller could swallow: a bad handle, a
 *                               missing context, a call from a host function or a forked child
 *
 * The build in the folder `old` lacks cuCtxRecordEvent, cuCtxGetId, user objects and the stream
 * memory operations. */
#ifndef FAKE_CUDA_H
#define FAKE_CUDA_H

#include <cuda.h>
#include <stdbool.h>

/* What is alive in a device's primary context. Releasing that for the last time zeroes all of it,
 * so hold a retain of your own when looking for leaks. */
typedef struct {
    size_t retains, streams, events, modules;
    size_t device_blocks, device_bytes; /* cuMemAlloc, and its Async and Managed forms */
    size_t host_blocks, host_bytes;     /* cuMemHostAlloc and cuMemHostRegister */
} fake_cuda_usage;

#pragma GCC visibility push(default)

fake_cuda_usage fake_cuda_get_usage(int device);
fake_cuda_usage fake_cuda_get_usage_of(CUcontext context);

/* Makes the nth call from now (1 is the next) return `error` and do nothing. Only entry points
 * whose names start with `prefix` count; the string must stay valid. */
void fake_cuda_fail_call(const char *prefix, unsigned nth, CUresult error);

/* Cancels fake_cuda_fail_call(), and tells whether the failure had happened. */
bool fake_cuda_disarm(void);

/* Raises a sticky ILLEGAL_ADDRESS in place of the device's nth copy or kernel from now, or at once
 * for 0. Work that is still queued never runs. */
void fake_cuda_fault(int device, unsigned nth_copy);

#pragma GCC visibility pop

#endif
