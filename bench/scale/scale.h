/* What the files of this folder share. */
#ifndef BENCH_SCALE_H
#define BENCH_SCALE_H

#include "cases.h"

void add_refusals(case_list *list);

#endif
