/* Gives any text to one environment variable. It must be taken at its plain meaning, or refused
 * with a message that names the variable. The first byte chooses which. */
#include "input.h"

#include "core/device/config.h"

#include <string.h>

enum { LONGEST = 2048 };

/* Digits and nothing else. */
static bool is_number(const char *text, size_t low, size_t high, size_t *out)
{
    *out = 0;
    for (const char *digit = text; *digit; digit++) {
        if (*digit < '0' || *digit > '9' || *out > high)
            return false;
        *out = *out * 10 + (size_t)(*digit - '0');
    }
    return *text && *out >= low && *out <= high;
}

/* Each of these tells whether the text is good. `config` is NULL if it was refused. */

static bool judge_device(const char *text, const xf_config *config)
{
    static const char *const names[] = {"cuda", "opencl", "host"};
    size_t length = strcspn(text, ":"), ordinal = 0;
    int backend = 0;
    while (backend <= XFER_BACKEND_HOST &&
           (strlen(names[backend]) != length || memcmp(names[backend], text, length) != 0))
        backend++;
    if (config)
        require(config->default_device.backend == backend);
    bool good = text[length] ? backend < XFER_BACKEND_HOST &&
                                   is_number(text + length + 1, 0, INT32_MAX, &ordinal)
                             : backend <= XFER_BACKEND_HOST;
    if (config)
        require(config->default_device.ordinal == (text[length] ? (int)ordinal : XF_ANY));
    return good;
}

static bool judge_strategy(const char *text, const xf_config *config)
{
    static const char *const names[] = {"auto", "direct", "staged", "kernel", "relayed"};
    if (config)
        require(strcmp(xfer_strategy_name(config->forced), text) == 0);
    bool good = false;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        good |= strcmp(text, names[i]) == 0;
    return good;
}

static bool judge_threads(const char *text, const xf_config *config)
{
    size_t number = 0;
    bool good = is_number(text, 1, 64, &number);
    require(!config || (config->threads == number && config->all_threads));
    return good;
}

static bool judge_max_threads(const char *text, const xf_config *config)
{
    size_t number = 0;
    bool good = is_number(text, 1, 64, &number);
    require(!config || (config->threads >= 1 && config->threads <= number));
    return good;
}

static bool judge_staging(const char *text, const xf_config *config)
{
    size_t number = 0;
    bool good = is_number(text, 0, 65536, &number);
    require(!config || config->staging_bytes == number << 20);
    return good;
}

static bool judge_report(const char *text, const xf_config *config)
{
    (void)config;
    return strcmp(text, "0") == 0 || strcmp(text, "1") == 0;
}

/* No second parser stands behind this one: figures that were taken must be usable, no more than
 * were given, and the same after being printed and read back. */
static bool judge_profile(const char *text, const xf_config *config)
{
    if (!config)
        return strcmp(text, "default") == 0;
    size_t given = 0, taken = 0;
    for (; *text; text++)
        given += *text == '=';
    for (size_t i = 0; i < XF_FIGURES; i++) {
        float figure = config->figures.of[i];
        require(figure == -1 || (figure >= 1e-4F && figure <= 1e9F));
        taken += figure > 0;
    }
    require(config->fixed_profile && taken <= given && (taken > 0) == (given > 0));

    static const xf_caps caps;
    xf_figures figures = xf_figures_assumed(&caps), again;
    xfer_profile profile;
    xf_figures_override(&figures, &config->figures);
    xf_figures_print(&figures, profile.text, sizeof profile.text);
    require(xf_figures_parse(profile.text, &again) == XFER_OK);
    for (size_t i = 0; i < XF_FIGURES; i++)
        require(again.of[i] > figures.of[i] * 0.9999F && again.of[i] < figures.of[i] * 1.0001F);
    return true;
}

static const struct {
    const char *name;
    bool (*judge)(const char *text, const xf_config *config);
} variables[] = {
    {"XFER_DEFAULT_DEVICE", judge_device}, {"XFER_STRATEGY", judge_strategy},
    {"XFER_THREADS", judge_threads},       {"XFER_MAX_THREADS", judge_max_threads},
    {"XFER_STAGING_MIB", judge_staging},   {"XFER_REPORT", judge_report},
    {"XFER_PROFILE", judge_profile},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    input in = {data, size};
    size_t which = take_below(&in, sizeof variables / sizeof *variables);
    const char *name = variables[which].name;
    /* setenv() would keep every value for ever. This block ends where the text does. */
    char *assignment = NULL;
    require(asprintf(&assignment, "%s=%.*s", name, (int)(in.left < LONGEST ? in.left : LONGEST),
                     in.left ? (const char *)in.data : "") > 0);
    const char *text = assignment + strlen(name) + 1;
    require(clearenv() == 0 && putenv(assignment) == 0);

    xf_config config;
    bool taken = xf_config_read(&config) == XFER_OK;
    require(taken || strstr(xfer_last_error(), name));
    require(taken == (!*text || variables[which].judge(text, taken ? &config : NULL)));
    clearenv();
    free(assignment);
    return 0;
}
