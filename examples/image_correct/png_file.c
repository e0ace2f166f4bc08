#include "png_file.h"

#include "report.h"

#include <errno.h>
#include <limits.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *path;
    FILE *file;
    png_byte *wide_row; /* RGBA in 16 bits, high byte first. */
} source;

static void on_error(png_structp png, const char *message)
{
    const source *from = png_get_error_ptr(png);
    const char *cause = ferror(from->file) ? strerror(errno)
                        : feof(from->file) ? "the file ends too early"
                                           : message;
    (void)FAIL("%s: cannot be read as a PNG: %s", from->path, cause);
    png_longjmp(png, 1);
}

/* Warnings are about chunks that the pixels do not depend on. */
static void on_warning(png_structp png, const char *message)
{
    (void)png;
    (void)message;
}

/* libpng's own step down to 8 bits converts gamma through a coarse table, which loses the shadows
 * of a 16-bit file. So it gives 16 bits, and they are rounded here. A pass of an interlaced file
 * fills in only some pixels, so the row starts with what earlier passes left. */
static void read_row(png_structp png, png_byte *row, png_byte *wide, size_t samples)
{
    for (size_t i = 0; i < samples; i++)
        wide[2 * i] = wide[2 * i + 1] = row[i];
    png_read_row(png, wide, NULL);
    for (size_t i = 0; i < samples; i++)
        row[i] = (png_byte)((png_get_uint_16(wide + 2 * i) + 128) / 257);
}

static bool decode(png_structp png, png_infop info, source *from, image *out)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    png_init_io(png, from->file);
    /* image_alloc() has the limits, and says what they are. */
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_read_info(png, info);
    if (!image_alloc(out, png_get_image_width(png, info), png_get_image_height(png, info),
                     from->path))
        return false;

    png_set_alpha_mode(png, PNG_ALPHA_PNG, PNG_DEFAULT_sRGB);
    png_set_expand_16(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, 0xffff, PNG_FILLER_AFTER);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    from->wide_row = png_malloc(png, png_get_rowbytes(png, info));
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < out->height; y++)
            read_row(png, (png_bytep)(out->pixels + y * out->width), from->wide_row,
                     4 * (size_t)out->width);
    png_read_end(png, NULL);
    return true;
}

bool load_png(image *out, const char *path)
{
    source from = {.path = path, .file = fopen(path, "rb")};
    if (!from.file)
        return FAIL("%s: %s", path, strerror(errno));
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &from, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    bool ok = info ? decode(png, info, &from, out) : FAIL("%s: libpng did not start", path);
    png_free(png, from.wide_row);
    png_destroy_read_struct(&png, &info, NULL);
    fclose(from.file);
    return ok;
}

/* Closes `file`, which is NULL if it did not open. */
static bool encode(const image *img, FILE *file, const char *name)
{
    if (!file)
        return FAIL("%s: cannot be written: %s", name, strerror(errno));
    png_image png = {.version = PNG_IMAGE_VERSION,
                     .width = img->width,
                     .height = img->height,
                     .format = PNG_FORMAT_RGBA};
    bool ok = png_image_write_to_stdio(&png, file, 0, img->pixels, 0, NULL) ||
              FAIL("%s: cannot be written: %s", name, ferror(file) ? strerror(errno) : png.message);
    if (fclose(file) != 0 && ok)
        return FAIL("%s: cannot be written: %s", name, strerror(errno));
    return ok;
}

bool save_png(const image *img, const char *path)
{
    /* A rename must not take the place of a pipe, a device or a symbolic link. */
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode))
        return encode(img, fopen(path, "wb"), path);
    char resolved[PATH_MAX];
    const char *target = exists && realpath(path, resolved) ? resolved : path;

    char draft[PATH_MAX + 32];
    snprintf(draft, sizeof draft, "%s.%ld.tmp", target, (long)getpid());
    FILE *file = fopen(draft, "wbx");
    bool created = file != NULL;
    bool ok = encode(img, file, path);
    if (ok && ((exists && chmod(draft, old.st_mode & 0777) != 0) || rename(draft, target) != 0))
        ok = FAIL("%s: cannot be replaced: %s", path, strerror(errno));
    if (created && !ok)
        remove(draft);
    return ok;
}
