/* The numbers that the cost model is made of, and their text. Pure. */
#ifndef XF_FIGURES_H
#define XF_FIGURES_H

#include "core/backend.h"

/* Rates are in bytes a nanosecond, and the rest in nanoseconds. A figure for each direction is
 * reached as its first plus the xf_direction. */
typedef enum {
    XF_LATENCY, /* Of the smallest blocking copy. */
    XF_LATENCY_DOWN,
    XF_LATENCY_WITHIN,
    XF_DMA_RATE, /* Of a long linear copy by the driver, with no pageable side. */
    XF_DMA_RATE_DOWN,
    XF_DMA_RATE_WITHIN,
    XF_ROW, /* The least that a row of such a 2D copy takes. */
    XF_ROW_DOWN,
    XF_ROW_WITHIN,
    XF_SLICE,
    XF_CALL,       /* One more driver copy. */
    XF_FRESH_RATE, /* Of fetching a source that was just written from the writer's cache. */

    /* The driver's route for pageable memory. It is quick only with rows that it can move as one
     * word, or in whole ones. */
    XF_PAGEABLE_START,
    XF_PAGEABLE_START_DOWN,
    XF_PAGEABLE_FILL, /* What the first stretch adds, before its two halves overlap. */
    XF_PAGEABLE_FILL_DOWN,
    XF_PAGEABLE_RATE,
    XF_PAGEABLE_RATE_DOWN,
    XF_WORD_ROW,
    XF_WORD_ROW_DOWN,
    XF_EVEN_ROW,
    XF_EVEN_ROW_DOWN,
    XF_ODD_ROW,
    XF_ODD_ROW_DOWN,

    XF_THREAD_RATE, /* Of one thread, into the ring or out of it. */
    XF_THREAD_RATE_DOWN,
    XF_TEAM_RATE, /* Of any number. */
    XF_TEAM_RATE_DOWN,
    XF_STAGING, /* Starting and ending a staged copy. */
    XF_STAGING_DOWN,
    XF_JOIN, /* Sharing it with workers that are awake. */
    XF_JOIN_DOWN,
    XF_WAKE, /* Until sleeping workers help. */

    XF_LAUNCH, /* Of the smallest blocking copy by a kernel. */
    XF_KERNEL_RATE,
    XF_KERNEL_RUN,
    XF_RAGGED_RUN,  /* One that is not made of whole, aligned units. */
    XF_LINK_ACCESS, /* An access across the link that does not merge with its neighbours. */
    XF_LINK_ACCESS_DOWN,
    XF_RELAY, /* What a second leg adds, beyond its bytes. */
    XF_FIGURES
} xf_figure;

typedef struct {
    float of[XF_FIGURES];
} xf_figures;

static inline float xf_figure_for(const xf_figures *figures, xf_figure first, xf_direction way)
{
    return figures->of[(unsigned)first + way];
}

/* What a device of that sort usually does. */
xf_figures xf_figures_assumed(const xf_caps *caps);

/* Takes "default", or "name=value,name=value". A figure that the text leaves out is negative. */
xfer_status xf_figures_parse(const char *text, xf_figures *out);

void xf_figures_override(xf_figures *figures, const xf_figures *parsed);

/* Rounds the figures to what their text keeps. */
void xf_figures_round(xf_figures *figures);
void xf_figures_print(const xf_figures *figures, char *text, size_t capacity);

#endif
