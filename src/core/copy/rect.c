#include "core/copy/rect.h"

#include "core/util.h"

static bool can_be_rows(const xf_layout *layout, size_t axis, size_t max_pitch)
{
    for (xf_side side = XF_DST; side <= XF_SRC; side++) {
        ptrdiff_t pitch = layout->stride[side][axis];
        if (pitch < (ptrdiff_t)layout->run || (size_t)pitch > max_pitch)
            return false;
    }
    return true;
}

static bool can_be_slices(const xf_layout *layout, size_t axis, size_t rows)
{
    for (xf_side side = XF_DST; side <= XF_SRC; side++) {
        ptrdiff_t row_pitch = layout->stride[side][rows];
        ptrdiff_t pitch = layout->stride[side][axis];
        if (pitch % row_pitch || pitch / row_pitch < (ptrdiff_t)layout->extent[rows])
            return false;
    }
    return true;
}

xf_rect_cover xf_rect_of(const xf_layout *layout, size_t max_pitch)
{
    xf_rect_cover best = {.rect = {.rows = 1, .slices = 1}};
    for (size_t rows = 0; rows < layout->axes; rows++) {
        if (!can_be_rows(layout, rows, max_pitch))
            continue;
        /* Paired with itself, an axis stands for rows alone. */
        for (size_t slices = 0; slices < layout->axes; slices++) {
            bool flat = slices == rows;
            xf_rect rect = {.rows = layout->extent[rows],
                            .slices = flat ? 1 : layout->extent[slices]};
            if (rect.rows * rect.slices <= best.rect.rows * best.rect.slices ||
                (!flat && !can_be_slices(layout, slices, rows)))
                continue;
            for (xf_side side = XF_DST; side <= XF_SRC; side++) {
                rect.row_pitch[side] = (size_t)layout->stride[side][rows];
                rect.slice_pitch[side] =
                    (size_t)layout->stride[side][slices] * (flat ? rect.rows : 1);
            }
            best = (xf_rect_cover){rect, xf_bit(rows) | xf_bit(slices)};
        }
    }
    return best;
}
