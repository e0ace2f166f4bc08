#include "core/policy/figures.h"

#include "core/util.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LEAST 1e-4F
#define MOST 1e9F

typedef enum { DISCRETE, INTEGRATED, CPU, SORTS } sort;

/* The discrete GPU is an H100, and the CPU device is PoCL; see docs/policy.md. */
static const struct {
    const char *name;
    float usual[SORTS];
} table[XF_FIGURES] = {
    [XF_LATENCY] = {"latency_up", {8500, 10000, 20000}},
    [XF_LATENCY_DOWN] = {"latency_down", {8000, 10000, 20000}},
    [XF_LATENCY_WITHIN] = {"latency_within", {11000, 10000, 20000}},
    [XF_DMA_RATE] = {"dma_up", {46, 10, 8}},
    [XF_DMA_RATE_DOWN] = {"dma_down", {52, 10, 8}},
    [XF_DMA_RATE_WITHIN] = {"dma_within", {1200, 20, 8}},
    [XF_ROW] = {"row_up", {2.8F, 5, 8}},
    [XF_ROW_DOWN] = {"row_down", {1.3F, 5, 8}},
    [XF_ROW_WITHIN] = {"row_within", {0.6F, 2, 8}},
    [XF_SLICE] = {"slice", {18, 18, 5}},
    [XF_CALL] = {"call", {2500, 4000, 4000}},
    [XF_FRESH_RATE] = {"fresh", {31, 200, 200}},
    [XF_PAGEABLE_START] = {"pageable_start_up", {800, 100, 100}},
    [XF_PAGEABLE_START_DOWN] = {"pageable_start_down", {2200, 100, 100}},
    [XF_PAGEABLE_FILL] = {"pageable_fill_up", {4000, 100, 100}},
    [XF_PAGEABLE_FILL_DOWN] = {"pageable_fill_down", {17000, 100, 100}},
    [XF_PAGEABLE_RATE] = {"pageable_up", {10, 10, 8}},
    [XF_PAGEABLE_RATE_DOWN] = {"pageable_down", {10, 10, 8}},
    [XF_WORD_ROW] = {"word_row_up", {9, 8, 8}},
    [XF_WORD_ROW_DOWN] = {"word_row_down", {7, 8, 8}},
    [XF_EVEN_ROW] = {"even_row_up", {4, 8, 8}},
    [XF_EVEN_ROW_DOWN] = {"even_row_down", {3, 8, 8}},
    [XF_ODD_ROW] = {"odd_row_up", {340, 8, 8}},
    [XF_ODD_ROW_DOWN] = {"odd_row_down", {340, 8, 8}},
    [XF_THREAD_RATE] = {"thread_up", {11, 9, 9}},
    [XF_THREAD_RATE_DOWN] = {"thread_down", {12, 9, 9}},
    [XF_TEAM_RATE] = {"team_up", {37, 40, 40}},
    [XF_TEAM_RATE_DOWN] = {"team_down", {45, 40, 40}},
    [XF_STAGING] = {"staging_up", {3500, 4000, 4000}},
    [XF_STAGING_DOWN] = {"staging_down", {2200, 2000, 2000}},
    [XF_JOIN] = {"join_up", {4000, 4000, 4000}},
    [XF_JOIN_DOWN] = {"join_down", {5000, 5000, 5000}},
    [XF_WAKE] = {"wake", {55000, 55000, 55000}},
    [XF_LAUNCH] = {"launch", {11000, 12000, 25000}},
    [XF_KERNEL_RATE] = {"kernel_rate", {1200, 20, 2}},
    [XF_KERNEL_RUN] = {"kernel_run", {0.02F, 0.5F, 10}},
    [XF_RAGGED_RUN] = {"ragged_run", {0.08F, 2, 20}},
    [XF_LINK_ACCESS] = {"link_access_up", {3, 0.1F, 0.1F}},
    [XF_LINK_ACCESS_DOWN] = {"link_access_down", {1.7F, 0.1F, 0.1F}},
    [XF_RELAY] = {"relay", {7500, 10000, 15000}},
};

/* A copy reads and writes each byte, and reaches about four fifths of the memory's rate. */
#define COPY_SHARE 0.4
/* GPUs whose memory is slower than this are from before PCIe 5. */
#define PCIE_5_MEMORY_RATE 1500
#define PCIE_4_RATE 25.0F
#define COHERENT_RATE 300.0F

xf_figures xf_figures_assumed(const xf_caps *caps)
{
    uint64_t features = caps->info.features;
    sort which = !(features & XFER_FEATURE_GPU)            ? CPU
                 : (features & XFER_FEATURE_SHARED_MEMORY) ? INTEGRATED
                                                           : DISCRETE;
    xf_figures f;
    for (size_t i = 0; i < XF_FIGURES; i++)
        f.of[i] = table[i].usual[which];
    if (caps->memory_rate > 0)
        f.of[XF_DMA_RATE_WITHIN] = f.of[XF_KERNEL_RATE] = (float)(caps->memory_rate * COPY_SHARE);
    for (unsigned way = XF_UPLOAD; way <= XF_DOWNLOAD && which == DISCRETE; way++) {
        if (caps->link_is_coherent) {
            f.of[XF_DMA_RATE + way] = f.of[XF_PAGEABLE_RATE + way] = f.of[XF_FRESH_RATE] =
                COHERENT_RATE;
            f.of[XF_PAGEABLE_START + way] = table[XF_PAGEABLE_START].usual[INTEGRATED];
            f.of[XF_PAGEABLE_FILL + way] = table[XF_PAGEABLE_FILL].usual[INTEGRATED];
        } else if (caps->memory_rate > 0 && caps->memory_rate < PCIE_5_MEMORY_RATE) {
            f.of[XF_DMA_RATE + way] = PCIE_4_RATE;
        }
    }
    xf_figures_round(&f);
    return f;
}

/* The application's locale may have a decimal comma. */
typedef struct {
    locale_t plain, before;
} numbers;

static numbers use_plain_numbers(void)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    return (numbers){plain, uselocale(plain)};
}

static void restore_numbers(numbers n)
{
    uselocale(n.before);
    if (n.plain)
        freelocale(n.plain);
}

static xfer_status parse_one(const char *item, size_t length, xf_figures *out)
{
    size_t name = strcspn(item, "=,");
    size_t i = 0;
    while (i < XF_FIGURES &&
           (strlen(table[i].name) != name || memcmp(item, table[i].name, name) != 0))
        i++;
    if (i == XF_FIGURES)
        return XF_FAIL(XFER_ERROR_INVALID,
                       "\"%.*s\" is neither \"default\" nor a figure that `xfer explain` lists",
                       (int)xf_min(name, 64), item);
    char *end = NULL;
    out->of[i] = item[name] == '=' ? strtof(item + name + 1, &end) : 0;
    if (end != item + length || !(out->of[i] >= LEAST && out->of[i] <= MOST))
        return XF_FAIL(XFER_ERROR_INVALID, "\"%.*s\" needs a number from %g to %g",
                       (int)xf_min(length, 64), item, (double)LEAST, (double)MOST);
    return XFER_OK;
}

xfer_status xf_figures_parse(const char *text, xf_figures *out)
{
    for (size_t i = 0; i < XF_FIGURES; i++)
        out->of[i] = -1;
    if (strcmp(text, "default") == 0)
        return XFER_OK;
    numbers n = use_plain_numbers();
    xfer_status status = XFER_OK;
    while (status == XFER_OK && *(text += strspn(text, ", \t\r\n"))) {
        size_t length = strcspn(text, ", \t\r\n");
        status = parse_one(text, length, out);
        text += length;
    }
    restore_numbers(n);
    return status;
}

void xf_figures_override(xf_figures *figures, const xf_figures *parsed)
{
    for (size_t i = 0; i < XF_FIGURES; i++)
        if (parsed->of[i] > 0)
            figures->of[i] = parsed->of[i];
}

void xf_figures_print(const xf_figures *figures, char *text, size_t capacity)
{
    numbers n = use_plain_numbers();
    for (size_t i = 0, used = 0; i < XF_FIGURES && used < capacity; i++)
        used += (size_t)snprintf(text + used, capacity - used, "%s%s=%.6g", i ? "," : "",
                                 table[i].name, (double)figures->of[i]);
    restore_numbers(n);
}

void xf_figures_round(xf_figures *figures)
{
    for (size_t i = 0; i < XF_FIGURES; i++) {
        char digits[16];
        float value = figures->of[i];
        (void)snprintf(digits, sizeof digits, "%.3g",
                       (double)xf_greater(xf_lesser(value, MOST), LEAST));
        figures->of[i] = strtof(digits, NULL);
    }
}
