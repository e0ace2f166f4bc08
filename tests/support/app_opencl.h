/* The OpenCL loader, for tests that call it themselves. */
#ifndef TEST_APP_OPENCL_H
#define TEST_APP_OPENCL_H

#include "checks.h"
#include "opencl/driver.h"

/* What the tests call and libxfer need not. */
#define TEST_OPENCL_EXTRAS(X)                                                                      \
    X(clCreateUserEvent)                                                                           \
    X(clSetUserEventStatus)

typedef struct {
    TEST_OPENCL_EXTRAS(XF_FIELD)
} opencl_extras;

/* Filled in when the fixture opens an OpenCL device. */
extern xf_opencl_api cl;
extern opencl_extras cl_extra;

#define assert_opencl(call) assert_int_equal(call, CL_SUCCESS)

#endif
