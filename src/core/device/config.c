#include "core/device/config.h"

#include "core/os/os.h"
#include "core/staging/workers.h"
#include "core/trace/sink.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_STAGING_MIB 256
#define MAX_STAGING_MIB 65536

static bool parse_number(const char *text, size_t low, size_t high, size_t *out)
{
    char *end = NULL;
    *out = strtoul(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && *out >= low && *out <= high;
}

/* The valid values, for a message: "a, b or c". */
typedef struct {
    char text[128];
} choices;

static void offer(choices *list, const char *word, const char *suffix, bool last)
{
    size_t used = strlen(list->text);
    const char *joint = last ? " or " : ", ";
    (void)snprintf(list->text + used, sizeof list->text - used, "%s%s%s", used ? joint : "", word,
                   suffix);
}

static xfer_status unknown_device(const char *name)
{
    choices valid = {""};
    for (int backend = 0; backend < XF_BACKENDS; backend++) {
        offer(&valid, xf_backends[backend].name, "", backend == XF_BACKENDS - 1);
        if (xf_backends[backend].numbered)
            offer(&valid, xf_backends[backend].name, ":1", false);
    }
    return XF_FAIL(XFER_ERROR_NO_DEVICE, "unknown device name \"%.64s\": names look like %s", name,
                   valid.text);
}

xfer_status xf_choice_parse(const char *name, xf_choice *out)
{
    for (int backend = 0; backend < XF_BACKENDS; backend++) {
        const xf_backend_entry *entry = &xf_backends[backend];
        size_t length = strlen(entry->name);
        size_t ordinal = 0;
        if (strncmp(name, entry->name, length) != 0)
            continue;
        if (!name[length]) {
            *out = (xf_choice){backend, XF_ANY};
            return XFER_OK;
        }
        if (entry->numbered && name[length] == ':' &&
            parse_number(name + length + 1, 0, INT32_MAX, &ordinal)) {
            *out = (xf_choice){backend, (int)ordinal};
            return XFER_OK;
        }
    }
    return unknown_device(name);
}

/* An empty variable counts as unset. */
static const char *variable(const char *name)
{
    const char *text = getenv(name);
    return text && *text ? text : NULL;
}

static xfer_status read_number(const char *name, size_t low, size_t high, size_t *value)
{
    const char *text = variable(name);
    if (text && !parse_number(text, low, high, value))
        return XF_FAIL(XFER_ERROR_INVALID, "%s is \"%.64s\", not a whole number from %zu to %zu",
                       name, text, low, high);
    return XFER_OK;
}

static xfer_status read_strategy(xfer_strategy *out)
{
    const char *text = variable("XFER_STRATEGY");
    for (*out = XFER_STRATEGY_AUTO; *out < XF_CPU; ++*out)
        if (!text || strcmp(text, xfer_strategy_name(*out)) == 0)
            return XFER_OK;
    choices valid = {""};
    for (xfer_strategy each = XFER_STRATEGY_AUTO; each < XF_CPU; each++)
        offer(&valid, xfer_strategy_name(each), "", each + 1 == XF_CPU);
    return XF_FAIL(XFER_ERROR_INVALID, "XFER_STRATEGY is \"%.64s\", not %s", text, valid.text);
}

static xfer_status read_threads(xf_config *out)
{
    size_t most = XF_MAX_WORKERS;
    size_t exactly = 0;
    XF_TRY(read_number("XFER_MAX_THREADS", 1, XF_MAX_WORKERS, &most));
    XF_TRY(read_number("XFER_THREADS", 1, XF_MAX_WORKERS, &exactly));
    out->all_threads = exactly;
    out->threads = xf_min(exactly ? exactly : xf_plan_thread_limit(xf_os_cpus()), most);
    return XFER_OK;
}

xfer_status xf_config_read(xf_config *out)
{
    size_t staging_mib = DEFAULT_STAGING_MIB;
    *out = (xf_config){.default_device = {XF_ANY, XF_ANY}, .host_bytes = xf_os_memory()};

    const char *device = variable("XFER_DEFAULT_DEVICE");
    if (device)
        XF_TRY(xf_within("XFER_DEFAULT_DEVICE", xf_choice_parse(device, &out->default_device)));
    XF_TRY(read_strategy(&out->forced));
    XF_TRY(read_threads(out));
    const char *profile = variable("XFER_PROFILE");
    out->fixed_profile = profile;
    if (profile)
        XF_TRY(xf_within("XFER_PROFILE", xf_figures_parse(profile, &out->figures)));
    XF_TRY(read_number("XFER_STAGING_MIB", 0, MAX_STAGING_MIB, &staging_mib));
    out->staging_bytes = staging_mib * XF_MIB;
    size_t debug = 0;
    XF_TRY(read_number("XFER_DEBUG", 0, 1, &debug));
    out->debug = debug;
    return xf_events_check_environment();
}
