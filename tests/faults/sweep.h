/* Runs a piece of work again and again, refusing each of its requests in turn. */
#ifndef FAULTS_SWEEP_H
#define FAULTS_SWEEP_H

#include "injector.h"
#include "testing.h"

#include <stdlib.h>
#include <string.h>

/* The handles of one run. Whatever is left in it is released afterwards, with the fault still on.
 */
typedef struct {
    xfer_device *device, *other_device;
    xfer_queue *queue, *other_queue;
    xfer_fence *fence;
    xfer_span *span;
    xfer_buffer *buffers[8];
    void *pointer;      /* From xfer_malloc(). */
    void (*undo)(void); /* For the application's own objects; it comes last. */
    size_t seed;        /* Of the noise in `source`. */
    fault fault;
    bool stopped; /* A step has failed. */
} scene;

typedef struct {
    const char *name;
    /* Starts with the device and the queue. It calls begin_faults() once it has made what other
     * work covers, and checks its results unless a step has failed. */
    void (*run)(scene *s);
    const char *strategy;    /* For XFER_STRATEGY. */
    const char *disguise;    /* For the OpenCL layer; NULL is "discrete". */
    const char *variable[2]; /* Another name and value for the environment. */
    bool long_running;       /* Only a sample of its requests is refused. */
    bool calls_the_driver;   /* Itself, which needs a context that lives. */
    bool kernels;            /* It needs them, and OpenCL takes long to build them. */
} workload;

/* Pageable memory. `source` holds the scene's noise when a run begins, and `result` does not. */
#define SMALL (16 * KIB)
#define WORK_BYTES (640 * KIB)
extern uint8_t source[WORK_BYTES], result[WORK_BYTES];

void begin_faults(scene *s);

/* Whether the call succeeded. A failure must come from the fault, and name the call and a cause. */
#define SUCCEEDS(s, call) succeeded(s, __FILE__, __LINE__, #call, (begin_step(), (call)))
void begin_step(void);
bool succeeded(scene *s, const char *file, int line, const char *call, xfer_status status);

#define STEP(call)                                                                                 \
    do {                                                                                           \
        if (!SUCCEEDS(s, call))                                                                    \
            return;                                                                                \
    } while (0)

/* For use before the faults begin. */
xfer_view scene_buffer(scene *s, xfer_kind kind, size_t bytes);

/* Sets the environment. It must come before anything else that the process does with libxfer. */
void prepare_for(const workload *work);

/* Runs it once. The fault has to strike, and the work to succeed all the same. */
void assert_survives(const workload *work, fault wanted);

void sweep(const workload *work);

bool testing_cuda(void);
bool testing_opencl(void);

void retain_cuda_contexts(void);
void kill_cuda_context(void);
void reset_cuda_context(void); /* And starts it again. */
void load_opencl(void);

/* Nothing of libxfer's is left in the driver. */
void assert_cuda_unused(void);

/* Names a piece of work, and makes a test of its sweep. */
#define WORKLOAD(function, ...)                                                                    \
    const workload function##_work = {.name = #function, .run = function, __VA_ARGS__};            \
    static void sweep_##function(void)                                                             \
    {                                                                                              \
        sweep(&function##_work);                                                                   \
    }

extern const workload staged_copies_work, queued_copies_work, host_copies_work, freeing_work,
    every_kind_work;

extern const test_subject workloads_subject, on_cuda_subject, on_opencl_subject, machines_subject,
    mishaps_subject;

#endif
