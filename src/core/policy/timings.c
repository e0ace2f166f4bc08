#include "core/policy/timings.h"

#include <string.h>

#define WAYS 4 /* Records that a sort may live in. */

/* A first copy often pays for threads, rings or page faults, so one sample says nothing. */
#define LEAST_SAMPLES 2
#define MOST_SAMPLES 4
#define SAMPLE_EVERY 16
#define EXCUSES 24

/* A route is tried if it is predicted within the first factor of the best, and tried further if it
 * came within the second. */
#define WORTH_A_TRIAL 1.7F
#define CLOSE 1.25F

/* A route that lost may have met a busy machine, so now and then its samples are dropped. */
#define FIRST_REVIEW 256
#define REVIEW_EVERY 2048
#define REVIEW_COPIES (EXCUSES + 16)

#define LOAD(atomic) atomic_load_explicit(&(atomic), memory_order_relaxed)
#define STORE(atomic, value) atomic_store_explicit(&(atomic), value, memory_order_relaxed)

static void reset(xf_record *record, uint64_t sort)
{
    STORE(record->sort, sort);
    STORE(record->copies, 0);
    STORE(record->excuses, 0);
    for (size_t i = 0; i < XF_STRATEGIES; i++)
        STORE(record->samples[i], 0);
}

void xf_timings_clear(xf_timings *timings)
{
    for (size_t i = 0; i < XF_COUNT(timings->records); i++)
        reset(&timings->records[i], 0);
}

static uint64_t append(uint64_t sort, uint64_t value, unsigned bits)
{
    return sort << bits | xf_min(value, xf_bit(bits) - 1);
}

/* Two steps to each doubling. */
static uint64_t size_class(size_t size)
{
    unsigned log2 = xf_log2(size);
    return 2 * log2 + (log2 && (size >> (log2 - 1) & 1));
}

static uint64_t sort_of(const xf_request *request)
{
    const xf_layout *layout = request->layout;
    uint64_t sort = append(append(1, request->direction, 2), request->barred, 1);
    sort = append(append(sort, request->pageable, 1), request->cold, 1);
    sort = append(sort, size_class(layout->bytes), 7);
    if (!layout->axes)
        return sort;
    sort = append(append(append(sort, request->far, 1), request->in_reach, 1), request->kernels, 1);
    sort = append(append(sort, layout->axes, 3), size_class(layout->run), 7);
    sort = append(sort, xf_log2(layout->extent[0]), 5);
    sort =
        append(append(sort, xf_log2(xf_request_word(request)), 3), layout->run % XF_UNIT == 0, 1);
    for (xf_side side = XF_DST; side <= XF_SRC; side++) {
        ptrdiff_t stride = layout->stride[side][0];
        sort = append(append(sort, xf_layout_is_packed(layout, side), 1), stride < 0, 1);
        sort = append(sort, xf_log2(xf_magnitude(stride) | 1), 5);
    }
    return sort;
}

xf_record *xf_timings_find(xf_timings *timings, const xf_request *request, bool displace)
{
    uint64_t sort = sort_of(request);
    size_t first = (size_t)(sort * 0x9E3779B97F4A7C15U >> 40);
    xf_record *idlest = NULL;
    for (size_t i = first; i < first + WAYS; i++) {
        xf_record *record = &timings->records[i % XF_COUNT(timings->records)];
        if (LOAD(record->sort) == sort)
            return record;
        if (displace && (!idlest || LOAD(record->copies) < LOAD(idlest->copies)))
            idlest = record;
    }
    if (idlest)
        reset(idlest, sort);
    return idlest;
}

/* A sample is a positive float's exponent and first 8 bits, so samples sort as their values do. */
#define DROPPED_BITS 15

void xf_record_add(xf_record *record, xfer_strategy strategy, float ratio)
{
    uint32_t bits = 0;
    memcpy(&bits, &ratio, sizeof bits);
    uint64_t sample = xf_max((uint16_t)(bits >> DROPPED_BITS), 1);
    STORE(record->samples[strategy], LOAD(record->samples[strategy]) << 16 | sample);
}

bool xf_record_excuse(xf_record *record)
{
    uint32_t excuses = LOAD(record->excuses);
    if (excuses < EXCUSES)
        STORE(record->excuses, excuses + 1);
    return excuses < EXCUSES;
}

static unsigned count_of(uint64_t samples)
{
    return samples ? xf_log2(samples) / 16 + 1 : 0;
}

/* The lower median: interference only ever adds time. */
static float ratio_of(uint64_t samples)
{
    size_t lowest = UINT16_MAX;
    size_t second = UINT16_MAX;
    for (uint64_t left = samples; left; left >>= 16) {
        second = xf_min(second, xf_max(lowest, (uint16_t)left));
        lowest = xf_min(lowest, (uint16_t)left);
    }
    uint32_t bits = (uint32_t)(count_of(samples) > 2 ? second : lowest) << DROPPED_BITS;
    float ratio = 0;
    memcpy(&ratio, &bits, sizeof ratio);
    return ratio;
}

uint64_t xf_record_correct(const xf_record *record, xf_routes *routes)
{
    uint64_t known = 0;
    XF_EACH_STRATEGY (strategy, routes->possible) {
        uint64_t samples = LOAD(record->samples[strategy]);
        if (count_of(samples) >= LEAST_SAMPLES) {
            routes->by[strategy].ns *= ratio_of(samples);
            known |= xf_bit(strategy);
        }
    }
    return known;
}

static uint32_t since_review(uint32_t copies)
{
    return copies < REVIEW_EVERY ? copies - FIRST_REVIEW : copies % REVIEW_EVERY;
}

bool xf_record_in_review(const xf_record *record)
{
    return since_review(LOAD(record->copies)) < REVIEW_COPIES;
}

xfer_strategy xf_record_next(xf_record *record, const xf_routes *routes, xfer_strategy best,
                             xfer_strategy favourite)
{
    uint32_t copies = LOAD(record->copies);
    STORE(record->copies, copies + 1);
    if (since_review(copies) == 0) {
        XF_EACH_STRATEGY (loser, ~xf_bit(best))
            STORE(record->samples[loser], 0);
        STORE(record->excuses, 0);
        return best;
    }
    if (count_of(LOAD(record->samples[best])) < MOST_SAMPLES)
        return best;
    XF_EACH_STRATEGY (rival, routes->eligible) {
        unsigned count = count_of(LOAD(record->samples[rival]));
        float factor = routes->by[rival].ns / routes->by[best].ns;
        if (count < LEAST_SAMPLES ? factor < WORTH_A_TRIAL || rival == favourite
                                  : count < MOST_SAMPLES && factor < CLOSE)
            return rival;
    }
    return copies % SAMPLE_EVERY ? XFER_STRATEGY_AUTO : best;
}
