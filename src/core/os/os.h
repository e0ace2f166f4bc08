/* Everything that libxfer asks of the operating system, apart from pthread mutexes. */
#ifndef XF_OS_H
#define XF_OS_H

#include "core/util.h"

#include <pthread.h>
#include <sched.h>

#define XF_PAGE (4 * XF_KIB) /* The smallest. Arm machines may have 16 or 64 KiB. */
#define XF_HUGE_PAGE (2 * XF_MIB)
#define XF_US ((uint64_t)1000) /* Times are in nanoseconds. */
#define XF_MS (1000 * XF_US)

uint64_t xf_os_now(void);
void xf_os_sleep(uint64_t ns);

/* One turn of a spin loop; `turns` starts at zero. It lets other threads run now and then. */
void xf_os_spin(unsigned *turns);

/* The same for a caller that waits for a device or for workers. On a busy host, letting another
 * thread run costs a whole time slice, so it does that only in a long wait. Zero `since` at the
 * start and after any progress. */
void xf_os_spin_keenly(uint64_t *since);

void xf_os_yield(void);

/* Sleeps while *word is `value`, for at most `ns` unless that is 0. May return early. */
void xf_os_wait(_Atomic uint32_t *word, uint32_t value, uint64_t ns);
void xf_os_wake(_Atomic uint32_t *word);

/* The thread takes no signals. */
bool xf_os_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
void xf_os_thread_settle(void); /* The new thread calls this first. */

/* What the calling thread has had since it started. */
typedef struct {
    uint64_t cpu_time, preemptions;
} xf_usage;
xf_usage xf_os_thread_usage(void);

typedef cpu_set_t xf_cpus;

/* The process's CPUs that are among `wanted`. If those are none, or fewer than `least`, the result
 * is false and `out` gets all of the process's. */
bool xf_os_narrow_cpus(const xf_cpus *wanted, size_t least, xf_cpus *out);
/* A hint: the system may forbid it. */
void xf_os_thread_set_cpus(pthread_t thread, const xf_cpus *cpus);
void xf_os_thread_add_cpus(pthread_t thread, xf_cpus *sum);

/* Has exit() call `function`, which is the same on every call. Only the main thread can arrange for
 * that to come ahead of every static destructor; the result tells whether it has done so. */
bool xf_os_before_exit(void (*function)(void));

/* What the process may use, after CPU affinity and cgroup limits. CPUs are shared with the other
 * ranks of its job on this host. */
size_t xf_os_cpus(void);
size_t xf_os_memory(void);

/* The job's processes on this host, this one included, and the CPUs of whatever started them: 0 if
 * that is not known. */
size_t xf_os_local_ranks(void);
size_t xf_os_launcher_cpus(void);

/* The start of a file's first line. */
bool xf_os_read_line(const char *path, char *text, int capacity);

/* Untouched memory, aligned for huge pages and advised to use them. With `for_dma`, a fork does
 * not share it, since copy-on-write would move pages under the device. NULL on failure. */
char *xf_os_pages(size_t bytes, bool for_dma);
/* Addresses that nothing else will get, and that fault when touched. NULL on failure. */
char *xf_os_addresses(size_t bytes);
void xf_os_release(char *start, size_t bytes);

/* Whether the page under `ptr` has memory behind it. */
bool xf_os_resident(const void *ptr);
/* Faults pages in for writing, in one call. Contents stay. A hint: it may do nothing. */
void xf_os_populate(void *start, size_t bytes);

/* A library that stays loaded. NULL with the loader's reason in `why`, which may be NULL. */
void *xf_os_library(const char *name, const char **why);
/* The same only if the process has loaded it already; quick when called again and again. `memo`
 * starts at zero and belongs to this name. */
void *xf_os_loaded_library(const char *name, _Atomic uint64_t *memo);

/* After xf_os_watch_forks(), a child that fork() makes sees xf_os_forked() turn true. */
void xf_os_watch_forks(void);
bool xf_os_forked(void);

#endif
