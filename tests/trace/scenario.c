/* A small application for check.py: each argument is one step, and any failure ends it. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <xfer/xfer.h>

#define BYTES ((size_t)2 << 20)
#define SMALL 256
#define MANY 2000
#define CROWD 3
#define VISITS 20

#define CHECK(call) ((call) == XFER_OK ? (void)0 : give_up(xfer_last_error()))

static xfer_device *device;
static xfer_queue *queue;
static xfer_buffer *buffer;
static const char *name = "volume";
static char *program;

static _Noreturn void give_up(const char *why)
{
    fprintf(stderr, "%s\n", why);
    exit(1);
}

static void open_all(void)
{
    CHECK(xfer_device_open(NULL, &device));
    CHECK(xfer_queue_create(device, &queue));
    CHECK(
        xfer_buffer_create(&(xfer_buffer_desc){XFER_DEVICE, BYTES, device, .name = name}, &buffer));
}

static void close_all(void)
{
    xfer_free(buffer);
    xfer_queue_destroy(queue);
    xfer_device_close(device);
}

static xfer_span *begin(const char *title)
{
    xfer_span *span = NULL;
    CHECK(xfer_span_begin(queue, title, &span));
    return span;
}

/* Up on the queue, within two spans that overlap, and down in a blocking call. */
static void round_trip(void)
{
    static char sent[BYTES];
    static char back[BYTES];
    static char round;
    memset(sent, ++round, BYTES);
    xfer_span *first = begin(name);
    CHECK(xfer_fill_async(queue, xfer_view_of(buffer), "x", 1));
    xfer_span *second = begin("second");
    CHECK(xfer_copy_async(queue, xfer_view_of(buffer), xfer_view_bytes(sent, BYTES)));
    xfer_span_destroy(first);
    xfer_span_destroy(second);
    CHECK(xfer_queue_wait(queue));
    CHECK(xfer_copy(xfer_view_bytes(back, BYTES), xfer_view_of(buffer)));
    if (memcmp(sent, back, BYTES) != 0)
        give_up("the data came back changed");
}

static void unfinished(void)
{
    xfer_span_destroy(begin("unfinished"));
}

static void many(void)
{
    for (int i = 0; i < MANY; i++) {
        xfer_buffer *small = NULL;
        CHECK(
            xfer_buffer_create(&(xfer_buffer_desc){XFER_DEVICE, SMALL, .device = device}, &small));
        xfer_free(small);
        xfer_span_destroy(begin("many"));
        if (i % 100 == 99)
            CHECK(xfer_queue_wait(queue));
    }
}

static void read_stats(const xfer_event *event, void *context)
{
    (void)context;
    char *json = NULL;
    xfer_device *opened = NULL;
    if (event->type != XFER_EVENT_SPAN)
        return;
    CHECK(xfer_device_open(NULL, &opened));
    CHECK(xfer_get_stats_json(opened, &json));
    free(json);
    xfer_device_close(opened);
}

/* Any of these handles may be the last, and stop the device. */
static void *come_and_go(void *unused)
{
    for (int i = 0; i < VISITS; i++) {
        char bytes[SMALL] = "";
        xfer_device *own = NULL;
        xfer_queue *lane = NULL;
        xfer_buffer *named = NULL;
        xfer_span *span = NULL;
        xfer_set_log(i % 2 ? NULL : read_stats, NULL);
        CHECK(xfer_device_open(NULL, &own));
        CHECK(xfer_queue_create(own, &lane));
        CHECK(xfer_buffer_create(&(xfer_buffer_desc){XFER_DEVICE, SMALL, own, .name = "crowd"},
                                 &named));
        CHECK(xfer_span_begin(lane, "crowd", &span));
        CHECK(xfer_copy_async(lane, xfer_view_of(named), xfer_view_bytes(bytes, SMALL)));
        CHECK(xfer_span_end(span));
        xfer_device_close(own);
        xfer_queue_destroy(lane);
        if (i % 3 == 0)
            xfer_trace_flush();
        xfer_span_destroy(span);
        xfer_free(named);
    }
    return unused;
}

static void crowd(void)
{
    pthread_t threads[CROWD];
    /* PoCL gives the thread that loads it a signal stack, which ASan cannot release. */
    CHECK(xfer_device_open(NULL, &device));
    xfer_device_close(device);
    for (size_t i = 0; i < CROWD; i++)
        if (pthread_create(&threads[i], NULL, come_and_go, NULL) != 0)
            give_up("pthread_create failed");
    for (size_t i = 0; i < CROWD; i++)
        pthread_join(threads[i], NULL);
}

static void print_peak(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
}

static void print_stats(void)
{
    char *json = NULL;
    CHECK(xfer_get_stats_json(device, &json));
    fputs(json, stdout);
    free(json);
}

static void print_warning(const xfer_event *event, void *context)
{
    if (event->type == XFER_EVENT_WARNING)
        fprintf(context, "%s\n", event->name);
}

static void log_warnings(void)
{
    xfer_set_log(print_warning, stdout);
}

static void wait_for(pid_t child)
{
    int status = 1;
    if (waitpid(child, &status, 0) != child || status != 0)
        give_up("the child failed");
}

static void fork_and_exit(void)
{
    pid_t child = fork();
    if (!child) {
        xfer_trace_flush();
        exit(0);
    }
    wait_for(child);
}

static void go_on_in_a_child(void)
{
    pid_t child = fork();
    if (child) {
        wait_for(child);
        _exit(0);
    }
}

static void run_another(void)
{
    pid_t child = fork();
    if (!child)
        _exit(execl(program, program, "name=another", "open", "trip", "close", NULL));
    wait_for(child);
}

static void limit_files(void)
{
    struct rlimit limit = {100000, 100000};
    if (setrlimit(RLIMIT_FSIZE, &limit) != 0)
        give_up("setrlimit failed");
}

static void close_at_exit(void)
{
    if (atexit(close_all) != 0)
        give_up("atexit failed");
}

static void vanish(void)
{
    _exit(0);
}

static void run(const char *word)
{
    static const struct {
        const char *word;
        void (*run)(void);
    } steps[] = {{"open", open_all},          {"close", close_all},
                 {"trip", round_trip},        {"many", many},
                 {"unfinished", unfinished},  {"peak", print_peak},
                 {"stats", print_stats},      {"log", log_warnings},
                 {"fork", fork_and_exit},     {"another", run_another},
                 {"limit", limit_files},      {"close-at-exit", close_at_exit},
                 {"flush", xfer_trace_flush}, {"vanish", vanish},
                 {"child", go_on_in_a_child}, {"crowd", crowd}};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        if (strcmp(word, steps[i].word) == 0) {
            steps[i].run();
            return;
        }
    }
    if (strncmp(word, "name=", 5) != 0)
        give_up("unknown step");
    name = word + 5;
}

int main(int argc, char **argv)
{
    program = argv[0];
    for (int i = 1; i < argc; i++)
        run(argv[i]);
    return 0;
}
