#include "model.h"

#include "fixture.h"

#include <stdlib.h>
#include <string.h>

size_t payload_of(xfer_view view)
{
    require(!view.fault);
    size_t bytes = view.elem_size;
    for (size_t axis = 0; axis < view.axes; axis++)
        bytes *= view.extent[axis];
    return bytes;
}

/* How far the axes that run this way, 1 or -1, lead from the origin. */
static size_t reach_of(xfer_view view, ptrdiff_t way)
{
    require(payload_of(view) > 0);
    size_t reach = 0;
    for (size_t axis = 0; axis < view.axes; axis++)
        if (view.stride[axis] * way > 0)
            reach += (size_t)(view.stride[axis] * way) * (view.extent[axis] - 1);
    return reach;
}

size_t span_of(xfer_view view)
{
    return reach_of(view, -1) + reach_of(view, 1) + view.elem_size;
}

region place(xfer_view view, test_memory *memory, size_t offset)
{
    require(offset + span_of(view) <= memory->bytes);
    view.buffer = memory->view.buffer;
    view.origin = memory->view.origin + offset + reach_of(view, -1);
    return (region){memory, view};
}

region new_region(memory_sort sort, xfer_view view)
{
    return place(view, new_memory(sort, span_of(view)), 0);
}

static size_t offset_of(region r)
{
    return r.view.origin - r.memory->view.origin;
}

void describe_region(const char *role, region r)
{
    describe_more("\n      %s %s of %zu bytes, origin %zu, elements of %zu, extent:stride", role,
                  memory_name(r.memory->sort), r.memory->bytes, offset_of(r), r.view.elem_size);
    for (size_t axis = 0; axis < r.view.axes; axis++)
        describe_more(" %zu:%td", r.view.extent[axis], r.view.stride[axis]);
}

ptrdiff_t next_byte(cursor *c)
{
    ptrdiff_t at = c->element + (ptrdiff_t)c->byte;
    if (++c->byte < c->view.elem_size)
        return at;
    c->byte = 0;
    for (size_t axis = 0; axis < c->view.axes; axis++) {
        c->element += c->view.stride[axis];
        if (++c->index[axis] < c->view.extent[axis])
            break;
        c->element -= c->view.stride[axis] * (ptrdiff_t)c->index[axis];
        c->index[axis] = 0;
    }
    return at;
}

uint8_t *model_of(test_memory *memory)
{
    bool stale = !memory->model || memory->model_seed != memory->seed;
    if (!memory->model) {
        memory->model = malloc(memory->bytes);
        require(memory->model);
        defer(free, memory->model);
    }
    if (stale)
        noise_write(memory->model, memory->bytes, memory->seed);
    memory->model_seed = memory->seed;
    return memory->model;
}

uint8_t *model_at(region r)
{
    return model_of(r.memory) + offset_of(r);
}

void expect_copy(region dst, region src)
{
    uint8_t *to = model_at(dst);
    const uint8_t *from = model_at(src);
    cursor writer = {.view = dst.view};
    cursor reader = {.view = src.view};
    for (size_t left = payload_of(dst.view); left; left--)
        to[next_byte(&writer)] = from[next_byte(&reader)];
}

void expect_fill(region dst, const uint8_t *pattern, size_t pattern_bytes)
{
    uint8_t *to = model_at(dst);
    cursor writer = {.view = dst.view};
    for (size_t left = payload_of(dst.view) / pattern_bytes; left; left--)
        for (size_t i = 0; i < pattern_bytes; i++)
            to[next_byte(&writer)] = pattern[i];
}

void assert_was_as_expected(test_memory *memory, const uint8_t *snapshot)
{
    const uint8_t *model = model_of(memory);
    if (memcmp(snapshot, model, memory->bytes) == 0)
        return;
    size_t wrong = 0;
    size_t first = 0;
    for (size_t i = 0; i < memory->bytes; i++)
        if (snapshot[i] != model[i] && !wrong++)
            first = i;
    fail_test("%zu of %zu bytes of the %s are wrong; the first, at %zu, %s", wrong, memory->bytes,
              memory_name(memory->sort), first,
              noise_matching(model + first, 1, memory->seed + first)      ? "should not change"
              : noise_matching(snapshot + first, 1, memory->seed + first) ? "did not change"
                                                                          : "has another value");
}

void assert_as_expected(test_memory *memory)
{
    assert_was_as_expected(memory, memory_read(memory));
}
