#include "statics.h"

namespace
{
struct caller {
    void (*function)(void) = nullptr;
    ~caller()
    {
        if (function)
            function();
    }
} global;
} // namespace

void call_from_a_global(void (*function)(void))
{
    global.function = function;
}

void call_from_a_local_static(void (*function)(void))
{
    static caller local;
    local.function = function;
}
