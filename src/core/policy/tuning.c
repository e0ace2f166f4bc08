#include "core/device/device.h"

#include "core/staging/workers.h"

#include <stdlib.h>

void xf_tuning_open(xfer_device *device)
{
    const xf_config *config = &device->config;
    const xf_caps *caps = &device->caps;
    xf_tuning *tuning = &device->tuning;
    *tuning = (xf_tuning){.figures[0] = xf_figures_assumed(caps), .due_ns = XF_FIRST_PROBE_NS};
    if (config->fixed_profile)
        xf_figures_override(&tuning->figures[0], &config->figures);
    else
        tuning->timings = aligned_alloc(XF_CACHE_LINE, sizeof *tuning->timings);
    if (tuning->timings)
        xf_timings_clear(tuning->timings);

    xf_workers_insist(config->all_threads);

    /* A forced strategy leaves nothing to choose, and the host has one route. */
    bool has_link = xf_has_driver(caps);
    if (config->fixed_profile || config->forced != XFER_STRATEGY_AUTO || !has_link)
        tuning->due_ns = XF_NO_MORE_PROBES;
    device->profile = (xf_profile){.figures = &tuning->figures[0],
                                   .caps = caps,
                                   .threads = config->threads,
                                   .all_threads = config->all_threads,
                                   .rings = has_link && config->staging_bytes,
                                   .shared = caps->info.features & XFER_FEATURE_SHARED_MEMORY,
                                   .demotes = xf_cpu_demotes(),
                                   .forced = config->forced};
}

void xf_tuning_close(xfer_device *device)
{
    free(device->tuning.timings);
}

xfer_status xfer_device_get_profile(xfer_device *device, xfer_profile *out)
{
    if (!out)
        return XF_PUBLIC(XF_NULL(out));
    XF_TRY(XF_PUBLIC(xf_device_use(device, &device)));
    const xf_figures *figures = device->profile.figures;
    *out = (xfer_profile){.source = device->config.fixed_profile        ? XFER_PROFILE_FIXED
                                    : figures == device->tuning.figures ? XFER_PROFILE_ASSUMED
                                                                        : XFER_PROFILE_MEASURED,
                          .probe_seconds = (double)device->tuning.spent_ns * 1e-9};
    xf_figures_print(figures, out->text, sizeof out->text);
    xf_device_unref(device);
    return XFER_OK;
}
