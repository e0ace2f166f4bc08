/* Blends two arrays from malloc on the GPU, checks the result and prints the time. before.cu uses
 * cudart alone, and after.cu gives its allocations and copies to libxfer. */
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

enum { COUNT = 16 << 20, THREADS = 256, ROUNDS = 10 };
static const size_t BYTES = COUNT * sizeof(unsigned);

static void require(bool ok, const char *cause)
{
    if (!ok) {
        fprintf(stderr, "%s\n", cause);
        exit(EXIT_FAILURE);
    }
}

static void check(cudaError_t error)
{
    require(error == cudaSuccess, cudaGetErrorString(error));
}

static __host__ __device__ unsigned blended(unsigned x, unsigned y)
{
    return 3 * x + y;
}

static __global__ void blend_kernel(const unsigned *x, unsigned *y)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] = blended(x[i], y[i]);
}

static void blend(const unsigned *x, unsigned *y, cudaStream_t stream)
{
    unsigned *gpu_x, *gpu_y;
    check(cudaMalloc((void **)&gpu_x, BYTES));
    check(cudaMalloc((void **)&gpu_y, BYTES));
    check(cudaMemcpy(gpu_x, x, BYTES, cudaMemcpyHostToDevice));
    check(cudaMemcpyAsync(gpu_y, y, BYTES, cudaMemcpyHostToDevice, stream));

    blend_kernel<<<COUNT / THREADS, THREADS, 0, stream>>>(gpu_x, gpu_y);
    check(cudaGetLastError());

    check(cudaMemcpyAsync(y, gpu_y, BYTES, cudaMemcpyDeviceToHost, stream));
    check(cudaFree(gpu_x));
    check(cudaFree(gpu_y));

    check(cudaStreamSynchronize(stream));
}

static double timed_blend(const unsigned *x, unsigned *y, cudaStream_t stream)
{
    auto start = std::chrono::steady_clock::now();
    blend(x, y, stream);
    std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;
    return taken.count();
}

int main()
{
    cudaStream_t stream;
    check(cudaStreamCreate(&stream));
    unsigned *x = (unsigned *)malloc(BYTES), *y = (unsigned *)malloc(BYTES);
    require(x && y, "out of host memory");
    for (unsigned i = 0; i < COUNT; i++) {
        x[i] = i * 2654435761u;
        y[i] = ~i;
    }

    double first = timed_blend(x, y, stream), later = 0;
    for (int round = 1; round < ROUNDS; round++)
        later += timed_blend(x, y, stream) / (ROUNDS - 1);

    unsigned long long sum = 0;
    for (unsigned i = 0; i < COUNT; i++) {
        unsigned expected = ~i;
        for (int round = 0; round < ROUNDS; round++)
            expected = blended(x[i], expected);
        require(y[i] == expected, "the result differs from the CPU's");
        sum += y[i];
    }
    printf("result: matches the CPU, sum %llu\n", sum);
    printf("time: %.2f ms a call, after %.2f ms for the first\n", later, first);

    free(x);
    free(y);
    check(cudaStreamDestroy(stream));
}
