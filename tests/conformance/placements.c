#include "subjects.h"

const test_subject placements_subject = {.name = "placements"};
