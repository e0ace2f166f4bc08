/* Makes a view from any numbers and reshapes it. Validation must agree with exact arithmetic, each
 * helper must refuse what it should, and each element must be the one that the helper promises. */
#include "input.h"

#include "core/view/view.h"

#include <string.h>

__extension__ typedef unsigned __int128 wide;

#define BASE ((uintptr_t)1 << 62)

typedef struct {
    size_t of[XFER_MAX_AXES + 1];
} position;

static bool is_empty(const xfer_view *view)
{
    for (size_t axis = 0; axis < view->axes; axis++)
        if (!view->extent[axis])
            return true;
    return false;
}

static bool measure_exactly(const xfer_view *view, xf_reach *out)
{
    *out = (xf_reach){0};
    if (view->fault || !view->elem_size || view->axes > XFER_MAX_AXES)
        return false;
    if (is_empty(view))
        return true;
    wide bytes = view->elem_size, span = bytes, below = 0;
    for (size_t axis = 0; axis < view->axes && bytes <= PTRDIFF_MAX && span <= PTRDIFF_MAX;
         axis++) {
        wide reach = (wide)xf_magnitude(view->stride[axis]) * (view->extent[axis] - 1);
        bytes *= view->extent[axis];
        span += reach;
        below += view->stride[axis] < 0 ? reach : 0;
    }
    *out = (xf_reach){(size_t)bytes, (size_t)below, (size_t)span};
    return bytes <= PTRDIFF_MAX && span <= PTRDIFF_MAX;
}

static bool is_valid(const xfer_view *view)
{
    xf_reach reach, exact;
    xf_error_set("%s", "");
    bool valid = xf_view_check(view, &reach) == XFER_OK;
    require(valid == measure_exactly(view, &exact));
    require(valid ? memcmp(&reach, &exact, sizeof reach) == 0 : *xfer_last_error() != '\0');
    return valid;
}

static uintptr_t address_of(const xfer_view *view, const position *at)
{
    uintptr_t address = view->origin;
    for (size_t axis = 0; axis < view->axes; axis++) {
        require(at->of[axis] < view->extent[axis]);
        address += at->of[axis] * (size_t)view->stride[axis];
    }
    return address;
}

/* In a view that is not empty. */
static position take_position(input *in, const xfer_view *view)
{
    position at = {{0}};
    for (size_t axis = 0; axis < view->axes; axis++)
        at.of[axis] = (view->extent[axis] - 1 - take_number(in) % view->extent[axis]);
    return at;
}

static xfer_dim3 take_dim3(input *in)
{
    xfer_dim3 dim = {.x = take_number(in)};
    dim.y = take_number(in);
    dim.z = take_number(in);
    return dim;
}

static xfer_view take_by_hand(input *in)
{
    xfer_view view = {.origin = BASE, .elem_size = take_number(in)};
    view.axes = (uint32_t)take_below(in, XFER_MAX_AXES + 2);
    view.fault = take_below(in, 16) == 15 ? (uint32_t)take_number(in) : 0;
    for (size_t axis = 0; axis < view.axes && axis < XFER_MAX_AXES; axis++) {
        view.extent[axis] = take_number(in);
        view.stride[axis] = (ptrdiff_t)take_number(in);
    }
    return view;
}

static xfer_view take_pitched(input *in)
{
    size_t how = take_below(in, 4), elem_size = take_number(in), room = take_number(in);
    xfer_dim3 extent = take_dim3(in);
    ptrdiff_t row = (ptrdiff_t)take_number(in), slice = (ptrdiff_t)take_number(in);
    xfer_dim2 flat = {extent.x, extent.y};
    xfer_view bytes = xfer_view_bytes((void *)BASE, room);
    xfer_view view = how == 0   ? xfer_view_2d((void *)BASE, elem_size, flat, row)
                     : how == 1 ? xfer_view_3d((void *)BASE, elem_size, extent, row, slice)
                     : how == 2 ? xfer_view_as_2d(bytes, elem_size, flat, row)
                                : xfer_view_as_3d(bytes, elem_size, extent, row, slice);
    xf_reach reach;
    if (!measure_exactly(&view, &reach) || !reach.bytes)
        return view;
    require(view.elem_size == elem_size && view.axes == 2 + how % 2);
    require(view.extent[0] == extent.x && view.extent[1] == extent.y);
    require(view.stride[1] == (row ? row : (ptrdiff_t)(elem_size * extent.x)));
    require(reach.bytes <= reach.span);
    require(how < 2 ? view.origin == BASE
                    : view.origin - reach.below == BASE && reach.span <= room);
    return view;
}

typedef enum { CROP, CROP_2D, SLICE, STEP, FLIP, PERMUTE, SPLIT, CHANNELS, HELPERS } helper;

typedef struct {
    helper helper;
    unsigned axis, order[XFER_MAX_AXES + 1];
    size_t first[3], count[3]; /* count[0] is also the step, the tile or the number of channels. */
} request;

static request take_request(input *in)
{
    request r = {.helper = (helper)take_below(in, HELPERS)};
    r.axis = (unsigned)take_below(in, XFER_MAX_AXES + 2);
    for (size_t i = 0; i < (r.helper <= CROP_2D ? 3U : 1U); i++) {
        r.first[i] = take_number(in);
        r.count[i] = take_number(in);
    }
    for (size_t i = 0; i < r.axis && r.helper == PERMUTE; i++)
        r.order[i] = (unsigned)take_number(in);
    return r;
}

static xfer_view apply(const request *r, xfer_view view)
{
    const size_t *first = r->first, *count = r->count;
    switch (r->helper) {
    case CROP:
        return xfer_view_crop(view, (xfer_dim3){first[0], first[1], first[2]},
                              (xfer_dim3){count[0], count[1], count[2]});
    case CROP_2D:
        return xfer_view_crop_2d(view, (xfer_dim2){first[0], first[1]},
                                 (xfer_dim2){count[0], count[1]});
    case SLICE:
        return xfer_view_slice(view, r->axis, first[0], count[0]);
    case STEP:
        return xfer_view_step(view, r->axis, count[0]);
    case FLIP:
        return xfer_view_flip(view, r->axis);
    case PERMUTE:
        return xfer_view_permute(view, r->order, r->axis);
    case SPLIT:
        return xfer_view_split(view, r->axis, count[0]);
    default:
        return xfer_view_channels(view, count[0]);
    }
}

static bool fits(const request *r, size_t i, size_t whole)
{
    return (wide)r->first[i] + r->count[i] <= whole;
}

/* For a valid view. Gives the number of elements of the result too. */
static bool is_allowed(const request *r, const xfer_view *view, size_t *elements)
{
    size_t extent[XFER_MAX_AXES + 2];
    for (size_t axis = 0; axis < XFER_MAX_AXES + 2; axis++)
        extent[axis] = xf_view_extent(view, axis);
    size_t n = r->count[0], named = 0;
    bool allowed = r->axis < view->axes;
    switch (r->helper) {
    case CROP:
    case CROP_2D:
        allowed = r->helper == CROP_2D || !n || !r->count[1] || r->count[2];
        for (size_t i = 0; i < (r->helper == CROP ? 3U : 2U); i++) {
            allowed &= fits(r, i, extent[i]);
            extent[i] = r->count[i];
        }
        break;
    case SLICE:
        allowed &= fits(r, 0, extent[r->axis]);
        extent[r->axis] = n;
        break;
    case STEP:
        allowed &= n > 0;
        extent[r->axis] = n ? (size_t)(((wide)extent[r->axis] + n - 1) / n) : 0;
        break;
    case PERMUTE:
        for (size_t i = 0; i < r->axis; i++)
            named |= (size_t)1 << (r->order[i] < 32 ? r->order[i] : 32);
        allowed = r->axis == view->axes && named == ((size_t)1 << view->axes) - 1;
        break;
    case SPLIT:
        allowed &= n && extent[r->axis] % n == 0 && view->axes < XFER_MAX_AXES;
        break;
    case CHANNELS:
        allowed = n && view->elem_size % n == 0 && view->axes < XFER_MAX_AXES;
        extent[XFER_MAX_AXES] = n;
        break;
    default:
        break;
    }
    *elements = 1;
    for (size_t axis = 0; axis <= XFER_MAX_AXES; axis++)
        *elements *= extent[axis];
    return allowed;
}

/* Where the result's element `at` is, by way of the view that it was made from. */
static uintptr_t promised_address(const request *r, const xfer_view *view, const position *at)
{
    position was = *at;
    size_t n = r->count[0], within = 0;
    switch (r->helper) {
    case CROP:
    case CROP_2D:
        for (size_t i = 0; i < (r->helper == CROP ? 3U : 2U); i++)
            was.of[i] += r->first[i];
        break;
    case SLICE:
        was.of[r->axis] += r->first[0];
        break;
    case STEP:
        was.of[r->axis] *= n;
        break;
    case FLIP:
        was.of[r->axis] = view->extent[r->axis] - 1 - at->of[r->axis];
        break;
    case PERMUTE:
        for (size_t i = 0; i < view->axes; i++)
            was.of[r->order[i]] = at->of[i];
        break;
    case SPLIT:
        for (size_t i = r->axis; i < view->axes; i++)
            was.of[i] = at->of[i + 1];
        was.of[r->axis] = at->of[r->axis] + n * at->of[r->axis + 1];
        break;
    default:
        within = at->of[0] * (view->elem_size / n);
        for (size_t i = 0; i < view->axes; i++)
            was.of[i] = at->of[i + 1];
    }
    return address_of(view, &was) + within;
}

static xfer_view reshape(input *in, const xfer_view *view)
{
    request r = take_request(in);
    xfer_view result = apply(&r, *view);
    bool valid = is_valid(&result);
    xf_reach before, after;
    if (view->fault)
        require(memcmp(view, &result, sizeof result) == 0);
    if (!measure_exactly(view, &before))
        return result;

    size_t elements = 0;
    require(valid == is_allowed(&r, view, &elements));
    if (!measure_exactly(&result, &after))
        return result;
    require(after.bytes == elements * result.elem_size && after.span <= before.span);
    /* A view that reaches down to address 0 is of NULL from there on. */
    if (after.bytes && view->origin > before.below) {
        position at = take_position(in, &result);
        require(address_of(&result, &at) == promised_address(&r, view, &at));
    }
    return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input in = {data, size};
    xfer_view view = take_below(&in, 2) ? take_by_hand(&in) : take_pitched(&in);
    is_valid(&view);
    while (in.left)
        view = reshape(&in, &view);
    return 0;
}
