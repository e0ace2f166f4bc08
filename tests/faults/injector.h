/* Stands between libxfer and what it asks of libc and the drivers, and refuses requests on demand.
 * What the test or a driver does for itself is not touched.
 *
 * A request is an allocation, a mapping, a new thread or a driver call. Calls that release
 * something, or only switch or check the context, are not: nothing could make their failure good.
 * A wait that is refused still waits first, since a driver's fails only once the work has ended. */
#ifndef FAULTS_INJECTOR_H
#define FAULTS_INJECTOR_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    long nth; /* From now; 1 is the next, and 0 none. A run of the same poll counts once. */
    /* All later ones fail too, with a general error. Otherwise a driver is out of memory. */
    bool lasting;
    const char *only;      /* Counts only the requests whose names start with this; NULL for all. */
    void (*instead)(void); /* Happens just before the request, which then goes ahead. */
} fault;

void inject(fault wanted);

/* Cancels the fault, and gives the name of the first request that it refused, or NULL. */
const char *stop_injecting(void);
const char *refused_request(void);

/* What libxfer has taken and not given back. */
typedef struct {
    long blocks, mapped_bytes, threads;
} holdings;

holdings libxfer_holdings(void);

/* free() for a block that libxfer has handed over. */
void free_for_libxfer(void *block);

/* These describe the machine. Set them before libxfer's first call. */
typedef struct {
    const char *missing_entry_point; /* One of CUDA's optional ones. */
    bool no_huge_pages;
} machine_traits;

extern machine_traits machine;

#endif
