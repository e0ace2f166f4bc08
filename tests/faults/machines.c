/* Machines that lack something for good. The work has to succeed all the same. */
#include "sweep.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#if XFER_HAVE_CUDA
#include "cuda/driver.h"
#endif

static void assert_copies_survive(fault wanted)
{
    prepare_for(&staged_copies_work);
    assert_survives(&staged_copies_work, wanted);
    assert_survives(&queued_copies_work, wanted);
}

static void copies_need_no_threads(void)
{
    assert_copies_survive((fault){.nth = 1, .lasting = true, .only = "pthread_create"});
}

static void copies_need_no_huge_pages(void)
{
    machine.no_huge_pages = true;
    assert_copies_survive((fault){0});
    assert_survives(&every_kind_work, (fault){0});
}

static void copies_need_only_one_core(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0);
    unsetenv("XFER_THREADS");
    assert_copies_survive((fault){0});
    assert_survives(&host_copies_work, (fault){0});
}

/* The driver's own pinned memory does not count against the limit, but registration may. */
static void a_low_memlock_limit_leaves_the_drivers_pinned_memory(void)
{
    const fault refusal = {.nth = 1, .lasting = true, .only = "cuMemHostRegister"};
    require(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){0, 0}) == 0);
    assert_copies_survive(refusal);
    assert_survives(&every_kind_work, refusal);
}

static void copies_need_no_pinned_memory(void)
{
    assert_copies_survive((fault){
        .nth = 1, .lasting = true, .only = testing_cuda() ? "cuMemHost" : "clEnqueueMapBuffer"});
}

#if XFER_HAVE_CUDA
static void any_optional_entry_point_may_be_missing(void)
{
#define NAME(name) #name,
    static const char *const names[] = {XF_CUDA_OPTIONAL(NAME)};
#undef NAME
    for (size_t i = 0; i < COUNT(names); i++) {
        pid_t child = fork();
        if (child == 0) {
            machine.missing_entry_point = names[i];
            setenv("CMOCKA_TEST_ABORT", "1", 1);
            assert_copies_survive((fault){0});
            assert_survives(&freeing_work, (fault){0});
            _exit(EXIT_SUCCESS);
        }
        describe_case("without %s", names[i]);
        require(child_succeeded(child));
    }
}
#endif

static const test_case cases[] = {
    TEST(copies_need_no_threads),
    TEST(copies_need_no_huge_pages),
    TEST(copies_need_only_one_core),
    TEST(copies_need_no_pinned_memory),
    TEST_IF(testing_cuda, a_low_memlock_limit_leaves_the_drivers_pinned_memory),
#if XFER_HAVE_CUDA
    TEST_IF(testing_cuda, any_optional_entry_point_may_be_missing),
#endif
};

const test_subject machines_subject = ISOLATED_SUBJECT("machines", cases);
