/* One thread's part of a copy or fill. */
#ifndef XF_CPU_COPY_H
#define XF_CPU_COPY_H

#include <stdbool.h>
#include <stddef.h>

typedef enum {
    XF_CACHED,
    XF_STREAMING,
    XF_MIXED, /* Half of each, so that memory and the last-level cache share the load. */
    /* Through the core's cache and on to the shared one, so that DMA needs no memory at all. It
     * takes about twice the threads. */
    XF_DEMOTED
} xf_stores;

typedef struct {
    const char *name;
    bool (*usable)(void);
    /* Like memcpy, but past the cache where it can. The stores need xf_cpu_fence(). */
    void (*copy)(char *dst, const char *src, size_t bytes);
} xf_stream_kernel;

/* Best first, ending with one that is always usable. */
extern const xf_stream_kernel xf_stream_kernels[];
extern const size_t xf_stream_kernel_count;

/* Orders a copy's loads and stores, streaming ones too, before whatever tells another thread or a
 * device that it is done. */
void xf_cpu_fence(void);

/* Whether this CPU has the instruction that XF_DEMOTED gains by. */
bool xf_cpu_demotes(void);

/* Needs xf_cpu_fence() afterwards. */
void xf_cpu_copy(char *dst, const char *src, size_t bytes, xf_stores stores);

/* Brings the lines into this core's cache, ready to be written. It touches no byte. */
void xf_cpu_expect_writes(const char *start, size_t bytes);

/* Fills `dst` with the pattern; the last repeat may be partial. */
void xf_repeat(char *dst, size_t bytes, const char *pattern, size_t pattern_bytes);

#endif
