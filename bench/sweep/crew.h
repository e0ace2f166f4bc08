/* The calling threads of a case. They last as long as it does, as an application's would. */
#ifndef BENCH_CREW_H
#define BENCH_CREW_H

#include "sweep/sweep.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

typedef struct crew crew;
typedef void crew_task(void *context, unsigned member);

typedef struct {
    crew *team;
    pthread_t thread;
    sem_t go;
} crew_member;

/* Member 0 is the thread that starts the crew. */
struct crew {
    crew_member members[SWEEP_MAX_THREADS];
    unsigned size;
    sem_t done;
    crew_task *task; /* NULL ends the threads. */
    void *context;
    atomic_uint arrivals;
};

/* Stop it after a failure too. */
bool crew_start(crew *team, unsigned size);
void crew_stop(crew *team);

/* Returns when every member has done the task. Between tasks they sleep. */
void crew_run(crew *team, crew_task *task, void *context);

/* Within a task: spins until all have come, so that they leave together. */
void crew_meet(crew *team);

#endif
