/* Threads and queues do random work through the public API, beside an application thread that uses
 * the driver itself, and every result is compared with a model.
 *
 *   XFER_DEFAULT_DEVICE=cuda xfer_stress [soak] [name=number]... [without=part,...]
 *
 * XFER_TEST_SEED=N gives other choices; how the threads interleave is up to the machine. The bytes
 * that count are those of the large uploads and downloads alone. The run has phases, after each of
 * which all is freed and trimmed, and memory must be back where it was. */
#include "stress.h"

#include "dice.h"
#include "fixture.h"
#include "process.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Drivers fill caches of their own in the first phases, and round what they hold. */
enum { SETTLING_PHASES = 2 };
#define MEMORY_SLACK (64 * MIB)

stress_world world;

/* clang-format off */
static const struct {
    const char *name;
    size_t *value, quick, soak, low, high;
    const char *meaning;
} options[] = {
    {"threads",    &world.set.threads,    4,    16,      1,  MAX_WORKERS, "that call libxfer"},
    {"queues",     &world.set.queues,     6,    32,      1,  MAX_QUEUES,  "that they share"},
    {"operations", &world.set.operations, 3000, 1000000, 1,  SIZE_MAX,    "to verify"},
    {"megabytes",  &world.set.megabytes,  100,  1000000, 1,  SIZE_MAX,    "to verify"},
    {"thing_kib",  &world.set.thing_kib,  512,  2048,    16, 16384,       "the most in a modelled buffer"},
    {"large_mib",  &world.set.large_mib,  6,    64,      1,  1024,        "the most in a large copy"},
    {"phases",     &world.set.phases,     3,    8,       1,  100000,      "after which memory is sampled"},
    {"seconds",    &world.set.seconds,    250,  3600,    1,  10000000,    "after which the run stops short"},
    {"patience",   &world.set.patience,   60,   15,      1,  3600,        "seconds after which a call hangs"},
    {"probes",     &world.set.probes,     0,    0,       0,  1,           "1: no warm-up, and work until they run"},
};

static const char *const part_names[PARTS] = {
    "application", "copy", "batch", "fill", "lease", "kernel", "prefetch", "renew", "pin", "trim",
    "haul", "strides", "fences", "passing-queues", "common", "busy-frees", "wrapped", "auto",
    "pageable", "pinned", "zero-copy",
};
/* clang-format on */

static bool leave_out(char *names)
{
    for (const char *name; (name = strsep(&names, ","));) {
        size_t part = 0;
        while (part < PARTS && strcmp(name, part_names[part]) != 0)
            part++;
        if (part == PARTS)
            return false;
        world.set.without[part] = true;
    }
    return true;
}

static bool take_option(char *text)
{
    static const char without[] = "without=";
    if (strncmp(text, without, strlen(without)) == 0)
        return leave_out(text + strlen(without));
    for (size_t i = 0; i < COUNT(options); i++) {
        size_t length = strlen(options[i].name);
        if (strncmp(text, options[i].name, length) != 0 || text[length] != '=')
            continue;
        char *end = NULL;
        size_t value = *options[i].value = strtoul(text + length + 1, &end, 10);
        return end > text + length + 1 && !*end && value >= options[i].low &&
               value <= options[i].high;
    }
    return false;
}

static bool take_options(int argc, char **argv)
{
    bool soak = argc > 1 && strcmp(argv[1], "soak") == 0;
    for (size_t i = 0; i < COUNT(options); i++)
        *options[i].value = soak ? options[i].soak : options[i].quick;
    bool good = setting("XFER_DEFAULT_DEVICE", NULL);
    for (int i = 1 + soak; i < argc; i++)
        good = good && take_option(argv[i]);
    if (!with(PART_HAUL))
        world.set.megabytes = 0;
    if (good)
        return true;
    fprintf(stderr, "Usage: XFER_DEFAULT_DEVICE=NAME %s [soak] [name=number]...\n\n", argv[0]);
    fprintf(stderr, "  %-10s %8s %8s\n", "name", "default", "soak");
    for (size_t i = 0; i < COUNT(options); i++)
        fprintf(stderr, "  %-10s %8zu %8zu  %s\n", options[i].name, options[i].quick,
                options[i].soak, options[i].meaning);
    fputs("\nwithout=PART,... leaves out any of:", stderr);
    for (size_t i = 0; i < PARTS; i++)
        fprintf(stderr, " %s", part_names[i]);
    fputs("\n", stderr);
    return false;
}

static void dig_well(thing *well, xfer_kind kind)
{
    test_memory *m = &well->memory;
    m->bytes = WELL_SEEDS + world.set.large_mib * MIB + world.set.thing_kib * KIB;
    m->model = must_malloc(m->bytes);
    defer(free, m->model);
    m->host = kind == XFER_PINNED ? xfer_host_ptr(new_buffer(kind, m->bytes)) : m->model;
    noise_write(m->model, m->bytes, 0);
    noise_write(m->host, m->bytes, 0);
    m->view = xfer_view_bytes(m->host, m->bytes);
    well->constant = true;
    well->pitch = 1000;
    snprintf(well->name, sizeof well->name, "the %s well", xfer_kind_name(kind));
}

static void create_world(void)
{
    static const raw_driver *const drivers[XFER_BACKEND_HOST + 1] = {
#if XFER_HAVE_CUDA
        [XFER_BACKEND_CUDA] = &raw_cuda,
#endif
#if XFER_HAVE_OPENCL
        [XFER_BACKEND_OPENCL] = &raw_opencl,
#endif
        [XFER_BACKEND_HOST] = NULL,
    };
    if (!world.set.probes)
        MUST(xfer_device_warm_up(fixture.device, NULL));
    world.raw = drivers[fixture.info.backend];
    if (world.raw)
        world.raw->start();
    world.rarely = 100 + world.set.operations / 200;

    size_t first_case = 0;
    next_case(&first_case, 1);
    alarm(0);
    for (size_t i = 0; i < SHAPES; i++)
        world.shapes[i] = random_views(random_size(world.set.thing_kib * KIB / 8), FEW_CALLS);
    for (size_t i = 0; i < world.set.queues; i++)
        world.lanes[i] =
            i % 3 == 2 ? (lane){new_independent_queue(), true} : (lane){new_queue(), false};
    dig_well(&world.wells[0], XFER_PAGEABLE);
    dig_well(&world.wells[1], XFER_PINNED);

    /* An odd size, so that neighbours meet within a word. Memory that is mapped as a whole admits
     * one writer at a time. */
    size_t bytes = world.set.threads * (world.set.thing_kib * KIB / 16 + 1);
    if (!with(PART_COMMON))
        return;
    world.common[world.common_count++] = new_buffer(XFER_DEVICE, bytes);
    if (with(PART_AUTO) &&
        (!has_feature(XFER_FEATURE_SHARED_MEMORY) || has_feature(XFER_FEATURE_ZERO_COPY_POINTER)))
        world.common[world.common_count++] = new_buffer(XFER_AUTO, bytes);
}

static worker workers[MAX_WORKERS];
static size_t phase, application_trips;
static uint64_t deadline_ms;
static atomic_bool phase_over;

static void *run_worker(void *argument)
{
    worker *w = argument;
    actor_begin(w->number, "worker", phase);
    worker_run(w, (double)phase / (double)world.set.phases, deadline_ms);
    doing(NULL);
    return NULL;
}

static void *run_application(void *unused)
{
    actor_begin(MAX_WORKERS, "application", phase);
    if (world.raw && with(PART_APPLICATION))
        application_trips += application_run(&phase_over);
    doing(NULL);
    return unused;
}

static void run_phase(void)
{
    pthread_t threads[MAX_WORKERS], application;
    const size_t count = world.set.threads;
    phase_over = false;
    MUST_RAW(pthread_create(&application, NULL, run_application, NULL));
    for (size_t i = 0; i < count; i++)
        MUST_RAW(pthread_create(&threads[i], NULL, run_worker, &workers[i]));
    doing(NULL);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    phase_over = true;
    pthread_join(application, NULL);
}

typedef struct {
    size_t resident, device, pools, buffers;
} sample;

static sample take_sample(void)
{
    sample s = {0};
    size_t peak = 0;
    MUST(xfer_trim(fixture.device));
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);) {
        xfer_pool_stats stats = pool_stats(kind);
        if (stats.waiting_bytes)
            give_up("%zu %s bytes await reuse after a trim", stats.waiting_bytes,
                    xfer_kind_name(kind));
        s.pools += stats.reserved_bytes;
        s.buffers += stats.buffers;
        peak += stats.peak_reserved_bytes;
    }
    malloc_trim(0);
    s.resident = resident_bytes();
    s.device = world.raw ? world.raw->device_bytes_in_use() : 0;
    printf("at rest after phase %zu: %zu buffers; MiB: %zu resident, %zu on the device, %zu in "
           "pools (peak %zu)\n",
           phase, s.buffers, s.resident / MIB, s.device / MIB, s.pools / MIB, peak / MIB);
    return s;
}

static bool is_flat(const char *what, size_t before, size_t after)
{
    if (after > before + MEMORY_SLACK)
        printf("%s grew from %zu to %zu MiB\n", what, before / MIB, after / MIB);
    return after <= before + MEMORY_SLACK;
}

/* Tells whether memory stayed flat. Sanitizers hold on to what is freed. */
static bool run_phases(void)
{
    sample first = take_sample(), settled = first, last = first;
    deadline_ms = now_ms() + world.set.seconds * 1000;
    for (phase = 1; phase <= world.set.phases && now_ms() < deadline_ms; phase++) {
        run_phase();
        last = take_sample();
        if (last.buffers != first.buffers)
            give_up("%zu buffers are alive, not %zu", last.buffers, first.buffers);
        if (phase <= SETTLING_PHASES)
            settled = last;
    }
    bool flat = is_flat("the pools", first.pools, last.pools);
    flat &= is_flat("device memory", settled.device, last.device);
    flat &= TEST_SANITIZED || is_flat("resident memory", settled.resident, last.resident);
    return flat;
}

static void report(uint64_t started)
{
    xfer_stats stats = copy_stats();
    printf("%ju operations and %.3f GB verified in %.1f s, beside %zu of the application's trips\n",
           (uintmax_t)verified.operations, (double)verified.bytes / 1e9,
           (double)(now_ms() - started) / 1e3, application_trips);
    printf("copies: %ju direct, %ju staged, %ju by kernels, %ju by the CPU\n",
           (uintmax_t)stats.direct.calls, (uintmax_t)stats.staged.calls,
           (uintmax_t)stats.kernel.calls, (uintmax_t)stats.cpu.calls);
}

int main(int argc, char **argv)
{
    if (!take_options(argc, argv))
        return EXIT_FAILURE;
    setvbuf(stdout, NULL, _IOLBF, 0);
    size_t seed = strtoul(setting("XFER_TEST_SEED", "1"), NULL, 10);
    watch_start(seed, (unsigned)world.set.patience);
    actor_begin(MAX_WORKERS + 1, "main thread", 0);
    doing("opening the device");
    fixture_open(NULL);
    printf("stressing %s (%s), XFER_TEST_SEED=%zu\n", fixture.info.name, fixture.info.model, seed);
    create_world();
    watch_for_crashes();
    for (size_t i = 0; i < world.set.threads; i++)
        worker_create(&workers[i], i);

    uint64_t started = now_ms();
    bool flat = run_phases();
    report(started);
    if (!flat)
        give_up("memory did not stay flat");
    if (verified.operations < world.set.operations ||
        verified.bytes / 1000000 < world.set.megabytes)
        give_up("nothing was wrong, but the time ran out short of the goal");
    if (awaits_probes())
        give_up("no probe ran");

    for (size_t i = 0; i < world.set.threads; i++)
        worker_destroy(&workers[i]);
    if (world.raw)
        world.raw->stop();
    doing("closing the device");
    fixture_close();
    watch_stop();
    puts("passed");
    return EXIT_SUCCESS;
}
