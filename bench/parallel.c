#include "parallel.h"

#include <pthread.h>

/* Below this, one thread does the work and the data lands in its cache, as an application's would.
 */
#define PARALLEL_BYTES (32 * MIB)

size_t parallel_parts(size_t bytes, unsigned threads)
{
    return bytes < PARALLEL_BYTES ? 1 : threads < MAX_PARTS ? threads : MAX_PARTS;
}

void parallel_run(void *(*work)(void *), void *parts, size_t part_bytes, size_t count)
{
    pthread_t helpers[MAX_PARTS];
    size_t started = 0;
    for (size_t i = 0; i < count; i++) {
        void *part = (char *)parts + i * part_bytes;
        if (i + 1 < count && pthread_create(&helpers[started], NULL, work, part) == 0)
            started++;
        else
            work(part);
    }
    while (started > 0)
        pthread_join(helpers[--started], NULL);
}
