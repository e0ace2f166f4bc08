/* The report's words. Pure. */
#ifndef XF_REPORT_TEXT_H
#define XF_REPORT_TEXT_H

#include "core/report/summary.h"

#define XF_REPORT_BYTES 8192 /* Holds any report. */

/* From a finished summary. Writes lines of printable ASCII, whatever names the program gave. */
void xf_report_write(const xf_summary *summary, long process, char out[XF_REPORT_BYTES]);

#endif
