/* Shared libraries on Linux. */
#include "core/os/os.h"

#include <dlfcn.h>
#include <link.h>

void *xf_os_library(const char *name, const char **why)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library && why)
        *why = dlerror();
    return library;
}

static int count_loads(struct dl_phdr_info *info, size_t size, void *out)
{
    (void)size;
    *(uint64_t *)out = info->dlpi_adds;
    return 1;
}

void *xf_os_loaded_library(const char *name, _Atomic uint64_t *memo)
{
    /* A failed RTLD_NOLOAD searches the disk, so ask again only after something new was loaded. */
    uint64_t loads = 0;
    dl_iterate_phdr(count_loads, &loads);
    if (loads == atomic_load(memo))
        return NULL;
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    if (!library)
        atomic_store(memo, loads);
    return library;
}
