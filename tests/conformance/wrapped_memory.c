#include "subjects.h"

const test_subject wrapped_memory_subject = {.name = "wrapped_memory"};
