#include "policy/draw.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_PAYLOAD (64 * MIB)
#define ROOMY_SPAN (32 * MIB) /* Arrays are larger only where the payload needs it. */

/* Test data is written and checked run by run, which is slow for single elements. */
enum { MAX_LOOSE_ELEMENTS = 1 << 20, MAX_STEP = 4 };

typedef enum { LINEAR, BOX, FLIP, STEP, TRANSPOSE } form;

static const char *const form_names[] = {"linear", "box", "flip", "step", "transpose"};

static form draw_form(dice *d)
{
    size_t roll = dice_below(d, 24);
    return roll < 8 ? LINEAR : roll < 21 ? BOX : (form)(FLIP + roll - 21);
}

/* `step` is 1 unless the form is STEP. */
static choice_end draw_end(dice *d, bench_box array, form shape, size_t step, size_t max_bytes)
{
    ptrdiff_t elem = (ptrdiff_t)array.elem_size;
    if (shape == TRANSPOSE)
        array.extent = (xfer_dim3){array.extent.y, array.extent.x, array.extent.z};
    array.extent.x *= step;
    size_t span = smaller(max_bytes, larger(ROOMY_SPAN, 2 * box_payload(&array)));
    bench_placement place = draw_placement(d, &array, span, shape == LINEAR);
    ptrdiff_t row = (ptrdiff_t)place.row_pitch, slice = (ptrdiff_t)place.slice_pitch;
    if (shape == TRANSPOSE)
        return (choice_end){place.offset, {row, elem, slice}};
    return (choice_end){place.offset, {elem * (ptrdiff_t)step, shape == FLIP ? -row : row, slice}};
}

choice_copy draw_copy(dice *d, size_t max_bytes, size_t number)
{
    form shape = draw_form(d);
    choice_copy copy = {.which = {.family = BENCH_CHOICE, .style = BENCH_BLOCKING},
                        .form = form_names[shape]};
    bench_box *box = &copy.which.box;
    draw_path(d, &copy.which);

    size_t step = shape == STEP ? 2 + dice_below(d, MAX_STEP - 1) : 1;
    size_t most = smaller(MAX_PAYLOAD, max_bytes / 2) / step;
    box->elem_size = shape == LINEAR ? 1 : draw_elem_size(d);
    if (shape == STEP || shape == TRANSPOSE)
        most = smaller(most, MAX_LOOSE_ELEMENTS * box->elem_size);
    box->extent = shape == LINEAR ? (xfer_dim3){draw_payload(d, most), 1, 1}
                                  : draw_extent(d, box->elem_size, draw_payload(d, most));

    bool at_dst = dice_below(d, 2);
    *(at_dst ? &copy.dst : &copy.src) = draw_end(d, *box, shape, step, max_bytes);
    *(at_dst ? &copy.src : &copy.dst) =
        draw_end(d, *box, shape == LINEAR ? LINEAR : BOX, 1, max_bytes);

    char prefix[32];
    snprintf(prefix, sizeof prefix, "%zu/%s", number, copy.form);
    copy.which.bytes = box_payload(box);
    case_take_name(&copy.which, prefix, NULL);
    return copy;
}

static size_t extent_along(const choice_copy *copy, size_t axis)
{
    xfer_dim3 extent = copy->which.box.extent;
    return axis == 0 ? extent.x : axis == 1 ? extent.y : extent.z;
}

region region_of_end(const choice_copy *copy, choice_end end)
{
    size_t elem_size = copy->which.box.elem_size, reach = elem_size, step = elem_size;
    region where = {.payload = copy->which.bytes, .run_bytes = elem_size, .first = {end.offset, 0}};
    size_t count = 0;
    for (size_t axis = 0; axis < 3; step *= extent_along(copy, axis++)) {
        region_axis along = {extent_along(copy, axis), (size_t)labs(end.stride[axis]), step};
        reach += (along.count - 1) * along.stride;
        if (along.count == 1)
            continue;
        if (count == 0 && end.stride[axis] == (ptrdiff_t)where.run_bytes) {
            where.run_bytes *= along.count;
            continue;
        }
        if (end.stride[axis] < 0) {
            where.first.index += (along.count - 1) * step;
            along.step = -step;
        }
        size_t place = count++;
        for (; place > 0 && where.axes[place - 1].stride > along.stride; place--)
            where.axes[place] = where.axes[place - 1];
        where.axes[place] = along;
    }
    where.bytes = region_padded(end.offset + reach);
    return count > 0 ? where : region_plain(end.offset, where.payload);
}

xfer_view view_of_end(const choice_copy *copy, choice_end end, xfer_view bytes)
{
    xfer_view view = bytes;
    view.elem_size = copy->which.box.elem_size;
    view.axes = extent_along(copy, 2) > 1 ? 3 : extent_along(copy, 1) > 1 ? 2 : 1;
    for (size_t axis = 0; axis < view.axes; axis++) {
        view.extent[axis] = extent_along(copy, axis);
        view.stride[axis] = end.stride[axis];
        if (end.stride[axis] < 0)
            view.origin += (view.extent[axis] - 1) * (size_t)-end.stride[axis];
    }
    return view;
}
