#include "core/queue/convoy.h"

#include "core/device/device.h"
#include "core/os/os.h"

/* It lives on its thread's stack, and is the leader's from `waiting` until `done`. */
typedef struct xf_rider {
    struct xf_rider *next;
    xf_stream_work *submit;
    const void *work;
    bool in_turn;
    atomic_bool done;
    xf_error failure;
} rider;

static void note(rider *r, xfer_status status)
{
    if (status != XFER_OK && r->failure.status == XFER_OK)
        xf_error_save(&r->failure, status);
}

/* Submits the newcomers' work, and puts them before those `aboard`. */
static rider *board(xfer_device *device, rider *newcomers, rider *aboard)
{
    bool ordered = false;
    while (newcomers) {
        rider *r = newcomers;
        newcomers = r->next;
        r->next = aboard;
        aboard = r;
        xfer_status status = XFER_OK;
        if (!r->in_turn && !ordered) {
            status = xf_device_order(device);
            ordered = status == XFER_OK;
        }
        note(r, status == XFER_OK ? r->submit(r->work, device->default_stream) : status);
    }
    return aboard;
}

/* A thread that is aboard cannot come again, so the newcomers run out. */
static void lead(xfer_device *device)
{
    rider *aboard = NULL;
    for (rider *more; (more = atomic_exchange(&device->convoy.waiting, NULL));)
        aboard = board(device, more, aboard);
    if (!aboard)
        return;
    xfer_status status = device->ops->stream_wait(device->context, device->default_stream);
    while (aboard) {
        rider *r = aboard;
        aboard = r->next;
        note(r, status);
        atomic_store_explicit(&r->done, true, memory_order_release);
    }
}

xfer_status xf_convoy_join(xfer_device *device, bool in_turn, xf_stream_work *submit,
                           const void *work)
{
    xf_convoy *convoy = &device->convoy;
    rider self;
    self.next = atomic_load(&convoy->waiting);
    self.submit = submit;
    self.work = work;
    self.in_turn = in_turn;
    self.failure.status = XFER_OK;
    atomic_init(&self.done, false);
    while (!atomic_compare_exchange_weak(&convoy->waiting, &self.next, &self)) {
    }

    for (unsigned turns = 0; !atomic_load(&self.done);) {
        if (xf_try_take(&convoy->led)) {
            if (!atomic_load(&self.done))
                lead(device);
            atomic_store_explicit(&convoy->led, false, memory_order_release);
        } else {
            xf_os_spin(&turns);
        }
    }
    return self.failure.status == XFER_OK ? XFER_OK : xf_error_restore(&self.failure);
}
