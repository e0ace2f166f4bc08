/* Two views meet if a sum of strides, each taken a bounded number of times, equals the distance
 * between them. The search takes the largest strides first, where nested layouts leave only a few
 * choices at each step. */
#include "core/view/overlap.h"

#include "core/util.h"

#define MAX_STEPS 20000

/* Wide enough for sums and products of spans. */
__extension__ typedef __int128 wide;

typedef struct {
    wide stride, most;
} term;

typedef struct {
    term terms[2 * XFER_MAX_AXES + 1]; /* Largest stride first, no two alike. */
    size_t count;
    size_t steps;
} sum;

typedef enum { NO, YES, UNSURE } answer;

static void add_term(sum *s, wide stride, wide most)
{
    if (!stride || !most)
        return;
    size_t at = 0;
    while (at < s->count && s->terms[at].stride > stride)
        at++;
    if (at < s->count && s->terms[at].stride == stride) {
        s->terms[at].most += most;
        return;
    }
    for (size_t i = s->count++; i > at; i--)
        s->terms[i] = s->terms[i - 1];
    s->terms[at] = (term){stride, most};
}

static wide reach_from(const sum *s, size_t first)
{
    wide reach = 0;
    for (size_t i = first; i < s->count; i++)
        reach += s->terms[i].stride * s->terms[i].most;
    return reach;
}

/* The greatest common divisor g, and in *inverse an x for which a * x = g, modulo b. */
static wide common_divisor(wide a, wide b, wide *inverse)
{
    wide x = 1;
    for (wide next_x = 0; b;) {
        wide quotient = a / b;
        wide rest = a - quotient * b;
        wide rest_x = x - quotient * next_x;
        a = b;
        b = rest;
        x = next_x;
        next_x = rest_x;
    }
    *inverse = x;
    return a;
}

/* The multiples of `unit` that leave between 0 and `rest` of `target`, up to `most` of them. */
typedef struct {
    wide low, high;
} choices;

static choices choices_of(wide target, wide rest, wide unit, wide most)
{
    return (choices){target > rest ? (target - rest + unit - 1) / unit : 0,
                     target / unit < most ? target / unit : most};
}

/* Whether two terms can make `multiple` times their common divisor. */
static bool pair_makes(const term *pair, wide divisor, wide inverse, wide multiple)
{
    wide a = pair[0].stride / divisor;
    wide b = pair[1].stride / divisor;
    choices first = choices_of(multiple, b * pair[1].most, a, pair[0].most);
    wide residue = multiple % b * (inverse % b) % b;
    return first.low + ((residue - first.low) % b + b) % b <= first.high;
}

static answer search(sum *s, size_t first, wide target)
{
    if (first == s->count || target < 0)
        return target ? NO : YES;
    const term *t = &s->terms[first];
    wide unit = t->stride;
    choices range = choices_of(target, reach_from(s, first + 1), unit, t->most);

    /* One axis under two different steps gives two terms, far quicker to take together. */
    size_t taken = 1;
    wide inverse = 0;
    if (first + 1 < s->count && range.high > range.low) {
        wide divisor = common_divisor(t[0].stride, t[1].stride, &inverse);
        wide rest = reach_from(s, first + 2);
        choices joint = choices_of(target, rest, divisor, (reach_from(s, first) - rest) / divisor);
        if (joint.high - joint.low < range.high - range.low) {
            taken = 2;
            unit = divisor;
            range = joint;
        }
    }

    for (wide count = range.low; count <= range.high; count++) {
        if (++s->steps > MAX_STEPS)
            return UNSURE;
        if (taken == 2 && !pair_makes(t, unit, inverse, count))
            continue;
        answer found = search(s, first + taken, target - count * unit);
        if (found != NO)
            return found;
    }
    return NO;
}

xfer_status xf_check_disjoint(const xfer_view *a, uintptr_t a_low, const xfer_view *b,
                              uintptr_t b_low)
{
    /* Count a's bytes up from its lowest, and b's down from its highest. */
    sum s = {0};
    add_term(&s, 1, (wide)b->elem_size - 1);
    for (size_t axis = 0; axis < b->axes; axis++)
        add_term(&s, xf_magnitude(b->stride[axis]), (wide)b->extent[axis] - 1);
    wide distance = (wide)b_low + reach_from(&s, 0) - (wide)a_low;
    add_term(&s, 1, (wide)a->elem_size - 1);
    for (size_t axis = 0; axis < a->axes; axis++)
        add_term(&s, xf_magnitude(a->stride[axis]), (wide)a->extent[axis] - 1);

    answer found = search(&s, 0, distance);
    if (found == NO)
        return XFER_OK;
    return XF_FAIL(XFER_ERROR_INVALID,
                   "source and destination %s: their lowest bytes are %zu apart",
                   found == YES ? "overlap" : "may overlap, in layouts too unlike to tell",
                   xf_max(a_low, b_low) - xf_min(a_low, b_low));
}

/* Whether moving along `axis` can be undone by the axes that sort below it, together with a
 * move within an element. */
static answer collides_on(const xfer_view *view, size_t axis)
{
    size_t stride = xf_magnitude(view->stride[axis]);
    wide below = (wide)view->elem_size - 1;
    sum s = {0};
    add_term(&s, 1, 2 * below);
    for (size_t other = 0; other < view->axes; other++) {
        size_t smaller = xf_magnitude(view->stride[other]);
        if (smaller < stride || (smaller == stride && other < axis)) {
            add_term(&s, smaller, 2 * ((wide)view->extent[other] - 1));
            below += (wide)smaller * (view->extent[other] - 1);
        }
    }
    if (below < stride)
        return NO;
    add_term(&s, stride, (wide)view->extent[axis] - 2);
    return search(&s, 0, below - stride);
}

xfer_status xf_check_distinct(const xfer_view *view)
{
    for (size_t axis = 0; axis < view->axes; axis++) {
        answer found = view->extent[axis] > 1 ? collides_on(view, axis) : NO;
        if (found != NO)
            return XF_FAIL(XFER_ERROR_INVALID,
                           "it %s itself on axis %s, of extent %zu and stride %td",
                           found == YES ? "overlaps" : "may overlap", xf_axis_name(axis),
                           view->extent[axis], view->stride[axis]);
    }
    return XFER_OK;
}
