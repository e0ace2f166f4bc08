/* The process's worker threads, and the feeds that they take pieces of work from.
 *
 * Workers never call a driver: any driver call may block behind a stream that is itself waiting
 * for a worker. They spin briefly after their last piece, then sleep. When other threads want
 * their cores they hardly spin, and all but the first stay away for a while. */
#ifndef XF_WORKERS_H
#define XF_WORKERS_H

#include "core/os/os.h"

#define XF_MAX_WORKERS 64
#define XF_MAX_FEEDS 64

/* Waking a sleeping thread takes as long as copying a megabyte, so one that has just had work
 * waits this long for more, unless that has lately been in vain. */
#define XF_LINGER XF_MS

/* Pieces are numbered for ever upwards. A feed lives in static memory, so a worker may look at it
 * at any time; whatever describes a piece is written before it is offered, and stays until it has
 * run. Calls that change one feed must not overlap. */
typedef struct xf_feed {
    _Alignas(XF_CACHE_LINE) _Atomic int64_t available; /* Dips below zero in a race for the last. */
    _Atomic uint64_t next;

    _Alignas(XF_CACHE_LINE) void (*run)(struct xf_feed *feed, uint64_t piece);
    void (*poll)(struct xf_feed *feed);
    atomic_bool watched; /* Worker 0 calls `poll` again and again, between pieces. */
    unsigned slot;

    _Alignas(XF_CACHE_LINE) uint64_t offered;
    size_t helpers;
} xf_feed;

/* Once for each feed. There are slots for XF_MAX_FEEDS. */
void xf_feed_init(xf_feed *feed, void (*run)(xf_feed *, uint64_t), void (*poll)(xf_feed *));

/* Asks for that many workers, or with 0 withdraws the feed. */
void xf_feed_want(xf_feed *feed, size_t helpers);

/* Lets the pieces below `limit` be taken. */
void xf_feed_offer(xf_feed *feed, uint64_t limit);

/* Runs one piece on this thread, if there is one. */
bool xf_feed_help(xf_feed *feed);

/* Whether any feed has asked for help. */
bool xf_workers_wanted(void);

/* Starts workers until there are `count`, and returns how many there are. */
size_t xf_workers_start(size_t count);

/* Keeps workers, future ones too, on those of the process's CPUs that are among `cpus`. If that
 * leaves none, or fewer than `least`, they get all of the process's. */
void xf_workers_confine(const xf_cpus *cpus, size_t least);

/* Where they may in fact run. False if there are none. */
bool xf_workers_cpus(xf_cpus *out);

/* With true, workers carry on however contended their cores are. */
void xf_workers_insist(bool insist);

/* Joins them all. No feed is wanted. */
void xf_workers_stop(void);

#endif
