/* The double-buffered pinned pipeline. The copy is cut into parcels, which are packed into turns.
 * Turns alternate between two chunks, each with a stream of its own. */
#include "problem.h"
#include "sweep/contenders.h"

#define LEAST_CHUNK (128 * KIB)
#define MOST_CHUNK (2 * MIB)
enum { TURNS_WANTED = 8, PARCEL_ALIGNMENT = 64 };

static size_t bytes_of(xfer_dim3 extent)
{
    return extent.x * extent.y * extent.z;
}

static size_t fitting(size_t count, size_t room)
{
    return larger(1, smaller(count, room));
}

/* Whole slices, or else whole rows, or else parts of a row. */
static xfer_dim3 largest_parcel(xfer_dim3 entry, size_t chunk)
{
    return (xfer_dim3){fitting(entry.x, chunk), fitting(entry.y, chunk / entry.x),
                       fitting(entry.z, chunk / (entry.x * entry.y))};
}

static void add_parcel(stage *s, size_t entry, xfer_dim3 origin, xfer_dim3 most)
{
    xfer_dim3 whole = s->entry_extent;
    parcel *p = &s->parcels[s->parcel_count++];
    p->extent =
        (xfer_dim3){smaller(most.x, whole.x - origin.x), smaller(most.y, whole.y - origin.y),
                    smaller(most.z, whole.z - origin.z)};
    for (stage_end end = 0; end < ENDS; end++)
        p->at[end] = s->entry_at[end][entry] + origin.x + origin.y * s->places[end].row_pitch +
                     origin.z * s->places[end].slice_pitch;
    if (p == s->parcels)
        return;
    size_t used = p[-1].packed_at + round_up(bytes_of(p[-1].extent), PARCEL_ALIGNMENT);
    bool fits = used + bytes_of(p->extent) <= s->chunk_bytes;
    p->turn = p[-1].turn + !fits;
    p->packed_at = fits ? used : 0;
}

bool pipeline_prepare(stage *s)
{
    s->chunk_bytes = LEAST_CHUNK;
    while (s->chunk_bytes < smaller(MOST_CHUNK, s->which->bytes / TURNS_WANTED))
        s->chunk_bytes *= 2;
    xfer_dim3 whole = s->entry_extent, most = largest_parcel(whole, s->chunk_bytes);
    size_t each =
        pieces_in(whole.x, most.x) * pieces_in(whole.y, most.y) * pieces_in(whole.z, most.z);
    s->parcels = checked_calloc(s->entries * each, sizeof *s->parcels);
    size_t bytes = arena_roomy_size(s->session, 2 * s->flow_count * s->chunk_bytes);
    const arena *chunks = arena_get(s->session, OWNER_DRIVER, XFER_PINNED, true, bytes);
    if (!s->parcels || !chunks)
        return false;

    s->chunks = chunks->raw;
    for (size_t entry = 0; entry < s->entries; entry++)
        for (size_t z = 0; z < whole.z; z += most.z)
            for (size_t y = 0; y < whole.y; y += most.y)
                for (size_t x = 0; x < whole.x; x += most.x)
                    add_parcel(s, entry, (xfer_dim3){x, y, z}, most);
    return true;
}

/* Moves one turn's parcels between their chunk and `end`, and gives the next turn's first. */
static size_t move_turn(const stage *s, const flow *f, stage_home home, stage_end end, size_t first)
{
    const baseline *mover = end == OUTER ? &baseline_host : s->session->driver;
    size_t turn = s->parcels[first].turn, next = first;
    raw_memory chunk = raw_at(s->chunks, (2 * (size_t)f->number + turn % 2) * s->chunk_bytes);
    for (; next < s->parcel_count && s->parcels[next].turn == turn; next++) {
        const parcel *p = &s->parcels[next];
        raw_box packed = {raw_at(chunk, p->packed_at), p->extent.x, p->extent.x * p->extent.y};
        raw_box there = stage_raw(s, f, home, end, p->at[end]);
        driver_copy_async(mover, end == f->dst ? there : packed, end == f->dst ? packed : there,
                          p->extent);
    }
    if (mover->flush && s->parcels[s->parcel_count - 1].turn > 0)
        mover->flush();
    return next;
}

static void wait_for_turn(const stage *s, const flow *f, size_t turn)
{
    flow_use_stream(s, f, turn);
    s->session->driver->wait();
}

static void upload(const stage *s, const flow *f, stage_home home)
{
    size_t turn = 0;
    for (size_t next = 0; next < s->parcel_count; turn++) {
        if (turn >= 2)
            wait_for_turn(s, f, turn - 2);
        move_turn(s, f, home, OUTER, next);
        flow_use_stream(s, f, turn);
        next = move_turn(s, f, home, INNER, next);
    }
    for (size_t busy = turn - smaller(turn, 2); busy < turn; busy++)
        wait_for_turn(s, f, busy);
}

static void download(const stage *s, const flow *f, stage_home home)
{
    flow_use_stream(s, f, 0);
    size_t unasked = move_turn(s, f, home, INNER, 0);
    for (size_t next = 0, turn = 0; next < s->parcel_count; turn++) {
        flow_use_stream(s, f, turn + 1);
        if (unasked < s->parcel_count)
            unasked = move_turn(s, f, home, INNER, unasked);
        wait_for_turn(s, f, turn);
        next = move_turn(s, f, home, OUTER, next);
    }
}

void pipeline_run(const stage *s, const flow *f, stage_home home)
{
    (f->src == OUTER ? upload : download)(s, f, home);
}
