/* Memory that the application got from CUDA by itself. */
#include "app_cuda.h"
#include "fixture.h"
#include "test_memory.h"

bool cuda_memory_exists(memory_sort sort)
{
    int supported = 1;
    if (sort >= MEMORY_CUDA_REGISTERED)
        assert_cuda(cu.cuDeviceGetAttribute(&supported, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED,
                                            fixture.info.ordinal));
    return supported;
}

static void release(void *object)
{
    test_memory *memory = object;
    if (memory->registered)
        assert_cuda_in_context(cu.cuMemHostUnregister(memory->registered));
    else if (memory->sort == MEMORY_CUDA_PINNED)
        assert_cuda_in_context(cu.cuMemFreeHost(memory->pointer));
    else
        assert_cuda_in_context(cu.cuMemFree((CUdeviceptr)memory->pointer));
}

static void register_part(test_memory *memory)
{
    size_t bytes = memory->sort == MEMORY_CUDA_REGISTERED ? memory->bytes : memory->bytes / 4;
    size_t offset = memory->sort == MEMORY_CUDA_MIDDLE_REGISTERED ? bytes
                    : memory->sort == MEMORY_CUDA_TAIL_REGISTERED ? memory->bytes - bytes
                                                                  : 0;
    memory->registered = memory->host + offset;
    assert_cuda_in_context(cu.cuMemHostRegister(memory->registered, bytes, 0));
}

void cuda_memory_create(test_memory *memory)
{
    CUdeviceptr address = 0;
    if (memory->sort == MEMORY_CUDA_DEVICE)
        assert_cuda_in_context(cu.cuMemAlloc(&address, memory->bytes));
    else if (memory->sort == MEMORY_CUDA_MANAGED)
        assert_cuda_in_context(
            cu_extra.cuMemAllocManaged(&address, memory->bytes, CU_MEM_ATTACH_GLOBAL));
    else if (memory->sort == MEMORY_CUDA_PINNED)
        assert_cuda_in_context(cu.cuMemHostAlloc(&memory->pointer, memory->bytes, 0));
    else
        register_part(memory);
    if (address)
        memory->pointer = (void *)address;
    if (memory->sort != MEMORY_CUDA_DEVICE)
        memory->host = memory->pointer;
    defer(release, memory);
}

void cuda_memory_transfer(void *stream, const test_memory *memory, void *host, bool upload)
{
    CUdeviceptr address = (CUdeviceptr)memory->pointer;
    assert_cuda_in_context(upload ? cu.cuMemcpyHtoDAsync(address, host, memory->bytes, stream)
                                  : cu.cuMemcpyDtoHAsync(host, address, memory->bytes, stream));
}
