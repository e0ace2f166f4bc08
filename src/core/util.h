/* Small things that every part of core uses. */
#ifndef XF_UTIL_H
#define XF_UTIL_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define XF_KIB ((size_t)1 << 10)
#define XF_MIB ((size_t)1 << 20)
#define XF_GIB ((size_t)1 << 30)
#define XF_CACHE_LINE 64
#define XF_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define XF_CONTAINER(ptr, type, member) ((type *)((char *)(ptr)-offsetof(type, member)))

static inline size_t xf_min(size_t a, size_t b)
{
    return a < b ? a : b;
}
static inline size_t xf_max(size_t a, size_t b)
{
    return a > b ? a : b;
}
static inline size_t xf_clamp(size_t value, size_t low, size_t high)
{
    return xf_min(xf_max(value, low), high);
}
static inline float xf_lesser(float a, float b)
{
    return a < b ? a : b;
}
static inline float xf_greater(float a, float b)
{
    return a > b ? a : b;
}
static inline size_t xf_div_up(size_t value, size_t unit)
{
    return value / unit + (value % unit != 0);
}
static inline size_t xf_round_up(size_t value, size_t unit)
{
    return xf_div_up(value, unit) * unit;
}

/* Both need a nonzero argument. */
static inline unsigned xf_log2(uint64_t value)
{
    return 63U - (unsigned)__builtin_clzll(value);
}
static inline unsigned xf_lowest_bit(uint64_t mask)
{
    return (unsigned)__builtin_ctzll(mask);
}

static inline uint64_t xf_bit(size_t index)
{
    return (uint64_t)1 << index;
}

static inline size_t xf_round_up_to_power(size_t value)
{
    return value > 1 ? xf_bit(xf_log2(value - 1) + 1) : value;
}

static inline bool xf_ranges_overlap(uintptr_t a, size_t a_bytes, uintptr_t b, size_t b_bytes)
{
    return a_bytes && b_bytes && (a <= b ? b - a < a_bytes : a - b < b_bytes);
}

/* Moves a counter forward, never back. */
static inline void xf_raise(_Atomic uint64_t *counter, uint64_t value)
{
    uint64_t seen = atomic_load(counter);
    while (seen < value && !atomic_compare_exchange_weak(counter, &seen, value)) {
    }
}

/* Takes a reference unless the object has already lost its last one. */
static inline bool xf_try_ref(atomic_size_t *refs)
{
    size_t seen = atomic_load(refs);
    while (seen && !atomic_compare_exchange_weak(refs, &seen, seen + 1)) {
    }
    return seen != 0;
}

/* Sets a flag that was clear. Looking first keeps those that wait from taking its cache line. */
static inline bool xf_try_take(atomic_bool *flag)
{
    return !atomic_load(flag) && !atomic_exchange(flag, true);
}

/* A circular doubly linked list; the head is a link too. */
typedef struct xf_link {
    struct xf_link *prev, *next;
} xf_link;

static inline void xf_list_init(xf_link *head)
{
    head->prev = head->next = head;
}
static inline bool xf_list_empty(const xf_link *head)
{
    return head->next == head;
}

static inline void xf_list_append(xf_link *head, xf_link *link)
{
    link->prev = head->prev;
    link->next = head;
    head->prev->next = link;
    head->prev = link;
}

static inline void xf_list_remove(xf_link *link)
{
    link->prev->next = link->next;
    link->next->prev = link->prev;
}

#endif
