#include "subjects.h"

const test_subject plans_subject = {.name = "plans"};
