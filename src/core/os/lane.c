#include "core/os/lane.h"

size_t xf_lane(void)
{
    static atomic_size_t dealt;
    static _Thread_local size_t number;
    size_t mine = number;
    if (!mine)
        mine = number = atomic_fetch_add(&dealt, 1) + 1;
    return mine % XF_LANES;
}
