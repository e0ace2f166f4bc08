/* Writing JSON. An empty string and a figure that is not finite become null. */
#ifndef TOOLS_JSON_H
#define TOOLS_JSON_H

#include "bench.h"

#include <stdio.h>

void put_string(FILE *out, const char *text);

/* Opens an object, whose first member is a string. */
void begin_object(FILE *out, const char *key, const char *text);

/* These write a member that is not its object's first. */
void add_string(FILE *out, const char *key, const char *text);
void add_literal(FILE *out, const char *key, const char *literal);
void add_number(FILE *out, const char *key, double value);
void add_bool(FILE *out, const char *key, bool value);
void add_outcome(FILE *out, bench_outcome outcome);

#endif
