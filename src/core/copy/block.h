/* A block: entries of a batch that travel together. */
#ifndef XF_BLOCK_H
#define XF_BLOCK_H

#include "core/copy/copy.h"
#include "core/policy/batching.h"

/* Entries share a block only with their own sort. */
typedef enum {
    XF_ENTRY_PAGEABLE,
    XF_ENTRY_PINNED,
    XF_ENTRY_IN_REACH, /* Kernels can address both sides. */
    XF_ENTRY_ALONE
} xf_entry_sort;

typedef struct {
    size_t index;
    uint8_t direction, sort;
    bool barred; /* The driver may refuse to copy it across the link. */
    bool heavy;  /* It would hide the lighter ones in an average. */
    /* Its runs make sheets of `rows`, each `step` after the last. */
    uint16_t runs, rows;
    uint32_t run;
    int32_t step[2];
    xf_address at[2]; /* The first run. For host memory, set only where that is in reach. */
    char *host;
} xf_entry;

/* Gives the layout of an entry that has several sheets. */
typedef xfer_status xf_entry_layout(void *context, const xf_entry *entry, xf_layout *out);

typedef struct {
    const xf_entry *first, *end;
    xf_entry_layout *layout_of;
    void *context;
} xf_entries;

/* The side whose windows are launches apart on every route. */
static inline xf_side xf_entry_device_side(const xf_entry *entry)
{
    return entry->direction == XF_DOWNLOAD ? XF_SRC : XF_DST;
}

/* Shortens `entries`, whose first is not XF_ENTRY_ALONE, to one block, and runs that. *moved is
 * false where they have to go singly. */
xfer_status xf_run_block(xf_run *run, xf_entries *entries, bool *moved);

#endif
