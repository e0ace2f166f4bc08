/* One of each mistake that oclgrind.sh must be able to see. */
__kernel void faulty(__global int *out)
{
    __local int never_written[2];
    size_t id = get_global_id(0);
    out[0] = 1;
    out[1 + id] = never_written[id];
    out[3 + id] = 2;
}
