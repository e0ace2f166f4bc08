#include "sweep/crew.h"

#include "problem.h"

#include <sched.h>
#include <string.h>

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) /* A signal came. */
        continue;
}

static void *serve(void *argument)
{
    crew_member *self = argument;
    crew *team = self->team;
    for (await(&self->go); team->task; await(&self->go)) {
        team->task(team->context, (unsigned)(self - team->members));
        sem_post(&team->done);
    }
    return NULL;
}

bool crew_start(crew *team, unsigned size)
{
    *team = (crew){.size = 1};
    sem_init(&team->done, 0, 0);
    for (; team->size < size; team->size++) {
        crew_member *member = &team->members[team->size];
        member->team = team;
        sem_init(&member->go, 0, 0);
        int error = pthread_create(&member->thread, NULL, serve, member);
        if (error) {
            problem_set(BENCH_FAILED, "pthread_create: %s", strerror(error));
            sem_destroy(&member->go);
            return false;
        }
    }
    return true;
}

static void wake(crew *team, crew_task *task, void *context)
{
    team->task = task;
    team->context = context;
    team->arrivals = 0;
    for (unsigned i = 1; i < team->size; i++)
        sem_post(&team->members[i].go);
}

void crew_stop(crew *team)
{
    wake(team, NULL, NULL);
    for (unsigned i = 1; i < team->size; i++) {
        pthread_join(team->members[i].thread, NULL);
        sem_destroy(&team->members[i].go);
    }
    sem_destroy(&team->done);
}

void crew_run(crew *team, crew_task *task, void *context)
{
    wake(team, task, context);
    task(context, 0);
    for (unsigned i = 1; i < team->size; i++)
        await(&team->done);
}

void crew_meet(crew *team)
{
    unsigned all = (team->arrivals++ / team->size + 1) * team->size;
    while (team->arrivals < all)
        sched_yield();
}
