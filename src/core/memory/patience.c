#include "core/memory/patience.h"

/* A wait is prompt within this share of what growing would take, between these bounds. */
#define PROMPT_SHARE 16
#define LEAST_PROMPT (20 * XF_US)
#define MOST_PROMPT (50 * XF_US)

#define REWARD (10 * XF_US)
#define MOST_EARNED (4 * XF_MS)

/* In slabs of its own: how long a wait may be drawn out by other threads' growth. */
#define MOST_TURNS 8

static void begin(xf_vigil *vigil, uint64_t now)
{
    xf_patience *patience = vigil->patience;
    /* Part of the cost is fixed, so a larger slab than the latest may take no longer. */
    size_t times_smaller = xf_max(atomic_load(&patience->slab_bytes) / vigil->slab_bytes, 1);
    vigil->growth = xf_min(atomic_load(&patience->slab_ns) / times_smaller, MOST_EARNED);
    vigil->prompt = xf_clamp(vigil->growth / PROMPT_SHARE, LEAST_PROMPT, MOST_PROMPT);
    vigil->allowed = vigil->prompt + xf_min(atomic_load(&patience->earned), vigil->growth);
    vigil->start = vigil->calm_since = now;
}

bool xf_vigil_goes_on(xf_vigil *vigil)
{
    uint64_t now = xf_os_now();
    if (!vigil->start)
        begin(vigil, now);
    /* A driver that is making a slab may hold up events, and each slab would then cause more. */
    if (atomic_load(&vigil->patience->slabs_under_way) &&
        now - vigil->start < MOST_TURNS * vigil->growth)
        vigil->calm_since = now;
    if (now - vigil->calm_since >= vigil->allowed)
        return false;
    xf_os_spin_keenly(&vigil->spinning);
    return true;
}

void xf_vigil_end(xf_vigil *vigil, bool rewarded)
{
    if (!vigil->start)
        return;
    uint64_t before = atomic_load(&vigil->patience->earned), earned = 0;
    if (rewarded && xf_os_now() - vigil->calm_since <= vigil->prompt)
        earned = xf_min(before + REWARD, MOST_EARNED);
    else if (rewarded)
        earned = before / 2;
    if (earned != before)
        atomic_store(&vigil->patience->earned, earned);
    vigil->start = vigil->spinning = 0;
}

uint64_t xf_patience_begin_growth(xf_patience *patience)
{
    atomic_fetch_add(&patience->slabs_under_way, 1);
    return xf_os_now();
}

void xf_patience_end_growth(xf_patience *patience, uint64_t start, size_t bytes)
{
    if (bytes) {
        atomic_store(&patience->slab_ns, xf_os_now() - start);
        atomic_store(&patience->slab_bytes, bytes);
    }
    atomic_fetch_sub(&patience->slabs_under_way, 1);
}
