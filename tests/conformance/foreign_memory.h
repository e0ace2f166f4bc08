/* What the subjects on the application's own memory share. */
#ifndef CONFORMANCE_FOREIGN_MEMORY_H
#define CONFORMANCE_FOREIGN_MEMORY_H

#include "model.h"
#include "subjects.h"

#include <xfer/wrap.h>

/* A part of host memory, for the fixture's device. It lasts until the next call. */
xfer_memory_desc *part_of(const test_memory *memory, size_t offset, size_t bytes);
xfer_memory_desc *all_of(const test_memory *memory);
xfer_memory_desc *read_only(xfer_memory_desc *desc);

/* A mapped file that the process cannot write. */
test_memory *new_read_only_file(size_t bytes);

/* Whether the CUDA driver has the byte page-locked. False on other backends. */
bool driver_has_locked(const void *byte);

bool can_pin(void);

/* Asserts that every way of writing the view is refused with `cause`. */
void assert_unwritable(xfer_view bytes, const char *cause);

/* Copies a box with narrow rows, and a batch of small pieces, each way between two memories of 64
 * KiB or more, and fills a box of the first. */
void check_strided_work(test_memory *subject, test_memory *other);

#endif
