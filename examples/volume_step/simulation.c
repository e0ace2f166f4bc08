/* The run is a series of rounds. In each, every variant takes a turn of some steps and a read-back,
 * so a clock or temperature that drifts meets all three alike. The host's clock times a turn's
 * steps as one batch: nothing is put between a kernel and its copy. */
#include "simulation.h"

#include "clock.h"
#include "report.h"
#include "results.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { REFERENCE_STEPS = 3 };

typedef struct {
    const options *opts;
    variant variants[VARIANTS];
    timings times[VARIANTS];
    region read_backs[VARIANTS][MAX_REGIONS];
    unsigned char *lookup;
    region expected, scratch; /* Whole volumes. */
} simulation;

static bool open_simulation(simulation *s, const backend *kernels)
{
    size_t n = s->opts->size, third = (n + 2) / 3;
    const region regions[MAX_REGIONS] = {
        {.name = "box", .origin = {n / 3, n / 4, n / 5}, .extent = {third, third, third}},
        {.name = "x-face", .origin = {n - 1, 0, 0}, .extent = {1, n, n}},
        {.name = "y-face", .origin = {0, n - 1, 0}, .extent = {n, 1, n}},
        {.name = "z-face", .origin = {0, 0, n - 1}, .extent = {n, n, 1}},
    };
    printf("volume: %zu^3 cells, %u steps; a %zu^3 box and three faces read back every %u\n", n,
           s->opts->steps, third, s->opts->every);

    s->expected = s->scratch = (region){.name = "volume", .extent = {n, n, n}};
    s->lookup = malloc(n * n * n);
    bool ok = (s->lookup || FAIL("out of memory for the lookup, of %zu bytes", n * n * n)) &&
              region_alloc(&s->expected) && region_alloc(&s->scratch);
    for (variant_kind kind = 0; ok && kind < VARIANTS; kind++) {
        printf("  %-8s %s\n", variant_name(kind),
               kind == LIBXFER ? "xfer_alloc_3d, xfer_copy_async; xfer_copy_batch to read back"
                               : kernels->description[kind]);
        variant *v = &s->variants[kind];
        *v = (variant){.kind = kind,
                       .size = s->opts->size,
                       .backend = kernels,
                       .calls = kind == LIBXFER ? &libxfer_calls : &kernels->driver};
        ok = v->calls->open(v);
        for (int i = 0; ok && i < MAX_REGIONS; i++) {
            s->read_backs[kind][i] = regions[i];
            ok = region_alloc(&s->read_backs[kind][i]);
        }
    }
    return ok;
}

static void close_simulation(simulation *s)
{
    for (variant_kind kind = 0; kind < VARIANTS; kind++) {
        if (s->variants[kind].calls)
            s->variants[kind].calls->close(&s->variants[kind]);
        for (int i = 0; i < MAX_REGIONS; i++)
            free(s->read_backs[kind][i].cells);
    }
    free(s->lookup);
    free(s->expected.cells);
    free(s->scratch.cells);
}

/* Puts every variant, and `expected`, at step 0. */
static bool restart(simulation *s)
{
    model_seed(s->lookup, &s->expected);
    for (const variant *v = s->variants; v < s->variants + VARIANTS; v++)
        if (!v->calls->upload(v, LOOKUP, s->lookup) ||
            !v->calls->upload(v, A1, s->expected.cells) || !v->calls->wait(v))
            return false;
    return true;
}

/* `what` is KERNEL, COPY or STEP. */
static bool repeat(const variant *v, activity what, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        if (((what & KERNEL) && !v->backend->launch(v)) ||
            ((what & COPY) && !v->calls->copy_a2_to_a1(v)))
            return false;
    return v->calls->wait(v);
}

static bool read_back(const variant *v, const region *regions, size_t count)
{
    return v->calls->read_a1(v, regions, count) && v->calls->wait(v);
}

/* Does the activity for `steps` steps, and adds its time to each window that is `open`. */
static bool measure(simulation *s, variant_kind kind, activity what, unsigned steps,
                    const bool open[WINDOWS])
{
    const variant *v = &s->variants[kind];
    double start = now();
    bool ok =
        what == READ_BACK ? read_back(v, s->read_backs[kind], MAX_REGIONS) : repeat(v, what, steps);
    double seconds = now() - start;
    for (int window = 0; window < WINDOWS; window++) {
        if (open[window]) {
            s->times[kind].spent[window][what].seconds += seconds;
            s->times[kind].spent[window][what].steps += steps;
        }
    }
    return ok;
}

/* Early and late, a turn ends with a batch of copies alone and one of kernels alone, which the
 * total leaves out. In this order they do not change A1: after a step the copy has nothing new to
 * bring, and the kernel only writes the A2 that the next step writes again. */
static bool take_turn(simulation *s, variant_kind kind, unsigned steps, const bool open[WINDOWS])
{
    if (!measure(s, kind, STEP, steps, open) || !measure(s, kind, READ_BACK, steps, open))
        return false;
    unsigned samples = (steps + 1) / 2;
    return !(open[EARLY] || open[LATE]) ||
           (measure(s, kind, COPY, samples, open) && measure(s, kind, KERNEL, samples, open));
}

static bool warm_up(simulation *s, unsigned steps)
{
    const bool untimed[WINDOWS] = {false};
    for (variant_kind kind = 0; kind < VARIANTS; kind++)
        if (!take_turn(s, kind, steps, untimed))
            return false;
    return true;
}

static bool check_volume(simulation *s, variant_kind kind, const char *whom, unsigned step)
{
    /* Wiped, or a lost copy would pass on the cells of the variant before. */
    memset(s->scratch.cells, 0xff, cell_count(s->scratch.extent) * sizeof *s->scratch.cells);
    return read_back(&s->variants[kind], &s->scratch, 1) &&
           region_check(&s->scratch, variant_name(kind), &s->expected, whom, step);
}

static bool check_against_cpu(simulation *s)
{
    if (!restart(s) || !warm_up(s, REFERENCE_STEPS))
        return false;
    for (int step = 0; step < REFERENCE_STEPS; step++) {
        region before = s->expected;
        s->expected = s->scratch;
        s->scratch = before;
        model_step(&s->expected, &before, s->lookup);
    }
    for (variant_kind kind = 0; kind < VARIANTS; kind++) {
        for (int i = 0; i < MAX_REGIONS; i++)
            if (!region_check(&s->read_backs[kind][i], variant_name(kind), &s->expected, "the CPU",
                              REFERENCE_STEPS))
                return false;
        if (!check_volume(s, kind, "the CPU", REFERENCE_STEPS))
            return false;
    }
    printf("check:  volumes and read-backs match the CPU reference after %d steps\n",
           REFERENCE_STEPS);
    return true;
}

static bool check_read_backs(const simulation *s, unsigned step)
{
    for (variant_kind kind = LINEAR + 1; kind < VARIANTS; kind++)
        for (int i = 0; i < MAX_REGIONS; i++)
            if (!region_check(&s->read_backs[kind][i], variant_name(kind),
                              &s->read_backs[LINEAR][i], variant_name(LINEAR), step))
                return false;
    return true;
}

static unsigned round_count(const options *opts)
{
    return (opts->steps + opts->every - 1) / opts->every;
}

static bool run_rounds(simulation *s)
{
    unsigned rounds = round_count(s->opts), tenth = (rounds + 9) / 10, done = 0;
    for (unsigned round = 0; round < rounds; round++) {
        unsigned steps = round + 1 < rounds ? s->opts->every : s->opts->steps - done;
        const bool open[WINDOWS] = {
            [WHOLE_RUN] = true, [EARLY] = round < tenth, [LATE] = round >= rounds - tenth};
        /* Six rounds go through all six orders. */
        for (unsigned turn = 0; turn < VARIANTS; turn++)
            if (!take_turn(s, (round + (round % 2 ? VARIANTS - turn : turn)) % VARIANTS, steps,
                           open))
                return false;
        done += steps;
        if (!check_read_backs(s, done))
            return false;
    }
    return true;
}

static bool check_final_volumes(simulation *s)
{
    if (!read_back(&s->variants[LINEAR], &s->expected, 1))
        return false;
    for (variant_kind kind = LINEAR + 1; kind < VARIANTS; kind++)
        if (!check_volume(s, kind, variant_name(LINEAR), s->opts->steps))
            return false;
    printf("check:  the variants agree in %u read-back(s) and the final volume, checksum %08" PRIx32
           "\n",
           round_count(s->opts), region_checksum(&s->expected));
    return true;
}

bool simulate(const backend *kernels, const options *opts, bool gpu)
{
    simulation s = {.opts = opts};
    /* The device idles while the CPU works out its reference, so it is warmed up again after. */
    bool ok = open_simulation(&s, kernels) && check_against_cpu(&s) && warm_up(&s, opts->every) &&
              restart(&s) && run_rounds(&s) && check_final_volumes(&s);
    if (ok)
        print_results(s.variants, s.times, gpu);
    close_simulation(&s);
    return ok;
}
