/* The ways to do a case of the sweep. */
#ifndef BENCH_CONTENDERS_H
#define BENCH_CONTENDERS_H

#include "sweep/stage.h"

typedef void flow_step(const stage *s, const flow *f, stage_home home);

/* A thread begins each of its flows, and then finishes each. Both steps are timed. */
typedef struct {
    const char *name;
    stage_home home;
    bool (*applies)(const stage *s);
    bool (*prepare)(stage *s); /* May be NULL, like `finish`. */
    flow_step *begin, *finish;
} contender;

extern const contender contenders[SWEEP_CONTENDERS];

/* Each flow has two of the driver's streams. */
void flow_use_stream(const stage *s, const flow *f, size_t which_of_two);

/* The driver's linear call where that will do, else its 2D or 3D one. */
void driver_copy_async(const baseline *driver, raw_box dst, raw_box src, xfer_dim3 extent);

/* What one would write by hand: the caller packs one pinned chunk while DMA moves the other. */
bool pipeline_prepare(stage *s);
flow_step pipeline_run;

#endif
