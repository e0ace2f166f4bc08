/* Settings from the XFER_* environment variables, and device names. */
#ifndef XF_CONFIG_H
#define XF_CONFIG_H

#include "core/policy/plan.h"

/* A device name, parsed. Either field may be XF_ANY. */
typedef struct {
    int backend, ordinal;
} xf_choice;

#define XF_ANY (-1)

typedef struct {
    xf_choice default_device;
    xfer_strategy forced;
    bool fixed_profile;
    xf_figures figures;   /* Of a fixed profile; those that it leaves out are negative. */
    size_t threads;       /* The most that copy, the caller included. */
    bool all_threads;     /* Even where fewer would do. */
    bool debug;           /* Freed memory is filled, and freed handles are recognised. */
    size_t staging_bytes; /* For all rings together. */
    size_t host_bytes;    /* The memory that the process may use. */
} xf_config;

xfer_status xf_config_read(xf_config *out);
xfer_status xf_choice_parse(const char *name, xf_choice *out);

#endif
