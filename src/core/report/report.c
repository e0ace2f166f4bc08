#include "core/report/report.h"

#include "core/os/process.h"
#include "core/report/text.h"

#include <stdio.h>

static xf_summary summary;

void xf_report_event(const xf_trace_event *event)
{
    xf_summary_add(&summary, event);
}

void xf_report_device(xfer_device *device)
{
    xf_device_summary *counted = xf_summary_device(&summary, device, device->caps.info.name);
    if (!counted)
        return;
    xf_device_facts *facts = &counted->facts;
    facts->known = true;
    facts->caps = device->caps;
    facts->figures = *atomic_load(&device->profile.figures);
    for (xfer_kind kind = XFER_PAGEABLE; kind < XF_KINDS; kind++) {
        xf_pool *pool = &device->pools[kind];
        pthread_mutex_lock(&pool->lock);
        facts->peak_reserved[kind] = xf_max(facts->peak_reserved[kind], pool->peak_reserved);
        pthread_mutex_unlock(&pool->lock);
    }
}

void xf_report_end(void)
{
    static char text[XF_REPORT_BYTES];
    xf_summary_finish(&summary, xf_os_now());
    xf_report_write(&summary, xf_os_process_id(), text);
    /* In one piece, so that the reports of a job's ranks do not mix. */
    (void)fputs(text, stderr);
}
