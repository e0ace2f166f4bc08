/* Habits of NVIDIA's driver, as measured on version 580:
 *
 *   - A small non-blocking write from pageable memory reads its source during the call.
 *   - clCreateBufferNV makes host memory that starts at a page, and that kernels reach.
 *   - A fill whose range reaches 2 GiB into a buffer fails.
 *   - A command's CL_PROFILING_COMMAND_QUEUED does not include its wait behind a user event.
 *   - The loader that comes with it splits OCL_ICD_FILENAMES in the environment itself. */
#ifndef OPENCL_LAYER_NVIDIA_H
#define OPENCL_LAYER_NVIDIA_H

#include <CL/cl_icd.h>
#include <stdbool.h>

#define NVIDIA_NAME "NVIDIA in disguise"
#define NVIDIA_VENDOR_ID 0x10de
#define NVIDIA_EXTENSIONS "cl_nv_create_buffer"
#define NVIDIA_LOCATION_HOST 1
#define NVIDIA_PAGE 4096
#define NVIDIA_FILL_REACH ((size_t)2 << 30)

/* Every enqueue call ends with the same three parameters. */
#define EVENT_PARAMETERS cl_uint waits, const cl_event *wait_list, cl_event *event
#define EVENT_ARGUMENTS waits, wait_list, event

/* Memory is pageable unless it is part of a mapping. */
void nvidia_note_map(const void *pointer, size_t bytes);
void nvidia_note_unmap(const void *pointer);

bool nvidia_reads_at_once(const void *host, size_t bytes);

/* Reads `host` now, and writes `mem` in queue order. */
cl_int nvidia_write_snapshot(const cl_icd_dispatch *below, cl_command_queue queue, cl_mem mem,
                             size_t offset, size_t bytes, const void *host, EVENT_PARAMETERS);

void nvidia_cut_icd_list(void);

#endif
