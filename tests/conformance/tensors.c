#include "subjects.h"

const test_subject tensors_subject = {.name = "tensors"};
