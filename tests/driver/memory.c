/* Allocation, registration, pointer attributes, and the copies that are refused. */
#include "behaviour.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MAPPED = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP };

static void bad_allocations_and_frees_are_refused(void)
{
    CUdeviceptr other = 0;
    size_t spare = 0, total = 0;
    OK(cuMemGetInfo(&spare, &total));
    FAILS(cuMemAlloc(&other, 0), INVALID_VALUE);
    FAILS(cuMemAlloc(&other, 2 * total), OUT_OF_MEMORY);
    FAILS(cuMemFree(device + KIB), INVALID_VALUE);
    FAILS(cuMemFree((uintptr_t)pageable), INVALID_VALUE);
    FAILS(cuMemFreeHost(pageable), INVALID_VALUE);
    OK(cuMemAlloc(&other, 1));
    EXPECT(other % 256, 0);
    OK(cuMemFree(other));
    FAILS(cuMemFree(other), INVALID_VALUE);
}

static void the_host_cannot_read_device_memory(void)
{
    int ends[2];
    EXPECT(pipe(ends), 0);
    EXPECT(write(ends[1], (void *)device, 1) < 0 ? errno : 0, EFAULT);
    close(ends[0]);
    close(ends[1]);
}

static void registrations_are_exact_to_the_byte(void)
{
    CUdeviceptr address = 0, later = 0;
    uint8_t *first = pageable + 100, *second = first + 1000;
    FAILS(cuMemHostRegister(first, 0, MAPPED), INVALID_VALUE);
    FAILS(cuMemHostUnregister(first), HOST_MEMORY_NOT_REGISTERED);
    FAILS(cuMemHostGetDevicePointer(&address, first, 0), INVALID_VALUE);
    OK(cuMemHostRegister(first, 1000, MAPPED));
    FAILS(cuMemHostRegister(first, 1000, MAPPED), HOST_MEMORY_ALREADY_REGISTERED);
    FAILS(cuMemHostRegister(second - 1, 1000, MAPPED), HOST_MEMORY_ALREADY_REGISTERED);
    FAILS(cuMemHostRegister(pageable, MIB, MAPPED), HOST_MEMORY_ALREADY_REGISTERED);
    FAILS(cuMemHostUnregister(first + 1), INVALID_VALUE);
    OK(cuMemHostGetDevicePointer(&address, first, 0));
    OK(cuMemHostGetDevicePointer(&later, first + 999, 0));
    EXPECT(later - address, 999);
    FAILS(cuMemHostGetDevicePointer(&later, second, 0), INVALID_VALUE);

    OK(cuMemHostRegister(second, 1000, MAPPED));
    OK(cuMemHostUnregister(first));
    second[999] = 7;
    OK(cuMemcpyHtoD(device, second, 1000));
    EXPECT(byte_at(device + 999), 7);
    OK(cuMemHostUnregister(second));
}

static void some_memory_cannot_be_registered(void)
{
    FAILS(cuMemHostRegister(pinned, BYTES, MAPPED), INVALID_VALUE);
    void *fixed = mmap(NULL, MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FAILS(cuMemHostRegister(fixed, MIB, MAPPED), INVALID_VALUE);
    OK(cuMemHostRegister(fixed, MIB, MAPPED | CU_MEMHOSTREGISTER_READ_ONLY));
    OK(cuMemcpyHtoD(device, fixed, MIB));
    OK(cuMemHostUnregister(fixed));
    EXPECT(mprotect(fixed, MIB, PROT_NONE), 0);
    FAILS(cuMemHostRegister(fixed, MIB, MAPPED), INVALID_VALUE);
    munmap(fixed, MIB);
}

static void copies_past_an_allocation_are_refused(void)
{
    FAILS(cuMemcpyHtoD(device + BYTES - 1, pageable, 2), INVALID_VALUE);
    FAILS(cuMemcpyDtoHAsync(pinned, device + BYTES - 1, 2, blocking), INVALID_VALUE);
    FAILS(cuMemcpyHtoDAsync(device, pinned + BYTES - 1, 2, blocking), INVALID_VALUE);
    FAILS(cuMemcpyDtoDAsync(device, device + BYTES - 1, 2, blocking), INVALID_VALUE);
    FAILS(cuMemsetD8Async(device + BYTES - 1, 0, 2, blocking), INVALID_VALUE);
    FAILS(cuMemsetD16Async(device + 1, 0, 1, blocking), INVALID_VALUE);
    FAILS(cuMemsetD32Async(device + 2, 0, 1, blocking), INVALID_VALUE);
    OK(cuMemcpyHtoDAsync(device, pageable, 0, blocking));
    OK(cuMemsetD8Async(device, 0, 0, blocking));
}

static void a_copy_that_starts_in_a_registration_must_end_in_it(void)
{
    const size_t part = 256 * KIB;
    uint8_t *middle = pageable + part;
    OK(cuMemHostRegister(middle, part, MAPPED));
    FAILS(cuMemcpyHtoDAsync(device, middle, 2 * part, blocking), INVALID_VALUE);
    FAILS(cuMemcpyDtoHAsync(middle, device, part + 1, blocking), INVALID_VALUE);
    OK(cuMemcpyHtoDAsync(device, pageable, 2 * part, blocking));
    OK(cuMemcpyHtoDAsync(device, pageable, 3 * part, blocking));
    OK(cuMemcpyDtoHAsync(pageable, device, 3 * part, blocking));
    OK(cuMemHostRegister(middle + part, part, MAPPED));
    FAILS(cuMemcpyHtoDAsync(device, middle, 2 * part, blocking), INVALID_VALUE);
    settle();
    OK(cuMemHostUnregister(middle));
    OK(cuMemHostUnregister(middle + part));
}

static void boxes_follow_their_pitches(void)
{
    const CUDA_MEMCPY3D good = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                                .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                .srcHost = pinned,
                                .dstDevice = device,
                                .srcPitch = 1001,
                                .dstPitch = 513,
                                .srcHeight = 3,
                                .dstHeight = 2,
                                .WidthInBytes = 500,
                                .Height = 2,
                                .Depth = 2};
    const size_t last = 3 * 513 + 499;
    pinned[4 * 1001 + 499] = 7;
    OK(cuMemcpy3DAsync(&good, blocking));
    EXPECT(byte_at(device + last), 7);

    CUDA_MEMCPY3D within = good, narrow = good, low = good, at_end = good, past_end = good;
    within.srcMemoryType = CU_MEMORYTYPE_DEVICE;
    within.srcDevice = device + MIB + 1;
    OK(cuMemcpy3DAsync(&within, blocking));
    EXPECT(byte_at(device + last), 0);
    narrow.dstPitch = 499;
    FAILS(cuMemcpy3DAsync(&narrow, blocking), INVALID_VALUE);
    low.srcHeight = 1;
    FAILS(cuMemcpy3DAsync(&low, blocking), INVALID_VALUE);
    at_end.dstDevice = device + BYTES - last - 1;
    OK(cuMemcpy3DAsync(&at_end, blocking));
    past_end.dstDevice = at_end.dstDevice + 1;
    FAILS(cuMemcpy3DAsync(&past_end, blocking), INVALID_VALUE);
}

typedef struct {
    unsigned type, managed;
    int ordinal;
    CUdeviceptr start;
    size_t bytes;
    void *host;
    CUcontext context;
} facts;

static facts facts_of(uintptr_t address)
{
    facts f = {0};
    CUpointer_attribute which[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,    CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
        CU_POINTER_ATTRIBUTE_RANGE_SIZE,     CU_POINTER_ATTRIBUTE_HOST_POINTER,
        CU_POINTER_ATTRIBUTE_CONTEXT};
    void *values[] = {&f.type, &f.managed, &f.ordinal, &f.start, &f.bytes, &f.host, &f.context};
    OK(cuPointerGetAttributes(sizeof which / sizeof *which, which, values, address));
    return f;
}

static void expect_allocation(uintptr_t start, size_t bytes, CUmemorytype type, bool managed)
{
    facts last = facts_of(start + bytes - 1);
    EXPECT(last.type, type);
    EXPECT(last.managed, managed);
    EXPECT(last.ordinal, 0);
    EXPECT(last.start - start, 0);
    EXPECT(last.bytes, bytes);
    EXPECT(last.host, managed || type == CU_MEMORYTYPE_HOST ? start + bytes - 1 : 0);
    EXPECT(last.context, primary);
    EXPECT(facts_of(start + bytes).type, 0);
}

enum { ODD = 5000 };

static void device_pointers_describe_their_allocation(void)
{
    CUdeviceptr address = 0;
    OK(cuMemAlloc(&address, ODD));
    expect_allocation(address, ODD, CU_MEMORYTYPE_DEVICE, false);
    OK(cuMemFree(address));
    EXPECT(facts_of(address).type, 0);
}

static void managed_pointers_describe_their_allocation(void)
{
    CUdeviceptr address = 0;
    OK(cuMemAllocManaged(&address, ODD, CU_MEM_ATTACH_GLOBAL));
    expect_allocation(address, ODD, CU_MEMORYTYPE_DEVICE, true);
    FAILS(cuMemHostRegister((void *)address, ODD, MAPPED), INVALID_VALUE);
    OK(cuMemFree(address));
}

static void stream_ordered_memory_belongs_to_no_context(void)
{
    CUdeviceptr address = 0;
    OK(cuMemAllocAsync(&address, ODD, independent));
    OK(cuStreamSynchronize(independent));
    EXPECT(facts_of(address + 1).type, CU_MEMORYTYPE_DEVICE);
    EXPECT(facts_of(address + 1).context, NULL);
    OK(cuMemFree(address));
}

static void pinned_pointers_describe_their_allocation(void)
{
    void *host = NULL;
    CUdeviceptr address = 0;
    OK(cuMemHostAlloc(&host, ODD, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP));
    expect_allocation((uintptr_t)host, ODD, CU_MEMORYTYPE_HOST, false);
    OK(cuMemHostGetDevicePointer(&address, host, 0));
    EXPECT(address, host);
    OK(cuMemFreeHost(host));
}

static void registered_pointers_describe_their_registration(void)
{
    uint8_t *start = pageable + 100;
    OK(cuMemHostRegister(start, ODD, MAPPED));
    expect_allocation((uintptr_t)start, ODD, CU_MEMORYTYPE_HOST, false);
    EXPECT(facts_of((uintptr_t)start - 1).type, 0);
    OK(cuMemHostUnregister(start));
    EXPECT(facts_of((uintptr_t)start).type, 0);
}

static void pointers_are_described_without_a_context(void)
{
    OK(cuCtxPopCurrent(NULL));
    EXPECT(facts_of(device).type, CU_MEMORYTYPE_DEVICE);
    EXPECT(facts_of(device).context, primary);
    EXPECT(facts_of((uintptr_t)pinned).host, pinned);
    EXPECT(facts_of((uintptr_t)pageable).type, 0);
    OK(cuCtxPushCurrent(primary));
}

const behaviour memory_cases[] = {
    CASE(bad_allocations_and_frees_are_refused),
    CASE(the_host_cannot_read_device_memory),
    CASE(registrations_are_exact_to_the_byte),
    CASE(some_memory_cannot_be_registered),
    CASE(copies_past_an_allocation_are_refused),
    CASE(a_copy_that_starts_in_a_registration_must_end_in_it),
    CASE(boxes_follow_their_pitches),
    CASE(device_pointers_describe_their_allocation),
    CASE(managed_pointers_describe_their_allocation),
    CASE(stream_ordered_memory_belongs_to_no_context),
    CASE(pinned_pointers_describe_their_allocation),
    CASE(registered_pointers_describe_their_registration),
    CASE(pointers_are_described_without_a_context),
    {0},
};
