/* Allocation, registration, and what an address is. */
#include "internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef enum { DEVICE, MANAGED, PINNED, REGISTERED } region_type;

typedef struct region {
    struct region *next;
    region_type type;
    CUcontext context;
    size_t bytes;
    uintptr_t storage; /* The host's address too, except for DEVICE. */
    uintptr_t device;  /* An inaccessible mapping for DEVICE and REGISTERED, else `storage`. */
    bool pooled; /* From cuMemAllocAsync: it names no context, and peer access passes it by. */
} region;

/* The unused tail of each mapping keeps regions apart. */
enum { PAGE = 4096, GAP = PAGE, POISONED_BYTES = 64 * 1024 };

/* As on a discrete GPU, device memory shares no aligned block of this size with host memory. */
enum { DEVICE_BLOCK = 2 * 1024 * 1024 };

static region *regions;

static bool intersects(uintptr_t start, size_t size, uintptr_t address, size_t bytes)
{
    return address - start < size || start - address < bytes;
}

static region *find_by_device(uintptr_t address)
{
    region *found = regions;
    while (found && !intersects(found->device, found->bytes, address, 1))
        found = found->next;
    return found;
}

static region *find_by_host(uintptr_t address, size_t bytes)
{
    region *found = regions;
    while (found &&
           (found->type == DEVICE || !intersects(found->storage, found->bytes, address, bytes)))
        found = found->next;
    return found;
}

void *fake_device_range(CUdeviceptr address, size_t bytes)
{
    const region *found = find_by_device(address);
    if (!found || bytes > found->bytes - (address - found->device))
        return NULL;
    return (void *)(found->storage + (address - found->device));
}

void *fake_kernel_range(CUcontext context, CUdeviceptr address, size_t bytes)
{
    const region *found = find_by_device(address);
    if (found && found->type == DEVICE && !fake_can_reach(context, found->context))
        return NULL;
    if (found && found->pooled && context->device != found->context->device)
        return NULL;
    return fake_device_range(address, bytes);
}

bool fake_is_managed(CUdeviceptr address)
{
    const region *found = find_by_device(address);
    return found && found->type == MANAGED;
}

CUresult fake_host_range(const void *pointer, size_t bytes, bool *pageable)
{
    uintptr_t address = (uintptr_t)pointer;
    const region *found = find_by_host(address, 1);
    *pageable = !found;
    if (!found)
        return pointer && !find_by_device(address) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
    bool inside = bytes <= found->bytes - (address - found->storage);
    return inside ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static bool on_device(region_type type)
{
    return type == DEVICE || type == MANAGED;
}

static size_t free_device_bytes(void)
{
    return fake_config.memory_bytes - fake_current()->usage.device_bytes;
}

static size_t block_of(region_type type)
{
    return on_device(type) ? DEVICE_BLOCK : PAGE;
}

static size_t round_up(size_t value, size_t block)
{
    return (value + block - 1) / block * block;
}

/* Whole, aligned blocks. */
static uintptr_t map(region_type type, size_t bytes, int protection)
{
    size_t block = block_of(type);
    size_t kept = round_up(bytes + GAP, block);
    char *mapped = mmap(NULL, kept + block, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return 0;
    size_t lead = round_up((uintptr_t)mapped, block) - (uintptr_t)mapped;
    if (lead)
        munmap(mapped, lead);
    munmap(mapped + lead + kept, block - lead);
    return (uintptr_t)mapped + lead;
}

static void unmap(const region *gone, uintptr_t address)
{
    munmap((void *)(address - address % PAGE), round_up(gone->bytes + GAP, block_of(gone->type)));
}

static const region *add_region(region_type type, uintptr_t storage, size_t bytes)
{
    uintptr_t device = storage;
    if (type == DEVICE || type == REGISTERED) {
        device = map(type, bytes, PROT_NONE);
        if (!device)
            abort();
        device += storage % PAGE; /* Both addresses are aligned alike. */
    }
    region *added = fake_new(sizeof *added);
    *added = (region){regions, type, fake_current(), bytes, storage, device, false};
    fake_cuda_usage *usage = &added->context->usage;
    *(on_device(type) ? &usage->device_blocks : &usage->host_blocks) += 1;
    *(on_device(type) ? &usage->device_bytes : &usage->host_bytes) += bytes;
    return regions = added;
}

static void unlink_region(const region *gone)
{
    region **link = &regions;
    while (*link != gone)
        link = &(*link)->next;
    *link = gone->next;
    fake_cuda_usage *usage = &gone->context->usage;
    *(on_device(gone->type) ? &usage->device_blocks : &usage->host_blocks) -= 1;
    *(on_device(gone->type) ? &usage->device_bytes : &usage->host_bytes) -= gone->bytes;
}

static void unmap_region(region *gone)
{
    if (gone->device != gone->storage)
        unmap(gone, gone->device);
    if (gone->type != REGISTERED)
        unmap(gone, gone->storage);
    free(gone);
}

void fake_drop_memory(CUcontext context)
{
    for (region *next, *candidate = regions; candidate; candidate = next) {
        next = candidate->next;
        if (candidate->context == context) {
            unlink_region(candidate);
            unmap_region(candidate);
        }
    }
}

static CUresult allocate(region_type type, size_t bytes, CUdeviceptr *out)
{
    FAKE_TRY(fake_check_unsafe_call());
    if (!bytes)
        return CUDA_ERROR_INVALID_VALUE;
    if (bytes > (on_device(type) ? free_device_bytes() : PTRDIFF_MAX))
        return CUDA_ERROR_OUT_OF_MEMORY;
    uintptr_t storage = map(type, bytes, PROT_READ | PROT_WRITE);
    if (!storage)
        return CUDA_ERROR_OUT_OF_MEMORY;
    madvise((void *)storage, bytes, bytes < FAKE_SPARSE_BYTES ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    /* New memory is not zeroed. Spoiling only its start keeps large allocations cheap. */
    memset((void *)storage, 0xd5, bytes < POISONED_BYTES ? bytes : POISONED_BYTES);
    *out = add_region(type, storage, bytes)->device;
    return CUDA_SUCCESS;
}

/* Waits for the work of every context that can reach the memory. */
static CUresult release(region *gone)
{
    FAKE_TRY(fake_check_unsafe_call());
    /* Only a capture on a non-blocking stream is known to survive. */
    FAKE_TRY(fake_check_stream_work(gone->context->legacy));
    unlink_region(gone);
    for (unsigned i = 0; i < FAKE_MAX_CONTEXTS; i++) {
        CUcontext context = &fake_contexts[i];
        if (context->active && (gone->type != DEVICE || context == gone->context))
            fake_wait_context(context);
        else if (context->active && context->sticky)
            fake_quiesce(context); /* A real fault would have stopped a peer's copy at once. */
    }
    unmap_region(gone);
    return fake_health(fake_current());
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    *free = free_device_bytes();
    *total = fake_config.memory_bytes;
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    return allocate(DEVICE, bytesize, dptr);
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_use_stream(&hStream));
    FAKE_TRY(allocate(DEVICE, bytesize, dptr));
    find_by_device(*dptr)->pooled = true;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned int flags)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return CUDA_ERROR_INVALID_VALUE;
    return allocate(MANAGED, bytesize, dptr);
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    FAKE_CALL(FAKE_NEEDS_CONTEXT);
    region *found = find_by_device(dptr);
    if (!found || found->device != dptr || !on_device(found->type))
        return fake_misuse(CUDA_ERROR_INVALID_VALUE);
    return release(found);
}

/* The default pool keeps nothing, and freeing into it waits as cuMemFree does. */
CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool_out, CUdevice dev)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    if (dev < 0 || (unsigned)dev >= fake_config.devices)
        return CUDA_ERROR_INVALID_DEVICE;
    *pool_out = (CUmemoryPool)&fake_contexts[dev];
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attr, void *value)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    return pool && value && attr == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD ? CUDA_SUCCESS
                                                                      : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_use_stream(&hStream));
    region *found = find_by_device(dptr);
    if (!found || found->device != dptr || !on_device(found->type))
        return fake_misuse(CUDA_ERROR_INVALID_VALUE);
    return release(found);
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned int Flags)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    if (Flags & ~(unsigned)(CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP |
                            CU_MEMHOSTALLOC_WRITECOMBINED))
        return CUDA_ERROR_INVALID_VALUE;
    CUdeviceptr address = 0;
    FAKE_TRY(allocate(PINNED, bytesize, &address));
    *pp = (void *)address;
    return CUDA_SUCCESS;
}

static CUresult release_host(const void *pointer, region_type type, CUresult if_unknown)
{
    region *found = find_by_host((uintptr_t)pointer, 1);
    if (!found || found->type != type)
        return fake_misuse(if_unknown);
    return found->storage == (uintptr_t)pointer ? release(found)
                                                : fake_misuse(CUDA_ERROR_INVALID_VALUE);
}

CUresult cuMemFreeHost(void *p)
{
    FAKE_CALL(FAKE_NEEDS_CONTEXT);
    return release_host(p, PINNED, CUDA_ERROR_INVALID_VALUE);
}

/* Whether every page is mapped, and for writing if that is wanted. */
static bool is_mapped(uintptr_t start, size_t bytes, bool for_writing)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        abort();
    uintptr_t low = 0;
    uintptr_t high = 0;
    uintptr_t next = start;
    char mode[5];
    /* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers. */
    while (next - start < bytes && fscanf(maps, "%lx-%lx %4s%*[^\n]", &low, &high, mode) == 3)
        if (low <= next && next < high && mode[0] == 'r' && (!for_writing || mode[1] == 'w'))
            next = high;
    fclose(maps);
    return next - start >= bytes;
}

/* Ranges are exact to the byte: any overlap is refused, and neighbours may share a page. */
CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned int Flags)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(fake_check_unsafe_call());
    if (fake_config.no_register ||
        Flags & ~(unsigned)(CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP |
                            CU_MEMHOSTREGISTER_READ_ONLY))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!p || !bytesize)
        return CUDA_ERROR_INVALID_VALUE;
    const region *taken = find_by_host((uintptr_t)p, bytesize);
    if (taken)
        return taken->type == REGISTERED ? CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED
                                         : CUDA_ERROR_INVALID_VALUE;
    if (!is_mapped((uintptr_t)p, bytesize, !(Flags & CU_MEMHOSTREGISTER_READ_ONLY)))
        return CUDA_ERROR_INVALID_VALUE;
    add_region(REGISTERED, (uintptr_t)p, bytesize);
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p)
{
    FAKE_CALL(FAKE_NEEDS_CONTEXT);
    return release_host(p, REGISTERED, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned int Flags)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    const region *found = find_by_host((uintptr_t)p, 1);
    if (Flags || !found || on_device(found->type))
        return CUDA_ERROR_INVALID_VALUE;
    *pdptr = found->device + ((uintptr_t)p - found->storage);
    return CUDA_SUCCESS;
}

/* `start` is the region's first address in the space that the caller asked about. */
static CUresult describe(const region *found, uintptr_t start, size_t offset,
                         CUpointer_attribute attribute, void *out)
{
    bool known = found->context;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)out = found->pooled ? NULL : found->context;
        break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)out = !known                   ? 0
                           : on_device(found->type) ? CU_MEMORYTYPE_DEVICE
                                                    : CU_MEMORYTYPE_HOST;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        *(CUdeviceptr *)out = found->device + offset;
        break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        *(void **)out = found->type == DEVICE ? NULL : (void *)(found->storage + offset);
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)out = found->type == MANAGED;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)out = known ? found->context->device : CU_DEVICE_INVALID;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)out = start;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)out = found->bytes;
        break;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned int numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    FAKE_CALL(FAKE_NEEDS_INIT);
    static const region unknown;
    const region *by_host = find_by_host(ptr, 1);
    const region *found = by_host ? by_host : find_by_device(ptr);
    if (!found)
        found = &unknown;
    uintptr_t start = by_host ? found->storage : found->device;
    for (unsigned i = 0; i < numAttributes; i++)
        FAKE_TRY(describe(found, start, start ? ptr - start : 0, attributes[i], data[i]));
    return CUDA_SUCCESS;
}
