/* NUMA: where a PCI device sits, and placing memory there. */
#ifndef XF_TOPOLOGY_H
#define XF_TOPOLOGY_H

#include "core/os/os.h"

#define XF_NO_NODE (-1)

typedef struct {
    int node; /* By the system's numbering. */
    xf_cpus cpus;
} xf_locality;

/* Functions here that return text return NULL on success, and otherwise the reason, for users. */

/* `bus_id` is as in xf_caps. On a machine with several nodes this takes milliseconds. */
const char *xf_os_locate(const char *bus_id, xf_locality *out);

/* Has untouched pages come from `node`, for as long as it has room. */
const char *xf_os_prefer_node(void *start, size_t bytes, int node);

/* The same for whatever this thread allocates. After a success, undo it with the second. */
const char *xf_os_thread_prefer_node(int node);
void xf_os_thread_prefer_nothing(void);

/* The node of the page under `ptr`, or XF_NO_NODE if the system does not tell. */
int xf_os_node_of(const void *ptr);

#endif
