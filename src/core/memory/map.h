/* INTERIM: goes when buffer.c and operand.c call core/access/lease.h. */
#include "core/access/lease.h"

#define xf_mappings_allow(buffer, span, writes) xf_leases_allow(buffer, view, span, writes)
#define xf_mappings_drop xf_leases_drop
