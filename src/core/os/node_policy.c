/* Linux's memory policies. libc has no wrappers for these calls. */
#include "core/os/topology.h"

#include <errno.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_NODES 1024UL
#define WORD_BITS (sizeof(unsigned long) * CHAR_BIT)

typedef struct {
    unsigned long words[MAX_NODES / WORD_BITS];
} node_mask;

static const char *refusal(void)
{
    return errno == EINVAL ? "the process may not use that node's memory"
                           : "the system forbids setting a memory policy";
}

/* With no `start`, for the thread. A policy that the user chose, as with numactl, stands. */
static const char *prefer(void *start, size_t bytes, int node)
{
    int mode = MPOL_DEFAULT;
    if (syscall(SYS_get_mempolicy, &mode, NULL, 0UL, NULL, 0UL) != 0)
        return refusal();
    if (mode != MPOL_DEFAULT)
        return "the process has a memory policy of its own";

    node_mask mask = {{0}};
    size_t bit = (size_t)node % MAX_NODES;
    mask.words[bit / WORD_BITS] = 1UL << bit % WORD_BITS;
    /* The kernel reads one bit fewer than it is told. */
    long failed = start ? syscall(SYS_mbind, start, bytes, MPOL_PREFERRED, &mask, MAX_NODES + 1, 0)
                        : syscall(SYS_set_mempolicy, MPOL_PREFERRED, &mask, MAX_NODES + 1);
    return failed ? refusal() : NULL;
}

const char *xf_os_prefer_node(void *start, size_t bytes, int node)
{
    return prefer(start, bytes, node);
}

const char *xf_os_thread_prefer_node(int node)
{
    return prefer(NULL, 0, node);
}

void xf_os_thread_prefer_nothing(void)
{
    syscall(SYS_set_mempolicy, MPOL_DEFAULT, NULL, 0UL);
}

int xf_os_node_of(const void *ptr)
{
    int node = XF_NO_NODE;
    /* For an untouched page, the answer would be about the shared page of zeros. */
    if (xf_os_resident(ptr))
        syscall(SYS_get_mempolicy, &node, NULL, 0UL, ptr,
                (unsigned long)(MPOL_F_NODE | MPOL_F_ADDR));
    return node;
}
