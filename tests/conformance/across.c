#include "subjects.h"

const test_subject across_subject = {.name = "across"};
