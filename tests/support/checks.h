/* cmocka, and assertions about libxfer's statuses. Only the main thread may assert. */
#ifndef TEST_CHECKS_H
#define TEST_CHECKS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <xfer/xfer.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Ends the test. Unlike fail_msg(), it is known to analysers not to return. */
#define fail_test(...) fail_test_at(__FILE__, __LINE__, __VA_ARGS__)

/* assert_true() for a condition that the code after it relies on. */
#define require(condition) ((condition) ? (void)0 : fail_test("%s is false", #condition))

#define assert_ok(call)                                                                            \
    ((call) == XFER_OK ? (void)0 : fail_test("%s failed: %s", #call, xfer_last_error()))

/* The call must give `status`, and a message that names the function and contains `cause`. */
#define assert_refused(call, status, cause)                                                        \
    check_refusal(__FILE__, __LINE__, #call, call, status, cause)
#define assert_invalid(call, cause) assert_refused(call, XFER_ERROR_INVALID, cause)

_Noreturn void fail_test_at(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void check_refusal(const char *file, int line, const char *call, xfer_status got,
                   xfer_status wanted, const char *cause);

/* Says which turn of a loop is running; failures print it. */
void describe_case(const char *format, ...) __attribute__((format(printf, 1, 2)));
void describe_more(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints that, once. */
void print_case(void);

#endif
