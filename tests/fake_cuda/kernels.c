/* Modules, and libxfer's kernels run from their source, one group after another. */
#include "internal.h"

#include "kernels/launch.h"

#include <stdlib.h>
#include <string.h>

static _Thread_local xf_u64 group, groups;
#define XF_GROUP group
#define XF_GROUPS groups
#include "kernels/kernels.cl" /* NOLINT(bugprone-suspicious-include) */

typedef void kernel_code(target dst, source src, source table, xf_launch p);

#define ENTRY(name) {#name, name},
static const struct {
    const char *name;
    kernel_code *code;
} entries[] = {XF_KERNELS(ENTRY)};
#undef ENTRY

enum { ENTRIES = sizeof entries / sizeof *entries };

struct CUfunc_st {
    CUmodule module;
    kernel_code *code;
};

/* Never freed, so that a stale handle is always recognised. */
struct CUmod_st {
    CUmodule next;
    CUcontext context;
    unsigned resets; /* the context's, at creation */
    bool unloaded;
    struct CUfunc_st functions[ENTRIES];
};

typedef struct {
    CUcontext context;
    kernel_code *code;
    unsigned groups;
    xf_launch arguments;
} launch;

static CUmodule all_modules;

static CUresult check_module(CUmodule module)
{
    if (!module || module->unloaded || module->context != fake_current() ||
        module->resets != module->context->resets)
        return fake_misuse(CUDA_ERROR_INVALID_HANDLE);
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    const uint32_t fatbin_magic = 0xba55ed50;
    if (!image || memcmp(image, &fatbin_magic, sizeof fatbin_magic) != 0)
        return CUDA_ERROR_INVALID_IMAGE;
    if (fake_config.no_kernels)
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    FAKE_TRY(fake_wait_context(fake_current()));
    CUmodule loaded = fake_new(sizeof *loaded);
    loaded->context = fake_current();
    loaded->resets = loaded->context->resets;
    loaded->context->usage.modules++;
    loaded->next = all_modules;
    *module = all_modules = loaded;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    FAKE_CALL(FAKE_NEEDS_CONTEXT);
    FAKE_TRY(check_module(hmod));
    hmod->unloaded = true;
    hmod->context->usage.modules--;
    return fake_wait_context(hmod->context);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(check_module(hmod));
    for (size_t i = 0; i < ENTRIES; i++) {
        if (strcmp(name, entries[i].name) == 0) {
            hmod->functions[i] = (struct CUfunc_st){hmod, entries[i].code};
            *hfunc = &hmod->functions[i];
            return fake_wait_context(hmod->context);
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
                        unsigned int gridDimZ, unsigned int blockDimX, unsigned int blockDimY,
                        unsigned int blockDimZ, unsigned int sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra)
{
    FAKE_CALL(FAKE_NEEDS_HEALTH);
    FAKE_TRY(check_module(f ? f->module : NULL));
    FAKE_TRY(fake_use_stream(&hStream));
    bool grid_fits = gridDimX && gridDimX <= INT32_MAX && gridDimY == 1 && gridDimZ == 1;
    bool group_fits = blockDimX == XF_GROUP_THREADS && blockDimY == 1 && blockDimZ == 1;
    if (!grid_fits || !group_fits || sharedMemBytes || extra || !kernelParams)
        return fake_misuse(CUDA_ERROR_INVALID_VALUE);
    enum { POINTERS = 3 };
    for (size_t i = 0; i < POINTERS; i++)
        if (*(void **)kernelParams[i])
            return fake_misuse(CUDA_ERROR_INVALID_VALUE);

    launch *call = fake_new(sizeof *call);
    *call = (launch){fake_current(), f->code, gridDimX, *(xf_launch *)kernelParams[POINTERS]};
    fake_submit(hStream, (fake_op){.type = FAKE_OP_KERNEL, .src = call, .owns_src = true});
    return CUDA_SUCCESS;
}

/* Turns a device address into that of its storage. Faults the context unless the bytes around it
 * lie in one allocation. */
static bool translate(CUcontext context, xf_u64 *address, size_t below, size_t above)
{
    fake_lock();
    char *storage = fake_kernel_range(context, *address - below, below + above);
    if (!storage)
        context->sticky = CUDA_ERROR_ILLEGAL_ADDRESS;
    fake_unlock();
    *address = (uintptr_t)storage + below;
    return storage;
}

static bool translate_side(launch *call, xf_u64 *address, const xf_i64 *strides)
{
    const xf_launch *p = &call->arguments;
    size_t below = 0, above = p->run;
    for (size_t axis = 0; axis < p->axes; axis++)
        *(strides[axis] < 0 ? &below : &above) +=
            (p->extent[axis] - 1) * (size_t)llabs(strides[axis]);
    return translate(call->context, address, below, above);
}

static void run_groups(const launch *call)
{
    groups = call->groups;
    for (group = 0; group < groups; group++)
        call->code(NULL, NULL, NULL, call->arguments);
}

static bool translate_rows(const launch *call, const xf_piece *piece, xf_u64 *first, int step)
{
    size_t spread = (piece->rows - 1) * (size_t)llabs(step);
    size_t below = step < 0 ? spread : 0;
    return translate(call->context, first, below, spread - below + piece->bytes);
}

/* The table is device memory like any other, so it is read when the kernel runs. */
static void run_pieces(launch *call)
{
    xf_launch *p = &call->arguments;
    size_t table_bytes = p->count * sizeof(xf_piece);
    if (!table_bytes || !translate(call->context, &p->table, 0, table_bytes))
        return;
    xf_piece *pieces = memcpy(fake_new(table_bytes), (void *)(uintptr_t)p->table, table_bytes);
    bool valid = true;
    for (xf_piece *piece = pieces; valid && piece < pieces + p->count; piece++) {
        piece->dst += p->dst;
        piece->src += p->src;
        valid = translate_rows(call, piece, &piece->dst, piece->dst_step) &&
                translate_rows(call, piece, &piece->src, piece->src_step);
    }
    *p = (xf_launch){.table = (uintptr_t)pieces, .count = p->count, .units = p->units};
    if (valid)
        run_groups(call);
    free(pieces);
}

void fake_perform_kernel(const fake_op *op)
{
    launch call = *(const launch *)op->src;
    xf_launch *p = &call.arguments;
    if (call.code == xf_pieces)
        run_pieces(&call);
    else if (translate_side(&call, &p->dst, p->dst_stride) &&
             translate_side(&call, &p->src, p->src_stride))
        run_groups(&call);
}
