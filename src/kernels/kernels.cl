/* Gather, scatter and transpose. One source for CUDA, OpenCL C 1.2 and plain C; launch.h comes
 * first. No kernel touches a byte outside the runs that it is given.
 *
 * In plain C, as the tests' CUDA driver runs it, the includer defines XF_GROUP and XF_GROUPS, and a
 * call does one group's work, a phase at a time. */

#if defined(__CUDACC__)
#define KERNEL extern "C" __global__ __launch_bounds__(XF_GROUP_THREADS) void
#define INLINE static __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define LOCAL_ARRAY __shared__
#define XF_GROUP blockIdx.x
#define XF_GROUPS gridDim.x
#define EACH_THREAD(t) for (unsigned t = threadIdx.x, once = 1; once; once = 0)
#define BARRIER() __syncthreads()
#define UNROLL _Pragma("unroll")
#elif defined(__OPENCL_VERSION__)
#define KERNEL __kernel __attribute__((reqd_work_group_size(XF_GROUP_THREADS, 1, 1))) void
#define INLINE
#define GLOBAL __global
#define LOCAL __local
#define LOCAL_ARRAY __local
#define XF_GROUP get_group_id(0)
#define XF_GROUPS get_num_groups(0)
#define EACH_THREAD(t) for (unsigned t = (unsigned)get_local_id(0), once = 1; once; once = 0)
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLL _Pragma("unroll")
#else
#define KERNEL static void
#define INLINE static inline
#define GLOBAL
#define LOCAL
#define LOCAL_ARRAY
#define EACH_THREAD(t) for (unsigned t = 0; t < XF_GROUP_THREADS; t++)
#define BARRIER() (void)0
#define UNROLL
typedef struct {
    _Alignas(16) unsigned x;
    unsigned y, z, w;
} uint4;
#endif

typedef GLOBAL unsigned char *target;
typedef GLOBAL const unsigned char *source;

/* By integer, since on CUDA the base is NULL. */
#ifdef __OPENCL_VERSION__
#define AT(type, base, offset) ((type)((base) + (offset)))
#else
#define AT(type, base, offset) ((type)((xf_u64)(base) + (offset)))
#endif
#define LOW_BITS(pointer) ((unsigned)(size_t)(pointer))

/* Every load comes before any store, so that they make one trip to memory. */
#define MOVE_AS(type, dst, src, bytes)                                                             \
    do {                                                                                           \
        type held[XF_UNIT / sizeof(type)] = {0};                                                   \
        UNROLL for (unsigned i = 0; i < XF_UNIT / sizeof(type); i++)                               \
        {                                                                                          \
            if (i * sizeof(type) < (bytes))                                                        \
                held[i] = ((GLOBAL const type *)(src))[i];                                         \
        }                                                                                          \
        UNROLL for (unsigned i = 0; i < XF_UNIT / sizeof(type); i++)                               \
        {                                                                                          \
            if (i * sizeof(type) < (bytes))                                                        \
                ((GLOBAL type *)(dst))[i] = held[i];                                               \
        }                                                                                          \
    } while (0)

/* Up to XF_UNIT bytes, by the widest access that fits. */
INLINE void move(target dst, source src, unsigned bytes)
{
    unsigned bits = LOW_BITS(dst) | LOW_BITS(src) | bytes;
    if (bits % 16 == 0)
        *(GLOBAL uint4 *)dst = *(GLOBAL const uint4 *)src;
    else if (bits % 8 == 0)
        MOVE_AS(xf_u64, dst, src, bytes);
    else if (bits % 4 == 0)
        MOVE_AS(unsigned, dst, src, bytes);
    else if (bits % 2 == 0)
        MOVE_AS(unsigned short, dst, src, bytes);
    else
        MOVE_AS(unsigned char, dst, src, bytes);
}

/* A whole unit to an aligned place from one that is not, as aligned words. Unless the source is on
 * a word, there are five to shift, which reach up to three bytes either side. */
INLINE void move_shifted(target dst, source src)
{
    unsigned down = LOW_BITS(src) % 4 * 8;
    GLOBAL const unsigned *words = (GLOBAL const unsigned *)(src - down / 8);
    xf_u64 a = words[0], b = words[1], c = words[2], d = words[3], e = down ? words[4] : 0;
    uint4 unit = {(unsigned)((b << 32 | a) >> down), (unsigned)((c << 32 | b) >> down),
                  (unsigned)((d << 32 | c) >> down), (unsigned)((e << 32 | d) >> down)};
    *(GLOBAL uint4 *)dst = unit;
}

/* A run longer than a unit is cut where `dst` is aligned, so its first and last units may be
 * ragged, and one past its end is empty. Gives the unit's size and its offset in the run. */
INLINE unsigned cut_unit(target dst, xf_u64 run, xf_u64 unit, xf_u64 *from)
{
    xf_u64 lead = run > XF_UNIT ? LOW_BITS(dst) % XF_UNIT : 0;
    xf_u64 to = (unit + 1) * XF_UNIT - lead;
    *from = unit ? unit * XF_UNIT - lead : 0;
    return *from < run ? (unsigned)((to < run ? to : run) - *from) : 0;
}

INLINE void move_unit(target dst, source src, xf_u64 run, xf_u64 unit)
{
    xf_u64 from;
    unsigned bytes = cut_unit(dst, run, unit, &from);
    if (!bytes)
        return;
    if (LOW_BITS(src + from) % XF_UNIT && from >= 4 && from + XF_UNIT + 4 <= run)
        move_shifted(dst + from, src + from);
    else
        move(dst + from, src + from, bytes);
}

INLINE void fill_unit(target dst, xf_u64 run, xf_u64 unit, xf_u64 low, xf_u64 high)
{
    xf_u64 from;
    unsigned bytes = cut_unit(dst, run, unit, &from);
    if (bytes == XF_UNIT && LOW_BITS(dst + from) % XF_UNIT == 0) {
        uint4 whole = {(unsigned)low, (unsigned)(low >> 32), (unsigned)high,
                       (unsigned)(high >> 32)};
        *(GLOBAL uint4 *)(dst + from) = whole;
        return;
    }
    for (unsigned i = 0, width; i < bytes; i += width) {
        target at = dst + from + i;
        xf_u64 value = (LOW_BITS(at) & 8 ? high : low) >> LOW_BITS(at) % 8 * 8;
        width = LOW_BITS(at) % 4 == 0 && bytes - i >= 4 ? 4 : 1;
        if (width == 4)
            *(GLOBAL unsigned *)at = (unsigned)value;
        else
            *at = (unsigned char)value;
    }
}

/* A unit of a run that is aligned on both sides. Every load comes before any store, or the one
 * ragged unit in a row would cost its whole warp a second trip to memory. */
INLINE void move_aligned(target dst, source src, xf_u64 run, xf_u64 unit)
{
    xf_u64 from = unit * XF_UNIT;
    unsigned bytes = run - from < XF_UNIT ? (unsigned)(run - from) : XF_UNIT;
    dst += from;
    src += from;
    unsigned at4 = bytes & 8, at2 = bytes & 12, at1 = bytes & 14;
    uint4 whole = {0, 0, 0, 0};
    xf_u64 eight = 0;
    unsigned four = 0;
    unsigned short two = 0;
    unsigned char one = 0;
#define PARTS(DO)                                                                                  \
    DO(16, uint4, whole, 0)                                                                        \
    DO(8, xf_u64, eight, 0)                                                                        \
    DO(4, unsigned, four, at4) DO(2, unsigned short, two, at2) DO(1, unsigned char, one, at1)
#define LOAD_PART(size, type, value, at)                                                           \
    if (bytes & (size))                                                                            \
        (value) = *(GLOBAL const type *)(src + (at));
#define STORE_PART(size, type, value, at)                                                          \
    if (bytes & (size))                                                                            \
        *(GLOBAL type *)(dst + (at)) = (value);
    PARTS(LOAD_PART)
    PARTS(STORE_PART)
}

/* Takes the lowest digit off a mixed-radix number. 64-bit division is several times slower. */
INLINE xf_u64 take_digit(xf_u64 *number, xf_u64 radix)
{
    xf_u64 whole = *number;
    *number = (whole | radix) >> 32 ? whole / radix : (unsigned)whole / (unsigned)radix;
    return whole - *number * radix;
}

/* Adds the offsets of position `index` over the axes from `first` on. */
#define ADD_POSITION(p, first, index, dst_at, src_at)                                              \
    UNROLL for (unsigned axis = (first); axis < XF_LAUNCH_AXES; axis++)                            \
    {                                                                                              \
        if (axis < (p).axes) {                                                                     \
            xf_u64 digit = axis + 1 < (p).axes ? take_digit(&(index), (p).extent[axis]) : (index); \
            (dst_at) += digit * (xf_u64)(p).dst_stride[axis];                                      \
            (src_at) += digit * (xf_u64)(p).src_stride[axis];                                      \
        }                                                                                          \
    }

/* Runs `statement` for each of this thread's units, which is number `unit` of the run at `dst_at`
 * and `src_at`. */
#define EACH_UNIT(statement)                                                                       \
    EACH_THREAD (t) {                                                                              \
        xf_u64 step = (xf_u64)XF_GROUPS * XF_GROUP_THREADS;                                        \
        for (xf_u64 item = (xf_u64)XF_GROUP * XF_GROUP_THREADS + t; item < p.count;                \
             item += step) {                                                                       \
            xf_u64 row = item, dst_at = p.dst, src_at = p.src;                                     \
            xf_u64 unit = p.units > 1 ? take_digit(&row, p.units) : 0;                             \
            ADD_POSITION(p, 0, row, dst_at, src_at)                                                \
            statement;                                                                             \
        }                                                                                          \
    }

/* Any layout, a unit to a thread. Best where both sides have the same fastest axis. */
KERNEL xf_rows(target dst, source src, source table, xf_launch p)
{
    (void)table;
    if (p.word == XF_UNIT) {
        EACH_UNIT(move_aligned(AT(target, dst, dst_at), AT(source, src, src_at), p.run, unit))
    } else {
        EACH_UNIT(move_unit(AT(target, dst, dst_at), AT(source, src, src_at), p.run, unit))
    }
}

/* A pattern that depends on the address alone. The source side is not used. */
KERNEL xf_fill(target dst, source src, source table, xf_launch p)
{
    (void)src, (void)table;
    EACH_UNIT((void)src_at; fill_unit(AT(target, dst, dst_at), p.run, unit, p.value[0], p.value[1]))
}

/* One phase of a tile: visits its cells with `fast` varying fastest, which is (a, b) to store and
 * (b, a) to load. In local memory each line of b has one spare cell, against bank conflicts. */
#define VISIT(type, fast, slow, fast_log2, statement)                                              \
    EACH_THREAD (t) {                                                                              \
        unsigned words = (unsigned)(p.run / sizeof(type));                                         \
        for (unsigned w = 0; w < words; w++) {                                                     \
            _Pragma("unroll 4") for (unsigned i = t; i < cells; i += XF_GROUP_THREADS)             \
            {                                                                                      \
                unsigned fast = i & ((1U << (fast_log2)) - 1), slow = i >> (fast_log2);            \
                LOCAL type *cell = (LOCAL type *)tile + ((a << b_log2) + a + b) * words + w;       \
                if (a < a_count && b < b_count)                                                    \
                    statement;                                                                     \
            }                                                                                      \
        }                                                                                          \
    }

#define IN_TILE(at, stride) ((at) + a * (xf_u64)(stride)[0] + b * (xf_u64)(stride)[1])
#define LOAD(type)                                                                                 \
    VISIT(type, b, a, b_log2,                                                                      \
          *cell = AT(GLOBAL const type *, src, IN_TILE(src_at, p.src_stride))[w])
#define STORE(type)                                                                                \
    VISIT(type, a, b, a_log2, AT(GLOBAL type *, dst, IN_TILE(dst_at, p.dst_stride))[w] = *cell)

#define BY_WORD(PHASE)                                                                             \
    if (p.word == 16) {                                                                            \
        PHASE(uint4)                                                                               \
    } else if (p.word == 8) {                                                                      \
        PHASE(xf_u64)                                                                              \
    } else if (p.word == 4) {                                                                      \
        PHASE(unsigned)                                                                            \
    } else if (p.word == 2) {                                                                      \
        PHASE(unsigned short)                                                                      \
    } else {                                                                                       \
        PHASE(unsigned char)                                                                       \
    }

/* Short runs whose fastest axis differs between the sides. A tile passes through local memory, so
 * that both its loads and its stores go to neighbouring addresses.
 *
 * A group moves one tile, so that the barrier is in no loop and under no condition. With a loop
 * over tiles round it, PoCL 5.0's compiler crashes and takes the process with it. */
KERNEL xf_tiles(target dst, source src, source table, xf_launch p)
{
    LOCAL_ARRAY uint4 tile[XF_TILE_BYTES / 16];
    (void)table;
    unsigned a_log2 = (unsigned)p.tile_log2[0], b_log2 = (unsigned)p.tile_log2[1];
    unsigned cells = 1U << (a_log2 + b_log2);
    xf_u64 index = XF_GROUP;
    xf_u64 b_first = take_digit(&index, p.last_tile[1] + 1) << b_log2;
    xf_u64 a_first = take_digit(&index, p.last_tile[0] + 1) << a_log2;
    xf_u64 a_left = p.extent[0] - a_first, b_left = p.extent[1] - b_first;
    unsigned a_count = a_left < cells ? (unsigned)a_left : cells;
    unsigned b_count = b_left < cells ? (unsigned)b_left : cells;
    xf_u64 dst_at = p.dst + a_first * (xf_u64)p.dst_stride[0] + b_first * (xf_u64)p.dst_stride[1];
    xf_u64 src_at = p.src + a_first * (xf_u64)p.src_stride[0] + b_first * (xf_u64)p.src_stride[1];
    ADD_POSITION(p, 2, index, dst_at, src_at)

    BY_WORD(LOAD)
    BARRIER();
    BY_WORD(STORE)
}

#define EACH_WORD(k) UNROLL for (unsigned k = 0; k < XF_THREAD_WORDS; k++)
#define MOVE_WORDS(type)                                                                           \
    type held[XF_THREAD_WORDS];                                                                    \
    EACH_WORD (k)                                                                                  \
        held[k] = *AT(GLOBAL const type *, src, src_at[k]);                                        \
    EACH_WORD (k)                                                                                  \
        if (first + (xf_u64)k * XF_GROUP_THREADS < p.count)                                        \
            *AT(GLOBAL type *, dst, dst_at[k]) = held[k];

/* Short runs that are not made of whole, aligned units. Neighbouring threads take neighbouring
 * words, so their accesses merge. */
KERNEL xf_words(target dst, source src, source table, xf_launch p)
{
    const xf_u64 share = (xf_u64)XF_GROUP_THREADS * XF_THREAD_WORDS;
    (void)table;
    EACH_THREAD (t) {
        for (xf_u64 first = XF_GROUP * share + t; first < p.count; first += XF_GROUPS * share) {
            xf_u64 dst_at[XF_THREAD_WORDS], src_at[XF_THREAD_WORDS];
            EACH_WORD (k) {
                /* Past the end, it loads its first word again. */
                xf_u64 row = first + (xf_u64)k * XF_GROUP_THREADS;
                row = row < p.count ? row : first;
                xf_u64 within = take_digit(&row, p.units) * p.word;
                dst_at[k] = p.dst + within;
                src_at[k] = p.src + within;
                ADD_POSITION(p, 0, row, dst_at[k], src_at[k])
            }
            BY_WORD(MOVE_WORDS)
        }
    }
}

/* A table of unrelated runs. */
KERNEL xf_pieces(target dst, source src, source table, xf_launch p)
{
    const unsigned teams = XF_GROUP_THREADS / XF_PIECE_THREADS;
    EACH_THREAD (t) {
        xf_u64 step = (xf_u64)XF_GROUPS * teams;
        for (xf_u64 item = (xf_u64)XF_GROUP * teams + t / XF_PIECE_THREADS;
             item < p.count * p.units; item += step) {
            xf_u64 index = item;
            unsigned team = (unsigned)take_digit(&index, p.units);
            xf_piece piece = AT(GLOBAL const xf_piece *, table, p.table)[index];
            target to = AT(target, dst, p.dst + piece.dst);
            source from = AT(source, src, p.src + piece.src);
            unsigned units = (piece.bytes + 2 * XF_UNIT - 1) / XF_UNIT;
            for (unsigned i = team * XF_PIECE_THREADS + t % XF_PIECE_THREADS;
                 i < units * piece.rows; i += (unsigned)p.units * XF_PIECE_THREADS) {
                xf_i64 row = i / units;
                move_unit(to + row * piece.dst_step, from + row * piece.src_step, piece.bytes,
                          i % units);
            }
        }
    }
}
