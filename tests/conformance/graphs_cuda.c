#include "subjects.h"

const test_subject graphs_cuda_subject = {.name = "graphs_cuda"};
