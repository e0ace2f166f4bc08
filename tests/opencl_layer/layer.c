#include "opencl_layer.h"

#include "nvidia.h"

#include <CL/cl_layer.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const cl_ulong discrete_memory = 4ULL << 30, discrete_max_buffer = 1ULL << 30,
                      nvidia_max_buffer = 3ULL << 30;

static const cl_icd_dispatch *below;
static bool discrete, nvidia, integrated, broken;

/* Relaxed throughout, so that watching a call does not order it against other threads. */
static atomic_long contexts, queues, mems, events, programs, kernels;
static atomic_long maps, transfers, failing_transfer, builds, sub_buffers_made, overtakings;
static atomic_uint build_delay_ms;
static _Atomic cl_map_flags last_map_flags;
static _Atomic(cl_command_queue) unflushed, unfinished;
static atomic_bool refuse_buffers, refuse_builds;

#define GET(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define SET(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)
#define ADD(variable, value) atomic_fetch_add_explicit(&(variable), value, memory_order_relaxed)

opencl_layer_state opencl_layer_get_state(void)
{
    return (opencl_layer_state){
        .contexts = GET(contexts),
        .queues = GET(queues),
        .mems = GET(mems),
        .events = GET(events),
        .programs = GET(programs),
        .kernels = GET(kernels),
        .builds = GET(builds),
        .sub_buffers_made = GET(sub_buffers_made),
        .maps = GET(maps),
        .transfers = GET(transfers),
        .overtakings = GET(overtakings),
        .last_map_flags = GET(last_map_flags),
        .unflushed = GET(unflushed) != NULL,
    };
}

void opencl_layer_refuse_buffers(bool on)
{
    SET(refuse_buffers, on);
}

void opencl_layer_refuse_builds(bool on)
{
    SET(refuse_builds, on);
}

void opencl_layer_delay_builds(unsigned milliseconds)
{
    SET(build_delay_ms, milliseconds);
}

void opencl_layer_fail_transfer(long nth)
{
    SET(failing_transfer, nth ? GET(transfers) + nth : 0);
}

/* ---- The disguise ---- */

static cl_int get_device_ids(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                             cl_device_id *devices, cl_uint *count)
{
    if (broken)
        return CL_OUT_OF_RESOURCES;
    cl_device_type shown = discrete || integrated ? CL_DEVICE_TYPE_GPU : CL_DEVICE_TYPE_CPU;
    if (!(type & (shown | CL_DEVICE_TYPE_DEFAULT)))
        return CL_DEVICE_NOT_FOUND;
    return below->clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, capacity, devices, count);
}

static cl_int answer(const void *fact, size_t bytes, size_t capacity, void *value, size_t *size_out)
{
    if (value && capacity < bytes)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, fact, bytes);
    if (size_out)
        *size_out = bytes;
    return CL_SUCCESS;
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                              size_t *size_out)
{
    if (nvidia && name == CL_DEVICE_NAME)
        return answer(NVIDIA_NAME, sizeof NVIDIA_NAME, size, value, size_out);
    if (nvidia && name == CL_DEVICE_EXTENSIONS)
        return answer(NVIDIA_EXTENSIONS, sizeof NVIDIA_EXTENSIONS, size, value, size_out);
    cl_int status = below->clGetDeviceInfo(device, name, size, value, size_out);
    if (status != CL_SUCCESS || !value || !(discrete || integrated))
        return status;
    if (name == CL_DEVICE_TYPE)
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    if (name == CL_DEVICE_HOST_UNIFIED_MEMORY)
        *(cl_bool *)value = integrated;
    if (name == CL_DEVICE_GLOBAL_MEM_SIZE && discrete)
        *(cl_ulong *)value = discrete_memory;
    if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE && discrete)
        *(cl_ulong *)value = nvidia ? nvidia_max_buffer : discrete_max_buffer;
    if (name == CL_DEVICE_VENDOR_ID && nvidia)
        *(cl_uint *)value = NVIDIA_VENDOR_ID;
    return status;
}

/* ---- Objects ---- */

static void *created(atomic_long *counter, void *object)
{
    ADD(*counter, object != NULL);
    return object;
}

static cl_int counted(atomic_long *counter, long change, cl_int status)
{
    ADD(*counter, status == CL_SUCCESS ? change : 0);
    return status;
}

#define COUNT_REFERENCES(Object, type, counter)                                                    \
    static cl_int retain_##counter(type object)                                                    \
    {                                                                                              \
        return counted(&(counter), 1, below->clRetain##Object(object));                            \
    }                                                                                              \
    static cl_int release_##counter(type object)                                                   \
    {                                                                                              \
        return counted(&(counter), -1, below->clRelease##Object(object));                          \
    }

COUNT_REFERENCES(Context, cl_context, contexts)
COUNT_REFERENCES(CommandQueue, cl_command_queue, queues)
COUNT_REFERENCES(MemObject, cl_mem, mems)
COUNT_REFERENCES(Event, cl_event, events)
COUNT_REFERENCES(Program, cl_program, programs)
COUNT_REFERENCES(Kernel, cl_kernel, kernels)

static cl_context create_context(const cl_context_properties *properties, cl_uint count,
                                 const cl_device_id *devices,
                                 void (*notify)(const char *, const void *, size_t, void *),
                                 void *user, cl_int *status)
{
    return created(&contexts,
                   below->clCreateContext(properties, count, devices, notify, user, status));
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *status)
{
    return created(&queues, below->clCreateCommandQueue(context, device, properties, status));
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t bytes, void *host,
                            cl_int *status)
{
    if (!GET(refuse_buffers))
        return created(&mems, below->clCreateBuffer(context, flags, bytes, host, status));
    if (status)
        *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    return NULL;
}

static void free_pages(cl_mem mem, void *pages)
{
    (void)mem;
    free(pages);
}

/* clCreateBufferNV, for the one thing that libxfer asks of it: a buffer in the host's memory. */
static cl_mem create_host_buffer(cl_context context, cl_mem_flags flags, cl_bitfield location,
                                 size_t bytes, void *host, cl_int *status)
{
    void *pages = NULL;
    if (location != NVIDIA_LOCATION_HOST || host || posix_memalign(&pages, NVIDIA_PAGE, bytes))
        abort();
    cl_mem mem = create_buffer(context, flags | CL_MEM_USE_HOST_PTR, bytes, pages, status);
    if (mem)
        below->clSetMemObjectDestructorCallback(mem, free_pages, pages);
    else
        free(pages);
    return mem;
}

static void *find_extension(cl_platform_id platform, const char *name)
{
    if (nvidia && strcmp(name, "clCreateBufferNV") == 0)
        return __extension__(void *) create_host_buffer;
    return below->clGetExtensionFunctionAddressForPlatform(platform, name);
}

static cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                                const void *region, cl_int *status)
{
    ADD(sub_buffers_made, 1);
    return created(&mems, below->clCreateSubBuffer(parent, flags, type, region, status));
}

static cl_event create_user_event(cl_context context, cl_int *status)
{
    return created(&events, below->clCreateUserEvent(context, status));
}

static cl_program create_program(cl_context context, cl_uint count, const char **sources,
                                 const size_t *lengths, cl_int *status)
{
    return created(&programs,
                   below->clCreateProgramWithSource(context, count, sources, lengths, status));
}

static cl_int build_program(cl_program program, cl_uint count, const cl_device_id *devices,
                            const char *options, void (*notify)(cl_program, void *), void *user)
{
    ADD(builds, 1);
    for (unsigned waited_ms = 0; waited_ms < GET(build_delay_ms); waited_ms++)
        usleep(1000);
    cl_int status = GET(refuse_builds)
                        ? CL_BUILD_PROGRAM_FAILURE
                        : below->clBuildProgram(program, count, devices, options, notify, user);
    ADD(builds, -1);
    return status;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *status)
{
    return created(&kernels, below->clCreateKernel(program, name, status));
}

/* ---- Commands ---- */

static cl_int enqueued(const cl_event *event, cl_int status)
{
    return counted(&events, event != NULL, status);
}

static bool admit_transfer(cl_command_queue queue, cl_bool blocking)
{
    cl_command_queue earlier = GET(unfinished);
    ADD(overtakings, earlier && earlier != queue);
    SET(unfinished, blocking ? NULL : queue);
    SET(unflushed, blocking ? NULL : queue);
    return ADD(transfers, 1) + 1 != GET(failing_transfer);
}

static cl_int read_buffer(cl_command_queue queue, cl_mem mem, cl_bool blocking, size_t offset,
                          size_t bytes, void *host, EVENT_PARAMETERS)
{
    if (!admit_transfer(queue, blocking))
        return CL_OUT_OF_RESOURCES;
    return enqueued(event, below->clEnqueueReadBuffer(queue, mem, blocking, offset, bytes, host,
                                                      EVENT_ARGUMENTS));
}

static cl_int write_buffer(cl_command_queue queue, cl_mem mem, cl_bool blocking, size_t offset,
                           size_t bytes, const void *host, EVENT_PARAMETERS)
{
    if (!admit_transfer(queue, blocking))
        return CL_OUT_OF_RESOURCES;
    if (nvidia && !blocking && nvidia_reads_at_once(host, bytes))
        return enqueued(
            event, nvidia_write_snapshot(below, queue, mem, offset, bytes, host, EVENT_ARGUMENTS));
    return enqueued(event, below->clEnqueueWriteBuffer(queue, mem, blocking, offset, bytes, host,
                                                       EVENT_ARGUMENTS));
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem src, cl_mem dst, size_t src_offset,
                          size_t dst_offset, size_t bytes, EVENT_PARAMETERS)
{
    if (!admit_transfer(queue, CL_FALSE))
        return CL_OUT_OF_RESOURCES;
    return enqueued(event, below->clEnqueueCopyBuffer(queue, src, dst, src_offset, dst_offset,
                                                      bytes, EVENT_ARGUMENTS));
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem mem, const void *pattern,
                          size_t pattern_bytes, size_t offset, size_t bytes, EVENT_PARAMETERS)
{
    if (!admit_transfer(queue, CL_FALSE) || (nvidia && offset + bytes >= NVIDIA_FILL_REACH))
        return CL_OUT_OF_RESOURCES;
    return enqueued(event, below->clEnqueueFillBuffer(queue, mem, pattern, pattern_bytes, offset,
                                                      bytes, EVENT_ARGUMENTS));
}

/* The origins, region and pitches of a Rect call. */
#define RECT_PARAMETERS                                                                            \
    const size_t *origin_a, const size_t *origin_b, const size_t *region, size_t row_a,            \
        size_t slice_a, size_t row_b, size_t slice_b
#define RECT_ARGUMENTS origin_a, origin_b, region, row_a, slice_a, row_b, slice_b

/* The real driver wraps round at 4 GiB, which is more than a buffer here can have. */
static bool is_too_far(const size_t *origin)
{
    return nvidia && origin[0] >= NVIDIA_FILL_REACH;
}

static cl_int read_rect(cl_command_queue queue, cl_mem mem, cl_bool blocking, RECT_PARAMETERS,
                        void *host, EVENT_PARAMETERS)
{
    if (!admit_transfer(queue, blocking) || is_too_far(origin_a))
        return CL_OUT_OF_RESOURCES;
    return enqueued(event, below->clEnqueueReadBufferRect(queue, mem, blocking, RECT_ARGUMENTS,
                                                          host, EVENT_ARGUMENTS));
}

static cl_int write_rect(cl_command_queue queue, cl_mem mem, cl_bool blocking, RECT_PARAMETERS,
                         const void *host, EVENT_PARAMETERS)
{
    if (!admit_transfer(queue, blocking) || is_too_far(origin_a))
        return CL_OUT_OF_RESOURCES;
    return enqueued(event, below->clEnqueueWriteBufferRect(queue, mem, blocking, RECT_ARGUMENTS,
                                                           host, EVENT_ARGUMENTS));
}

static cl_int copy_rect(cl_command_queue queue, cl_mem src, cl_mem dst, RECT_PARAMETERS,
                        EVENT_PARAMETERS)
{
    if (!admit_transfer(queue, CL_FALSE) || is_too_far(origin_a) || is_too_far(origin_b))
        return CL_OUT_OF_RESOURCES;
    return enqueued(
        event, below->clEnqueueCopyBufferRect(queue, src, dst, RECT_ARGUMENTS, EVENT_ARGUMENTS));
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint axes, const size_t *offset,
                     const size_t *global, const size_t *local, EVENT_PARAMETERS)
{
    if (!admit_transfer(queue, CL_FALSE))
        return CL_OUT_OF_RESOURCES;
    return enqueued(event, below->clEnqueueNDRangeKernel(queue, kernel, axes, offset, global, local,
                                                         EVENT_ARGUMENTS));
}

static void *map_buffer(cl_command_queue queue, cl_mem mem, cl_bool blocking, cl_map_flags flags,
                        size_t offset, size_t bytes, EVENT_PARAMETERS, cl_int *status)
{
    void *pointer = below->clEnqueueMapBuffer(queue, mem, blocking, flags, offset, bytes,
                                              EVENT_ARGUMENTS, status);
    if (nvidia && pointer)
        nvidia_note_map(pointer, bytes);
    SET(last_map_flags, flags);
    ADD(events, pointer && event);
    return created(&maps, pointer);
}

static cl_int unmap(cl_command_queue queue, cl_mem mem, void *pointer, EVENT_PARAMETERS)
{
    if (nvidia)
        nvidia_note_unmap(pointer);
    cl_int status = below->clEnqueueUnmapMemObject(queue, mem, pointer, EVENT_ARGUMENTS);
    return enqueued(event, counted(&maps, -1, status));
}

static cl_int migrate(cl_command_queue queue, cl_uint count, const cl_mem *objects,
                      cl_mem_migration_flags flags, EVENT_PARAMETERS)
{
    return enqueued(
        event, below->clEnqueueMigrateMemObjects(queue, count, objects, flags, EVENT_ARGUMENTS));
}

static cl_int marker(cl_command_queue queue, EVENT_PARAMETERS)
{
    return enqueued(event, below->clEnqueueMarkerWithWaitList(queue, EVENT_ARGUMENTS));
}

static cl_int barrier(cl_command_queue queue, EVENT_PARAMETERS)
{
    return enqueued(event, below->clEnqueueBarrierWithWaitList(queue, EVENT_ARGUMENTS));
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t size, void *value,
                                 size_t *size_out)
{
    if (nvidia && name == CL_PROFILING_COMMAND_QUEUED)
        name = CL_PROFILING_COMMAND_START;
    return below->clGetEventProfilingInfo(event, name, size, value, size_out);
}

static cl_command_queue flushed(cl_command_queue queue)
{
    if (GET(unflushed) == queue)
        SET(unflushed, NULL);
    return queue;
}

static cl_int flush(cl_command_queue queue)
{
    return below->clFlush(flushed(queue));
}

static cl_int finish(cl_command_queue queue)
{
    if (GET(unfinished) == queue)
        SET(unfinished, NULL);
    return below->clFinish(flushed(queue));
}

/* ---- The loader's side ---- */

cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                      size_t *param_value_size_ret)
{
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION)
        return CL_INVALID_VALUE;
    return answer(&version, sizeof version, param_value_size, param_value, param_value_size_ret);
}

static bool mode_is(const char *name)
{
    const char *mode = getenv("OPENCL_LAYER_MODE");
    return mode && strcmp(mode, name) == 0;
}

cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                   cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret)
{
    /* The loader forwards the entries that are left NULL. */
    static const cl_icd_dispatch dispatch = {
        .clGetDeviceIDs = get_device_ids,
        .clGetDeviceInfo = get_device_info,
        .clGetExtensionFunctionAddressForPlatform = find_extension,
        .clCreateContext = create_context,
        .clRetainContext = retain_contexts,
        .clReleaseContext = release_contexts,
        .clCreateCommandQueue = create_queue,
        .clRetainCommandQueue = retain_queues,
        .clReleaseCommandQueue = release_queues,
        .clCreateBuffer = create_buffer,
        .clCreateSubBuffer = create_sub_buffer,
        .clRetainMemObject = retain_mems,
        .clReleaseMemObject = release_mems,
        .clCreateUserEvent = create_user_event,
        .clRetainEvent = retain_events,
        .clReleaseEvent = release_events,
        .clCreateProgramWithSource = create_program,
        .clRetainProgram = retain_programs,
        .clReleaseProgram = release_programs,
        .clBuildProgram = build_program,
        .clCreateKernel = create_kernel,
        .clRetainKernel = retain_kernels,
        .clReleaseKernel = release_kernels,
        .clEnqueueReadBuffer = read_buffer,
        .clEnqueueWriteBuffer = write_buffer,
        .clEnqueueCopyBuffer = copy_buffer,
        .clEnqueueFillBuffer = fill_buffer,
        .clEnqueueReadBufferRect = read_rect,
        .clEnqueueWriteBufferRect = write_rect,
        .clEnqueueCopyBufferRect = copy_rect,
        .clEnqueueNDRangeKernel = launch,
        .clEnqueueMapBuffer = map_buffer,
        .clEnqueueUnmapMemObject = unmap,
        .clEnqueueMigrateMemObjects = migrate,
        .clEnqueueMarkerWithWaitList = marker,
        .clEnqueueBarrierWithWaitList = barrier,
        .clGetEventProfilingInfo = get_profiling_info,
        .clFlush = flush,
        .clFinish = finish,
    };
    const cl_uint entries = sizeof dispatch / sizeof dispatch.clFlush;

    below = target_dispatch;
    nvidia = mode_is("nvidia");
    discrete = nvidia || mode_is("discrete");
    integrated = mode_is("integrated");
    broken = mode_is("broken");
    if (nvidia)
        nvidia_cut_icd_list();
    *num_entries_ret = num_entries < entries ? num_entries : entries;
    *layer_dispatch_ret = &dispatch;
    return CL_SUCCESS;
}
