#include "core/policy/probe.h"

/* Further than this from what is usual for the device, a reading is more likely a disturbance. */
#define MOST_SURPRISE 16.0F
#define STEP 1.04F
#define TOLERANCE 0.025F

/* clang-format off */
#define BOTH_WAYS(figure, strategy, ...)                                                           \
    {figure, strategy, XF_UPLOAD, __VA_ARGS__}, {figure##_DOWN, strategy, XF_DOWNLOAD, __VA_ARGS__}
/* clang-format on */

const xf_probe xf_probes[XF_PROBES] = {
    BOTH_WAYS(XF_LATENCY, XF_DIRECT, XF_PROBE_PINNED, 256, 1, 0),
    /* The download takes the upload's source out of the cores' caches. */
    {XF_DMA_RATE_DOWN, XF_DIRECT, XF_DOWNLOAD, XF_PROBE_STALE, 4 * XF_MIB, 1, 0},
    {XF_DMA_RATE, XF_DIRECT, XF_UPLOAD, XF_PROBE_STALE, 4 * XF_MIB, 1, 0},
    {XF_FRESH_RATE, XF_DIRECT, XF_UPLOAD, XF_PROBE_PINNED, XF_MIB, 1, 0},
    BOTH_WAYS(XF_PAGEABLE_START, XF_DIRECT, XF_PROBE_PAGEABLE, 256, 1, 0),
    BOTH_WAYS(XF_PAGEABLE_RATE, XF_DIRECT, XF_PROBE_PAGEABLE, XF_MIB, 1, 0),

    BOTH_WAYS(XF_STAGING, XF_STAGED, XF_PROBE_PAGEABLE, 4 * XF_KIB, 1, 1),
    BOTH_WAYS(XF_THREAD_RATE, XF_STAGED, XF_PROBE_PAGEABLE, XF_MIB, 1, 1),
    BOTH_WAYS(XF_TEAM_RATE, XF_STAGED, XF_PROBE_PAGEABLE, 4 * XF_MIB, 1, 8),
    BOTH_WAYS(XF_JOIN, XF_STAGED, XF_PROBE_PAGEABLE, 256 * XF_KIB, 1, 4),
    BOTH_WAYS(XF_ROW, XF_DIRECT, XF_PROBE_PINNED, 8, 16384, 0),
    BOTH_WAYS(XF_WORD_ROW, XF_DIRECT, XF_PROBE_PAGEABLE, 8, 4096, 0),

    BOTH_WAYS(XF_ODD_ROW, XF_DIRECT, XF_PROBE_PAGEABLE, 100, 256, 0),
    {XF_CALL, XF_DIRECT, XF_UPLOAD, XF_PROBE_FLIPPED, 256, 16, 0},
    {XF_LATENCY_WITHIN, XF_DIRECT, XF_ON_DEVICE, XF_PROBE_PINNED, 256, 1, 0},
    {XF_DMA_RATE_WITHIN, XF_DIRECT, XF_ON_DEVICE, XF_PROBE_SHARED, 4 * XF_MIB, 1, 0},
    {XF_ROW_WITHIN, XF_DIRECT, XF_ON_DEVICE, XF_PROBE_PINNED, 8, 16384, 0},
    {XF_LAUNCH, XF_KERNEL, XF_ON_DEVICE, XF_PROBE_PINNED, 16, 8, 0},
    {XF_KERNEL_RATE, XF_KERNEL, XF_ON_DEVICE, XF_PROBE_SHARED, 16 * XF_KIB, 64, 0},
    {XF_KERNEL_RUN, XF_KERNEL, XF_ON_DEVICE, XF_PROBE_SHARED, 8, 32768, 0},
    {XF_RELAY, XF_RELAYED, XF_UPLOAD, XF_PROBE_PINNED, 16, 64, 0},
};

static xf_layout layout_of(const xf_probe *probe, size_t divisor)
{
    if (probe->rows == 1)
        return xf_layout_linear(probe->run / divisor);
    size_t rows = xf_max(probe->rows / divisor, 2);
    xf_layout layout = {rows * probe->run, probe->run, 1, .extent = {rows}};
    xf_side packed = probe->direction == XF_DOWNLOAD ? XF_DST : XF_SRC;
    layout.stride[xf_other_side(packed)][0] = 2 * (ptrdiff_t)probe->run;
    xf_layout_pack(&layout, packed);
    if (probe->sort == XF_PROBE_FLIPPED) {
        layout.start[packed] = (ptrdiff_t)(layout.bytes - layout.run);
        layout.stride[packed][0] *= -1;
    }
    return layout;
}

bool xf_probe_plan(const xf_profile *profile, const xf_probe *probe, size_t divisor,
                   xf_layout *layout, xf_plan *plan)
{
    *layout = layout_of(probe, divisor);
    xf_request request = {probe->direction,
                          layout,
                          probe->sort == XF_PROBE_PAGEABLE,
                          .stale = probe->sort == XF_PROBE_STALE,
                          .kernels = true,
                          .threads = xf_min(probe->threads, profile->threads)};
    xf_routes routes;
    xf_plan_routes(profile, &request, &routes);
    /* Without rectangles, each row is a call, and there are too many to wait for. */
    bool rows_are_calls = probe->strategy == XF_DIRECT && probe->rows > 1 &&
                          probe->sort != XF_PROBE_FLIPPED &&
                          !profile->caps->max_pitch[probe->direction];
    if (!(routes.eligible & xf_bit(probe->strategy)) || rows_are_calls ||
        (probe->sort == XF_PROBE_SHARED && !profile->shared))
        return false;
    *plan = routes.by[probe->strategy];
    return true;
}

void xf_reading_add(xf_reading *reading, float ns, size_t divisor)
{
    if (reading->ns == 0 || divisor < reading->divisor ||
        (divisor == reading->divisor && ns < reading->ns))
        *reading = (xf_reading){ns, divisor};
}

static float error_of(const xf_profile *profile, const xf_probe *probe, xf_reading reading)
{
    xf_layout layout;
    xf_plan plan = {0};
    (void)xf_probe_plan(profile, probe, reading.divisor, &layout, &plan);
    return xf_greater(plan.ns - reading.ns, reading.ns - plan.ns) / reading.ns;
}

/* A scan outwards, since the model is flat in a figure wherever another sets the pace. `value`
 * lies in the profile's figures. */
static void fit_one(const xf_profile *profile, const xf_probe *probe, xf_reading reading,
                    float assumed, float *value)
{
    float best = *value = assumed;
    float least = error_of(profile, probe, reading);
    float factor = 1;
    while (least > TOLERANCE && (factor *= STEP) < MOST_SURPRISE) {
        const float either[] = {assumed * factor, assumed / factor};
        for (size_t i = 0; i < XF_COUNT(either); i++) {
            *value = either[i];
            float error = error_of(profile, probe, reading);
            if (error < least - TOLERANCE / 4) {
                least = error;
                best = *value;
            }
        }
    }
    *value = best;
}

xf_figures xf_probes_fit(const xf_profile *profile, const xf_reading readings[XF_PROBES])
{
    const xf_figures assumed = xf_figures_assumed(profile->caps);
    xf_figures figures = assumed;
    xf_profile trying = xf_profile_with(profile, &figures);
    /* Three times, since some figures depend on later ones. */
    for (size_t turn = 0; turn < 3 * (size_t)XF_PROBES; turn++) {
        size_t i = turn % XF_PROBES;
        xf_figure figure = xf_probes[i].figure;
        if (readings[i].ns > 0)
            fit_one(&trying, &xf_probes[i], readings[i], assumed.of[figure], &figures.of[figure]);
    }
    xf_figures_round(&figures);
    return figures;
}
