/* One rank's cells on its device, within a layer of ghost cells that repeat its neighbours'. */
#ifndef HALO_MPI_BLOCK_H
#define HALO_MPI_BLOCK_H

#include "backend.h"
#include "grid.h"

/* Six faces: where they lie in a field, and packed in pinned memory. */
typedef struct {
    box boxes[FACES];
    xfer_buffer *pinned[AXES]; /* Each holds two opposite faces, one after the other. */
    float *host[FACES];
} face_set;

typedef struct {
    const grid *grid;
    const backend *backend;
    xfer_queue *compute, *transfer;

    /* The two fields. `other` is the step before `present`, until the kernel makes it the next. */
    xfer_buffer *present, *other;
    xfer_buffer_layout layout;

    box owned;        /* Like every box here, within a field. */
    box interior;     /* The owned cells that have no ghost beside them. */
    box shell[FACES]; /* The rest, each in one box. Some boxes are empty in a thin block. */
    face_set edges, ghosts;
} block;

/* Close is called even if open failed. */
bool block_open(block *out, const grid *g, const backend *kernels, xfer_device *device);
void block_close(block *b);

/* These take the owned cells, packed. After a load the wave is at rest. */
bool block_load(block *b, const float *cells);
bool block_store(const block *b, float *cells);

/* Collective. One whole step, with the messages and the upload overlapped with the interior. */
bool block_step(block *b);

/* The parts of a step, for timing them one after another. The transfers are queued. */
bool block_download_edges(const block *b, xfer_queue *queue);
bool block_upload_ghosts(const block *b, xfer_queue *queue);
bool block_step_with_ghosts_in_place(block *b);

#endif
