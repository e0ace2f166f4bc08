/* What libxfer expects of a CUDA driver, and the fake one therefore does. */
#ifndef DRIVER_BEHAVIOUR_H
#define DRIVER_BEHAVIOUR_H

#include "cuda/driver.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Later headers name a version that only later drivers have. */
CUresult CUDAAPI cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);

#define ENTRY_POINTS(X)                                                                            \
    XF_CUDA_REQUIRED(X)                                                                            \
    XF_CUDA_OPTIONAL(X)                                                                            \
    X(cuCtxCreate_v2)                                                                              \
    X(cuCtxDestroy)                                                                                \
    X(cuGraphDestroy)                                                                              \
    X(cuGraphExecDestroy)                                                                          \
    X(cuGraphInstantiateWithFlags)                                                                 \
    X(cuGraphLaunch)                                                                               \
    X(cuLaunchHostFunc)                                                                            \
    X(cuMemAllocAsync)                                                                             \
    X(cuMemAllocManaged)                                                                           \
    X(cuStreamBeginCapture)                                                                        \
    X(cuStreamEndCapture)

extern struct entry_points {
    ENTRY_POINTS(XF_FIELD)
} cu;

/* Shared by all cases. Each starts with idle streams, and with the memory full of zeros. */
#define BYTES (2 * MIB)
extern CUcontext primary;
extern CUstream blocking, sibling, independent; /* The second is a blocking stream too. */
extern CUevent event, second_event;
extern CUdeviceptr device;
extern uint8_t *pinned, *pageable;

/* Prints a difference, and carries on. */
void compare(const char *file, int line, const char *what, long long got, long long wanted);
#define EXPECT(value, wanted)                                                                      \
    compare(__FILE__, __LINE__, #value, (long long)(value), (long long)(wanted))
#define OK(call) compare(__FILE__, __LINE__, #call, cu.call, CUDA_SUCCESS)
#define FAILS(call, error) compare(__FILE__, __LINE__, #call, cu.call, CUDA_ERROR_##error)

/* Holds up a stream until release(), or until the watchdog ends the hold. One at a time. */
void hold(CUstream stream);
bool is_held(void);
void release(void);
void release_soon(void);

/* Ends the hold, and waits for the context. */
void settle(void);

/* Long enough for work that is free to run to do so, as a rule. */
void pause_briefly(void);

/* Whether the flag is set before the watchdog would give up. */
bool comes_true(const _Atomic bool *flag);

/* The call succeeds, before or after the end of a hold on `stream`. */
#define RETURNS(stream, call)                                                                      \
    (hold(stream), OK(call), compare(__FILE__, __LINE__, #call " waits", !is_held(), 0), settle())
#define WAITS(stream, call)                                                                        \
    (hold(stream), release_soon(), OK(call),                                                       \
     compare(__FILE__, __LINE__, #call " waits", !is_held(), 1), settle())

/* Waits for the context first. */
uint8_t byte_at(CUdeviceptr address);

typedef struct {
    const char *name;
    void (*run)(void);
} behaviour;

/* clang-format off */
#define CASE(run) {#run, run}
/* clang-format on */

/* Each list ends with an empty entry. */
extern const behaviour memory_cases[], stream_cases[], capture_cases[], context_cases[];

#endif
