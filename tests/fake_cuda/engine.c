/* The "hardware": one thread for each stream, running its operations late and in order. */
#include "internal.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

typedef struct fake_job {
    struct fake_job *next;
    fake_op op;
    size_t dependencies;
    fake_point after[];
} fake_job;

static CUstream retired_streams;

static void *edge_of(fake_point point)
{
    return &point.stream->edges[point.count % FAKE_EDGES];
}

bool fake_reached(fake_point point)
{
    if (!point.stream)
        return true;
    if (point.stream->finished < point.count)
        return false;
    fake_observe(edge_of(point));
    return true;
}

CUresult fake_wait(fake_point point)
{
    while (!fake_reached(point))
        fake_sleep_on(&point.stream->progress);
    return point.stream ? fake_health(point.stream->context) : CUDA_SUCCESS;
}

CUresult fake_wait_context(CUcontext context)
{
    return fake_wait(fake_mark(context->whole));
}

/* One step of a polling loop, with the lock released. */
static void back_off(unsigned attempt)
{
    fake_unlock();
    if (attempt < 4)
        sched_yield();
    else
        usleep(attempt < 200 ? 20 : 500);
    fake_lock();
}

static bool value_arrived(const fake_op *op)
{
    fake_unlock();
    uint32_t seen = atomic_load_explicit((_Atomic uint32_t *)op->dst, memory_order_acquire);
    fake_lock();
    switch (op->flags) {
    case CU_STREAM_WAIT_VALUE_EQ:
        return seen == op->value;
    case CU_STREAM_WAIT_VALUE_AND:
        return seen & op->value;
    case CU_STREAM_WAIT_VALUE_NOR:
        return ~(seen | op->value);
    default:
        return (int32_t)(seen - op->value) >= 0;
    }
}

/* Host functions of one context take turns, which CUDA allows itself. */
static bool can_start(CUcontext context, const fake_op *op)
{
    if (op->type == FAKE_OP_HOST_FUNCTION)
        return !context->host_functions;
    return op->type != FAKE_OP_WAIT_VALUE || value_arrived(op);
}

static void repeat_word(unsigned char *dst, uint32_t word, size_t bytes)
{
    /* Dropping the pages zeroes them, and spares a test of far offsets the gigabytes. */
    if (!word && bytes >= FAKE_SPARSE_BYTES &&
        ((uintptr_t)dst | bytes) % (size_t)getpagesize() == 0 &&
        madvise(dst, bytes, MADV_DONTNEED) == 0)
        return;
    size_t done = bytes < sizeof word ? bytes : sizeof word;
    memcpy(dst, &word, done);
    for (; done < bytes; done *= 2)
        memcpy(dst + done, dst, done < bytes - done ? done : bytes - done);
}

static void perform(fake_op op)
{
    if (op.type == FAKE_OP_COPY)
        fake_perform_copy(&op);
    else if (op.type == FAKE_OP_KERNEL)
        fake_perform_kernel(&op);
    else if (op.type == FAKE_OP_SET)
        repeat_word(op.dst, op.value, op.bytes);
    else if (op.type == FAKE_OP_WRITE_VALUE)
        atomic_store_explicit((_Atomic uint32_t *)op.dst, op.value, memory_order_release);
    else if (op.type == FAKE_OP_HOST_FUNCTION)
        op.function(op.dst);
}

/* Half of the operations that start a burst are delayed, and a few of the others. */
static void dawdle(CUstream stream, bool was_idle)
{
    if (!fake_config.delay_us || rand_r(&stream->random) % (was_idle ? 2 : 16))
        return;
    unsigned delay = (unsigned)rand_r(&stream->random) % fake_config.delay_us;
    fake_unlock();
    usleep(delay);
    fake_lock();
}

static void run(CUstream stream, fake_job *job, bool was_idle)
{
    CUcontext context = stream->context;
    const fake_op op = job->op;

    fake_observe(job);
    for (size_t i = 0; i < job->dependencies; i++)
        fake_wait(job->after[i]);
    if (stream->order >= FAKE_LEGACY)
        fake_observe(&context->retired_edge);
    dawdle(stream, was_idle);
    for (unsigned attempt = 0; !fake_health(context) && !can_start(context, &op); attempt++)
        back_off(attempt);
    bool moves_data = op.type == FAKE_OP_COPY || op.type == FAKE_OP_KERNEL;
    if (moves_data && context->copies_until_fault && !--context->copies_until_fault)
        context->sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
    if (fake_health(context))
        return;

    unsigned *running =
        op.type == FAKE_OP_HOST_FUNCTION ? &context->host_functions : &context->memory_operations;
    ++*running;
    fake_unlock();
    perform(op);
    fake_lock();
    --*running;
    fake_publish(&context->stop_edge);
}

void fake_quiesce(CUcontext context)
{
    for (unsigned attempt = 0; context->memory_operations; attempt++)
        back_off(attempt);
    fake_observe(&context->stop_edge);
}

static void retire(CUstream stream)
{
    CUstream *link = &stream->context->streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    stream->next = retired_streams;
    retired_streams = stream;
    fake_publish(&stream->context->retired_edge);
}

/* Like a real one, it does not start when the host's does. */
static uint64_t device_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return ((uint64_t)now.tv_sec + 86400) * 1000000000 + (uint64_t)now.tv_nsec;
}

static void *serve(void *argument)
{
    CUstream stream = argument;
    fake_on_stream_thread = true;
    fake_lock();
    for (;;) {
        bool was_idle = !stream->first;
        while (!stream->first && !stream->destroyed)
            fake_sleep_on(&stream->has_work);
        fake_job *job = stream->first;
        if (!job)
            break;
        run(stream, job, was_idle);
        CUevent timed = job->op.timed;
        if (timed && timed->point.stream == stream && timed->point.count == stream->finished + 1)
            timed->ns = device_clock();
        stream->first = job->next;
        fake_release_snapshot(&job->op);
        free(job);
        fake_publish(edge_of((fake_point){stream, ++stream->finished}));
        pthread_cond_broadcast(&stream->progress);
    }
    retire(stream);
    fake_unlock();
    return NULL;
}

CUstream fake_stream_start(CUcontext context, fake_order order)
{
    static unsigned serial;
    CUstream stream = fake_new(sizeof *stream);
    stream->context = context;
    stream->order = order;
    stream->random = fake_config.seed * 7919 + serial++;
    pthread_cond_init(&stream->has_work, NULL);
    pthread_cond_init(&stream->progress, NULL);
    stream->next = context->streams;
    context->streams = stream;

    pthread_t thread;
    if (pthread_create(&thread, NULL, serve, stream))
        abort();
    pthread_setname_np(thread, "fake-cuda");
    pthread_detach(thread);
    return stream;
}

void fake_stream_stop(CUstream stream)
{
    stream->destroyed = true;
    stream->capture.status = CU_STREAM_CAPTURE_STATUS_NONE;
    pthread_cond_signal(&stream->has_work);
}

static bool waits_for(CUstream stream, CUstream other)
{
    return (stream->order == FAKE_WHOLE_CONTEXT && other != stream) ||
           (stream->order == FAKE_LEGACY && other->order == FAKE_BLOCKING) ||
           (stream->order == FAKE_BLOCKING && other->order == FAKE_LEGACY);
}

static fake_job *make_job(CUstream stream, fake_op op)
{
    size_t capacity = 1;
    for (CUstream other = stream->context->streams; other; other = other->next)
        capacity += waits_for(stream, other);
    fake_job *job = fake_new(sizeof *job + capacity * sizeof(fake_point));
    job->op = op;
    job->after[job->dependencies++] = op.after;
    for (CUstream other = stream->context->streams; other; other = other->next)
        if (waits_for(stream, other))
            job->after[job->dependencies++] = (fake_point){other, other->submitted};
    return job;
}

fake_point fake_submit(CUstream stream, fake_op op)
{
    if (fake_is_capturing(stream)) {
        fake_graph_add(stream->capture.graph, op);
        stream->capture.steps += op.type != FAKE_OP_MARK;
        return (fake_point){0};
    }
    while (stream->order != FAKE_WHOLE_CONTEXT &&
           stream->submitted - stream->finished >= FAKE_STREAM_DEPTH)
        fake_sleep_on(&stream->progress);

    fake_job *job = make_job(stream, op);
    *(stream->first ? &stream->last->next : &stream->first) = job;
    stream->last = job;
    stream->unseen = 0;
    fake_publish(job);
    pthread_cond_signal(&stream->has_work);
    return (fake_point){stream, ++stream->submitted};
}
