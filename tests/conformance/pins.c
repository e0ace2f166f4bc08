#include "subjects.h"

const test_subject pins_subject = {.name = "pins"};
