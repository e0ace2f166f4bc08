/* The report's table and words, from invented events. */
#include "core/report/text.h"

#include "synthetic_run.h"

#include <regex.h>

#define SCREEN_LINES 43
#define SCREEN_COLUMNS 100

static char text[XF_REPORT_BYTES];

static void write_report(void)
{
    xf_summary_finish(&summary, clock_ns);
    xf_report_write(&summary, 42, text);
    size_t lines = 0;
    size_t column = 0;
    for (const char *c = text; *c; c++) {
        lines += *c == '\n';
        column = *c == '\n' ? 0 : column + 1;
        if ((*c != '\n' && (*c < ' ' || *c > '~')) || column > SCREEN_COLUMNS ||
            lines > SCREEN_LINES)
            fail_msg("line %zu does not suit a screen:\n%s", lines + 1, text);
    }
    assert_int_equal(column, 0);
}

static void expect(const char *pattern)
{
    regex_t regex;
    assert_int_equal(regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE | REG_NOSUB), 0);
    int result = regexec(&regex, text, 0, NULL, 0);
    regfree(&regex);
    if (result != 0)
        fail_msg("nothing matches %s in:\n%s", pattern, text);
}

static void a_run_without_events_gets_one_line(void **state)
{
    (void)state;
    start();
    write_report();
    assert_string_equal(text, "libxfer report for process 42: no device was used.\n");
}

static void one_time_costs_stand_apart_from_the_calls_that_paid_them(void **state)
{
    (void)state;
    start();
    xf_trace_event driver = setup(XFER_SETUP_DRIVER, 120 * XF_MS, 0);
    xf_trace_event growth = setup(XFER_SETUP_POOL, 8 * XF_MS, 2 * XF_MIB);
    xf_trace_event alloc = buffer_call(XFER_EVENT_ALLOC, 64, 1536, "");
    driver.device = NULL;
    driver.nested = growth.nested = true;
    alloc.setup_ns = 128 * XF_MS;
    alloc.host_ns = alloc.setup_ns + 2500;
    happen(driver);
    happen(growth);
    happen(alloc);
    happen(buffer_call(XFER_EVENT_FREE, 64, 1536, ""));
    happen(call_of(XFER_EVENT_WAIT, 999600 * XF_US));
    write_report();
    expect("^libxfer report for process 42: 1.13 s from");
    expect("^one-time: driver load +1 +120 ms$");
    expect("^one-time: pool growth +1 +2.00 MiB +8.00 ms$");
    expect("^allocation +1 +1.50 KiB +2.50 us$");
    expect("^freeing +1 +1.50 KiB +100 ns$");
    expect("^waits +1 +1.00 s$");
    expect("^No advice.$");
}

static void the_share_of_the_link_leaves_out_waits_and_one_time_costs(void **state)
{
    (void)state;
    start();
    add_device(1, INTEGRATED, XF_SOURCE_DRIVER);
    xf_trace_event e = upload(30 * MB, XF_MS, 0);
    e.queued_ns = 4 * XF_MS;
    e.host_ns = 5 * XF_MS;
    happen(e);
    e.direction = XF_DOWNLOAD;
    e.setup_ns = 7 * XF_MS;
    e.host_ns += e.setup_ns;
    e.device_ns += e.setup_ns;
    happen(e);
    e.device = &devices[1];
    happen(e);
    write_report();
    expect("^gpu:0 upload +1 +28.6 MiB +5.00 ms +4.00 ms +1.00 ms +30.0 GB/s .60%.$");
    expect("^gpu:0 download .* .75%.$");
    expect("^gpu:1 download .* 30.0 GB/s$");
}

static void a_missing_device_time_is_not_shown_as_zero(void **state)
{
    (void)state;
    start();
    happen(span("blur", XF_NO_TIME));
    happen(span("sum", 2 * XF_MS));
    happen(span("sum", 3 * XF_MS));
    happen(span("sum", XF_NO_TIME));
    write_report();
    expect("^span \"sum\" +3 .* >5.00 ms\nspan \"blur\" +1 +0 ns +unknown +unknown$");
}

static void leaks_are_named_safely(void **state)
{
    (void)state;
    start();
    happen(buffer_call(XFER_EVENT_ALLOC, 64, 300, "tile"));
    happen(buffer_call(XFER_EVENT_ALLOC, 128, 300, "tile"));
    happen(buffer_call(XFER_EVENT_ALLOC, 192, 500, "\033[2J\"%s\n\xff"));
    happen(buffer_call(XFER_EVENT_ALLOC, 256, 100, "a name that goes on and on and on"));
    happen(buffer_call(XFER_EVENT_ALLOC, 320, 900, "freed"));
    happen(buffer_call(XFER_EVENT_FREE, 320, 900, "freed"));
    write_report();
    assert_non_null(strstr(text, "4 buffers, 1.17 KiB"));
    assert_non_null(strstr(text, "2 x \"tile\" 600 B, \"\\x1b[2J\\x22%s\\x0a\\xff\" 500 B,\n"
                                 "  \"a name that goes on...\" 100 B.\n"));
}

static void the_worst_run_fits_one_screen(void **state)
{
    (void)state;
    start();
    happen(first_copy(80 * XF_MS));
    upload_small_pieces(3000);
    upload_from(4096, 100);
    grow_pool(100, 16 * MB);
    take_turns(100, 3 * XF_MS);
    happen(call_of(XFER_EVENT_FILL, 100));
    happen(call_of(XF_EVENT_SHRINK, 100));
    happen(call_of(XFER_EVENT_WAIT, 100));
    happen(buffer_call(XFER_EVENT_FREE, 8, 1, ""));
    for (xfer_setup what = 0; what <= XFER_SETUP_PROBES; what++)
        happen(setup(what, XF_MS, 0));
    for (size_t index = 1; index < XF_COUNT(devices); index++)
        add_device(index, DISCRETE, XF_SOURCE_DRIVER);
    for (uintptr_t i = 1; i <= 3000; i++) {
        char name[XFER_MAX_NAME] = "";
        for (size_t at = 0; at + 1 < sizeof name; at++)
            name[at] = (char)(1 + pick(255));
        happen(span(name, 1000));
        happen(buffer_call(XFER_EVENT_ALLOC, 64 * i, XF_GIB, name));
        xf_trace_event e = upload(MB, 1000, 0);
        e.device = &devices[pick(XF_COUNT(devices))];
        e.direction = (xf_direction)pick(4);
        happen(e);
    }
    write_report();
    expect("^other copies ");
    expect("^other spans +2996 ");
    expect("^- Batch, to save about .*\n.*xfer_copy_batch");
    expect("^- Pin, to save about 78.2 ms: 100 copies .* 1 range.\n.*xfer_pin");
    expect("^- Overlap, to save up to .*\n.*xfer_copy_async");
    expect("^- Keep memory, to save about .*pools .pinned. .*\n.*xfer_trim");
    expect("^- Warm up, to move up to 80.0 ms.*\n.*xfer_device_warm_up");
    expect("^- Leak: 2999 buffers, .*xfer_free");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_without_events_gets_one_line),
        cmocka_unit_test(one_time_costs_stand_apart_from_the_calls_that_paid_them),
        cmocka_unit_test(the_share_of_the_link_leaves_out_waits_and_one_time_costs),
        cmocka_unit_test(a_missing_device_time_is_not_shown_as_zero),
        cmocka_unit_test(leaks_are_named_safely),
        cmocka_unit_test(the_worst_run_fits_one_screen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
