/* Synthetic machines for the planner, and shapes to plan on them. */
#ifndef TEST_MACHINES_H
#define TEST_MACHINES_H

#include "core/policy/plan.h"
#include "unit.h"

typedef struct {
    xf_caps caps;
    xf_figures figures;
    xf_profile profile;
} machine;

#define DISCRETE XFER_FEATURE_GPU
#define INTEGRATED (XFER_FEATURE_GPU | XFER_FEATURE_SHARED_MEMORY)
#define CPU_DEVICE XFER_FEATURE_SHARED_MEMORY

/* `figures` is as for XFER_PROFILE. */
static inline void build(machine *m, xf_caps caps, size_t threads, const char *figures)
{
    m->caps = caps;
    for (size_t way = 0; way < XF_COUNT(caps.max_pitch); way++)
        m->caps.max_pitch[way] = INT32_MAX;
    xf_figures given;
    assert_int_equal(xf_figures_parse(figures, &given), XFER_OK);
    m->figures = xf_figures_assumed(&m->caps);
    xf_figures_override(&m->figures, &given);
    m->profile = (xf_profile){&m->figures, &m->caps, threads, .rings = true,
                              .shared = caps.info.features & XFER_FEATURE_SHARED_MEMORY};
}

static inline void build_usual(machine *m, uint64_t features, size_t threads)
{
    build(m, (xf_caps){.info.features = features}, threads, "default");
}

static inline xf_layout rows(size_t run, size_t count, size_t dst_pitch, size_t src_pitch)
{
    xf_layout layout = {run * count, run,     1,
                        {0, 0},      {count}, {{(ptrdiff_t)dst_pitch}, {(ptrdiff_t)src_pitch}}};
    xf_layout_normalise(&layout, XF_DST);
    return layout;
}

/* Linear or in rows, from a few bytes to gigabytes, between any memory. */
static inline xf_request any_request(xf_layout *layout)
{
    size_t run = 1 + pick((size_t)1 << pick(15));
    size_t count = 2 + pick((size_t)1 << pick(19));
    *layout = rows(run, count, run + pick(2) * pick(3000), run + pick(2) * pick(3000));
    xf_request request = {(xf_direction)pick(3), layout,
                          .cold = !pick(4),      .kernels = pick(4),
                          .queued = pick(2),     .origin_bits = pick(2) * pick(16)};
    request.pageable = request.direction != XF_ON_DEVICE && pick(2);
    request.in_reach = request.direction != XF_ON_DEVICE && !request.pageable;
    return request;
}

#endif
