/* What a parallel job's launcher has left for this process to know. */
#include "core/os/os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Zero for anything but a positive number. The variables are not libxfer's to complain about. */
static size_t number_at(const char *text, char **rest)
{
    long number = text ? strtol(text, rest, 10) : 0;
    return number > 0 ? (size_t)number : 0;
}

/* Slurm lists every node's count, as in "4(x2),3". The job's own list, unlike the step's, is also
 * set for a batch script that runs a single process. */
static size_t slurm_ranks(void)
{
    size_t node = number_at(getenv("SLURM_NODEID"), NULL);
    for (char *list = getenv("SLURM_STEP_TASKS_PER_NODE"); list;) {
        size_t ranks = number_at(list, &list);
        size_t nodes = strncmp(list, "(x", 2) == 0 ? number_at(list + 2, &list) : 1;
        if (node < nodes)
            return ranks;
        node -= nodes;
        list = strchr(list, ',');
        list = list ? list + 1 : NULL;
    }
    return 0;
}

size_t xf_os_local_ranks(void)
{
    static const char *const names[] = {
        "OMPI_COMM_WORLD_LOCAL_SIZE", /* Open MPI */
        "MPI_LOCALNRANKS",            /* Hydra: MPICH and Intel MPI */
        "MV2_COMM_WORLD_LOCAL_SIZE",  /* MVAPICH */
        "LOCAL_WORLD_SIZE",           /* torchrun */
    };
    /* Where launchers nest, the outer one starts one process on each host. */
    size_t ranks = xf_max(slurm_ranks(), 1);
    for (size_t i = 0; i < XF_COUNT(names); i++)
        ranks = xf_max(ranks, number_at(getenv(names[i]), NULL));
    return ranks;
}

/* Launchers put ranks in new process groups, so this sees past a rank's wrapper script. */
static pid_t launcher(void)
{
    char path[32], text[128];
    (void)snprintf(path, sizeof path, "/proc/%d/stat", getpgrp());
    /* It starts "pid (name) S parent". */
    const char *name_end = xf_os_read_line(path, text, sizeof text) ? strrchr(text, ')') : NULL;
    pid_t parent = name_end ? (pid_t)number_at(name_end + strlen(") S"), NULL) : 0;
    return parent ? parent : getppid();
}

size_t xf_os_launcher_cpus(void)
{
    cpu_set_t set;
    return sched_getaffinity(launcher(), sizeof set, &set) == 0 ? (size_t)CPU_COUNT(&set) : 0;
}
