/* Drivers are loaded at run time, so that the command starts anywhere. */
#ifndef BENCH_LOADER_H
#define BENCH_LOADER_H

#include "core/os/symbol.h"
#include "problem.h"

/* Never closed: drivers leave threads and exit handlers behind. */
static inline void *load_driver(const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        problem_set(BENCH_FAILED, "%s", dlerror());
    return library;
}

/* Takes the answer of an xf_*_resolve function. */
static inline bool none_missing(const char *missing, bench_outcome otherwise)
{
    if (missing)
        problem_set(otherwise, "the driver lacks %s", missing);
    return !missing;
}

#define DECLARE_ENTRY(name) __typeof__(name) *(name);

#endif
