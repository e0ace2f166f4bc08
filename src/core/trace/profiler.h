/* NVTX ranges, for Nsight. Where the build found no header for them, these do nothing. */
#ifndef XF_PROFILER_H
#define XF_PROFILER_H

#include <stdbool.h>
#include <stdint.h>

bool xf_profiler_attached(void);

/* A range on this thread. True if it has to be popped. */
bool xf_profiler_push(const char *name);
void xf_profiler_pop(void);

/* One that may end on another thread, or out of turn. 0 stands for none. */
uint64_t xf_profiler_start(const char *name);
void xf_profiler_stop(uint64_t range);

#endif
