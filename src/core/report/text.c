#include "core/report/text.h"

#include "core/report/advice.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* What keeps it to one screen. Smaller rows are summed in one more. */
#define COPY_ROWS 6
#define SPAN_ROWS 4
#define LEAK_NAMES 3
#define NAME_WIDTH 22

#define ROW "%-29s %8s %9s %9s %9s %9s  %s"

typedef struct {
    char *text;
    size_t used;
} page;

/* A few words, by value, so that one call can print several. */
typedef struct {
    char text[48];
} words;

__attribute__((format(printf, 2, 3))) static void say(page *p, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(p->text + p->used, XF_REPORT_BYTES - p->used, format, arguments);
    va_end(arguments);
    p->used += strlen(p->text + p->used);
}

__attribute__((format(printf, 1, 2))) static words phrase(const char *format, ...)
{
    words w;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(w.text, sizeof w.text, format, arguments);
    va_end(arguments);
    return w;
}

/* Three digits, in the first unit that they suffice for. The first unit has no fractions. */
static words scaled(double value, double step, const char *const *units)
{
    const char *const *unit = units;
    for (; value >= 999.5 && unit[1]; unit++)
        value /= step;
    int decimals = unit == units || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return phrase("%.*f %s", decimals, value, *unit);
}

static words time_of(double ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s", NULL};
    return scaled(ns, 1000, units);
}

static words size_of(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL};
    return scaled((double)bytes, 1024, units);
}

static words counted(uint64_t count, const char *one, const char *many)
{
    return phrase("%" PRIu64 " %s", count, count == 1 ? one : many);
}

/* A terminal obeys some bytes, and shows others at widths that cannot be known. */
static words quoted(const char *name)
{
    char safe[NAME_WIDTH + 1] = "";
    size_t used = 0;
    size_t cut = 0; /* The last place between two characters that leaves room for dots. */
    for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
        bool plain = *c >= ' ' && *c <= '~' && *c != '"' && *c != '\\';
        words shown = plain ? phrase("%c", *c) : phrase("\\x%02x", *c);
        size_t length = strlen(shown.text);
        if (used + length > NAME_WIDTH)
            return phrase("\"%.*s...\"", (int)cut, safe);
        memcpy(safe + used, shown.text, length + 1);
        used += length;
        cut = used + 3 <= NAME_WIDTH ? used : cut;
    }
    return phrase("\"%s\"", safe);
}

typedef struct {
    words label;
    xf_sum sum;
    bool on_device;  /* It should have a device time. */
    float link_rate; /* 0 where it crosses none. */
} row;

static words rate_of(const row *r)
{
    if (!r->sum.timed_bytes || !r->sum.device_ns)
        return (words){""};
    double rate = (double)r->sum.timed_bytes / (double)r->sum.device_ns;
    words speed = phrase("%.*f GB/s", rate < 1 ? 3 : rate < 100 ? 1 : 0, rate);
    return r->link_rate > 0 ? phrase("%s (%.0f%%)", speed.text, 100 * rate / r->link_rate) : speed;
}

/* `ns` is the sum over `calls` of the row's. */
static words device_time(const row *r, uint64_t calls, uint64_t ns)
{
    if (!calls)
        return r->on_device ? phrase("unknown") : (words){""};
    return phrase("%s%s", calls < r->sum.calls ? ">" : "", time_of((double)ns).text);
}

static void say_row(page *p, const row *r)
{
    const xf_sum *sum = &r->sum;
    if (!sum->calls)
        return;
    words none = {""};
    say(p, ROW, r->label.text, phrase("%" PRIu64, sum->calls).text,
        (sum->bytes ? size_of(sum->bytes) : none).text, time_of((double)sum->host_ns).text,
        device_time(r, sum->queued_calls, sum->queued_ns).text,
        device_time(r, sum->timed_calls, sum->device_ns).text, rate_of(r).text);
    while (p->text[p->used - 1] == ' ')
        p->used--;
    say(p, "\n");
}

/* The longest rows of a group, in order, and the sum of the rest. */
typedef struct {
    size_t most;
    row rest;
    row rows[COPY_ROWS + 1];
} ranking;

static uint64_t length_of(const row *r)
{
    return xf_max(r->sum.host_ns, r->sum.device_ns) + r->sum.calls;
}

static void rank(ranking *k, row r)
{
    size_t at = k->most;
    for (; at && length_of(&k->rows[at - 1]) < length_of(&r); at--)
        k->rows[at] = k->rows[at - 1];
    k->rows[at] = r;
    xf_sum_add(&k->rest.sum, &k->rows[k->most].sum);
}

static void say_ranking(page *p, const ranking *k)
{
    for (size_t i = 0; i < k->most; i++)
        say_row(p, &k->rows[i]);
    say_row(p, &k->rest);
}

static void say_copies(page *p, const xf_summary *summary)
{
    ranking k = {COPY_ROWS, .rest = {phrase("other copies"), .on_device = true}};
    for (const xf_device_summary *d = summary->devices;
         d < summary->devices + summary->device_count; d++) {
        for (xf_direction way = XF_UPLOAD; way <= XF_ON_HOST; way++) {
            bool crosses = way <= XF_DOWNLOAD && xf_has_link(&d->facts);
            rank(&k, (row){phrase("%s %s", d->name, xfer_direction_name((xfer_direction)way)),
                           d->copies[way], true,
                           crosses ? xf_figure_for(&d->facts.figures, XF_DMA_RATE, way) : 0});
        }
    }
    say_ranking(p, &k);
}

static void say_spans(page *p, const xf_summary *summary)
{
    ranking k = {SPAN_ROWS,
                 .rest = {phrase("other spans"), summary->other_spans, .on_device = true}};
    for (const xf_named_sum *s = summary->spans; s < summary->spans + summary->span_count; s++)
        rank(&k, (row){phrase("span %s", quoted(s->name).text), s->sum, .on_device = true});
    say_ranking(p, &k);
}

static void say_table(page *p, const xf_summary *summary)
{
    say(p, ROW "\n", "", "calls", "bytes", "in calls", "queued", "on device", "rate (of link)");
    for (xfer_setup setup = 0; setup < XF_COUNT(summary->setup); setup++)
        say_row(p, &(row){phrase("one-time: %s", xfer_setup_name(setup)),
                          .sum = summary->setup[setup]});
    say_row(p, &(row){phrase("allocation"), .sum = summary->allocations});
    say_row(p, &(row){phrase("freeing"), .sum = summary->frees});
    say_row(p, &(row){phrase("pool shrinking"), .sum = summary->shrinks});
    say_copies(p, summary);
    say_row(p, &(row){phrase("fills"), summary->fills, .on_device = true});
    say_row(p, &(row){phrase("waits"), .sum = summary->waits});
    say_spans(p, summary);
}

/* The name that holds the most, among those that are not in `shown`. */
static const char *largest_leak(const xf_summary *summary, const char *const *shown, xf_sum *out)
{
    const xf_live_buffer *end = summary->named + XF_COUNT(summary->named);
    const char *largest = NULL;
    for (const xf_live_buffer *b = summary->named; b < end; b++) {
        bool wanted = b->buffer;
        for (const char *const *name = shown; wanted && *name; name++)
            wanted = strcmp(*name, b->name) != 0;
        xf_sum sum = {0};
        for (const xf_live_buffer *same = b; wanted && same < end; same++)
            if (same->buffer && strcmp(same->name, b->name) == 0)
                xf_sum_add(&sum, &(xf_sum){.calls = 1, .bytes = same->bytes});
        if (sum.bytes > out->bytes) {
            *out = sum;
            largest = b->name;
        }
    }
    return largest;
}

static void say_leaks(page *p, const xf_summary *summary, const xf_advice *a)
{
    const char *shown[LEAK_NAMES + 1] = {0};
    say(p, "Leak: %s, %s in all, never freed. Call xfer_free() or xfer_free_ptr().\n  ",
        counted(a->count, "buffer", "buffers").text, size_of(a->bytes).text);
    for (size_t i = 0; i < LEAK_NAMES; i++) {
        xf_sum sum = {0};
        shown[i] = largest_leak(summary, shown, &sum);
        if (!shown[i])
            break;
        say(p, "%s%s%s %s", i ? (i % 2 ? ", " : ",\n  ") : "Largest by name: ",
            sum.calls > 1 ? phrase("%" PRIu64 " x ", sum.calls).text : "", quoted(shown[i]).text,
            size_of(sum.bytes).text);
    }
    say(p, "%s.\n", shown[0] ? "" : "Set xfer_buffer_desc.name to see which");
}

static void say_kinds(page *p, uint64_t kinds)
{
    for (xfer_kind kind = XFER_PAGEABLE; kind < XF_KINDS; kind++)
        if (kinds & xf_bit(kind))
            say(p, "%s%s", kind == xf_lowest_bit(kinds) ? "" : ", ", xfer_kind_name(kind));
}

static void say_advice(page *p, const xf_summary *summary, const xf_advice *a)
{
    words saving = time_of(a->saving_ns);
    words bytes = size_of(a->bytes);
    say(p, "- ");
    switch (a->sort) {
    case XF_ADVISE_BATCH:
        say(p,
            "Batch, to save about %s: %" PRIu64 " small copies came back to back, in %s.\n"
            "  Unless a kernel needs one before the next, make each group one xfer_copy_batch().\n",
            saving.text, a->count, counted(a->groups, "group", "groups").text);
        break;
    case XF_ADVISE_PIN:
        say(p,
            "Pin, to save about %s: %" PRIu64 " copies reused %s of pageable memory, in %s.\n"
            "  Allocate it as XFER_PINNED%s. The saving is net of that.\n",
            saving.text, a->count, bytes.text, counted(a->groups, "range", "ranges").text,
            a->needs_new_memory ? "" : ", or xfer_pin() it once");
        break;
    case XF_ADVISE_OVERLAP:
        say(p,
            "Overlap, to save up to %s: %" PRIu64 " blocking copies took turns with other work.\n"
            "  If the turns are independent, use xfer_copy_async() on two queues, with buffers for "
            "each.\n",
            saving.text, a->count);
        break;
    case XF_ADVISE_POOL:
        say(p, "Keep memory, to save about %s: pools (", saving.text);
        say_kinds(p, a->kinds);
        say(p,
            ") gave back and retook %s.\n"
            "  Reuse buffers, keep xfer_trim() and xfer_device_close() out of loops, or raise\n"
            "  xfer_pool_set_limit().\n",
            bytes.text);
        break;
    case XF_ADVISE_WARM_UP:
        say(p,
            "Warm up, to move up to %s: one-time costs fell within %s.\n"
            "  xfer_device_warm_up() pays them ahead of what you time. The run gets no shorter.\n",
            saving.text, counted(a->count, "copy or wait", "copies and waits").text);
        break;
    default:
        say_leaks(p, summary, a);
    }
}

void xf_report_write(const xf_summary *summary, long process, char out[XF_REPORT_BYTES])
{
    page p = {out, 0};
    say(&p, "libxfer report for process %ld: ", process);
    if (!summary->events) {
        say(&p, "no device was used.\n");
        return;
    }
    say(&p, "%s from the first call to the end\n",
        time_of((double)(summary->end - summary->start)).text);
    say_table(&p, summary);

    xf_advice advice[XF_ADVICE_SORTS];
    size_t count = xf_advise(summary, advice);
    say(&p, "\n%s\n", count ? "Advice, largest saving first:" : "No advice.");
    for (size_t i = 0; i < count; i++)
        say_advice(&p, summary, &advice[i]);
}
