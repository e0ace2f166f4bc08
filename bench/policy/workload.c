#include "policy/workload.h"

#include "problem.h"
#include "session.h"

#include <string.h>

enum { STREAM_PLANES = 16, MIN_INNER = 4, PAGE_WORDS = 1024 };

/* The multiplications in a matrix product. Beyond them the matrix gets narrow instead of square. */
#define GPU_PRODUCTS ((size_t)1 << 32)
#define CPU_PRODUCTS ((size_t)1 << 22)

const char *const raw_kernel_names[BENCH_WORKLOADS] = {"stream", "stencil", "matmul", "generate"};

/* The largest power of two whose square is at most `words`. */
static size_t edge_of(size_t words)
{
    size_t edge = 1;
    while (4 * edge * edge <= words)
        edge *= 2;
    return edge;
}

workload workload_of(bench_workload kernel, size_t bytes, const xfer_device_info *device)
{
    size_t words = bytes / sizeof(uint32_t), width = edge_of(words);
    if (kernel == BENCH_STREAM) {
        width = STREAM_PLANES;
        words /= STREAM_PLANES;
    } else if (kernel == BENCH_MATMUL) {
        size_t products = device->features & XFER_FEATURE_GPU ? GPU_PRODUCTS : CPU_PRODUCTS;
        width = smaller(width, larger(MIN_INNER, products / words));
    }
    return (workload){
        .launch = {.kernel = kernel, .count = (uint32_t)words, .width = (uint32_t)width},
        .in_bytes = kernel == BENCH_GENERATE ? 0 : bytes,
        .out_bytes = words * sizeof(uint32_t),
        .input_use = kernel == BENCH_STREAM ? XFER_DEVICE_READS_ONCE : XFER_DEVICE_READS_OFTEN};
}

static uint32_t word_at(pattern input, uint32_t index)
{
    uint64_t pair = input.first + index / 2 * input.step;
    uint32_t words[2];
    memcpy(words, &pair, sizeof words);
    return words[index % 2];
}

static uint32_t expected(const raw_launch *launch, pattern in, uint32_t i)
{
    uint32_t count = launch->count, width = launch->width, sum = launch->seed;
    switch (launch->kernel) {
    case BENCH_STREAM:
        for (uint32_t plane = 0; plane < width; plane++)
            sum += word_at(in, plane * count + i);
        return sum;
    case BENCH_STENCIL:
        return sum + 4 * word_at(in, i) + word_at(in, (i - 1) % count) +
               word_at(in, (i + 1) % count) + word_at(in, (i - width) % count) +
               word_at(in, (i + width) % count);
    case BENCH_MATMUL:
        for (uint32_t k = 0; k < width; k++)
            sum += word_at(in, i / width * width + k) * word_at(in, k * width + i % width);
        return sum;
    default:
        return (i ^ launch->seed) * 2654435761U;
    }
}

void workload_check(const raw_launch *launch, pattern input, const uint32_t *out,
                    const char *culprit)
{
    /* The step is odd, so that the place within a page keeps changing. */
    for (uint32_t at = 0; at < launch->count + PAGE_WORDS && problem_none(); at += PAGE_WORDS - 3) {
        uint32_t i = (uint32_t)smaller(at, launch->count - 1);
        if (out[i] != expected(launch, input, i))
            problem_set(BENCH_FAILED, "%s gave a wrong result at word %u", culprit, (unsigned)i);
    }
}
