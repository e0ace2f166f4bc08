/* Runs subjects, which are named lists of tests, through cmocka. */
#ifndef TEST_RUNNER_H
#define TEST_RUNNER_H

#include "checks.h"

typedef struct {
    const char *name;
    void (*run)(void);
    /* Whether the contract covers this device and configuration; NULL for always. */
    bool (*applies)(void);
} test_case;

typedef struct {
    const char *name;
    const test_case *cases;
    size_t count;
    /* Each test gets a process that has loaded no driver, and opens the fixture if it wants it.
     * Otherwise the tests share the default device, and must leave no buffer behind. */
    bool isolated;
    /* The device is not warmed up for its sake, which under a simulator would take minutes. */
    bool cold;
} test_subject;

/* clang-format off */
#define TEST(run) {#run, run, NULL}
#define TEST_IF(applies, run) {#run, run, applies}
#define SUBJECT(name, cases) {name, cases, COUNT(cases), false, false}
#define COLD_SUBJECT(name, cases) {name, cases, COUNT(cases), false, true}
#define ISOLATED_SUBJECT(name, cases) {name, cases, COUNT(cases), true, false}
/* clang-format on */

/* A test that runs for too long is killed. One of many cases calls this for each. */
void restart_time_limit(void);

/* Makes the XFER_* variables the same on every machine, for a program whose tests set their own. */
void reset_xfer_environment(void);

/* For main(). Isolated subjects must come first. Arguments are shell patterns, each of which must
 * match the name of a subject or a test. A leading ^ leaves the matches out, and the last pattern
 * that matches decides. With no arguments, everything runs. */
int run_subjects(const test_subject *const *subjects, size_t count, int argc, char **argv);

#endif
