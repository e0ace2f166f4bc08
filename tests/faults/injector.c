#include "injector.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* Relaxed throughout, so that watching a call does not order it against other threads. */
#define GET(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define SET(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)
#define ADD(variable, value) atomic_fetch_add_explicit(&(variable), value, memory_order_relaxed)
#define SWAP_IF(variable, expected, value)                                                         \
    atomic_compare_exchange_strong_explicit(&(variable), expected, value, memory_order_relaxed,    \
                                            memory_order_relaxed)

machine_traits machine;

static atomic_bool armed, lasting;
static atomic_long countdown;
static _Atomic(const char *) only, refused;
static _Atomic(void (*)(void)) instead;

void inject(fault wanted)
{
    SET(refused, NULL);
    SET(only, wanted.only ? wanted.only : "");
    SET(instead, wanted.instead);
    SET(lasting, wanted.lasting);
    SET(countdown, wanted.nth);
    SET(armed, wanted.nth != 0);
}

const char *refused_request(void)
{
    return GET(refused);
}

const char *stop_injecting(void)
{
    SET(armed, false);
    return refused_request();
}

static bool has(const char *name, const char *part)
{
    return strstr(name, part) != NULL;
}

static bool refuses(const char *name)
{
    static _Thread_local const char *previous;
    if (!GET(armed) || strncmp(name, GET(only), strlen(GET(only))) != 0)
        return false;
    if (GET(lasting) && GET(refused))
        return true;
    bool repeated_poll = name == previous && (has(name, "Query") || has(name, "GetEventInfo"));
    previous = name;
    if (repeated_poll || ADD(countdown, -1) != 1)
        return false;
    SET(refused, name);
    void (*mishap)(void) = GET(instead);
    if (mishap)
        mishap();
    return !mishap;
}

/* ---- libc ---- */

/* Each is kept inverted, which hides it from LeakSanitizer. */
static _Atomic uintptr_t blocks[4096];
static atomic_long block_count, mapped_bytes, threads;

holdings libxfer_holdings(void)
{
    return (holdings){GET(block_count), GET(mapped_bytes), GET(threads)};
}

static bool replace_entry(const void *block, uintptr_t old, uintptr_t new)
{
    const size_t count = sizeof blocks / sizeof blocks[0];
    for (size_t i = 0; i < count; i++) {
        size_t at = ((uintptr_t)block / 16 + i) % count;
        uintptr_t seen = GET(blocks[at]);
        if (seen == old && SWAP_IF(blocks[at], &seen, new))
            return true;
    }
    return false;
}

static void *taken(void *block)
{
    if (block && !replace_entry(block, 0, ~(uintptr_t)block))
        abort();
    ADD(block_count, block != NULL);
    return block;
}

/* libxfer also frees what libc has allocated for it. */
static void given_back(void *block)
{
    if (block && replace_entry(block, ~(uintptr_t)block, 0))
        ADD(block_count, -1);
}

void free_for_libxfer(void *block)
{
    free(block); /* It is wrapped here too. */
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap chose these names. */
#define WRAP(type, name, ...)                                                                      \
    type __real_##name(__VA_ARGS__);                                                               \
    __attribute__((visibility("hidden"))) type __wrap_##name(__VA_ARGS__);                         \
    type __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t bytes)
{
    return refuses("malloc") ? NULL : taken(__real_malloc(bytes));
}

WRAP(void *, calloc, size_t count, size_t bytes)
{
    return refuses("calloc") ? NULL : taken(__real_calloc(count, bytes));
}

WRAP(void *, aligned_alloc, size_t alignment, size_t bytes)
{
    return refuses("aligned_alloc") ? NULL : taken(__real_aligned_alloc(alignment, bytes));
}

WRAP(void *, realloc, void *block, size_t bytes)
{
    if (refuses("realloc"))
        return NULL;
    given_back(block);
    return taken(__real_realloc(block, bytes));
}

WRAP(void, free, void *block)
{
    given_back(block);
    __real_free(block);
}

WRAP(void *, tsearch, const void *key, void **tree, int (*compare)(const void *, const void *))
{
    return refuses("tsearch") ? NULL : __real_tsearch(key, tree, compare);
}

WRAP(void *, mmap, void *start, size_t bytes, int protection, int flags, int file, off_t offset)
{
    if (refuses("mmap")) {
        errno = ENOMEM;
        return MAP_FAILED;
    }
    void *mapped = __real_mmap(start, bytes, protection, flags, file, offset);
    ADD(mapped_bytes, mapped == MAP_FAILED ? 0 : (long)((bytes + 4095) / 4096 * 4096));
    return mapped;
}

WRAP(int, munmap, void *start, size_t bytes)
{
    ADD(mapped_bytes, -(long)((bytes + 4095) / 4096 * 4096));
    return __real_munmap(start, bytes);
}

/* An old kernel without huge pages knows none of the advice that libxfer gives for speed. */
WRAP(int, madvise, void *start, size_t bytes, int advice)
{
    if (machine.no_huge_pages && advice != MADV_DONTFORK) {
        errno = EINVAL;
        return -1;
    }
    return __real_madvise(start, bytes, advice);
}

WRAP(int, pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
     void *argument)
{
    int error = refuses("pthread_create")
                    ? EAGAIN
                    : __real_pthread_create(thread, attributes, run, argument);
    ADD(threads, !error);
    return error;
}

WRAP(int, pthread_join, pthread_t thread, void **result)
{
    ADD(threads, -1);
    return __real_pthread_join(thread, result);
}

/* ---- The drivers ---- */

/* Every entry point takes at most this many integers and pointers, and the calling conventions of
 * x86-64 and Arm let a function be given more than it takes. So one signature serves for all. */
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n
#define PARAMETERS                                                                                 \
    intptr_t a, intptr_t b, intptr_t c, intptr_t d, intptr_t e, intptr_t f, intptr_t g,            \
        intptr_t h, intptr_t i, intptr_t j, intptr_t k, intptr_t l, intptr_t m, intptr_t n
typedef intptr_t entry_point(PARAMETERS);

static bool is_request(const char *name)
{
    static const char *const others[] = {"Release",     "Destroy",      "Free",
                                         "Unregister",  "Unload",       "Current",
                                         "CaptureMode", "GetErrorName", "CtxGetId"};
    for (size_t i = 0; i < sizeof others / sizeof others[0]; i++)
        if (has(name, others[i]))
            return false;
    return true;
}

static bool fails_late(const char *name)
{
    return has(name, "Synchronize") || has(name, "clFinish") || has(name, "clWaitForEvents") ||
           has(name, "Unmap");
}

#define STAND_IN(name)                                                                             \
    static entry_point *real_##name;                                                               \
    static intptr_t stand_in_##name(PARAMETERS)                                                    \
    {                                                                                              \
        if (!refuses(#name))                                                                       \
            return real_##name(ARGUMENTS);                                                         \
        if (fails_late(#name))                                                                     \
            real_##name(ARGUMENTS);                                                                \
        return FAILURE(#name);                                                                     \
    }

#define INTERPOSE(name)                                                                            \
    real_##name = (entry_point *)(void (*)(void))api->name;                                        \
    if (machine.missing_entry_point && strcmp(machine.missing_entry_point, #name) == 0)            \
        api->name = NULL;                                                                          \
    if (api->name && is_request(#name))                                                            \
        api->name = (__typeof__(api->name))(void (*)(void))stand_in_##name;

#if XFER_HAVE_CUDA
#include "cuda/driver.h"

#define FAILURE(name) (GET(lasting) ? CUDA_ERROR_UNKNOWN : CUDA_ERROR_OUT_OF_MEMORY)
XF_CUDA_REQUIRED(STAND_IN)
XF_CUDA_OPTIONAL(STAND_IN)
#undef FAILURE

WRAP(const char *, xf_cuda_resolve, void *library, xf_cuda_api *api)
{
    const char *missing = __real_xf_cuda_resolve(library, api);
    XF_CUDA_REQUIRED(INTERPOSE)
    XF_CUDA_OPTIONAL(INTERPOSE)
    return missing;
}
#endif

#if XFER_HAVE_OPENCL
#include "opencl/driver.h"

/* A call that makes something returns NULL, and gives the error through its last argument. */
static intptr_t opencl_failure(const char *name, const intptr_t *arguments)
{
    static const struct {
        const char *name;
        size_t arguments;
    } makers[] = {
        {"clCreateContext", 6},    {"clCreateCommandQueue", 4},      {"clCreateBuffer", 5},
        {"clCreateSubBuffer", 5},  {"clCreateProgramWithSource", 5}, {"clCreateKernel", 3},
        {"clEnqueueMapBuffer", 10}};
    cl_int error = GET(lasting) ? CL_OUT_OF_RESOURCES : CL_OUT_OF_HOST_MEMORY;
    for (size_t i = 0; i < sizeof makers / sizeof makers[0]; i++) {
        if (strcmp(name, makers[i].name) == 0) {
            *(cl_int *)arguments[makers[i].arguments - 1] = error;
            return 0;
        }
    }
    return has(name, "FunctionAddress") ? 0 : error;
}

#define FAILURE(name) opencl_failure(name, (const intptr_t[]){ARGUMENTS})
XF_OPENCL_REQUIRED(STAND_IN)

WRAP(const char *, xf_opencl_resolve, void *library, xf_opencl_api *api)
{
    const char *missing = __real_xf_opencl_resolve(library, api);
    XF_OPENCL_REQUIRED(INTERPOSE)
    return missing;
}
#endif
/* NOLINTEND(bugprone-reserved-identifier) */
