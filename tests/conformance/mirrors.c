#include "subjects.h"

const test_subject mirrors_subject = {.name = "mirrors"};
