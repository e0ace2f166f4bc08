#include "core/staging/cpu_copy.h"

#include "core/os/os.h"

#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <immintrin.h>

/* Intel's prefetch stops at the end of a page. Reading several pages side by side keeps as many
 * streams of it going, which is half as fast again as memcpy. AMD's cores gain as much by going in
 * order. */
#define PAGES 8

static inline __attribute__((always_inline)) void
stream_lines(char *dst, const char *src, size_t bytes, void (*move_line)(char *, const char *))
{
    size_t done = xf_min(bytes, -(uintptr_t)dst % XF_CACHE_LINE);
    memcpy(dst, src, done);
    for (size_t band = 0; !__builtin_cpu_is("amd") && bytes - done >= 2 * XF_PAGE; done += band) {
        band = xf_min((bytes - done) / XF_PAGE, PAGES) * XF_PAGE;
        for (size_t line = done; line < done + XF_PAGE; line += XF_CACHE_LINE) {
            for (size_t at = line; at < line + band; at += XF_PAGE) {
                __builtin_prefetch((const void *)((uintptr_t)src + at + 4 * XF_CACHE_LINE));
                move_line(dst + at, src + at);
            }
        }
    }
    for (; bytes - done >= XF_CACHE_LINE; done += XF_CACHE_LINE) {
        if (bytes - done > XF_PAGE)
            __builtin_prefetch(src + done + XF_PAGE);
        move_line(dst + done, src + done);
    }
    memcpy(dst + done, src + done, bytes - done);
}

/* NOLINTBEGIN(portability-simd-intrinsics): copy_portable serves other processors. */
__attribute__((target("avx512f"))) static inline void line_avx512(char *dst, const char *src)
{
    _mm512_stream_si512((void *)dst, _mm512_loadu_si512(src));
}

/* A line is demoted a few lines later, when its store has left the store buffer. */
__attribute__((target("avx512f,cldemote,prfchw"))) static inline void line_demoted(char *dst,
                                                                                   const char *src)
{
    __builtin_prefetch((const void *)((uintptr_t)dst + 4 * (size_t)XF_CACHE_LINE), 1);
    _mm512_store_si512((void *)dst, _mm512_loadu_si512(src));
    _cldemote((void *)((uintptr_t)dst - 4 * (size_t)XF_CACHE_LINE));
}

__attribute__((target("avx2"))) static inline void line_avx2(char *dst, const char *src)
{
    __m256i low = _mm256_loadu_si256((const void *)src);
    __m256i high = _mm256_loadu_si256((const void *)(src + 32));
    _mm256_stream_si256((void *)dst, low);
    _mm256_stream_si256((void *)(dst + 32), high);
}
/* NOLINTEND(portability-simd-intrinsics) */

__attribute__((target("avx512f"))) static void copy_avx512(char *dst, const char *src, size_t bytes)
{
    stream_lines(dst, src, bytes, line_avx512);
}

__attribute__((target("avx2"))) static void copy_avx2(char *dst, const char *src, size_t bytes)
{
    stream_lines(dst, src, bytes, line_avx2);
}

__attribute__((target("avx512f,cldemote,prfchw"))) static void
copy_demoted(char *dst, const char *src, size_t bytes)
{
    stream_lines(dst, src, bytes, line_demoted);
}

static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512f");
}

static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2");
}
#elif defined(__aarch64__)
#include <arm_neon.h>

/* Arm cores stop allocating cache lines when they see whole ones written in order, so this keeps to
 * one stream. There is no intrinsic for the non-temporal store. */
static void copy_neon(char *dst, const char *src, size_t bytes)
{
    size_t done = xf_min(bytes, -(uintptr_t)dst % XF_CACHE_LINE);
    memcpy(dst, src, done);
    for (; bytes - done >= XF_CACHE_LINE; done += XF_CACHE_LINE) {
        const uint8_t *line = (const uint8_t *)src + done;
        __asm__("stnp %q2, %q3, [%1]\n\tstnp %q4, %q5, [%1, #32]"
                : "=m"(*(char(*)[XF_CACHE_LINE])(dst + done))
                : "r"(dst + done), "w"(vld1q_u8(line)), "w"(vld1q_u8(line + 16)),
                  "w"(vld1q_u8(line + 32)), "w"(vld1q_u8(line + 48)));
    }
    memcpy(dst + done, src + done, bytes - done);
}
#endif

static void copy_portable(char *dst, const char *src, size_t bytes)
{
    memcpy(dst, src, bytes);
}

static bool always(void)
{
    return true;
}

const xf_stream_kernel xf_stream_kernels[] = {
#if defined(__x86_64__)
    {"avx512", has_avx512, copy_avx512},
    {"avx2", has_avx2, copy_avx2},
#elif defined(__aarch64__)
    {"neon", always, copy_neon},
#endif
    {"portable", always, copy_portable},
};
const size_t xf_stream_kernel_count = XF_COUNT(xf_stream_kernels);

bool xf_cpu_demotes(void)
{
#if defined(__x86_64__)
    unsigned a = 0, b = 0, c = 0, d = 0;
    return has_avx512() && __get_cpuid_count(7, 0, &a, &b, &c, &d) && (c & bit_CLDEMOTE);
#else
    return false;
#endif
}

void xf_cpu_fence(void)
{
#if defined(__x86_64__)
    _mm_sfence();
#elif defined(__aarch64__)
    /* C's fences reach only other cores. Devices are in the outer shareable domain. */
    __asm__ volatile("dmb osh" ::: "memory");
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

static const xf_stream_kernel *best_kernel(void)
{
    static const xf_stream_kernel *_Atomic best;
    const xf_stream_kernel *kernel = atomic_load_explicit(&best, memory_order_relaxed);
    if (!kernel) {
        for (kernel = xf_stream_kernels; !kernel->usable();)
            kernel++;
        atomic_store_explicit(&best, kernel, memory_order_relaxed);
    }
    return kernel;
}

#define STRIPE (16 * XF_KIB)

void xf_cpu_copy(char *dst, const char *src, size_t bytes, xf_stores stores)
{
#if defined(__x86_64__)
    if (stores == XF_DEMOTED && has_avx512()) {
        copy_demoted(dst, src, bytes);
        return;
    }
#endif
    const xf_stream_kernel *kernel = best_kernel();
    size_t step = stores == XF_MIXED ? STRIPE : bytes;
    for (size_t done = 0; done < bytes; done += step) {
        bool cached = stores == XF_MIXED ? (uintptr_t)(dst + done) & STRIPE : stores == XF_CACHED;
        (cached ? copy_portable : kernel->copy)(dst + done, src + done, xf_min(step, bytes - done));
    }
}

#if defined(__x86_64__)
__attribute__((target("prfchw")))
#endif
void xf_cpu_expect_writes(const char *start, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += XF_CACHE_LINE)
        __builtin_prefetch(start + at, 1);
}

void xf_repeat(char *dst, size_t bytes, const char *pattern, size_t pattern_bytes)
{
    if (pattern_bytes == 1) {
        memset(dst, *pattern, bytes);
        return;
    }
    size_t tile = xf_min(pattern_bytes, bytes);
    memcpy(dst, pattern, tile);
    /* The tile doubles until it is about as large as stays in the first-level cache. */
    for (size_t done = tile; done < bytes;) {
        size_t step = xf_min(tile, bytes - done);
        memcpy(dst + done, dst, step);
        done += step;
        if (tile < 2 * XF_PAGE)
            tile = done;
    }
}
