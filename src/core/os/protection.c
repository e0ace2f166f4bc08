#include "core/os/protection.h"

#include <stdio.h>
#include <stdlib.h>

xf_protection xf_os_protection(uintptr_t start, size_t *bytes)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return XF_WRITABLE;
    xf_protection found = XF_UNREADABLE;
    uintptr_t end = start;
    char *line = NULL;
    size_t capacity = 0;
    /* Lines are in order, and begin as "7f00-7f10 rw-p". */
    while (end - start < *bytes && getline(&line, &capacity, maps) > 0) {
        char *rest = NULL;
        uintptr_t low = strtoull(line, &rest, 16);
        uintptr_t high = strtoull(rest + 1, &rest, 16);
        xf_protection here = rest[1] != 'r'   ? XF_UNREADABLE
                             : rest[2] == 'w' ? XF_WRITABLE
                                              : XF_READABLE;
        if (high <= end)
            continue;
        if (low > end || (end != start && here != found))
            break;
        found = here;
        end = high;
    }
    free(line);
    (void)fclose(maps);
    if (end != start)
        *bytes = xf_min(*bytes, end - start);
    return found;
}
