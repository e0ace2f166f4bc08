/* Blocking calls that meet, on a driver whose waits end when the test lets them. */
#include "core/device/device.h"
#include "core/os/os.h"
#include "unit.h"

#include <xfer/xfer.h>

enum { THREADS = 4 };

static xfer_device device;
static char the_stream;
static atomic_int waits_begun, waits_allowed, failing_wait, submissions;
static _Atomic uint64_t work_given, work_done; /* A wait covers what was given before it began. */

static void await(const atomic_int *counter, int least)
{
    while (*counter < least)
        xf_os_sleep(100 * XF_US);
}

static xfer_status stream_wait(xf_context *context, xf_stream *stream)
{
    (void)context, (void)stream;
    uint64_t given = work_given;
    int number = ++waits_begun;
    await(&waits_allowed, number);
    xf_os_yield();
    xf_raise(&work_done, given);
    return number == failing_wait ? XF_FAIL(XFER_ERROR_DRIVER, "the wait failed") : XFER_OK;
}

static int set_up(void **state)
{
    static const xf_backend ops = {.stream_wait = stream_wait};
    (void)state;
    device.ops = &ops;
    device.caps.default_stream_orders = true;
    device.default_stream = (xf_stream *)&the_stream;
    waits_begun = waits_allowed = failing_wait = submissions = 0;
    return 0;
}

typedef struct {
    bool in_turn, refused;
    pthread_t thread;
    bool missed;
    xfer_status status;
    xf_error message;
    int waits_at_submission, waits_at_return;
} caller;

static void *end_call(caller *c, xfer_status status)
{
    c->waits_at_return = waits_begun;
    c->status = status;
    xf_error_save(&c->message, status);
    return NULL;
}

static void *order(void *self)
{
    return end_call(self, xf_device_order(&device));
}

static xfer_status submit(const void *work, xf_stream *stream)
{
    caller *c = (caller *)work;
    c->waits_at_submission = waits_begun;
    submissions += stream == device.default_stream;
    return c->refused ? XF_FAIL(XFER_ERROR_INVALID, "the work was refused") : XFER_OK;
}

static void *ride(void *self)
{
    caller *c = self;
    return end_call(c, xf_convoy_join(&device, c->in_turn, submit, c));
}

static void start(caller *c, void *(*call)(void *))
{
    assert_int_equal(pthread_create(&c->thread, NULL, call, c), 0);
}

static void finish(caller *callers, size_t count)
{
    waits_allowed = INT32_MAX;
    for (size_t i = 0; i < count; i++)
        pthread_join(callers[i].thread, NULL);
}

static void *order_again_and_again(void *self)
{
    caller *c = self;
    for (int i = 0; i < 2000 && !c->missed; i++) {
        uint64_t mine = ++work_given;
        c->missed = xf_device_order(&device) != XFER_OK || work_done < mine;
    }
    return NULL;
}

static void every_caller_is_covered_by_a_wait_that_began_after_it(void **state)
{
    (void)state;
    caller callers[THREADS] = {0};
    waits_allowed = INT32_MAX;
    for (size_t i = 0; i < THREADS; i++)
        start(&callers[i], order_again_and_again);
    finish(callers, THREADS);
    for (size_t i = 0; i < THREADS; i++)
        assert_false(callers[i].missed);
}

static void a_long_wait_holds_up_no_other_and_fails_alone(void **state)
{
    (void)state;
    caller callers[2] = {0};
    failing_wait = 1;
    start(&callers[0], order);
    await(&waits_begun, 1);
    start(&callers[1], order);
    await(&waits_begun, 2);
    finish(callers, 2);
    assert_int_equal(callers[0].status, XFER_ERROR_DRIVER);
    assert_int_equal(callers[1].status, XFER_OK);
}

/* The first caller leads a convoy of one, and the others line up during its wait. */
static void ride_behind_a_leader(caller callers[THREADS])
{
    callers[0].in_turn = true;
    start(&callers[0], ride);
    await(&waits_begun, 1);
    for (size_t i = 1; i < THREADS; i++) {
        const void *last = device.convoy.waiting;
        start(&callers[i], ride);
        while (device.convoy.waiting == last)
            xf_os_sleep(100 * XF_US);
    }
    finish(callers, THREADS);
}

static void a_convoy_waits_once_for_earlier_work_and_once_for_its_own(void **state)
{
    (void)state;
    caller callers[THREADS] = {0};
    ride_behind_a_leader(callers);
    assert_int_equal(submissions, THREADS);
    assert_int_equal(waits_begun, 3);
    for (size_t i = 1; i < THREADS; i++) {
        assert_int_equal(callers[i].status, XFER_OK);
        assert_int_equal(callers[i].waits_at_submission, 2);
        assert_int_equal(callers[i].waits_at_return, 3);
    }
}

static void a_refusal_reaches_its_own_thread_alone(void **state)
{
    (void)state;
    caller callers[THREADS] = {[2].refused = true};
    ride_behind_a_leader(callers);
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(callers[i].status, i == 2 ? XFER_ERROR_INVALID : XFER_OK);
    assert_string_equal(callers[2].message.text, "the work was refused");
}

static void a_failed_wait_reaches_all_that_were_aboard(void **state)
{
    (void)state;
    caller callers[THREADS] = {0};
    failing_wait = 3;
    ride_behind_a_leader(callers);
    assert_int_equal(callers[0].status, XFER_OK);
    for (size_t i = 1; i < THREADS; i++) {
        assert_int_equal(callers[i].status, XFER_ERROR_DRIVER);
        assert_string_equal(callers[i].message.text, "the wait failed");
    }
}

static void work_is_not_submitted_behind_a_failed_wait_for_earlier_work(void **state)
{
    (void)state;
    caller callers[THREADS] = {0};
    failing_wait = 2;
    ride_behind_a_leader(callers);
    int failures = 0;
    for (size_t i = 1; i < THREADS; i++) {
        failures += callers[i].status != XFER_OK;
        assert_int_equal(callers[i].waits_at_submission, callers[i].status == XFER_OK ? 3 : 0);
    }
    assert_int_equal(failures, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(every_caller_is_covered_by_a_wait_that_began_after_it, set_up),
        cmocka_unit_test_setup(a_long_wait_holds_up_no_other_and_fails_alone, set_up),
        cmocka_unit_test_setup(a_convoy_waits_once_for_earlier_work_and_once_for_its_own, set_up),
        cmocka_unit_test_setup(a_refusal_reaches_its_own_thread_alone, set_up),
        cmocka_unit_test_setup(a_failed_wait_reaches_all_that_were_aboard, set_up),
        cmocka_unit_test_setup(work_is_not_submitted_behind_a_failed_wait_for_earlier_work, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
