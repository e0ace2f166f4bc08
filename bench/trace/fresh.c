/* This program is run again, with a socket as its standard input. One request goes in, and one
 * reply comes back. A plain fork would not do, since drivers do not survive it. */
#include "trace/fresh.h"

#include "problem.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    fresh_seconds seconds;
    bool worked;
    bench_outcome outcome;
    char problem[512];
} reply;

static bool send_all(int socket, const void *data, size_t bytes)
{
    return send(socket, data, bytes, MSG_NOSIGNAL) == (ssize_t)bytes;
}

static bool receive_all(int socket, void *data, size_t bytes)
{
    return recv(socket, data, bytes, MSG_WAITALL) == (ssize_t)bytes;
}

void bench_serve_fresh(void)
{
    fresh_request request;
    if (!receive_all(STDIN_FILENO, &request, sizeof request))
        return;
    unsetenv("XFER_TRACE"); /* The file is the session's. */
    static reply answer;
    problem_clear();
    fresh_work(&request, &answer.seconds);
    answer.worked = problem_none();
    answer.outcome = problem_outcome();
    snprintf(answer.problem, sizeof answer.problem, "%s", bench_problem());
    _exit(send_all(STDIN_FILENO, &answer, sizeof answer) ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* Gives an errno value, or 0. */
static int spawn(int socket, pid_t *child)
{
    char *arguments[] = {program_invocation_name, BENCH_FRESH_COMMAND, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    if (!error)
        error = posix_spawn(child, "/proc/self/exe", &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

bool fresh_run(const fresh_request *request, fresh_seconds *out)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        problem_set(BENCH_FAILED, "socketpair: %s", strerror(errno));
        return false;
    }
    pid_t child;
    int error = spawn(ends[1], &child);
    close(ends[1]);
    reply answer = {0};
    bool answered = !error && send_all(ends[0], request, sizeof *request) &&
                    receive_all(ends[0], &answer, sizeof answer);
    close(ends[0]);
    if (!error)
        waitpid(child, NULL, 0);

    if (error)
        problem_set(BENCH_NOT_RUN, "cannot start a fresh process: %s", strerror(error));
    else if (!answered)
        problem_set(BENCH_FAILED, "a fresh process ended without an answer");
    else if (!answer.worked)
        problem_set(answer.outcome, "in a fresh process: %s", answer.problem);
    *out = answer.seconds;
    return problem_none();
}
