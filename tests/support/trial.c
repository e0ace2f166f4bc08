#include "trial.h"

#include "fixture.h"
#include "hold.h"

#include <string.h>

static bool is_held(const trial *t)
{
    return t->timing == HELD && on_accelerator();
}

static size_t count_of(const trial *t)
{
    size_t count = 0;
    while (count < TRIAL_MEMORIES && t->memory[count])
        count++;
    return count;
}

/* Changes the contents, and not the model. */
static void spoil(const test_memory *memory)
{
    test_memory twin = *memory;
    memory_scramble(&twin);
}

void trial_begin(trial *t)
{
    static const char *const names[TIMINGS] = {"blocking", "queued", "behind a held queue"};
    describe_more("\n      %s", names[t->timing]);
    t->queue = t->timing == BLOCKING ? NULL : new_queue();
    if (!is_held(t))
        return;

    size_t count = count_of(t);
    for (size_t i = 0; i < count; i++) {
        test_memory *memory = t->memory[i];
        t->before[i] = new_memory(MEMORY_PINNED, memory->bytes);
        t->after[i] = new_memory(MEMORY_PINNED, memory->bytes);
        t->spoiler[i] = new_memory(MEMORY_PINNED, memory->bytes);
        memcpy(t->before[i]->host, memory_read(memory), memory->bytes);
        bool pageable = memory_is_pageable(memory->sort);
        t->may_wait |= pageable && pageable_copies_may_wait();
        if (!pageable || !on_nvidia_opencl())
            spoil(memory);
    }
    hold_queue(t->queue);
    for (size_t i = 0; i < count; i++)
        app_writes(fixture.app->stream_of(t->queue), t->memory[i], t->before[i]);
    if (t->may_wait)
        hold_release_soon();
}

void trial_end(trial *t)
{
    size_t count = count_of(t);
    if (is_held(t)) {
        void *stream = fixture.app->stream_of(t->queue);
        for (size_t i = 0; i < count; i++) {
            app_reads(stream, t->memory[i], t->after[i]);
            app_writes(stream, t->memory[i], t->spoiler[i]);
        }
        hold_release();
    }
    if (t->queue)
        assert_ok(xfer_queue_wait(t->queue));
    for (size_t i = 0; i < count; i++) {
        if (t->after[i]) {
            assert_was_as_expected(t->memory[i], t->after[i]->host);
            t->memory[i]->seed = t->spoiler[i]->seed;
        }
        assert_as_expected(t->memory[i]);
    }
}

void try_copy(timing when, region dst, region src)
{
    trial t = {when, .memory = {dst.memory, src.memory == dst.memory ? NULL : src.memory}};
    describe_region("to", dst);
    describe_region("from", src);
    expect_copy(dst, src);
    trial_begin(&t);
    if (t.queue)
        assert_ok(xfer_copy_async(t.queue, dst.view, src.view));
    else
        assert_ok(xfer_copy(dst.view, src.view));
    trial_end(&t);
}

void try_fill(timing when, region dst, size_t pattern_bytes)
{
    uint8_t pattern[XFER_MAX_PATTERN];
    noise_write(pattern, pattern_bytes, noise_fresh());
    trial t = {when, .memory = {dst.memory}};
    describe_region("fill", dst);
    describe_more(", with a pattern of %zu", pattern_bytes);
    expect_fill(dst, pattern, pattern_bytes);
    trial_begin(&t);
    if (t.queue)
        assert_ok(xfer_fill_async(t.queue, dst.view, pattern, pattern_bytes));
    else
        assert_ok(xfer_fill(dst.view, pattern, pattern_bytes));
    noise_write(pattern, pattern_bytes, noise_fresh());
    trial_end(&t);
}
