#include "shapes.h"

#include "dice.h"
#include "fixture.h"

enum { PAGE = 4096 };

typedef struct {
    size_t elem_size, grain;
    unsigned axes;
    size_t extent[XFER_MAX_AXES];
    bool box; /* Only crops of rows and slices, which one driver call can copy. */
} shape;

/* An array, and how each of its axes is cut down to the view's. Axes are in the array's order. */
typedef struct {
    size_t whole[XFER_MAX_AXES], first[XFER_MAX_AXES], count[XFER_MAX_AXES], step[XFER_MAX_AXES];
    size_t bytes, room; /* What it takes, and what it may grow to. */
} parent;

xfer_view packed(size_t elem_size, xfer_dim3 extent)
{
    return xfer_view_3d(NULL, elem_size, extent, 0, 0);
}

static size_t elements_of(const shape *s)
{
    size_t elements = 1;
    for (unsigned axis = 0; axis < s->axes; axis++)
        elements *= s->extent[axis];
    return elements;
}

static void choose_extents(shape *s, size_t elements)
{
    unsigned order[XFER_MAX_AXES];
    random_order(order, s->axes);
    require(s->grain > 0);
    for (unsigned i = 0; i < s->axes; i++) {
        size_t fair = (size_t)1 << (63 - (unsigned)__builtin_clzll(elements)) / (s->axes - i);
        size_t extent = i + 1 == s->axes ? elements
                        : one_in(3)      ? random_size(elements)
                                         : fair + random_below(fair);
        extent = extent < elements ? extent : elements;
        if (extent > s->grain && !one_in(4))
            extent -= extent % s->grain;
        require(extent > 0);
        s->extent[order[i]] = extent;
        elements /= extent;
    }
}

static shape random_shape(size_t bytes, size_t most_calls)
{
    static const size_t usual_sizes[] = {1, 1, 2, 3, 4, 4, 8, 12, 16, 64};
    static const size_t grains[] = {1, 1, 4, 16};
    shape s = {.elem_size = one_in(4) ? 1 + random_below(64) : RANDOM_OF(usual_sizes)};
    s.grain = RANDOM_OF(grains);
    size_t elements = bytes > s.elem_size ? bytes / s.elem_size : 1;
    s.box = one_in(5) || (elements > most_calls && !rearranges_quickly());
    s.axes = 1 + (unsigned)random_below(s.box ? 3 : XFER_MAX_AXES);
    choose_extents(&s, elements);
    return s;
}

static parent random_parent(const shape *s, const unsigned *order)
{
    parent p = {.bytes = s->elem_size * elements_of(s)};
    p.room = 3 * p.bytes + 16 * KIB;
    for (unsigned axis = 0; axis < s->axes; axis++) {
        size_t extent = s->extent[axis];
        size_t step = !s->box && one_in(5) ? 2 + random_below(3) : 1;
        size_t margin = one_in(2) ? s->grain * random_size(5) : 0;
        if (p.bytes / extent * (extent * step + margin) > p.room) {
            step = 1;
            margin = 0;
        }
        unsigned at = order[axis];
        p.step[at] = step;
        p.count[at] = extent * step - random_below(step);
        p.first[at] = random_below(margin + 1);
        p.whole[at] = extent * step + margin;
        p.bytes = p.bytes / extent * p.whole[at];
    }
    return p;
}

/* For `count` rows or slices of `bytes` each. */
static size_t random_pitch(const shape *s, parent *p, size_t bytes, size_t count)
{
    size_t padding = (s->grain - bytes % s->grain) % s->grain + s->grain * (random_size(40) - 1);
    if (one_in(3) || p->bytes + padding * count > p->room)
        return bytes;
    p->bytes += padding * count;
    return bytes + padding;
}

static ptrdiff_t either_way(const shape *s, size_t pitch)
{
    return !s->box && one_in(6) ? -(ptrdiff_t)pitch : (ptrdiff_t)pitch;
}

/* An image or a volume, whose elements are cut into channels and whose axes into tiles until it has
 * the parent's axes. */
static xfer_view whole_view(const shape *s, parent *p)
{
    unsigned channels = !s->box && s->axes > 1 && one_in(4);
    unsigned left = s->axes - channels;
    unsigned base = s->box ? left : 1 + (unsigned)random_below(left < 3 ? left : 3);
    require(base <= 3);
    unsigned parts[3] = {1, base > 1, base > 2};
    for (left -= base; left; left--)
        parts[random_below(base)]++;
    const unsigned y_from = channels + parts[0];
    const unsigned z_from = y_from + parts[1];
    size_t size[3] = {1, 1, 1};
    for (unsigned axis = channels; axis < s->axes; axis++)
        size[(axis >= y_from) + (axis >= z_from)] *= p->whole[axis];

    size_t elem_size = s->elem_size * (channels ? p->whole[0] : 1);
    size_t row = random_pitch(s, p, elem_size * size[0], size[1] * size[2]);
    size_t plane = s->box ? row * size[1] : random_pitch(s, p, row * size[1], size[2]);
    ptrdiff_t row_pitch = either_way(s, row);
    xfer_view room = xfer_view_bytes((void *)PAGE, p->bytes);
    xfer_view view =
        base < 3 ? xfer_view_as_2d(room, elem_size, (xfer_dim2){size[0], size[1]}, row_pitch)
                 : xfer_view_as_3d(room, elem_size, (xfer_dim3){size[0], size[1], size[2]},
                                   row_pitch, either_way(s, plane));
    view.axes = base; /* No helper makes one axis of wide elements. */
    if (channels)
        view = xfer_view_channels(view, p->whole[0]);
    for (unsigned i = 0, axis = channels; i < base; i++, axis++)
        for (unsigned part = 1; part < parts[i]; part++, axis++)
            view = xfer_view_split(view, axis, p->whole[axis]);
    return view;
}

static xfer_view random_view(const shape *s)
{
    unsigned order[XFER_MAX_AXES] = {0, 1, 2, 3, 4, 5};
    if (!s->box && one_in(2))
        random_order(order, s->axes);
    parent p = random_parent(s, order);
    xfer_view view = whole_view(s, &p);

    unsigned cropped = s->axes > 1 && one_in(2) ? s->axes : 0;
    if (cropped == 2)
        view = xfer_view_crop_2d(view, (xfer_dim2){p.first[0], p.first[1]},
                                 (xfer_dim2){p.count[0], p.count[1]});
    else if (cropped)
        view = xfer_view_crop(view, (xfer_dim3){p.first[0], p.first[1], p.first[2]},
                              (xfer_dim3){p.count[0], p.count[1], p.count[2]});
    for (unsigned axis = 0; axis < s->axes; axis++) {
        if (!cropped || axis >= 3)
            view = xfer_view_slice(view, axis, p.first[axis], p.count[axis]);
        view = xfer_view_step(view, axis, p.step[axis]);
        if (!s->box && one_in(6))
            view = xfer_view_flip(view, axis);
    }
    view = xfer_view_permute(view, order, s->axes);
    require(!view.fault && view.elem_size == s->elem_size && view.axes == s->axes);
    assert_memory_equal(view.extent, s->extent, s->axes * sizeof *s->extent);
    return view;
}

/* It repeats along one axis. */
static xfer_view random_broadcast(const shape *s)
{
    size_t axis = random_below(s->axes);
    shape flat = *s;
    flat.extent[axis] = 1;
    xfer_view view = random_view(&flat);
    view.extent[axis] = s->extent[axis];
    view.stride[axis] = 0;
    return view;
}

view_pair random_views(size_t bytes, size_t most_calls)
{
    shape s = random_shape(bytes, most_calls);
    view_pair pair = {random_view(&s), .grain = s.grain};
    pair.src = !s.box && one_in(8) ? random_broadcast(&s) : random_view(&s);
    if (one_in(3))
        *(one_in(2) ? &pair.dst : &pair.src) = xfer_view_bytes(NULL, payload_of(pair.dst));
    return pair;
}

region place_at_random(xfer_view view, size_t grain, memory_sort sort)
{
    size_t span = span_of(view);
    test_memory *memory = new_memory(sort, (span + PAGE - 1) / PAGE * PAGE);
    size_t slack = memory->bytes - span;
    const size_t offsets[] = {0, slack, random_below(slack / grain + 1) * grain};
    return place(view, memory, RANDOM_OF(offsets));
}

memory_sort random_sort(void)
{
    for (;;) {
        memory_sort sort = (memory_sort)(1 + random_below(MEMORY_SORTS - 1));
        if (memory_exists(sort))
            return sort;
    }
}
