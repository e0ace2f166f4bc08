#include "nvidia.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { EAGER_BYTES = 64 * 1024 };

typedef struct mapping {
    struct mapping *next;
    uintptr_t start;
    size_t bytes;
} mapping;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static mapping *mappings;

void nvidia_note_map(const void *pointer, size_t bytes)
{
    mapping *added = malloc(sizeof *added);
    if (!added)
        abort();
    pthread_mutex_lock(&lock);
    *added = (mapping){mappings, (uintptr_t)pointer, bytes};
    mappings = added;
    pthread_mutex_unlock(&lock);
}

void nvidia_note_unmap(const void *pointer)
{
    pthread_mutex_lock(&lock);
    mapping **link = &mappings;
    while (*link && (*link)->start != (uintptr_t)pointer)
        link = &(*link)->next;
    mapping *gone = *link;
    if (gone)
        *link = gone->next;
    pthread_mutex_unlock(&lock);
    free(gone);
}

bool nvidia_reads_at_once(const void *host, size_t bytes)
{
    pthread_mutex_lock(&lock);
    const mapping *found = mappings;
    while (found && (uintptr_t)host - found->start >= found->bytes)
        found = found->next;
    pthread_mutex_unlock(&lock);
    return !found && bytes <= EAGER_BYTES;
}

cl_int nvidia_write_snapshot(const cl_icd_dispatch *below, cl_command_queue queue, cl_mem mem,
                             size_t offset, size_t bytes, const void *host, EVENT_PARAMETERS)
{
    cl_context context = NULL;
    cl_int status =
        below->clGetMemObjectInfo(mem, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    if (status != CL_SUCCESS)
        return status;
    cl_mem snapshot =
        below->clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, (void *)host, &status);
    if (!snapshot)
        return status;
    status = below->clEnqueueCopyBuffer(queue, snapshot, mem, 0, offset, bytes, EVENT_ARGUMENTS);
    below->clReleaseMemObject(snapshot);
    return status;
}

void nvidia_cut_icd_list(void)
{
    for (char *rest = getenv("OCL_ICD_FILENAMES"); rest;)
        strsep(&rest, ":");
}
