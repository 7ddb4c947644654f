/* Runs the sample programs in a scratch directory. CTest passes their paths in environment variables. */
#define _POSIX_C_SOURCE 200809L
#include "app/bitmap.h"
#include "common/fail.h"
#include "support/test.h"

#include <stb_image.h>
#include <stb_image_write.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define RENDERER "\"$RENDERER\" --validate "
#define QUICK_RENDERER RENDERER "--size 400x180 --frames 1 "
#define STREAM "\"$STREAM\" --validate --size 240x160 "

static char output[1 << 16]; /* of the last command, standard error included */

static void assert_exits(int expected, const char *command, const char *text)
{
    char line[512];
    snprintf(line, sizeof line, "exec 2>&1; %s", command);
    FILE *pipe = popen(line, "r"); // NOLINT(cert-env33-c): the commands are this file's own
    assert_non_null(pipe);
    output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
    int status = pclose(pipe);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != expected || !strstr(output, text)) {
        fputs(output, stderr);
        fail_msg("%s: wait status %d; expected exit status %d and \"%s\"", command, status, expected, text);
    }
}

static long parse_number_after(const char *label)
{
    const char *found = strstr(output, label);
    return found ? strtol(found + strlen(label), nullptr, 10) : -1;
}

static bitmap read_image(const char *path, int width, int height)
{
    int x = 0, y = 0, channels;
    texel *texels = (texel *)stbi_load(path, &x, &y, &channels, 4);
    assert_non_null(texels);
    assert_int_equal(x, width);
    assert_int_equal(y, height);
    return (bitmap){.width = (uint32_t)x, .height = (uint32_t)y, .texels = texels};
}

/* Compares the mean colors of squares of 8 pixels, since drivers differ in edges and filtering. */
static int count_differing_squares(const char *path, const char *other_path, int width, int height)
{
    bitmap a = read_image(path, width, height), b = read_image(other_path, width, height);
    int count = 0;
    for (int top = 0; top + 8 <= height; top += 8) {
        for (int left = 0; left + 8 <= width; left += 8) {
            int red = 0, green = 0, blue = 0;
            for (int i = 0; i < 64; i++) {
                int index = (top + i / 8) * width + left + i % 8;
                red += a.texels[index].r - b.texels[index].r;
                green += a.texels[index].g - b.texels[index].g;
                blue += a.texels[index].b - b.texels[index].b;
            }
            count += abs(red) + abs(green) + abs(blue) > 64 * 30;
        }
    }
    stbi_image_free(a.texels);
    stbi_image_free(b.texels);
    return count;
}

/* Returns the percentage of pixels in which `channel` exceeds both other channels by more than 40. */
static int get_dominant_percent(int channel, const char *path, int width, int height)
{
    bitmap image = read_image(path, width, height);
    int count = 0;
    for (int i = 0; i < width * height; i++) {
        int values[] = {image.texels[i].r, image.texels[i].g, image.texels[i].b};
        count += values[channel] > 40 + values[(channel + 1) % 3] &&
                 values[channel] > 40 + values[(channel + 2) % 3];
    }
    stbi_image_free(image.texels);
    return 100 * count / (width * height);
}

static void write_green_image(const char *path, int width, int height)
{
    uint8_t *pixels = allocate_zeroed((size_t)width * (size_t)height, 3);
    for (int i = 0; i < width * height; i++)
        pixels[3 * i + 1] = 255;
    assert_true(strstr(path, ".jpg") ? stbi_write_jpg(path, width, height, 3, pixels, 90)
                                     : stbi_write_png(path, width, height, 3, pixels, 0));
    free(pixels);
}

static void minimal_runs_without_validation_errors(void **)
{
    assert_exits(0, "\"$MINIMAL\" --validate", "under validation");
    assert_true(parse_number_after("the texture takes ") >= 512 * 512 * 4);
}

static void the_renderer_draws_the_image_in_the_readme(void **)
{
    assert_exits(0, RENDERER, "under validation");
    /* There are 18,000 squares. One house in the foreground covers about 100. */
    assert_in_range(count_differing_squares("build/renderer.png", getenv("README_IMAGE"), 1600, 720), 0, 30);
    assert_true(parse_number_after("loaded and ") > 100);
    assert_in_range(parse_number_after("driver: "), 1, parse_number_after("scene: ") / 8);
}

static void the_renderer_puts_png_and_jpeg_files_on_the_walls(void **)
{
    write_green_image("wide green.png", 2500, 3);
    write_green_image("green.jpg", 37, 51);
    assert_exits(0, QUICK_RENDERER "--output plain.png", "a texture each");
    assert_exits(0, QUICK_RENDERER "'wide green.png' --output=green.png green.jpg", "your textures");
    assert_in_range(get_dominant_percent(1, "plain.png", 400, 180), 0, 1);
    assert_in_range(get_dominant_percent(1, "green.png", 400, 180), 10, 50);
    assert_true(count_differing_squares("plain.png", "green.png", 400, 180) > 200);
}

static void an_unreadable_texture_is_reported_with_the_cause(void **)
{
    write_green_image("cut.png", 64, 64);
    assert_int_equal(truncate("cut.png", 60), 0);
    write_green_image("huge.png", 16385, 1);
    assert_exits(1, QUICK_RENDERER "absent.png", "cannot read texture 'absent.png': No such file");
    assert_exits(1, QUICK_RENDERER ".", "cannot read texture '.': Is a directory");
    assert_exits(1, ": > empty.png; " QUICK_RENDERER "empty.png", "'empty.png': it is empty");
    assert_exits(1, "echo words > text.png; " QUICK_RENDERER "text.png",
                 "'text.png': it is not a PNG or JPEG");
    assert_exits(1, QUICK_RENDERER "cut.png", "'cut.png': it is damaged");
    assert_exits(1, QUICK_RENDERER "huge.png", "'huge.png': it is 16385x1, and the limit is 16384");
}

static void a_failed_run_preserves_the_existing_image(void **)
{
    assert_exits(1, "echo old > kept.png; " STREAM "--frames 1 --corrupt-slice --output kept.png",
                 "mismatch");
    assert_exits(0, "cat kept.png", "old");
}

static void an_invalid_command_line_argument_is_reported(void **)
{
    assert_exits(0, RENDERER "--help", "--output FILE");
    assert_exits(1, RENDERER "--wndow", "unknown option '--wndow'");
    assert_exits(1, RENDERER "--frames", "--frames needs a value");
    assert_exits(1, RENDERER "--frames 0", "not '0'");
    assert_exits(1, RENDERER "--frames -3", "not '-3'");
    assert_exits(1, RENDERER "--frames 99999999999999999999", "--frames takes a whole number");
    assert_exits(1, RENDERER "--size 640", "--size takes WIDTHxHEIGHT");
    assert_exits(1, RENDERER "--size 640x5000", "from 16 to 4096");
    assert_exits(1, RENDERER "--output absent/image.png", "cannot write 'absent/image.png'");
    assert_exits(1, STREAM "2000", "unexpected argument '2000'");
}

static void the_stream_arrives_intact(void **)
{
    assert_exits(0, STREAM "--frames 100", "all intact");
    assert_int_equal(parse_number_after("checked: "), 100 * parse_number_after("ring: "));
    assert_true(parse_number_after("ring: ") >= 2000);
    assert_true(parse_number_after("textures: ") > 48);
    for (int channel = 0; channel < 3; channel += 2)
        assert_in_range(get_dominant_percent(channel, "build/stream.png", 240, 160), 1, 30);
}

static void one_wrong_bit_fails_the_stream(void **)
{
    assert_exits(1, STREAM "--frames 10 --corrupt-slice", "wrong data in 1 slices and 0 textures");
    assert_exits(1, STREAM "--frames 1 --corrupt-texture", "wrong data in 0 slices and 1 textures");
}

static void the_samples_run_in_a_window(void **)
{
    if (!getenv("XVFB_RUN"))
        skip();
    assert_exits(0, "\"$XVFB_RUN\" -a " RENDERER "--window --size 320x144 --frames 6", "after 6 frames");
    assert_exits(0, "\"$XVFB_RUN\" -a " STREAM "--window --frames 10", "all intact");
}

static void a_window_without_a_display_is_explained(void **)
{
    if (!getenv("XVFB_RUN"))
        skip();
    assert_exits(1, "unset DISPLAY WAYLAND_DISPLAY XDG_RUNTIME_DIR; " RENDERER "--window",
                 "cannot open a window: ");
}

static int remove_old_images(void **)
{
    remove("build/renderer.png");
    remove("build/stream.png");
    remove("build");
    return getenv("RENDERER") ? 0 : -1;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(minimal_runs_without_validation_errors),
        cmocka_unit_test(the_renderer_draws_the_image_in_the_readme),
        cmocka_unit_test(the_renderer_puts_png_and_jpeg_files_on_the_walls),
        cmocka_unit_test(an_unreadable_texture_is_reported_with_the_cause),
        cmocka_unit_test(a_failed_run_preserves_the_existing_image),
        cmocka_unit_test(an_invalid_command_line_argument_is_reported),
        cmocka_unit_test(the_stream_arrives_intact),
        cmocka_unit_test(one_wrong_bit_fails_the_stream),
        cmocka_unit_test(the_samples_run_in_a_window),
        cmocka_unit_test(a_window_without_a_display_is_explained),
    };
    return cmocka_run_group_tests(tests, remove_old_images, nullptr);
}
