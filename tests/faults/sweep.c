#include "sweep.h"

#if XFER_HAVE_OPENCL
#include "opencl_leaks.h"
#endif

_Alignas(4096) uint8_t source[WORK_BYTES], result[WORK_BYTES];

static bool stopped_last_time;

/* The context is reset when this falls to zero, between two steps. */
static long steps_until_reset;
static bool was_reset;

bool testing_cuda(void)
{
    return strncmp(setting("XFER_DEFAULT_DEVICE", ""), "cuda", strlen("cuda")) == 0;
}

bool testing_opencl(void)
{
    return !testing_cuda();
}

void begin_faults(scene *s)
{
    inject(s->fault);
}

/* The message is spoiled, so that an old one cannot pass for the step's. */
void begin_step(void)
{
#if XFER_HAVE_CUDA
    if (steps_until_reset && --steps_until_reset == 0) {
        was_reset = true;
        reset_cuda_context();
    }
#endif
    (void)xfer_queue_wait(NULL);
}

bool succeeded(scene *s, const char *file, int line, const char *call, xfer_status status)
{
    if (status == XFER_OK)
        return true;
    const char *message = xfer_last_error();
    bool named = strncmp(message, call, strcspn(call, "(")) == 0;
    bool explained = strstr(message, "failed with") || strstr(message, "out of host memory") ||
                     strstr(message, "the system refused") || strstr(message, "lost") ||
                     strstr(message, "graph capture");
    if (was_reset)
        explained = strstr(message, "was reset");
    if (!(refused_request() || was_reset) || !named || !explained || strstr(message, "is NULL") ||
        (status == XFER_ERROR_INVALID && !was_reset))
        fail_test_at(file, line, "after a refused %s, %s gave %s: %s",
                     refused_request() ? refused_request() : "nothing", call,
                     xfer_status_name(status), message);
    s->stopped = true;
    return false;
}

xfer_view scene_buffer(scene *s, xfer_kind kind, size_t bytes)
{
    xfer_buffer **slot = s->buffers;
    while (*slot)
        slot++;
    assert_ok(xfer_buffer_create(&(xfer_buffer_desc){kind, bytes, .device = s->device}, slot));
    return xfer_view_of(*slot);
}

void prepare_for(const workload *work)
{
    setenv("XFER_STRATEGY", work->strategy ? work->strategy : "", 1);
    setenv("OPENCL_LAYER_MODE", work->disguise ? work->disguise : "discrete", 1);
    if (work->variable[0])
        setenv(work->variable[0], work->variable[1], 1);
#if XFER_HAVE_CUDA
    if (testing_cuda())
        retain_cuda_contexts();
#endif
}

static void release(scene *s)
{
    /* First, since `source` and `result` are borrowed until the queues are done. */
    xfer_span_destroy(s->span);
    xfer_fence_destroy(s->fence);
    xfer_queue_destroy(s->other_queue);
    xfer_queue_destroy(s->queue);
    for (size_t i = 0; i < COUNT(s->buffers); i++)
        xfer_free(s->buffers[i]);
    assert_ok(xfer_free_ptr(s->pointer));
    xfer_device_close(s->other_device);
    xfer_device_close(s->device);
}

/* Runs it once, and gives the name of the request that was refused, or NULL. */
static const char *run_with(const workload *work, fault wanted)
{
    describe_case("%s, refusing request %ld%s", work->name, wanted.nth,
                  wanted.lasting   ? " and all later ones"
                  : wanted.instead ? " by a sticky error"
                                   : "");
    restart_time_limit();
    inject((fault){0});
    scene s = {.seed = noise_fresh(), .fault = wanted};
    noise_write(source, WORK_BYTES, s.seed);
    memset(result, 0, WORK_BYTES);
    assert_ok(xfer_device_open(NULL, &s.device));
    assert_ok(xfer_queue_create(s.device, &s.queue));
    work->run(&s);
    release(&s);
    const char *refused = stop_injecting();
    describe_more(" (%s)", refused ? refused : "there was none");
    if (s.undo)
        s.undo();
    stopped_last_time = s.stopped;
    return refused;
}

/* Some things are made once for the process, so `lasting` is what an untroubled run leaves. */
static void assert_nothing_left(holdings lasting)
{
    holdings now = libxfer_holdings();
    if (now.blocks > lasting.blocks || now.mapped_bytes || now.threads)
        fail_test("left: %ld more heap blocks, %ld mapped bytes, %ld threads",
                  now.blocks - lasting.blocks, now.mapped_bytes, now.threads);
#if XFER_HAVE_CUDA
    if (testing_cuda())
        assert_cuda_unused();
#endif
#if XFER_HAVE_OPENCL
    assert_opencl_unused();
#endif
}

void assert_survives(const workload *work, fault wanted)
{
    assert_int_equal(run_with(work, wanted) != NULL, wanted.nth != 0);
    assert_false(stopped_last_time);
    assert_nothing_left((holdings){0});
}

static long after(const workload *work, long nth)
{
    return nth + 1 + (work->long_running ? nth * (TEST_SANITIZED ? 4 : 1) / 2 : 0);
}

#if XFER_HAVE_CUDA
/* The device dies of a sticky error at each request in turn. Then it is reset before each step. */
static void sweep_losses(const workload *work, holdings lasting)
{
    for (long nth = 1; run_with(work, (fault){.nth = nth, .instead = kill_cuda_context});
         nth = after(work, nth)) {
        assert_nothing_left(lasting);
        reset_cuda_context();
    }
    for (long step = 1; step == 1 || was_reset; step++) {
        was_reset = false;
        steps_until_reset = step;
        run_with(work, (fault){0});
        describe_more(", reset before step %ld", step);
        assert_nothing_left(lasting);
    }
    steps_until_reset = 0;
}
#endif

/* Each fault is tried alone on a fresh device, which shows leaks at once; then as the first of many
 * on a device that stays open, which shows whether a failure spoils later work. */
void sweep(const workload *work)
{
    prepare_for(work);
    xfer_device *kept = NULL;
    bool fresh = !work->kernels || testing_cuda();
    if (fresh)
        run_with(work, (fault){0});
    holdings lasting = libxfer_holdings();
    if (!fresh) {
        assert_ok(xfer_device_open(NULL, &kept));
        assert_ok(xfer_device_warm_up(kept, NULL));
        assert_ok(xfer_trim(kept));
    }

    long nth = 1;
    for (; run_with(work, (fault){.nth = nth}); nth = after(work, nth)) {
        if (fresh)
            assert_nothing_left(lasting);
        else
            assert_ok(xfer_trim(kept));
    }
    assert_true(nth > 1);
    print_message("%s: fewer than %ld requests\n", work->name, nth);

    if (fresh)
        assert_ok(xfer_device_open(NULL, &kept));
    for (nth = 1; run_with(work, (fault){.nth = nth, .lasting = true});)
        nth = after(work, nth);
    xfer_device_close(kept);
    assert_nothing_left(lasting);
#if XFER_HAVE_CUDA
    if (testing_cuda() && !work->calls_the_driver)
        sweep_losses(work, lasting);
#endif
}
