/* Compares whichever libcuda.so.1 the loader finds, real or fake, with what libxfer expects.
 *
 *   cuda_behaviour [PATIENCE_MS]
 *
 * Prints every difference. A call that should not wait gets PATIENCE_MS (250) to return, and the
 * whole run 40 times as long. The driver must be for CUDA 12.5 or later. */
#include "behaviour.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MOMENT_MS = 15, PATIENCES_IN_ALL = 40 };

struct entry_points cu;
CUcontext primary;
CUstream blocking, sibling, independent;
CUevent event, second_event;
CUdeviceptr device;
uint8_t *pinned, *pageable;

static unsigned checks, differences;
static uint64_t patience_ms = 250;
static const char *_Atomic running = "start-up";

/* A held stream waits for the word to reach `holds`. */
static struct {
    pthread_mutex_t lock;
    _Atomic uint32_t *word;
    CUdeviceptr address;
    uint32_t holds;
    uint64_t deadline;
} gate = {.lock = PTHREAD_MUTEX_INITIALIZER};

void compare(const char *file, int line, const char *what, long long got, long long wanted)
{
    checks++;
    if (got == wanted)
        return;
    differences++;
    printf("%s:%d: %s: %s is %lld, not %lld\n", basename(file), line, running, what, got, wanted);
}

static uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void set_hold(uint32_t more_holds, uint64_t for_ms)
{
    pthread_mutex_lock(&gate.lock);
    gate.holds += more_holds;
    gate.deadline = now_ms() + for_ms;
    if (!for_ms)
        *gate.word = gate.holds;
    pthread_mutex_unlock(&gate.lock);
}

void hold(CUstream stream)
{
    set_hold(1, patience_ms);
    OK(cuStreamWaitValue32(stream, gate.address, gate.holds, CU_STREAM_WAIT_VALUE_GEQ));
}

bool is_held(void)
{
    return *gate.word != gate.holds;
}

void release(void)
{
    set_hold(0, 0);
}

void release_soon(void)
{
    set_hold(0, MOMENT_MS);
}

void settle(void)
{
    release();
    OK(cuCtxSynchronize());
}

void pause_briefly(void)
{
    usleep(MOMENT_MS * 1000);
}

bool comes_true(const _Atomic bool *flag)
{
    for (uint64_t end = now_ms() + patience_ms; !*flag && now_ms() < end;)
        usleep(500);
    return *flag;
}

uint8_t byte_at(CUdeviceptr address)
{
    uint8_t byte = 0;
    settle();
    OK(cuMemcpyDtoH(&byte, address, 1));
    return byte;
}

/* It makes no driver call, since any might wait for the held stream. */
static void *watch(void *unused)
{
    for (uint64_t end = now_ms() + PATIENCES_IN_ALL * patience_ms; now_ms() < end; usleep(1000)) {
        pthread_mutex_lock(&gate.lock);
        if (gate.deadline && now_ms() >= gate.deadline)
            *gate.word = gate.holds;
        pthread_mutex_unlock(&gate.lock);
    }
    (void)unused;
    if (gate.word)
        release();
    printf("out of time in %s\n", running);
    _exit(EXIT_FAILURE);
}

static void *resolve(void *library, const char *name)
{
    void *symbol = library ? dlsym(library, name) : NULL;
    if (!symbol) {
        printf("no %s: %s\n", name, dlerror());
        exit(EXIT_FAILURE);
    }
    return symbol;
}

static void start(void)
{
    /* Streams that share a hardware queue would hold each other up. */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
    void *library = dlopen(XF_CUDA_LIBRARY, RTLD_NOW);
#define SPELL(name) #name
#define RESOLVE(name) cu.name = (__typeof__(name) *)resolve(library, SPELL(name));
    ENTRY_POINTS(RESOLVE)
#undef RESOLVE

    FAILS(cuCtxGetCurrent(&primary), NOT_INITIALIZED);
    unsigned before = differences;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&primary, 0));
    OK(cuCtxPushCurrent(primary));
    OK(cuStreamCreate(&blocking, CU_STREAM_DEFAULT));
    OK(cuStreamCreate(&sibling, CU_STREAM_DEFAULT));
    OK(cuStreamCreate(&independent, CU_STREAM_NON_BLOCKING));
    OK(cuEventCreate(&event, CU_EVENT_DISABLE_TIMING));
    OK(cuEventCreate(&second_event, CU_EVENT_DISABLE_TIMING));
    OK(cuMemAlloc(&device, BYTES));
    unsigned flags = CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP;
    OK(cuMemHostAlloc((void **)&pinned, BYTES, flags));
    OK(cuMemHostAlloc((void **)&gate.word, sizeof *gate.word, flags));
    OK(cuMemHostGetDevicePointer(&gate.address, (void *)gate.word, 0));
    pageable = aligned_alloc(64 * KIB, BYTES);
    if (differences > before || !pageable || !gate.word)
        exit(EXIT_FAILURE);
    *gate.word = 0;
}

static void run(const behaviour *cases)
{
    for (; cases->run; cases++) {
        running = cases->name;
        memset(pinned, 0, BYTES);
        memset(pageable, 0, BYTES);
        OK(cuMemsetD8Async(device, 0, BYTES, blocking));
        settle();
        cases->run();
        settle();
    }
}

int main(int argc, char **argv)
{
    if (argc > 2 || (argc == 2 && !(patience_ms = strtoul(argv[1], NULL, 10)))) {
        fprintf(stderr, "Usage: %s [PATIENCE_MS]\n", argv[0]);
        return EXIT_FAILURE;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    pthread_t watchdog;
    if (pthread_create(&watchdog, NULL, watch, NULL))
        return EXIT_FAILURE;
    start();
    run(stream_cases);
    run(capture_cases);
    run(memory_cases);
    run(context_cases);
    /* The gate's memory goes with the driver. */
    pthread_mutex_lock(&gate.lock);
    gate.deadline = 0;
    pthread_mutex_unlock(&gate.lock);
    printf("%u of %u checks differ\n", differences, checks);
    return differences ? EXIT_FAILURE : EXIT_SUCCESS;
}
