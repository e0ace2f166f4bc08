/* Blocking copies, each on a thread of its own. */
#ifndef TEST_COPIER_H
#define TEST_COPIER_H

#include "test_memory.h"

#include <pthread.h>

typedef struct {
    test_memory *dst, *src;
    pthread_t thread;
    xfer_status status; /* These two are set once it has been joined. */
    char message[512];
} copier;

void copiers_start(copier *copiers, size_t count);
void copiers_join(copier *copiers, size_t count);

#endif
