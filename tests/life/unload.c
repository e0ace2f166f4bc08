/* usage: life_unload LIBXFER
 * A plug-in's host closes the library while its workers copy, and later opens it again. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xfer/xfer.h>

#define BYTES ((size_t)8 << 20)

static void *library;

static void *check(void *result)
{
    if (!result) {
        fprintf(stderr, "%s\n", dlerror());
        exit(EXIT_FAILURE);
    }
    return result;
}

#define CALL(function, ...) ((__typeof__(function) *)check(dlsym(library, #function)))(__VA_ARGS__)

static void succeed(xfer_status status)
{
    if (status != XFER_OK) {
        fprintf(stderr, "%s\n", CALL(xfer_last_error));
        exit(EXIT_FAILURE);
    }
}

static char source[BYTES], result[BYTES];
static xfer_queue *queue;
static xfer_buffer *buffer;

static void start_copies_and_unload(char value)
{
    memset(source, value, BYTES);
    xfer_view device = CALL(xfer_view_of, buffer);
    succeed(CALL(xfer_copy_async, queue, device, CALL(xfer_view_bytes, source, BYTES)));
    succeed(CALL(xfer_copy_async, queue, CALL(xfer_view_bytes, result, BYTES), device));
    dlclose(library);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return EXIT_FAILURE;
    alarm(60);
    library = check(dlopen(argv[1], RTLD_NOW));
    succeed(CALL(xfer_queue_create, NULL, &queue));
    succeed(CALL(xfer_alloc, XFER_DEVICE, BYTES, &buffer));
    start_copies_and_unload(1);

    /* Workers spin and then go to sleep meanwhile, in code that must still be there. */
    usleep(20000);
    library = check(dlopen(argv[1], RTLD_NOW));
    succeed(CALL(xfer_queue_wait, queue));
    if (memcmp(source, result, BYTES) != 0) {
        fprintf(stderr, "the copies did not arrive\n");
        return EXIT_FAILURE;
    }
    start_copies_and_unload(2);
    return EXIT_SUCCESS;
}
