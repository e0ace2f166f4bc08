/* Where pinned memory and workers go, by libxfer's account and by the kernel's. */
#include "app_cuda.h"
#include "fixture.h"
#include "machine.h"
#include "process.h"
#include "runner.h"

#include <dlfcn.h>
#include <glob.h>
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <xfer/cuda.h>

#define BYTES (8 * MIB)

/* For the memory at `ptr`, or with NULL for this thread; -1 where that is forbidden. */
static int policy_of(const void *ptr)
{
    int mode = -1;
    syscall(SYS_get_mempolicy, &mode, NULL, 0UL, ptr, ptr ? (unsigned long)MPOL_F_ADDR : 0UL);
    return mode;
}

static bool may_place(void)
{
    return has_two_cpus() && policy_of(NULL) == MPOL_DEFAULT;
}

static bool has_one_node(void)
{
    return access("/sys/devices/system/node/node1", F_OK) != 0;
}

static bool hwloc_is_loaded(void)
{
    return dlopen("libhwloc.so.15", RTLD_LAZY | RTLD_NOLOAD) != NULL;
}

/* Makes a pinned buffer and passes it through the device to pageable memory, with workers. */
static xfer_buffer *use(xfer_device *device)
{
    xfer_buffer *pinned, *gpu;
    xfer_buffer_desc desc = {.device = device, .kind = XFER_PINNED, .bytes = BYTES};
    assert_ok(xfer_buffer_create(&desc, &pinned));
    desc.kind = XFER_DEVICE;
    assert_ok(xfer_buffer_create(&desc, &gpu));
    static char back[BYTES];
    static int round;
    memset(xfer_host_ptr(pinned), ++round, BYTES);
    assert_ok(xfer_copy(xfer_view_of(gpu), xfer_view_of(pinned)));
    assert_ok(xfer_copy(xfer_view_bytes(back, BYTES), xfer_view_of(gpu)));
    assert_int_equal(memcmp(back, xfer_host_ptr(pinned), BYTES), 0);
    xfer_free(gpu);
    return pinned;
}

static xfer_device *use_first_gpu(void)
{
    xfer_device *device = new_device("cuda:0");
    free_later(use(device));
    return device;
}

static void assert_report(xfer_device *device, int node, bool memory, bool workers,
                          const char *detail)
{
    xfer_device_info info;
    assert_ok(xfer_device_get_info(device, &info));
    if (info.numa_node != node || info.numa_memory != memory || info.numa_workers != workers ||
        !strstr(info.numa_detail, detail) || !*detail != !*info.numa_detail)
        fail_test("node %d, memory %d, workers %d, \"%s\"; expected %d, %d, %d, \"%s\"",
                  info.numa_node, info.numa_memory, info.numa_workers, info.numa_detail, node,
                  memory, workers, detail);
}

static bool is_worker(const char *comm_path)
{
    char name[32] = "";
    FILE *file = fopen(comm_path, "r");
    bool read = file && fgets(name, sizeof name, file);
    if (file)
        fclose(file);
    return read && strcmp(name, "xfer-worker\n") == 0;
}

static void assert_runs_on(pid_t thread, socket_choice socket)
{
    cpu_set_t actual, expected = socket_cpus(socket);
    require(sched_getaffinity(thread, sizeof actual, &actual) == 0);
    require(CPU_EQUAL(&actual, &expected));
}

static void assert_workers_on(socket_choice socket)
{
    assert_eventually(count_workers().count > 0);
    glob_t threads;
    require(glob("/proc/self/task/*/comm", 0, NULL, &threads) == 0);
    for (char **path = threads.gl_pathv; *path; path++)
        if (is_worker(*path))
            assert_runs_on((pid_t)strtol(*path + strlen("/proc/self/task/"), NULL, 10), socket);
    globfree(&threads);
}

static void memory_and_workers_go_to_the_gpu(void)
{
    make_machine(REAL_SOCKET, OTHER_SOCKET);
    xfer_device *device = new_device("cuda:0");
    require(!hwloc_is_loaded());
    assert_report(device, socket_node(REAL_SOCKET), false, false, "no pinned memory yet");
    assert_int_equal(policy_of(xfer_host_ptr(free_later(use(device)))), MPOL_PREFERRED);
    assert_report(device, socket_node(REAL_SOCKET), true, true, "");
    assert_workers_on(REAL_SOCKET);

    assert_runs_on(0, NO_SOCKET);
    assert_int_equal(policy_of(NULL), MPOL_DEFAULT);
    assert_int_equal(policy_of(xfer_host_ptr(new_buffer(XFER_PAGEABLE, BYTES))), MPOL_DEFAULT);
}

static void the_thread_keeps_no_policy_after_the_driver_allocates(void)
{
    setenv("FAKE_CUDA_NO_REGISTER", "1", 1);
    make_machine(REAL_SOCKET, OTHER_SOCKET);
    assert_report(use_first_gpu(), socket_node(REAL_SOCKET), true, true, "");
    assert_int_equal(policy_of(NULL), MPOL_DEFAULT);
}

static void a_node_that_is_off_limits_is_reported(void)
{
    make_machine(OTHER_SOCKET, REAL_SOCKET);
    assert_report(use_first_gpu(), socket_node(OTHER_SOCKET), false, true, "may not use");
    assert_workers_on(OTHER_SOCKET);
}

static void so_it_is_when_the_driver_allocates(void)
{
    setenv("FAKE_CUDA_NO_REGISTER", "1", 1);
    a_node_that_is_off_limits_is_reported();
}

static void the_users_own_policy_stands(void)
{
    make_machine(REAL_SOCKET, OTHER_SOCKET);
    require(syscall(SYS_set_mempolicy, MPOL_LOCAL, NULL, 0UL) == 0);
    int own = policy_of(NULL);
    assert_report(use_first_gpu(), socket_node(REAL_SOCKET), false, true, "policy of its own");
    assert_int_equal(policy_of(NULL), own);
}

static void a_container_may_forbid_it_all(void)
{
    make_machine(REAL_SOCKET, OTHER_SOCKET);
    forbid_placement();
    assert_report(use_first_gpu(), socket_node(REAL_SOCKET), false, false, "forbids");
    assert_workers_on(NO_SOCKET);
}

static void workers_follow_the_gpus_that_are_in_use(void)
{
    make_machine(REAL_SOCKET, OTHER_SOCKET);
    xfer_device *first = use_first_gpu(), *second;
    assert_ok(xfer_device_open("cuda:1", &second));
    assert_workers_on(REAL_SOCKET);
    xfer_free(use(second));
    assert_workers_on(NO_SOCKET);
    assert_report(first, socket_node(REAL_SOCKET), true, false, "another node");
    xfer_device_close(second);
    assert_workers_on(REAL_SOCKET);
}

/* libxfer has only so many devices for wrapped contexts, and uses them again. */
static void a_wrapped_context_has_the_node_of_its_own_gpu(void)
{
    CUcontext contexts[2];
    make_machine(REAL_SOCKET, OTHER_SOCKET);
    assert_cuda(cuInit(0));
    for (int gpu = 0; gpu < 2; gpu++)
        assert_cuda(cuCtxCreate_v2(&contexts[gpu], 0, gpu));
    for (int round = 0; round < 40; round++) {
        int gpu = round % 3 == 0;
        xfer_device *device = NULL;
        assert_ok(xfer_cuda_wrap_context(contexts[gpu], &device));
        assert_report(device, socket_node(gpu ? OTHER_SOCKET : REAL_SOCKET), false, false, "yet");
        xfer_device_close(device);
    }
    for (int gpu = 2; gpu--;)
        assert_cuda(cuCtxDestroy(contexts[gpu]));
}

static void workers_stay_on_the_cpus_of_the_process(void)
{
    make_machine(REAL_SOCKET, OTHER_SOCKET);
    cpu_set_t far = socket_cpus(OTHER_SOCKET);
    require(sched_setaffinity(0, sizeof far, &far) == 0);
    assert_report(use_first_gpu(), socket_node(REAL_SOCKET), true, false, "too few CPUs");
    assert_workers_on(OTHER_SOCKET);
}

static void workers_are_not_squeezed(void)
{
    setenv("XFER_THREADS", "3", 1);
    make_machine(REAL_SOCKET, OTHER_SOCKET);
    assert_report(use_first_gpu(), socket_node(REAL_SOCKET), true, false, "too few CPUs");
    assert_workers_on(NO_SOCKET);
}

static void a_gpu_may_have_no_known_node(void)
{
    make_machine(NO_SOCKET, NOT_LISTED);
    assert_report(use_first_gpu(), -1, false, false, "does not say");
    assert_report(new_device("cuda:1"), -1, false, false, "does not list");
    assert_report(new_device("host"), -1, false, false, "not a GPU");
    assert_workers_on(NO_SOCKET);
}

static void one_node_needs_no_hwloc(void)
{
    unsetenv("HWLOC_XMLFILE");
    assert_report(use_first_gpu(), -1, false, false, "one node");
    require(!hwloc_is_loaded());
}

static void two_nodes_do_without_it(void)
{
    setenv("HWLOC_XMLFILE", "unread.xml", 1);
    assert_report(use_first_gpu(), -1, false, false, "not installed");
}

int main(int argc, char **argv)
{
    static const test_case cases[] = {
        TEST_IF(may_place, memory_and_workers_go_to_the_gpu),
        TEST_IF(may_place, the_thread_keeps_no_policy_after_the_driver_allocates),
        TEST_IF(may_place, a_node_that_is_off_limits_is_reported),
        TEST_IF(may_place, so_it_is_when_the_driver_allocates),
        TEST_IF(may_place, the_users_own_policy_stands),
        TEST_IF(may_place, workers_follow_the_gpus_that_are_in_use),
        TEST_IF(may_place, workers_stay_on_the_cpus_of_the_process),
        TEST_IF(may_place, workers_are_not_squeezed),
        TEST_IF(has_two_cpus, a_container_may_forbid_it_all),
        TEST_IF(has_two_cpus, a_wrapped_context_has_the_node_of_its_own_gpu),
        TEST_IF(has_two_cpus, a_gpu_may_have_no_known_node),
        TEST_IF(has_one_node, one_node_needs_no_hwloc),
    };
    static const test_case cases_without[] = {TEST(two_nodes_do_without_it)};
    static const test_subject with = ISOLATED_SUBJECT("placement", cases);
    static const test_subject without = ISOLATED_SUBJECT("no_hwloc", cases_without);
    reset_xfer_environment();
    return run_subjects((const test_subject *[]){&with, &without}, 2, argc, argv);
}
