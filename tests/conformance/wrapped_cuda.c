#include "subjects.h"

const test_subject wrapped_cuda_subject = {.name = "wrapped_cuda"};
