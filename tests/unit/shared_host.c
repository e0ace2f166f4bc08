/* Sharing a host's cores: with the other ranks of a job, and with whatever else is running. */
#include "core/staging/contention.h"
#include "core/staging/workers.h"
#include "unit.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const counts[] = {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS",
                                     "MV2_COMM_WORLD_LOCAL_SIZE", "LOCAL_WORLD_SIZE",
                                     "SLURM_STEP_TASKS_PER_NODE"};
static xf_cpus all_cpus;

static int be_alone(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(counts); i++)
        unsetenv(counts[i]);
    unsetenv("SLURM_NODEID");
    xf_workers_stop();
    return sched_setaffinity(0, sizeof all_cpus, &all_cpus);
}

static void bind_to_one_cpu(void)
{
    xf_cpus one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
}

static void each_launcher_gives_the_rank_count(void **state)
{
    assert_int_equal(xf_os_local_ranks(), 1);
    for (size_t i = 0; i < COUNT(counts); i++) {
        setenv(counts[i], "12", 1);
        assert_int_equal(xf_os_local_ranks(), 12);
        static const char *const nonsense[] = {"", "0", "-4", "many", "(x", ","};
        for (size_t j = 0; j < COUNT(nonsense); j++) {
            setenv(counts[i], nonsense[j], 1);
            assert_int_equal(xf_os_local_ranks(), 1);
        }
        be_alone(state);
    }
}

static void slurm_gives_the_count_for_this_node(void **state)
{
    (void)state;
    static const size_t expected[] = {4, 4, 3, 8, 8, 8, 1};
    setenv("SLURM_STEP_TASKS_PER_NODE", "4(x2),3,8(x3)", 1);
    for (size_t node = 0; node < COUNT(expected); node++) {
        setenv("SLURM_NODEID", (char[]){(char)('0' + node), '\0'}, 1);
        assert_int_equal(xf_os_local_ranks(), expected[node]);
    }
    setenv("LOCAL_WORLD_SIZE", "6", 1);
    assert_int_equal(xf_os_local_ranks(), 6);
}

static size_t exit_status(pid_t child)
{
    int status = 0;
    return waitpid(child, &status, 0) == child && WIFEXITED(status) ? (size_t)WEXITSTATUS(status)
                                                                    : 0;
}

/* What `ask` gives in a rank that this process launches through a wrapper. */
static size_t in_a_rank(size_t (*ask)(void), bool bound)
{
    pid_t wrapper = fork();
    if (wrapper)
        return exit_status(wrapper);
    setpgid(0, 0);
    if (bound)
        bind_to_one_cpu();
    pid_t rank = fork();
    _exit((int)xf_min(rank ? exit_status(rank) : ask(), UINT8_MAX));
}

static void ranks_divide_the_cpus_of_their_launcher(void **state)
{
    (void)state;
    size_t whole = xf_os_cpus();
    setenv(counts[0], "2", 1);
    assert_int_equal(in_a_rank(xf_os_cpus, false), xf_clamp(whole / 2, 1, UINT8_MAX));
    assert_int_equal(in_a_rank(xf_os_cpus, true), 1);
    assert_int_equal(in_a_rank(xf_os_launcher_cpus, true),
                     xf_min((size_t)CPU_COUNT(&all_cpus), UINT8_MAX));
    setenv(counts[0], "100000", 1);
    assert_int_equal(xf_os_cpus(), 1);
}

/* A stretch in which the worker had `percent` of a core. */
static uint64_t stretch(xf_contention *c, size_t index, uint64_t percent, uint64_t preemptions)
{
    assert_false(xf_contention_due(c, c->start + XF_STRETCH - 1));
    assert_true(xf_contention_due(c, c->start + XF_STRETCH));
    xf_usage used = {c->used.cpu_time + XF_STRETCH * percent / 100,
                     c->used.preemptions + preemptions};
    return xf_contention_judge(c, index, c->start + XF_STRETCH, used);
}

static void only_time_lost_to_other_threads_counts(void **state)
{
    (void)state;
    xf_contention c = {0};
    assert_int_equal(stretch(&c, 3, 100, 0), 0);
    assert_int_equal(stretch(&c, 3, 85, 50), 0);
    assert_int_equal(stretch(&c, 3, 10, 1), 0);
    assert_true(c.wary_until < c.start);
    assert_int_equal(stretch(&c, 0, 50, 4), 0);
    assert_true(c.wary_until > c.start);
}

static void retreats_grow_to_a_limit_and_are_forgotten(void **state)
{
    (void)state;
    xf_contention c = {0};
    uint64_t first = stretch(&c, 3, 50, 4);
    assert_in_range(stretch(&(xf_contention){0}, 1, 50, 4), 1, first - 1);
    assert_true(stretch(&c, 3, 50, 4) > first);
    for (int i = 0; i < 100; i++)
        assert_in_range(stretch(&c, 3, 50, 4), first, XF_MAX_RETREAT);
    assert_int_equal(stretch(&c, 3, 100, 0), 0);
    assert_true(c.wary_until < c.start);
    assert_int_equal(stretch(&c, 3, 50, 4), first);
}

enum { CROWD = 4 };
static atomic_size_t serving, stood_back;

/* The feed never runs dry, so a worker that sleeps for long between two pieces has stood back. */
static void note_sleeps(xf_feed *feed, uint64_t piece)
{
    (void)feed, (void)piece;
    static _Thread_local long sleeps = -1;
    static _Thread_local uint64_t last;
    static _Thread_local bool counted;
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    if (sleeps < 0) {
        atomic_fetch_add(&serving, 1);
    } else if (usage.ru_nvcsw > sleeps && xf_os_now() - last >= 100 * XF_MS && !counted) {
        atomic_fetch_add(&stood_back, 1);
        counted = true;
    }
    sleeps = usage.ru_nvcsw;
    last = xf_os_now();
}

/* Runs a crowd on one CPU until all but one have stood back, or for `patience`. */
static size_t crowd_one_cpu(bool insist, uint64_t patience)
{
    static xf_feed feed;
    if (!feed.run) {
        xf_feed_init(&feed, note_sleeps, NULL);
        xf_feed_offer(&feed, INT64_MAX / 2);
    }
    serving = stood_back = 0;
    bind_to_one_cpu();
    xf_workers_insist(insist);
    assert_int_equal(xf_workers_start(CROWD), CROWD);
    xf_feed_want(&feed, CROWD);
    while (serving < CROWD)
        xf_os_sleep(XF_MS);
    for (uint64_t end = xf_os_now() + patience; stood_back < CROWD - 1 && xf_os_now() < end;)
        xf_os_sleep(XF_MS);
    xf_feed_want(&feed, 0);
    xf_workers_stop();
    return stood_back;
}

static void crowded_workers_stand_back_unless_told_not_to(void **state)
{
    (void)state;
    uint64_t start = xf_os_now();
    assert_in_range(crowd_one_cpu(false, 30000 * XF_MS), CROWD - 1, CROWD);
    assert_in_range(crowd_one_cpu(true, (xf_os_now() - start) * 3 / 2), 0, CROWD - 2);
}

int main(void)
{
    sched_getaffinity(0, sizeof all_cpus, &all_cpus);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(each_launcher_gives_the_rank_count, be_alone),
        cmocka_unit_test_setup(slurm_gives_the_count_for_this_node, be_alone),
        cmocka_unit_test_setup(ranks_divide_the_cpus_of_their_launcher, be_alone),
        cmocka_unit_test(only_time_lost_to_other_threads_counts),
        cmocka_unit_test(retreats_grow_to_a_limit_and_are_forgotten),
        cmocka_unit_test_setup(crowded_workers_stand_back_unless_told_not_to, be_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
