/* Building the list of cases. */
#ifndef BENCH_CASES_H
#define BENCH_CASES_H

#include "bench.h"

/* It counts on past its capacity. */
typedef struct {
    bench_case *out;
    size_t capacity, count;
} case_list;

void case_list_add(case_list *list, const bench_case *which);

void add_strided_cases(case_list *list);
void add_policy_cases(case_list *list);

#endif
