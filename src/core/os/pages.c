/* Virtual memory on Linux. */
#include "core/os/os.h"

#include <sys/mman.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

static size_t page_offset(const void *ptr)
{
    return (uintptr_t)ptr % (size_t)getpagesize();
}

static char *map(size_t bytes, int protection, int flags)
{
    void *start = mmap(NULL, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

char *xf_os_pages(size_t bytes, bool for_dma)
{
    bytes = xf_round_up(bytes, (size_t)getpagesize());
    char *raw = map(bytes + XF_HUGE_PAGE, PROT_READ | PROT_WRITE, 0);
    if (!raw)
        return NULL;
    size_t lead = xf_round_up((uintptr_t)raw, XF_HUGE_PAGE) - (uintptr_t)raw;
    if (lead)
        munmap(raw, lead);
    munmap(raw + lead + bytes, XF_HUGE_PAGE - lead);
    madvise(raw + lead, bytes, MADV_HUGEPAGE);
    if (for_dma)
        madvise(raw + lead, bytes, MADV_DONTFORK);
    return raw + lead;
}

char *xf_os_addresses(size_t bytes)
{
    return map(bytes, PROT_NONE, MAP_NORESERVE);
}

void xf_os_release(char *start, size_t bytes)
{
    munmap(start, bytes);
}

bool xf_os_resident(const void *ptr)
{
    unsigned char state = 1;
    mincore((char *)ptr - page_offset(ptr), 1, &state);
    return state & 1;
}

void xf_os_populate(void *start, size_t bytes)
{
    size_t lead = page_offset(start);
    madvise((char *)start - lead, bytes + lead, MADV_POPULATE_WRITE);
}
