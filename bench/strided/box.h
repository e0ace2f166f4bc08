/* Boxes as the cases that are built on them need them. */
#ifndef BENCH_BOX_H
#define BENCH_BOX_H

#include "strided/contest.h"

/* libxfer's copy of the case's box beside the driver's 2D or 3D copy. */
contest box_contest(bench_session *session, const bench_case *which);

mover move_box_with_xfer;

#endif
