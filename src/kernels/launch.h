/* What the host and the kernels agree on. It compiles as C, CUDA and OpenCL C. */
#ifndef XF_LAUNCH_H
#define XF_LAUNCH_H

#ifdef __OPENCL_VERSION__
typedef ulong xf_u64;
typedef long xf_i64;
#else
typedef unsigned long long xf_u64;
typedef long long xf_i64;
#endif

/* Every kernel is `name(dst, src, table, xf_launch)`, over a one-dimensional grid of groups of this
 * many threads. xf_tiles needs a group for each tile; for the others, any number of groups does all
 * the work. Arguments that are all zero do nothing. On CUDA the three pointers are NULL and the
 * offsets are addresses. */
#define XF_GROUP_THREADS 256
#define XF_KERNELS(X) X(xf_rows) X(xf_words) X(xf_tiles) X(xf_pieces) X(xf_fill)

#define XF_LAUNCH_AXES 6
#define XF_UNIT 16          /* The widest access, and what one thread of xf_rows moves. */
#define XF_TILE_BYTES 24576 /* Local memory for a tile, with its padding. */
#define XF_THREAD_WORDS 4   /* What one thread of xf_words has on the way at once. */
#define XF_PIECE_THREADS 32 /* A team: one or more share each piece. */

typedef struct {
    xf_u64 dst, src; /* Offsets of the first byte. */
    xf_u64 table;    /* xf_pieces: the offset of `count` xf_piece entries. */
    xf_u64 count;    /* Of units, words, tiles or pieces. */
    xf_u64 run;      /* Contiguous bytes. */
    xf_u64 units;    /* Units or words in a run; for xf_pieces, teams for a piece. */
    /* A power of two up to 16 that aligns every run; for xf_words and xf_tiles, its end too. */
    xf_u64 word;
    xf_u64 tile_log2[2]; /* xf_tiles: along axis 0, which is fastest in dst, and 1, in src. */
    xf_u64 last_tile[2]; /* xf_tiles: its index along each of those. */
    xf_u64 value[2];     /* xf_fill: the bytes for an aligned unit, lowest first. */
    xf_u64 axes;
    xf_u64 extent[XF_LAUNCH_AXES];
    xf_i64 dst_stride[XF_LAUNCH_AXES], src_stride[XF_LAUNCH_AXES];
} xf_launch;

typedef struct {
    xf_u64 dst, src;      /* Added to the launch's offsets. */
    unsigned bytes, rows; /* A few KiB for each team. */
    int dst_step, src_step;
} xf_piece;

#endif
