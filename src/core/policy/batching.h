/* The routes that a group of a batch's entries could take together. Pure. */
#ifndef XF_BATCHING_H
#define XF_BATCHING_H

#include "core/policy/plan.h"

typedef enum {
    XF_BATCH_SINGLY,   /* Each is an ordinary copy. */
    XF_BATCH_LISTED,   /* The driver gets them all at once. */
    XF_BATCH_IN_PLACE, /* A kernel moves them from where they lie. */
    XF_BATCH_PACKED,   /* The caller packs or unpacks pinned memory that a kernel reaches. */
    XF_BATCH_STAGED,   /* They cross the link as one staged copy, to or from scratch. */
    XF_BATCH_ROUTES
} xf_batch_route;

#define XF_BATCH_KERNEL_ROUTES                                                                     \
    (xf_bit(XF_BATCH_IN_PLACE) | xf_bit(XF_BATCH_PACKED) | xf_bit(XF_BATCH_STAGED))

/* Entries that share a direction, which is not XF_ON_HOST, and a sort of host memory. */
typedef struct {
    xf_direction direction;
    bool pageable, in_reach; /* The host side. */
    bool ragged;             /* Some run is not made of whole, aligned units. */
    bool barred;             /* The driver may refuse to copy some across the link. */
    bool busy;               /* The queue has work that the call must not wait for. */
    size_t entries, runs, bytes;
    size_t pieces; /* In a kernel's table. */
    /* One for each device window or, in place, for each pair of windows. */
    size_t launches, launches_in_place;
} xf_batch_load;

typedef struct {
    size_t piece_bytes; /* The most in one entry of a kernel's table. A power of two. */
    size_t teams;       /* Of kernel threads, that share it. */
} xf_batch_cut;

/* A sheet is as many of an entry's runs as lie evenly apart. */
xf_batch_cut xf_batch_cut_up(size_t bytes, size_t runs, size_t sheets);

/* Whether a table is better copied to the device than read across the link. */
bool xf_batch_sends_table(const xf_profile *profile, size_t pieces);

/* How threads should pack or unpack the load. */
xf_plan xf_batch_staging(const xf_profile *profile, const xf_batch_load *load, size_t packed);

/* The route that the profile forces, else the quickest, leaving out the mask `failed`. Going singly
 * is always possible. */
xf_batch_route xf_batch_pick(const xf_profile *profile, const xf_batch_load *load, uint64_t failed);

#endif
