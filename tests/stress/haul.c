/* The large copies. Their model is the noise itself, so a check runs at the speed of memcmp(). */
#include "stress.h"

#include "fixture.h"

enum { NARROWEST_ROW = 64, WIDEST_ROW = 64 * KIB, GUARD = 64 };

static size_t padded(size_t width, size_t rows)
{
    return rows > 1 && chance(2) ? width + roll_size(width / 4) : width;
}

static xfer_view rows_in(xfer_view bytes, const haul *h, size_t pitch)
{
    return xfer_view_as_2d(bytes, 1, (xfer_dim2){h->width, h->rows}, (ptrdiff_t)pitch);
}

/* The bytes after a row that must not change. */
static size_t gap_after(const haul *h, size_t row)
{
    return row + 1 < h->rows ? h->dst_pitch - h->width : GUARD;
}

static void choose_shape(haul *h)
{
    /* Padding adds at most a quarter, and there is room for a skew and the guards. */
    size_t room = world.set.large_mib * MIB - 4 * GUARD;
    size_t bytes = room / 64 + roll(room - room / 64);
    h->width = bytes;
    h->rows = 1;
    if (chance(4) && with(PART_STRIDES)) {
        h->width = NARROWEST_ROW + roll_size(WIDEST_ROW);
        h->rows = 1 + bytes * 3 / 4 / h->width;
    }
    h->src_pitch = padded(h->width, h->rows);
    h->dst_pitch = padded(h->width, h->rows);
    h->seed = roll(WELL_SEEDS);
    h->gap_seed = roll(WELL_SEEDS);
}

void haul_start(worker *w)
{
    haul *h = &w->haul;
    choose_shape(h);
    size_t from = roll(2), to = roll(2), pitch = padded(h->width, h->rows);
    h->landing = w->landings[to] + GUARD + (chance(2) ? roll(GUARD) : 0);
    noise_write(h->landing - GUARD, GUARD, h->gap_seed);
    for (size_t row = 0; row < h->rows; row++)
        noise_write(h->landing + row * h->dst_pitch + h->width, gap_after(h, row), h->gap_seed);

    const lane *up = some_lane(w), *down = some_lane(w);
    thing middle = {.kind = chance(8) && with(PART_AUTO) ? XFER_AUTO : XFER_DEVICE};
    xfer_buffer_desc desc = {middle.kind, pitch * h->rows, fixture.device, .queue = queue_of(up)};
    desc.use.host = XFER_HOST_NEVER;
    note("haul of %zu rows of %zu: %s pitch %zu, %s, %s pitch %zu, %s, %s pitch %zu", h->rows,
         h->width, from ? "pinned" : "malloc", h->src_pitch, name_of(w, up),
         xfer_kind_name(middle.kind), pitch, name_of(w, down), to ? "pinned" : "malloc",
         h->dst_pitch);
    xfer_buffer *buffer = NULL;
    MUST(xfer_buffer_create(&desc, &buffer));
    xfer_view on_device = rows_in(xfer_view_of(buffer), h, pitch);
    xfer_view source = part_of(&w->wells[from], h->seed, h->src_pitch * h->rows).view;
    xfer_view landing = xfer_view_bytes(h->landing, h->dst_pitch * h->rows);

    order(&middle, up);
    copy_on(up, on_device, rows_in(source, h, h->src_pitch));
    order(&middle, down);
    copy_on(down, rows_in(landing, h, h->dst_pitch), on_device);
    if (down && !with(PART_BUSY_FREES))
        MUST(xfer_queue_wait(down->queue));
    if (down && chance(2))
        MUST(xfer_free_async(down->queue, buffer));
    else
        xfer_free(buffer);
}

static void check(const haul *h, const char *part, const uint8_t *seen, size_t bytes, size_t seed)
{
    size_t good = noise_matching(seen, bytes, seed);
    if (good < bytes)
        give_up("%s of a haul is wrong, at byte %td", part, seen + good - h->landing);
}

size_t haul_check(worker *w)
{
    haul *h = &w->haul;
    if (!h->landing)
        return 0;
    doing("comparing a haul");
    check(h, "the guard", h->landing - GUARD, GUARD, h->gap_seed);
    for (size_t row = 0; row < h->rows; row++) {
        const uint8_t *seen = h->landing + row * h->dst_pitch;
        check(h, "a row", seen, h->width, h->seed + row * h->src_pitch);
        check(h, "the padding", seen + h->width, gap_after(h, row), h->gap_seed);
    }
    h->landing = NULL;
    return 2 * h->width * h->rows;
}
