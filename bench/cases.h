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

/* A list of sizes, ended by 0. */
#define SIZES(...) ((const size_t[]){__VA_ARGS__, 0})

/* One case for each size, named by the format and then the size. */
__attribute__((format(printf, 4, 5))) void
case_list_add_sizes(case_list *list, bench_case like, const size_t *sizes, const char *format, ...);

void add_strided_cases(case_list *list);
void add_policy_cases(case_list *list);
void add_interop_cases(case_list *list);
void add_scale_cases(case_list *list);
void add_trace_cases(case_list *list);

#endif
