/* What an application might do with its buffers. One source for CUDA and OpenCL C 1.2.
 * Each thread makes one word of `out`; there are `count` of them. Arithmetic wraps, so that results
 * are exact. */

#ifdef __CUDACC__
#define WORKLOAD(name)                                                                             \
    extern "C" __global__ void name(const unsigned *in, unsigned *out, unsigned count,             \
                                    unsigned width, unsigned seed)
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)
#else
#define WORKLOAD(name)                                                                             \
    __kernel void name(__global const unsigned *in, __global unsigned *out, unsigned count,        \
                       unsigned width, unsigned seed)
#define THREAD ((unsigned)get_global_id(0))
#endif

/* Adds up `width` planes, and so reads each word once. */
WORKLOAD(stream)
{
    unsigned i = THREAD, sum = seed;
    for (unsigned plane = 0; plane < width; plane++)
        sum += in[plane * count + i];
    out[i] = sum;
}

/* Five points, in rows of `width`. The image wraps round; `count` is a power of two. */
WORKLOAD(stencil)
{
    unsigned i = THREAD, mask = count - 1;
    out[i] = seed + 4 * in[i] + in[(i - 1) & mask] + in[(i + 1) & mask] + in[(i - width) & mask] +
             in[(i + width) & mask];
}

/* A matrix with rows of `width`, times the square that its first rows make. */
WORKLOAD(matmul)
{
    unsigned i = THREAD, column = i % width, row = i - column, sum = seed;
    for (unsigned k = 0; k < width; k++)
        sum += in[row + k] * in[k * width + column];
    out[i] = sum;
}

/* Has no input. */
WORKLOAD(generate)
{
    unsigned i = THREAD;
    out[i] = (i ^ seed) * 2654435761U;
}
