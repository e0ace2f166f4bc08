#ifndef TEST_UNIT_VIEWS_H
#define TEST_UNIT_VIEWS_H

#include "core/view/view.h"
#include "unit.h"

static inline xf_reach reach_of(const xfer_view *view)
{
    xf_reach reach;
    assert_int_equal(xf_view_check(view, &reach), XFER_OK);
    return reach;
}

/* The address of a view's byte number `index`, x fastest. */
static inline uintptr_t byte_at(const xfer_view *view, size_t index)
{
    uintptr_t at = view->origin + index % view->elem_size;
    index /= view->elem_size;
    for (size_t axis = 0; axis < view->axes; index /= view->extent[axis++])
        at += index % view->extent[axis] * (size_t)view->stride[axis];
    return at;
}

#endif
