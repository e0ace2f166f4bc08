/* Lets one kernel source suit nvcc, the OpenCL driver and the C compiler. The driver gets this
 * file's text in front of the kernel's. ENTRY is defined only where there is a device to enter. */
#ifndef EXAMPLES_DIALECT_H
#define EXAMPLES_DIALECT_H

#if defined(__OPENCL_VERSION__)
#define ENTRY __kernel
#define FUNCTION static inline
#define GLOBAL __global
#define SHARED __local
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GLOBAL_X ((unsigned)get_global_id(0))
#define GRID_THREADS_X ((unsigned)get_global_size(0))
#define LOCAL_X ((unsigned)get_local_id(0))
#define LOCAL_Y ((unsigned)get_local_id(1))
#define GROUP_X ((unsigned)get_group_id(0))
#define GROUP_Y ((unsigned)get_group_id(1))
#define GROUP_Z ((unsigned)get_group_id(2))
#elif defined(__CUDACC__)
#define ENTRY static __global__
#define FUNCTION static __device__ inline
#define GLOBAL
#define SHARED __shared__
#define BARRIER() __syncthreads()
#define GLOBAL_X (blockIdx.x * blockDim.x + threadIdx.x)
#define GRID_THREADS_X (gridDim.x * blockDim.x)
#define LOCAL_X threadIdx.x
#define LOCAL_Y threadIdx.y
#define GROUP_X blockIdx.x
#define GROUP_Y blockIdx.y
#define GROUP_Z blockIdx.z
#else
#define FUNCTION static inline
#define GLOBAL
#endif

#endif
