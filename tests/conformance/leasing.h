/* What the subjects on acquiring and XFER_AUTO share. */
#ifndef CONFORMANCE_LEASING_H
#define CONFORMANCE_LEASING_H

#include "subjects.h"

xfer_lease acquire(xfer_queue *queue, xfer_view view, xfer_access access);
void release(xfer_lease lease);

#endif
