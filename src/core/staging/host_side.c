#include "core/staging/host_side.h"

#include "core/staging/cpu_walk.h"
#include "core/util.h"

#include <string.h>

/* Short runs are packed into this much first-level cache, and streamed to the ring from there. */
#define BOUNCE (8 * XF_KIB)

#define PREPARED (64 * XF_KIB) /* About what memory gives a core in the latency of a DMA. */

#define SEGMENTS_AHEAD 6
#define BYTES_AHEAD 256

static void move_segments(const xf_host_side *host, char *staged, size_t from, size_t bytes,
                          xf_stores stores)
{
    const xf_segment *s = host->segments;
    const xf_segment *end = s + host->segment_count;
    for (size_t count = host->segment_count; count > 1; count -= count / 2)
        s += s[count / 2].at <= from ? count / 2 : 0;
    for (; s < end && s->at < from + bytes; s++) {
        for (size_t i = 0;
             end - s > SEGMENTS_AHEAD && i < xf_min(s[SEGMENTS_AHEAD].bytes, BYTES_AHEAD);
             i += XF_CACHE_LINE)
            __builtin_prefetch(s[SEGMENTS_AHEAD].host + i);
        size_t low = xf_max(s->at, from);
        size_t high = xf_min(s->at + s->bytes, from + bytes);
        if (low < high && host->side == XF_SRC)
            memcpy(staged + (low - from), s->host + (low - s->at), high - low);
        else if (low < high && high - low >= BOUNCE)
            xf_cpu_copy(s->host + (low - s->at), staged + (low - from), high - low, stores);
        else if (low < high)
            memcpy(s->host + (low - s->at), staged + (low - from), high - low);
    }
}

static void move(const xf_host_side *host, char *staged, size_t from, size_t bytes,
                 xf_stores stores)
{
    char *packed = (char *)((uintptr_t)staged - from);
    if (host->segment_count)
        move_segments(host, staged, from, bytes, stores);
    else if (host->side == XF_SRC)
        xf_cpu_walk(&host->layout, packed, host->origin, from, bytes, stores);
    else
        xf_cpu_walk(&host->layout, host->origin, packed, from, bytes, stores);
}

void xf_host_side_prepare(const xf_host_side *host)
{
    if (host->side == XF_DST && xf_host_side_linear(host))
        xf_cpu_expect_writes(xf_host_side_linear(host), xf_min(host->layout.bytes, PREPARED));
}

void xf_host_side_move(const xf_host_side *host, char *staged, size_t from, size_t bytes,
                       xf_stores stores)
{
    if (host->side == XF_SRC && stores != XF_CACHED &&
        (host->segment_count || (host->layout.axes && host->layout.run < BOUNCE))) {
        _Alignas(XF_CACHE_LINE) char bounce[BOUNCE];
        for (size_t done = 0; done < bytes; done += BOUNCE) {
            size_t step = xf_min(BOUNCE, bytes - done);
            move(host, bounce, from + done, step, XF_CACHED);
            xf_cpu_copy(staged + done, bounce, step, stores);
        }
    } else if (xf_host_side_linear(host)) {
        char *linear = xf_host_side_linear(host) + from;
        xf_cpu_copy(host->side == XF_SRC ? staged : linear, host->side == XF_SRC ? linear : staged,
                    bytes, stores);
    } else {
        move(host, staged, from, bytes, stores);
    }
    xf_cpu_fence();
}
