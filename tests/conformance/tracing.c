/* Spans, statistics and named buffers. Times are only compared with pauses that the test makes. */
#include "spanning.h"

#include <stdlib.h>
#include <string.h>

static xfer_stats stats_now(void)
{
    xfer_stats stats;
    assert_ok(xfer_get_stats(fixture.device, &stats));
    return stats;
}

static void a_span_keeps_its_three_times_apart(void)
{
    xfer_queue *queue = new_timed_queue();
    double start = now_seconds();
    xfer_span *busy = new_span(queue, "busy");
    assert_ok(xfer_queue_wait(queue));
    double reached = now_seconds();
    hold_queue(queue);
    assert_ok(xfer_span_end(busy));
    xfer_span *behind = new_span(queue, "behind");
    assert_ok(xfer_span_end(behind));
    double ended = now_seconds();
    assert_false(hold_is_over());
    pause_here();
    hold_release_soon();

    xfer_times second = times_of(behind);
    assert_true(hold_is_over());
    xfer_times first = times_of(busy);
    double all = now_seconds() - start + PAUSE_SECONDS / 3;
    assert_true(first.host_seconds + second.host_seconds <= ended - start);
    assert_true(first.queued_seconds >= 0 && second.device_seconds >= 0);
    assert_true(first.device_seconds >= PAUSE_SECONDS * 2 / 3);
    assert_true(first.queued_seconds + first.device_seconds <= all);
    assert_true(first.queued_seconds <= reached - start + PAUSE_SECONDS / 3);
    assert_true(second.queued_seconds >= PAUSE_SECONDS * 2 / 3);
    assert_true(second.queued_seconds + second.device_seconds <= all);
    assert_true(times_of(busy).device_seconds == first.device_seconds);
}

static void a_span_covers_those_within_it(void)
{
    xfer_queue *queue = new_timed_queue();
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, 4 * MIB));
    xfer_span *outer = new_span(queue, "outer");
    xfer_span *inner = new_span(queue, "inner");
    assert_ok(xfer_fill_async(queue, device, "x", 1));
    assert_ok(xfer_span_end(inner));
    assert_ok(xfer_queue_wait(queue));
    pause_here();
    assert_ok(xfer_span_end(outer));
    assert_true(times_of(inner).device_seconds > 0);
    assert_true(times_of(outer).device_seconds >=
                times_of(inner).device_seconds + PAUSE_SECONDS * 2 / 3);
    assert_true(times_of(outer).host_seconds >= PAUSE_SECONDS);
}

static void spans_that_nobody_reads_are_counted(void)
{
    xfer_queue *queue = new_timed_queue();
    xfer_tally before = stats_now().spans;
    for (int i = 0; i < 300; i++) {
        xfer_span *span = NULL;
        assert_ok(xfer_span_begin(queue, "unread", &span));
        xfer_span_destroy(span);
    }
    assert_ok(xfer_queue_wait(queue));
    xfer_tally after = stats_now().spans;
    assert_int_equal(after.calls - before.calls, 300);
    assert_int_equal(after.timed_calls - before.timed_calls, 300);
    assert_true(after.times.device_seconds > before.times.device_seconds);
}

static void a_span_may_outlive_its_queue(void)
{
    xfer_queue *queue = NULL;
    assert_ok(xfer_queue_create_with(&(xfer_queue_desc){fixture.device, .timed = true}, &queue));
    xfer_span *ended = new_span(queue, "ended");
    xfer_span *open = new_span(queue, "open");
    assert_ok(xfer_span_end(ended));
    xfer_queue_destroy(queue);
    assert_ok(xfer_span_end(open));
    assert_true(times_of(ended).device_seconds >= 0);
    if (on_accelerator())
        assert_host_time_only(times_of(open));
}

static void misuse_is_refused(void)
{
    xfer_queue *queue = new_queue();
    xfer_span *span = new_span(queue, "step");
    xfer_span *none = span;
    xfer_times times;
    size_t count = 0;
    assert_invalid(xfer_span_begin(NULL, "a", &none), "queue is NULL");
    assert_null(none);
    assert_invalid(xfer_span_begin(queue, NULL, &none), "name is NULL");
    assert_invalid(xfer_span_begin(queue, "a", NULL), "out is NULL");
    assert_invalid(xfer_span_end(NULL), "span is NULL");
    assert_invalid(xfer_span_get_times(span, &times), "\"step\" has not ended");
    assert_ok(xfer_span_end(span));
    assert_invalid(xfer_span_end(span), "\"step\" has already ended");
    assert_invalid(xfer_span_get_times(span, NULL), "out is NULL");
    assert_invalid(xfer_span_get_times(NULL, &times), "span is NULL");
    assert_invalid(xfer_get_stats(fixture.device, NULL), "out is NULL");
    assert_invalid(xfer_get_stats_json(fixture.device, NULL), "out is NULL");
    assert_invalid(xfer_list_named_buffers(fixture.device, NULL, 1, &count), "out is NULL");
    assert_invalid(xfer_list_named_buffers(fixture.device, NULL, 0, NULL), "count is NULL");
    xfer_span_destroy(NULL);
}

/* Over all strategies, and since `before`. */
static xfer_tally moved(const xfer_stats *before, xfer_direction direction)
{
    xfer_stats now = stats_now();
    xfer_tally sum = {0};
    direction = on_accelerator() ? direction : XFER_ON_HOST;
    for (size_t strategy = 0; strategy < COUNT(now.copies[0]); strategy++) {
        const xfer_tally *a = &before->copies[direction][strategy];
        const xfer_tally *b = &now.copies[direction][strategy];
        sum.calls += b->calls - a->calls;
        sum.bytes += b->bytes - a->bytes;
        sum.timed_calls += b->timed_calls - a->timed_calls;
        sum.times.host_seconds += b->times.host_seconds - a->times.host_seconds;
    }
    return sum;
}

static void stop_tracing(void *unused)
{
    (void)unused;
    xfer_trace_enable(false);
}

static void copies_are_always_counted_and_timed_on_request(void)
{
    xfer_view host = xfer_view_of(new_buffer(XFER_PINNED, MIB));
    xfer_view device = xfer_view_of(new_buffer(XFER_DEVICE, MIB));
    xfer_stats before = stats_now();
    assert_ok(xfer_copy(device, host));
    xfer_tally up = moved(&before, XFER_UPLOAD);
    assert_int_equal(up.calls, 1);
    assert_int_equal(up.bytes, MIB);
    assert_int_equal(up.timed_calls, 0);

    defer(stop_tracing, NULL);
    xfer_trace_enable(true);
    before = stats_now();
    copy_and_wait(NULL, host, device);
    copy_and_wait(new_queue(), host, device);
    assert_ok(xfer_fill(device, "x", 1));
    (void)new_buffer(XFER_DEVICE, 100);
    xfer_tally down = moved(&before, XFER_DOWNLOAD);
    assert_int_equal(down.calls, 2);
    assert_int_equal(down.bytes, 2 * MIB);
    assert_int_equal(down.timed_calls, 2);
    assert_true(down.times.host_seconds > 0);

    xfer_stats after = stats_now();
    assert_int_equal(after.fills.bytes - before.fills.bytes, MIB);
    assert_true(after.fills.times.device_seconds > 0);
    assert_int_equal(after.allocations.bytes - before.allocations.bytes, 100);
    assert_host_time_only(after.allocations.times);
}

static void one_time_costs_are_kept_with_nothing_on(void)
{
    assert_ok(xfer_trim(fixture.device));
    xfer_stats before = stats_now();
    size_t reserved = pool_stats(XFER_DEVICE).reserved_bytes;
    (void)new_buffer(XFER_DEVICE, reserved + 4 * MIB);
    xfer_stats after = stats_now();
    const xfer_tally *growth[] = {&before.setup[XFER_SETUP_POOL], &after.setup[XFER_SETUP_POOL]};
    assert_int_equal(growth[1]->calls - growth[0]->calls, 1);
    assert_int_equal(growth[1]->bytes - growth[0]->bytes,
                     pool_stats(XFER_DEVICE).reserved_bytes - reserved);
    assert_true(growth[1]->times.host_seconds > growth[0]->times.host_seconds);
    for (xfer_setup setup = XFER_SETUP_DRIVER; setup <= XFER_SETUP_CONTEXT; setup++) {
        assert_int_equal(after.setup[setup].calls, 1);
        assert_host_time_only(after.setup[setup].times);
    }
    assert_true(after.setup[XFER_SETUP_DRIVER].times.host_seconds > 0);
    assert_int_equal(after.setup[XFER_SETUP_KERNELS].calls, on_accelerator());
}

static xfer_buffer *named_buffer(xfer_kind kind, size_t bytes, const char *name)
{
    xfer_buffer *buffer = NULL;
    assert_ok(xfer_buffer_create(&(xfer_buffer_desc){kind, bytes, fixture.device, .name = name},
                                 &buffer));
    return buffer;
}

static void named_buffers_are_listed_while_they_live(void)
{
    char name[] = "frame";
    char too_long[2 * XFER_MAX_NAME + 1] = "";
    for (size_t i = 0; i < XFER_MAX_NAME; i++)
        memcpy(too_long + 2 * i, "\xc3\xa9", 3);
    free_later(named_buffer(XFER_PINNED, 100, name));
    name[0] = 'X';
    xfer_buffer *gone = named_buffer(XFER_DEVICE, 200, "gone");
    free_later(named_buffer(XFER_AUTO, MIB, too_long));
    free_later(named_buffer(XFER_DEVICE, 300, ""));
    xfer_free(gone);

    xfer_named_buffer found[3] = {0};
    size_t count = 0;
    assert_ok(xfer_list_named_buffers(fixture.device, found, 1, &count));
    assert_int_equal(count, 2);
    assert_int_equal(found[1].bytes, 0);
    assert_ok(xfer_list_named_buffers(fixture.device, found, COUNT(found), &count));
    assert_string_equal(found[0].name, "frame");
    assert_int_equal(found[0].kind, XFER_PINNED);
    assert_int_equal(found[0].bytes, 100);
    too_long[XFER_MAX_NAME - 2] = '\0';
    assert_string_equal(found[1].name, too_long);
    assert_int_equal(found[1].kind, XFER_AUTO);

    char *json = NULL;
    assert_ok(xfer_get_stats_json(fixture.device, &json));
    defer(free, json);
    assert_non_null(strstr(json, "\"frame\""));
    assert_null(strstr(json, "\"gone\""));
}

static const test_case cases[] = {
    TEST_IF(on_accelerator, a_span_keeps_its_three_times_apart),
    TEST(a_span_covers_those_within_it),
    TEST(spans_that_nobody_reads_are_counted),
    TEST(a_span_may_outlive_its_queue),
    TEST(misuse_is_refused),
    TEST(copies_are_always_counted_and_timed_on_request),
    TEST(one_time_costs_are_kept_with_nothing_on),
    TEST(named_buffers_are_listed_while_they_live),
};

const test_subject tracing_subject = SUBJECT("tracing", cases);
