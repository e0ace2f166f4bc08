/* Figures for people to read. Each gives "-" for NAN. */
#ifndef TOOLS_UNITS_H
#define TOOLS_UNITS_H

/* Returned by value, so that one printf can hold several. */
typedef struct {
    char text[32];
} figure;

/* About three significant digits, and then `suffix`. */
figure figure_of(double value, const char *suffix);
figure figure_of_bytes(double bytes);
figure figure_of_seconds(double seconds);

#endif
