#include "core/trace/profiler.h"

#include "core/trace/scope.h"

#if __has_include(<nvtx3/nvToolsExt.h>)

#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdlib.h>

static nvtxDomainHandle_t domain;

/* This is how a tool attaches, and NVTX does nothing without one. */
bool xf_profiler_attached(void)
{
    const char *library = getenv("NVTX_INJECTION64_PATH");
    return library && *library;
}

static void make_domain(void)
{
    domain = nvtxDomainCreateA("libxfer");
}

static bool describe(const char *name, nvtxEventAttributes_t *out)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!xf_tracing(XF_FOR_PROFILER))
        return false;
    pthread_once(&once, make_domain);
    *out = (nvtxEventAttributes_t){.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = name};
    return true;
}

bool xf_profiler_push(const char *name)
{
    nvtxEventAttributes_t range;
    if (!describe(name, &range))
        return false;
    (void)nvtxDomainRangePushEx(domain, &range);
    return true;
}

void xf_profiler_pop(void)
{
    (void)nvtxDomainRangePop(domain);
}

uint64_t xf_profiler_start(const char *name)
{
    nvtxEventAttributes_t range;
    return describe(name, &range) ? nvtxDomainRangeStartEx(domain, &range) : 0;
}

void xf_profiler_stop(uint64_t range)
{
    if (range)
        nvtxDomainRangeEnd(domain, range);
}

#else

bool xf_profiler_attached(void)
{
    return false;
}

bool xf_profiler_push(const char *name)
{
    (void)name;
    return false;
}

void xf_profiler_pop(void)
{
}

uint64_t xf_profiler_start(const char *name)
{
    (void)name;
    return 0;
}

void xf_profiler_stop(uint64_t range)
{
    (void)range;
}

#endif
