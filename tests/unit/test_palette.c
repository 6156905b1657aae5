#include "unit.h"

#include <math.h>

#include "format/picture/palette.h"

typedef double matrix[3][3];

/* On linear RGB: full colour vision, then protanopia and deuteranopia after Machado et al. 2009. */
static const matrix visions[] = {
    {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
    {{0.152, 1.053, -0.205}, {0.115, 0.786, 0.099}, {-0.004, -0.048, 1.052}},
    {{0.367, 0.861, -0.228}, {0.280, 0.673, 0.047}, {-0.012, 0.043, 0.969}},
};
static const matrix to_relative_xyz = {
    {0.4339, 0.3762, 0.1899}, {0.2126, 0.7152, 0.0722}, {0.0177, 0.1095, 0.8728}};

struct triple {
    double at[3];
};

static struct triple transform(const matrix by, struct triple from) {
    struct triple to = {0};
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 3; column++)
            to.at[row] += by[row][column] * from.at[column];
    }
    return to;
}

static struct triple seen_as_lab(const struct swatch *swatch, const matrix vision) {
    struct triple linear;
    for (int i = 0; i < 3; i++) {
        double channel = (swatch_color(swatch, 0.5) >> (16 - 8 * i) & 0xff) / 255.0;
        linear.at[i] = pow((channel + 0.055) / 1.055, 2.4);
    }
    struct triple xyz = transform(to_relative_xyz, transform(vision, linear));
    double x = cbrt(xyz.at[0]), y = cbrt(xyz.at[1]), z = cbrt(xyz.at[2]);
    return (struct triple){{116 * y - 16, 500 * (x - y), 200 * (y - z)}};
}

/* A distance of about 2 is the least that anyone sees. */
static void assert_told_apart(const struct swatch *const *swatches, size_t count) {
    for (size_t vision = 0; vision < ARRAY_LENGTH(visions); vision++) {
        for (size_t i = 0; i < count; i++) {
            for (size_t j = 0; j < i; j++) {
                struct triple a = seen_as_lab(swatches[i], visions[vision]);
                struct triple b = seen_as_lab(swatches[j], visions[vision]);
                if (hypot(hypot(a.at[0] - b.at[0], a.at[1] - b.at[1]), a.at[2] - b.at[2]) < 10)
                    fail_msg("swatches %zu and %zu look alike in vision %zu", j, i, vision);
            }
        }
    }
}

static void kinds_and_languages_survive_colour_blindness(void **state) {
    const struct palette_frame frames[] = {
        {"f", FRAME_USER},
        {"f", FRAME_KERNEL},
        {"f", FRAME_JIT},
        {"f", FRAME_INLINED},
        {"f", FRAME_MARKER},
        {"f", FRAME_GROUP},
        {"f", FRAME_JIT, LANGUAGE_JAVA},
        {"f", FRAME_USER, LANGUAGE_PYTHON},
        {"f", FRAME_JIT, LANGUAGE_JAVASCRIPT},
    };
    const struct palette *palette = palette_choose(&(struct profile){0}, &(struct draw_options){0});
    const struct swatch *swatches[ARRAY_LENGTH(frames)];
    for (size_t i = 0; i < ARRAY_LENGTH(frames); i++) {
        swatches[i] = palette_swatch(palette, &frames[i]);
        assert_non_null(swatches[i]->meaning);
    }
    assert_told_apart(swatches, ARRAY_LENGTH(swatches));
}

static void changes_survive_colour_blindness(void **state) {
    assert_told_apart((const struct swatch *[]){&swatch_red, &swatch_blue, &swatch_unchanged}, 3);
}

static void the_users_palette_beats_the_profiles(void **state) {
    AUTO(profile_free) struct profile *profile = profile_new();
    profile->palette = profile_string(profile, "mem");
    assert_string_equal(palette_choose(profile, &(struct draw_options){0})->name, "mem");
    assert_string_equal(palette_choose(profile, &(struct draw_options){.palette = "io"})->name,
                        "io");
    profile->palette = profile_string(profile, "from a later version");
    assert_string_equal(palette_choose(profile, &(struct draw_options){0})->name, "code");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kinds_and_languages_survive_colour_blindness),
        cmocka_unit_test(changes_survive_colour_blindness),
        cmocka_unit_test(the_users_palette_beats_the_profiles),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
