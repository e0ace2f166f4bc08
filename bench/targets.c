/* What libxfer promises. Pure functions of a case and its figures. */
#include "bench.h"

#include "policy/choice.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define MICROSECOND 1e-6
#define LINK_BOUND_SHARE 0.9 /* A copy this close to the pinned rate has met any ratio. */
#define LARGE_COPY_SHARE 0.85

bool bench_has_targets(const bench_machine *machine)
{
    uint64_t features = machine->device.features;
    return (features & XFER_FEATURE_GPU) && !(features & XFER_FEATURE_SHARED_MEMORY);
}

bool bench_has_few_cores(const bench_machine *machine)
{
    return machine->cores <= 2;
}

bool bench_is_no_slower(bench_pair seconds)
{
    return seconds.xfer <= fmax(seconds.driver * 1.05, seconds.driver + MICROSECOND);
}

bool bench_shape_is_slower(bench_pair seconds)
{
    return seconds.xfer > fmax(seconds.driver * 1.1, seconds.driver + 2 * MICROSECOND);
}

bool bench_is_near_reference(const bench_result *result)
{
    return result->reference_share >= 1 / 1.1;
}

/* Adds a condition to the result's target. */
static void require(bench_result *result, const char *text, bool holds)
{
    size_t length = strlen(result->target);
    snprintf(result->target + length, sizeof result->target - length, "%s%s", length ? ", " : "",
             text);
    result->met = holds && (length == 0 || result->met);
}

static void require_no_slower(bench_result *result)
{
    require(result, "no slower", bench_is_no_slower(result->seconds));
}

static void require_ratio(bench_result *result, double ratio)
{
    char text[16];
    snprintf(text, sizeof text, "%gx", ratio);
    bool link_bound =
        result->pinned_share >= LINK_BOUND_SHARE && bench_is_no_slower(result->seconds);
    require(result, text, result->ratio >= ratio || link_bound);
}

static void judge_copy(const bench_case *which, bench_result *result)
{
    bool up = which->src == XFER_PAGEABLE && which->dst == XFER_DEVICE;
    bool down = which->src == XFER_DEVICE && which->dst == XFER_PAGEABLE;
    if (which->style == BENCH_UNTOUCHED) {
        require_ratio(result, 4);
    } else if ((up || down) && which->bytes >= 16 * MIB) {
        require_ratio(result, up ? 3.5 : 2.5);
        if (which->bytes >= 256 * MIB)
            require(result, "85% pinned", result->pinned_share >= LARGE_COPY_SHARE);
    } else if ((up || down) && which->bytes >= MIB && which->bytes <= 4 * MIB) {
        require_ratio(result, 2);
    } else {
        require_no_slower(result);
    }
}

static void judge_first_alloc(const bench_machine *machine, const bench_case *which,
                              bench_result *result)
{
    bool cuda = machine->device.backend == XFER_BACKEND_CUDA;
    if (cuda && strcmp(machine->huge_pages, "never") != 0)
        require_ratio(result, 5);
    else
        require_no_slower(result);

    /* The device's page tables for the memory cannot be avoided. */
    size_t page_tables = 2 * MIB + which->bytes / 128;
    if (!cuda && !isnan(result->device_bytes.xfer))
        require(result, "no device memory", result->device_bytes.xfer <= (double)page_tables);
}

static void judge_with_cores(const bench_machine *machine, const bench_case *which,
                             bench_result *result)
{
    switch (which->family) {
    case BENCH_COPY:
        judge_copy(which, result);
        break;
    case BENCH_FILL:
    case BENCH_BOX_FILL:
    case BENCH_DROP_IN:
        require_no_slower(result);
        break;
    case BENCH_STAGING:
        require(result, "<= 256 MiB", result->held_bytes <= (double)(256 * MIB));
        break;
    case BENCH_IDLE: /* 1% of one core: the driver's own threads wake now and then. */
        require(result, "< 2 ms", result->seconds.xfer < 2e-3);
        break;
    case BENCH_FIRST_ALLOC:
        judge_first_alloc(machine, which, result);
        break;
    case BENCH_REUSE:
        require(result, "< 1 us", result->seconds.xfer < MICROSECOND);
        break;
    case BENCH_BUSY_FREE: /* A tenth of the kernel's time. */
        require(result, "no wait", result->seconds.xfer < 5e-3);
        break;
    case BENCH_EXCESS:
        require(result, "<= 2 MiB", result->held_bytes <= (double)(2 * MIB));
        break;
    case BENCH_BOX:
        require_ratio(result, 4);
        break;
    case BENCH_NARROW:
        require(result, "50% plain", result->reference_share >= 0.5);
        break;
    case BENCH_SPARSE:
        require_ratio(result, which->dst == XFER_DEVICE ? 8 : 5);
        break;
    case BENCH_WIDE:
        require(result, "90% plain", result->reference_share >= 0.9);
        break;
    case BENCH_VOLUME:
    case BENCH_WRAPPED:
        require(result, "within 5% of plain", result->reference_share >= 1 / 1.05);
        break;
    case BENCH_LAYOUT:
        require(result, "70% plain", result->reference_share >= 0.7);
        break;
    case BENCH_BATCH:
        require_ratio(result, which->style == BENCH_VS_LOOP ? 20 : 10);
        break;
    case BENCH_SCRATCH:
        require(result, "each <= 256 MiB",
                fmax(result->held_bytes, result->scratch_bytes) <= (double)(256 * MIB));
        break;
    case BENCH_RANDOM:
        require_ratio(result, 3);
        break;
    case BENCH_BEHIND_KERNEL:
        if (machine->device.backend == XFER_BACKEND_CUDA)
            require(result, "< 1 ms", result->seconds.xfer < 1e-3);
        break;
    case BENCH_ACROSS:
        if (which->bytes >= 256 * MIB)
            require_ratio(result, 1.5);
        break;
    case BENCH_IDLE_CALL:
        require(result, "< 20 ns", result->seconds.xfer < 0.02 * MICROSECOND);
        break;
    case BENCH_SPAN:
        require(result, "within 5%",
                fabs(result->seconds.xfer / result->seconds.driver - 1) <= 0.05);
        break;
    case BENCH_COLD_START:
        require(result, "< 20 ms more", result->seconds.xfer - result->seconds.driver < 20e-3);
        break;
    case BENCH_WARM_ALLOC:
    case BENCH_WARM_COPY:
        require(result, "within 2x of later", result->reference_share >= 0.5);
        break;
    default:
        break;
    }
}

/* The cases whose targets do not follow the rule for copies. False for any other. */
static bool judge_apart(const bench_machine *machine, const bench_case *which, bench_result *result)
{
    bool shared = machine->device.features & XFER_FEATURE_SHARED_MEMORY;
    switch (which->family) {
    case BENCH_PLACEMENT:
    case BENCH_EDITS:
        if (which->family == BENCH_PLACEMENT)
            require(result, "within 10% of the best", bench_is_near_reference(result));
        else if (!shared && which->bytes >= 64 * MIB) /* Latency bounds a small frame. */
            require_ratio(result, 15);
        if (shared)
            require(result, "nothing copied", result->copied_bytes == 0);
        return true;
    case BENCH_CHOICE:
        require(result, "first", result->choices->scores[CHOICE_FIRST].met);
        require(result, "settled", result->choices->scores[CHOICE_SETTLED].met);
        return true;
    case BENCH_MANY_BUFFERS:
        require(result, "within 2x of 1000 live", result->reference_share >= 0.5);
        return true;
    case BENCH_MANY_THREADS:
        if (!bench_has_few_cores(machine))
            require(result, "one thread's rate", result->reference_share >= 1);
        return true;
    case BENCH_BUSY_CORES:
        if (bench_has_targets(machine))
            require(result, "< 1.5x slower", result->ratio > 1 / 1.5);
        return true;
    case BENCH_REFUSAL:
        require(result, "< 1 ms", result->seconds.xfer < 1e-3);
        return true;
    case BENCH_PLANNING:
        if (which->box.extent.y > 1)
            require(result, "< 1 us", result->seconds.xfer < MICROSECOND);
        else
            require(result, "< 200 ns", result->seconds.xfer < 0.2 * MICROSECOND);
        return true;
    default:
        return false;
    }
}

void bench_judge(const bench_machine *machine, const bench_case *which, bench_result *result)
{
    result->target[0] = '\0';
    result->met = false;
    /* A copy within the host is timed beside memcpy, which waits for no queue and is no driver. */
    bool within_host =
        which->family == BENCH_COPY && which->dst != XFER_DEVICE && which->src != XFER_DEVICE;
    if (judge_apart(machine, which, result) || !bench_has_targets(machine) || within_host)
        return;
    if (!bench_has_few_cores(machine))
        judge_with_cores(machine, which, result);
    else if (!isnan(result->rate.driver))
        require_no_slower(result);
    if (which->family == BENCH_RANDOM)
        require(result, "none slower", result->survey.slower == 0);
}
