#include "process.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

uint64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

void sleep_us(unsigned microseconds)
{
    usleep(microseconds);
}

typedef struct {
    char text[8192];
} status_file;

/* Empty for a thread that has just ended. */
static status_file read_status(const char *path)
{
    status_file status = {{0}};
    FILE *file = fopen(path, "r");
    if (file) {
        status.text[fread(status.text, 1, sizeof status.text - 1, file)] = '\0';
        fclose(file);
    }
    return status;
}

static size_t number_after(const status_file *status, const char *label)
{
    const char *found = strstr(status->text, label);
    return found ? strtoul(found + strlen(label), NULL, 10) : 0;
}

size_t resident_bytes(void)
{
    status_file status = read_status("/proc/self/status");
    return number_after(&status, "\nVmRSS:") * KIB;
}

worker_census count_workers(void)
{
    worker_census census = {0};
    glob_t threads;
    require(glob("/proc/self/task/*/status", 0, NULL, &threads) == 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        status_file status = read_status(threads.gl_pathv[i]);
        if (strstr(status.text, "Name:\txfer-worker\n")) {
            census.count++;
            census.running += strstr(status.text, "\nState:\tR") != NULL;
            census.sleeps += number_after(&status, "\nvoluntary_ctxt_switches:");
        }
    }
    globfree(&threads);
    return census;
}

bool child_succeeded(pid_t child)
{
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child)
        return false;
    if (WIFSIGNALED(status))
        print_error("a child process died: %s\n", strsignal(WTERMSIG(status)));
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}
