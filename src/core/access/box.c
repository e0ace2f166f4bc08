#include "core/access/box.h"

#include <stdlib.h>

/* Taking one box out of another leaves at most a piece on each of its faces. */
#define MAX_PIECES (2 * (size_t)XF_BOX_AXES)

xf_box xf_box_common(const xf_box *a, const xf_box *b)
{
    xf_box common;
    for (size_t axis = 0; axis < XF_BOX_AXES; axis++) {
        common.low[axis] = xf_max(a->low[axis], b->low[axis]);
        common.high[axis] = xf_min(a->high[axis], b->high[axis]);
    }
    return common;
}

static xf_box *boxes_of(xf_box_set *set)
{
    return set->heap ? set->heap : &set->first;
}

static bool reserve(xf_box_set *set, size_t count)
{
    if (count <= xf_max(set->capacity, 1))
        return true;
    xf_box *heap = realloc(set->heap, 2 * count * sizeof *heap);
    if (!heap)
        return false;
    if (!set->heap)
        heap[0] = set->first;
    set->heap = heap;
    set->capacity = 2 * count;
    return true;
}

static void drop(xf_box_set *set, size_t index)
{
    xf_box *boxes = boxes_of(set);
    boxes[index] = boxes[--set->count];
}

void xf_set_finish(xf_box_set *set)
{
    free(set->heap);
    *set = (xf_box_set){0};
}

bool xf_set_meets(const xf_box_set *set, const xf_box *box)
{
    const xf_box *boxes = xf_set_boxes(set);
    for (size_t i = 0; i < set->count; i++)
        if (xf_boxes_meet(&boxes[i], box))
            return true;
    return false;
}

size_t xf_set_bytes_in(const xf_box_set *set, const xf_box *box)
{
    const xf_box *boxes = xf_set_boxes(set);
    size_t bytes = 0;
    for (size_t i = 0; i < set->count; i++) {
        if (xf_boxes_meet(&boxes[i], box)) {
            xf_box common = xf_box_common(&boxes[i], box);
            bytes += xf_box_bytes(&common);
        }
    }
    return bytes;
}

bool xf_set_append(xf_box_set *set, const xf_box *box)
{
    if (!reserve(set, set->count + 1))
        return false;
    boxes_of(set)[set->count++] = *box;
    return true;
}

/* Slices go first and rows next, which keeps the pieces' runs long. */
static void append_rest(xf_box_set *set, xf_box whole, const xf_box *hole)
{
    xf_box *boxes = boxes_of(set);
    for (size_t axis = XF_BOX_AXES; axis--;) {
        if (whole.low[axis] < hole->low[axis]) {
            boxes[set->count] = whole;
            boxes[set->count++].high[axis] = whole.low[axis] = hole->low[axis];
        }
        if (whole.high[axis] > hole->high[axis]) {
            boxes[set->count] = whole;
            boxes[set->count++].low[axis] = whole.high[axis] = hole->high[axis];
        }
    }
}

/* Leaves room for `spare` more. */
static bool cut_out(xf_box_set *set, const xf_box *hole, size_t spare)
{
    size_t cut = 0;
    size_t gone = 0;
    for (size_t i = 0; i < set->count; i++) {
        const xf_box *box = &boxes_of(set)[i];
        if (xf_boxes_meet(box, hole))
            ++*(xf_box_holds(hole, box) ? &gone : &cut);
    }
    if (!reserve(set, (cut ? set->count + cut * MAX_PIECES : set->count - gone) + spare))
        return false;
    for (size_t i = cut + gone ? set->count : 0; i--;) {
        xf_box box = boxes_of(set)[i];
        if (xf_boxes_meet(&box, hole)) {
            drop(set, i);
            append_rest(set, box, hole);
        }
    }
    return true;
}

bool xf_set_remove(xf_box_set *set, const xf_box *box)
{
    return !set->count || cut_out(set, box, 0);
}

/* The bytes that the hull of two boxes has beyond theirs. */
static size_t waste_of(const xf_box *a, const xf_box *b)
{
    xf_box hull = xf_box_hull(a, b);
    return xf_box_bytes(&hull) - xf_box_bytes(a) - xf_box_bytes(b);
}

static bool make_a_box(const xf_box *a, const xf_box *b)
{
    for (size_t axis = 0; axis < XF_BOX_AXES; axis++)
        if (a->low[axis] > b->high[axis] || b->low[axis] > a->high[axis])
            return false;
    return !waste_of(a, b);
}

bool xf_set_add(xf_box_set *set, const xf_box *box)
{
    for (size_t i = 0; i < set->count; i++)
        if (xf_box_holds(&boxes_of(set)[i], box))
            return true;
    if (!cut_out(set, box, 1))
        return false;
    xf_box *boxes = boxes_of(set);
    xf_box joined = *box;
    for (size_t i = set->count; i--;) {
        if (make_a_box(&joined, &boxes[i])) {
            joined = xf_box_hull(&joined, &boxes[i]);
            drop(set, i);
            i = set->count;
        }
    }
    boxes[set->count++] = joined;
    return true;
}

typedef struct {
    size_t waste;
    xf_box hull;
} candidate;

static int by_waste(const void *left, const void *right)
{
    size_t a = ((const candidate *)left)->waste;
    size_t b = ((const candidate *)right)->waste;
    return (a > b) - (a < b);
}

/* For each box, its hull with the best of those after it. */
static void find_candidates(const xf_box_set *set, candidate *out)
{
    const xf_box *boxes = xf_set_boxes(set);
    for (size_t i = 0; i + 1 < set->count; i++) {
        size_t best = i + 1;
        out[i].waste = SIZE_MAX;
        for (size_t j = i + 1; j < set->count; j++) {
            size_t waste = waste_of(&boxes[i], &boxes[j]);
            best = waste < out[i].waste ? j : best;
            out[i].waste = xf_min(waste, out[i].waste);
        }
        out[i].hull = xf_box_hull(&boxes[i], &boxes[best]);
    }
    qsort(out, set->count - 1, sizeof *out, by_waste);
}

/* Grows `hull` until it cuts no box. */
static void close_over(const xf_box_set *set, xf_box *hull)
{
    const xf_box *boxes = xf_set_boxes(set);
    for (size_t i = set->count; i--;) {
        if (xf_boxes_meet(hull, &boxes[i]) && !xf_box_holds(hull, &boxes[i])) {
            *hull = xf_box_hull(hull, &boxes[i]);
            i = set->count;
        }
    }
}

void xf_set_merge(xf_box_set *set, size_t target,
                  bool (*allowed)(const xf_box *hull, const void *context), const void *context)
{
    candidate *candidates = malloc(set->count * sizeof *candidates);
    for (size_t before = SIZE_MAX;
         candidates && set->count > xf_max(target, 1) && set->count < before;) {
        before = set->count;
        find_candidates(set, candidates);
        for (size_t i = 0; i + 1 < before && set->count > target; i++) {
            xf_box *hull = &candidates[i].hull;
            close_over(set, hull);
            if (allowed(hull, context))
                (void)xf_set_add(set, hull); /* It cuts nothing, so it needs no memory. */
        }
    }
    free(candidates);
}
