/* The test support that most tests use. It needs no driver header. */
#ifndef TEST_TESTING_H
#define TEST_TESTING_H

#include "checks.h"
#include "fixture.h"
#include "hold.h"
#include "noise.h"
#include "process.h"
#include "runner.h"
#include "test_memory.h"
#include "workload.h"

#endif
