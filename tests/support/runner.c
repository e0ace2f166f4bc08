#include "runner.h"

#include "fixture.h"
#include "process.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A test that hangs is killed, with its name on the last line of the output. */
enum { TEST_LIMIT_SECONDS = 8 * PATIENCE_MS / 1000 };

static size_t buffers_before;
static bool cut_short, warm;

/* ThreadSanitizer would sleep for a second as each isolated test exits. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizer looks for this name. */
const char *__tsan_default_options(void)
{
    return "atexit_sleep_ms=0";
}

static size_t live_buffers(void)
{
    size_t buffers = 0;
    for (xfer_kind kind = XFER_AUTO; next_kind(&kind);)
        buffers += pool_stats(kind).buffers;
    return buffers;
}

void restart_time_limit(void)
{
    alarm(TEST_LIMIT_SECONDS);
}

static void run_case(void **state)
{
    const test_case *test = *state;
    describe_case("%s", test->name);
    restart_time_limit();
    cut_short = true;
    test->run();
    cut_short = false;
}

static int set_up(void **state)
{
    (void)state;
    buffers_before = live_buffers();
    return 0;
}

static int clean_up(void **state)
{
    (void)state;
    /* A crash, or one of cmocka's own assertions, has not said where. */
    if (cut_short)
        print_case();
    fixture_clean_up();
    return 0;
}

static int tear_down(void **state)
{
    clean_up(state);
    assert_int_equal(live_buffers(), buffers_before);
    return 0;
}

static void open_default_device(void **state)
{
    (void)state;
    fixture_open(NULL);
    print_message("testing %s (%s)\n", fixture.info.name, fixture.info.model);
}

static void warm_up(void **state)
{
    (void)state;
    assert_ok(xfer_device_warm_up(fixture.device, NULL));
    warm = true;
}

static bool passes_isolated(const test_subject *subject, const test_case *test)
{
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        const struct CMUnitTest alone[] = {{test->name, run_case, NULL, clean_up, (void *)test}};
        exit(cmocka_run_group_tests_name(subject->name, alone, NULL, NULL));
    }
    bool passed = child_succeeded(child);
    if (!passed)
        print_error("[  FAILED  ] %s\n", test->name);
    return passed;
}

static bool matches(const char *pattern, const test_subject *subject, const test_case *test)
{
    pattern += *pattern == '^';
    return fnmatch(pattern, subject->name, 0) == 0 || fnmatch(pattern, test->name, 0) == 0;
}

static bool is_chosen(char **patterns, const test_subject *subject, const test_case *test)
{
    bool chosen = !*patterns || **patterns == '^';
    for (; *patterns; patterns++)
        if (matches(*patterns, subject, test))
            chosen = **patterns != '^';
    return chosen;
}

/* Gives the number of failures. */
static int run_subject(const test_subject *subject, char **patterns)
{
    const struct CMUnitTest opening[] = {cmocka_unit_test(open_default_device)};
    const struct CMUnitTest warming[] = {cmocka_unit_test(warm_up)};
    struct CMUnitTest shared[subject->count];
    size_t count = 0;
    int failures = 0;
    for (const test_case *test = subject->cases; test < subject->cases + subject->count; test++) {
        if (!is_chosen(patterns, subject, test))
            continue;
        if (subject->isolated) {
            if (!test->applies || test->applies())
                failures += !passes_isolated(subject, test);
            continue;
        }
        if (!fixture.device && cmocka_run_group_tests(opening, NULL, NULL) != 0)
            exit(EXIT_FAILURE);
        if (!warm && !subject->cold && cmocka_run_group_tests(warming, NULL, NULL) != 0)
            exit(EXIT_FAILURE);
        if (!test->applies || test->applies())
            shared[count++] =
                (struct CMUnitTest){test->name, run_case, set_up, tear_down, (void *)test};
    }
    return count ? _cmocka_run_group_tests(subject->name, shared, count, NULL, NULL) : failures;
}

static bool matches_something(const char *pattern, const test_subject *const *subjects,
                              size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < subjects[i]->count; j++)
            if (matches(pattern, subjects[i], &subjects[i]->cases[j]))
                return true;
    return false;
}

void reset_xfer_environment(void)
{
    unsetenv("XFER_DEFAULT_DEVICE");
    unsetenv("XFER_STRATEGY");
    unsetenv("XFER_STAGING_MIB");
    setenv("XFER_PROFILE", "default", 1);
    setenv("XFER_THREADS", "2", 1);
}

int run_subjects(const test_subject *const *subjects, size_t count, int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        /* A subject that is left out may belong to a backend that was not built. */
        if (argv[i][0] != '^' && !matches_something(argv[i], subjects, count)) {
            fprintf(stderr, "%s: no subject or test matches \"%s\"\n", argv[0], argv[i]);
            return EXIT_FAILURE;
        }
    }
    int failures = 0;
    for (size_t i = 0; i < count; i++)
        failures += run_subject(subjects[i], argv + 1);
    if (fixture.device)
        fixture_close();
    printf("%d failed in all\n", failures);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
