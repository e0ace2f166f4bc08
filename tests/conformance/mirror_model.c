#include "subjects.h"

const test_subject mirror_model_subject = {.name = "mirror_model"};
