#include "subjects.h"

const test_subject wrapped_opencl_subject = {.name = "wrapped_opencl"};
