/* The process's share of a Linux machine. */
#include "core/os/os.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CGROUPS "/sys/fs/cgroup"

bool xf_os_read_line(const char *path, char *text, int capacity)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    bool read = fgets(text, capacity, file) != NULL;
    (void)fclose(file);
    return read;
}

/* The first two numbers in a file. A missing file, "max" and -1 all read as SIZE_MAX. */
static size_t read_limit(const char *folder, const char *name, size_t *second)
{
    char path[PATH_MAX + 64], text[64], *rest;
    (void)snprintf(path, sizeof path, CGROUPS "%s/%s", folder, name);
    if (!xf_os_read_line(path, text, sizeof text))
        return SIZE_MAX;
    size_t first = strtoul(text, &rest, 10);
    if (second)
        *second = strtoul(rest, NULL, 10);
    return first ? first : SIZE_MAX;
}

static size_t cpus_of_quota(size_t quota, size_t period)
{
    return quota == SIZE_MAX || !period ? SIZE_MAX : xf_max(quota / period, 1);
}

static size_t cpu_limit(const char *folder)
{
    size_t period = 0;
    size_t quota = read_limit(folder, "cpu.max", &period);
    return cpus_of_quota(quota, period);
}

static size_t memory_limit(const char *folder)
{
    return read_limit(folder, "memory.max", NULL);
}

/* The tightest limit from the process's version 2 cgroup up to the root. */
static size_t tightest(size_t (*limit_of)(const char *folder))
{
    size_t limit = limit_of("");
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file)
        return limit;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        if (strncmp(line, "0::", 3) != 0)
            continue;
        line[strcspn(line, "\n")] = '\0';
        for (char *slash; (slash = strrchr(line, '/')); *slash = '\0')
            limit = xf_min(limit, limit_of(line + 3));
    }
    (void)fclose(file);
    return limit;
}

size_t xf_os_cpus(void)
{
    cpu_set_t set;
    size_t cpus = sched_getaffinity(getpid(), sizeof set, &set) == 0
                      ? (size_t)CPU_COUNT(&set)
                      : (size_t)sysconf(_SC_NPROCESSORS_ONLN);
    size_t version1 = cpus_of_quota(read_limit("/cpu", "cpu.cfs_quota_us", NULL),
                                    read_limit("/cpu", "cpu.cfs_period_us", NULL));
    size_t quota = xf_min(version1, tightest(cpu_limit));
    /* Dividing the launcher's CPUs is right whether ranks are bound apart, by socket or not at all.
     */
    size_t ranks = xf_os_local_ranks();
    size_t job_cpus = ranks > 1 ? xf_max(cpus, xf_os_launcher_cpus()) : cpus;
    return xf_clamp(xf_min(job_cpus, quota) / ranks, 1, cpus);
}

size_t xf_os_memory(void)
{
    size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)getpagesize();
    size_t version1 = read_limit("/memory", "memory.limit_in_bytes", NULL);
    return xf_min(memory, xf_min(version1, tightest(memory_limit)));
}
