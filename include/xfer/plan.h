/** @file
 * How a copy is routed: asking, and overruling. */
#ifndef XFER_PLAN_H
#define XFER_PLAN_H

#include <xfer/view.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The routes that a copy can take. docs/policy.md says when each wins. */
typedef enum {
    XFER_STRATEGY_AUTO,    /**< Whichever is predicted to be the quickest. */
    XFER_STRATEGY_DIRECT,  /**< The driver's own linear, 2D and 3D copies. */
    XFER_STRATEGY_STAGED,  /**< Threads stream or pack it through a pinned ring while DMA runs. */
    XFER_STRATEGY_KERNEL,  /**< One kernel, within the device or straight over the link. */
    XFER_STRATEGY_RELAYED, /**< Two copies, by way of packed scratch memory on the device. */
    XFER_STRATEGY_CPU      /**< Threads copy from host to host. */
} xfer_strategy;

/** "auto", "direct", "staged", "kernel", "relayed", "cpu" or "unknown". The string is static. */
XFER_API const char *xfer_strategy_name(xfer_strategy strategy);

/** The choices for xfer_copy_with() and xfer_copy_plan(). */
typedef struct {
    xfer_queue *queue; /**< NULL: the copy is blocking. */
    /** One that cannot make this copy is refused with XFER_ERROR_UNSUPPORTED. A queued copy may
     *  still go another way where only that keeps it in queue order. */
    xfer_strategy strategy;
    /** That copy on the CPU, the caller included; at most 64. 0: as many as pay. */
    size_t threads;
    uint64_t reserved[5]; /**< Zero. */
} xfer_copy_desc;

/** xfer_copy() or xfer_copy_async(), with a choice of strategy or threads. */
XFER_API xfer_status xfer_copy_with(const xfer_copy_desc *desc, xfer_view dst, xfer_view src);

/** One way to make a copy, and its cost. */
typedef struct {
    xfer_strategy strategy; /**< The route. */
    size_t threads;         /**< 0 where the driver or the device moves every byte. */
    size_t chunk_bytes;     /**< Of each DMA from or to the ring; 0 where none is used. */
    double seconds; /**< Predicted, from the call to completion, with no other work ahead. */
    bool timed;     /**< The prediction rests on the program's own copies of this sort. */
} xfer_route;

/** The room in xfer_plan.runners_up. */
#define XFER_MAX_RUNNERS_UP 3

/** What xfer_copy_plan() tells. */
typedef struct {
    xfer_route chosen;                          /**< The one that the copy would take. */
    xfer_route runners_up[XFER_MAX_RUNNERS_UP]; /**< Every other possible one, quickest first. */
    size_t runner_up_count;                     /**< How many of them there are. */
    const char *reason;                         /**< One sentence. The string is static. */
    uint64_t reserved[4];                       /**< Zero. */
} xfer_plan;

/** Tells how xfer_copy_with() would go as one of a run of copies, and moves nothing. `desc` may be
 *  NULL. It refuses the views and the strategy that the copy would refuse, but does not look for
 *  conflicts with leases or a failed queue. An empty copy has XFER_STRATEGY_AUTO and takes no time.
 */
XFER_API xfer_status xfer_copy_plan(const xfer_copy_desc *desc, xfer_view dst, xfer_view src,
                                    xfer_plan *out);

/** Where a profile's figures come from. */
typedef enum {
    XFER_PROFILE_ASSUMED,  /**< From the device's attributes; the probes have not all run yet. */
    XFER_PROFILE_MEASURED, /**< By probes in this process. */
    XFER_PROFILE_FIXED     /**< From XFER_PROFILE. Nothing is probed, and no copy is timed. */
} xfer_profile_source;

/** The figures that a device's plans are made from. */
typedef struct {
    xfer_profile_source source; /**< How far to trust them. */
    double probe_seconds;       /**< Spent on probes so far. */
    /** "name=value,name=value", in GB/s and nanoseconds. Set XFER_PROFILE to it to get the same
     *  plans in another run. */
    char text[1024];
    uint64_t reserved[4]; /**< Zero. */
} xfer_profile;

/** Gives the figures as they are now; it runs no probe. */
XFER_API xfer_status xfer_device_get_profile(xfer_device *device, xfer_profile *out);

#ifdef __cplusplus
}
#endif

#endif
