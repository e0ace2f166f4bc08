#include "copier.h"

#include "checks.h"

#include <stdio.h>

static void *copy_once(void *argument)
{
    copier *c = argument;
    c->status = xfer_copy(c->dst->view, c->src->view);
    snprintf(c->message, sizeof c->message, "%s", xfer_last_error());
    return NULL;
}

void copiers_start(copier *copiers, size_t count)
{
    for (copier *c = copiers; c < copiers + count; c++)
        require(pthread_create(&c->thread, NULL, copy_once, c) == 0);
}

void copiers_join(copier *copiers, size_t count)
{
    for (copier *c = copiers; c < copiers + count; c++)
        pthread_join(c->thread, NULL);
}
