/* How image_correct fails: with a message that names the cause, and the old output as it was. */
#include "harness.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define OLD_OUTPUT "an earlier result"

/* Runs with these arguments before the output's name. */
#define REFUSED(status, cause, ...)                                                                \
    (write_file("out.png", OLD_OUTPUT, sizeof OLD_OUTPUT),                                         \
     check_refusal(RUN(status, __VA_ARGS__, "out.png"), cause))

enum { FILE_CAPACITY = 4096 };

static void write_file(const char *path, const void *bytes, size_t count)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, count, file), count);
    assert_int_equal(fclose(file), 0);
}

static size_t read_file(const char *path, uint8_t bytes[FILE_CAPACITY])
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t count = fread(bytes, 1, FILE_CAPACITY, file);
    assert_true(feof(file));
    fclose(file);
    return count;
}

static void check_refusal(const char *printed, const char *cause)
{
    assert_contains(printed, cause);
    uint8_t bytes[FILE_CAPACITY];
    assert_int_equal(read_file("out.png", bytes), sizeof OLD_OUTPUT);
    assert_memory_equal(bytes, OLD_OUTPUT, sizeof OLD_OUTPUT);
    glob_t drafts;
    assert_int_equal(glob("out.png?*", 0, NULL, &drafts), GLOB_NOMATCH);
}

static void a_file_that_is_no_png(void **state)
{
    (void)state;
    REFUSED(1, "missing.png: No such file", "missing.png");
    REFUSED(1, "Is a directory", ".");
    write_file("in.png", "GIF89a, as it happens", 21);
    REFUSED(1, "in.png: cannot be read as a PNG: Not a PNG file", "in.png");
}

static void a_truncated_or_damaged_png(void **state)
{
    (void)state;
    uint8_t bytes[FILE_CAPACITY];
    write_any_png("in.png");
    size_t count = read_file("in.png", bytes);
    const size_t lengths[] = {0, 5, 20, count / 2, count - 1};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        write_file("in.png", bytes, lengths[i]);
        REFUSED(1, "ends too early", "in.png");
    }
    bytes[count / 2] ^= 0x10;
    write_file("in.png", bytes, count);
    REFUSED(1, "in.png: cannot be read as a PNG", "in.png");
}

static void put_big_endian(uint8_t *at, uint32_t value)
{
    for (int i = 0; i < 4; i++)
        at[i] = (uint8_t)(value >> (24 - 8 * i));
}

/* A small file whose valid header claims this size. */
static void write_false_header(uint32_t width, uint32_t height)
{
    enum { TYPE = 12, WIDTH = 16, HEIGHT = 20, CRC = 29 };
    uint8_t bytes[FILE_CAPACITY];
    write_any_png("in.png");
    size_t count = read_file("in.png", bytes);
    put_big_endian(bytes + WIDTH, width);
    put_big_endian(bytes + HEIGHT, height);
    put_big_endian(bytes + CRC, (uint32_t)crc32(0, bytes + TYPE, CRC - TYPE));
    write_file("in.png", bytes, count);
}

static void a_header_that_claims_too_much(void **state)
{
    (void)state;
    write_false_header(65536, 65536);
    REFUSED(1, "65536x65536 is too large", "in.png");
    write_false_header(INT32_MAX, INT32_MAX);
    REFUSED(1, "2147483647x2147483647 is too large", "in.png");
    write_false_header(4000, 4000);
    REFUSED(1, "Not enough image data", "in.png");
}

static void bad_options(void **state)
{
    (void)state;
    write_any_png("in.png");
    static const char *const bad[][2] = {
        {"--gamma=0", "--gamma"},      {"--gamma=nan", "--gamma"},  {"--sharpen=5", "--sharpen"},
        {"--vignette=", "--vignette"}, {"--size=640", "--size"},    {"--size=0x4", "--size"},
        {"--size=4x4x4", "--size"},    {"--frames=-1", "--frames"}, {"--lanes=0", "--lanes"},
        {"--seconds=2s", "--seconds"}, {"--colour", "--colour"},    {"first.png", "a third"},
    };
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        REFUSED(2, bad[i][1], bad[i][0], "in.png");
    REFUSED(1, "too large", "--size=70000x70000", "in.png");
    REFUSED(1, "too large", "--placement", "--size=70000x70000", "in.png");
    REFUSED(2, "--rounds takes a whole number from 1 to", "--placement", "--rounds=0", "in.png");
    REFUSED(2, "--rounds needs --placement", "--rounds=3", "in.png");
    REFUSED(2, "do not go with --placement", "--lanes=2", "--placement", "in.png");
}

static void an_unknown_device(void **state)
{
    (void)state;
    write_any_png("in.png");
    REFUSED(1, "abacus", "--device=abacus", "in.png");
}

static void one_wrong_bit_fails_the_check(void **state)
{
    (void)state;
    write_any_png("in.png");
    spoil_downloads("1176"); /* 21 * 14 * 4 */
    REFUSED(1, "image differs from the CPU reference in 1 pixel(s), first at (20, 13)", "in.png");
    spoil_downloads("4800");
    REFUSED(1, "from libxfer differs from the CPU reference in 1 pixel(s), first at (39, 29)",
            "--size=40x30", "--frames=9", "in.png");
    spoil_downloads(NULL);
}

static void an_output_that_cannot_be_written(void **state)
{
    (void)state;
    write_any_png("in.png");
    assert_contains(RUN(1, "--frames=0", "in.png", "no/out.png"), "no/out.png: cannot be written");

    /* The child inherits a limit that stops its write part of the way. */
    struct rlimit old;
    assert_int_equal(getrlimit(RLIMIT_FSIZE, &old), 0);
    write_file("out.png", OLD_OUTPUT, sizeof OLD_OUTPUT);
    signal(SIGXFSZ, SIG_IGN);
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){500, old.rlim_max}), 0);
    const char *printed = RUN(1, "--frames=0", "in.png", "out.png");
    assert_int_equal(setrlimit(RLIMIT_FSIZE, &old), 0);
    check_refusal(printed, "out.png: cannot be written: File too large");
}

static void replacing_an_output_keeps_its_link_and_mode(void **state)
{
    (void)state;
    write_any_png("in.png");
    assert_int_equal(chmod("in.png", 0600), 0);
    assert_int_equal(symlink("in.png", "link.png"), 0);
    picture before, after;
    read_png("in.png", &before);
    RUN(0, "--frames=0", "in.png", "link.png");
    read_png("in.png", &after);
    assert_memory_not_equal(before.rgba, after.rgba, sizeof *after.rgba * after.width);
    struct stat info;
    assert_int_equal(stat("in.png", &info), 0);
    assert_int_equal(info.st_mode & 0777, 0600);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_SCRATCH(a_file_that_is_no_png),
        IN_SCRATCH(a_truncated_or_damaged_png),
        IN_SCRATCH(a_header_that_claims_too_much),
        IN_SCRATCH(bad_options),
        IN_SCRATCH(an_unknown_device),
        IN_SCRATCH(one_wrong_bit_fails_the_check),
        IN_SCRATCH(an_output_that_cannot_be_written),
        IN_SCRATCH(replacing_an_output_keeps_its_link_and_mode),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
