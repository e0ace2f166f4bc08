/* The OpenCL loader, for tests that call it themselves. */
#ifndef TEST_APP_OPENCL_H
#define TEST_APP_OPENCL_H

#include "checks.h"
#include "opencl/driver.h"

#define TEST_OPENCL_EXTRAS(X)                                                                      \
    X(clCreateUserEvent)                                                                           \
    X(clSetUserEventStatus)                                                                        \
    X(clGetMemObjectInfo)                                                                          \
    X(clGetCommandQueueInfo)

typedef struct {
#define FIELD(name) __typeof__(name) *(name);
    XF_OPENCL_REQUIRED(FIELD)
    TEST_OPENCL_EXTRAS(FIELD)
#undef FIELD
} test_opencl_api;

/* Filled in when the fixture opens an OpenCL device. */
extern test_opencl_api cl;

#define assert_opencl(call) assert_int_equal(call, CL_SUCCESS)

#endif
