/* Generates the meshes and textures of buildings, quays, parks, bridges and boats. */
#include "models.h"

constexpr int BAY_TEXELS = 16;
constexpr uint32_t TOWER_STOREYS = 10;

/* Keys for hash_to_unit_float and hash_pair, which derive independent values from one seed. */
enum {
    KEY_COLOR = 100,
    KEY_WINDOWS,
    KEY_DEPTH,
    KEY_ROOF,
    KEY_ROOF_COLOR,
    KEY_SIZE,
    KEY_POSITION,
    KEY_KIND,
    KEY_LIGHT
};

static const uint32_t house_colors[] = {0xE4694B, 0xF2B544, 0xF4E6CF, 0x3E9C9A,
                                        0xEE9A7C, 0xF4E6CF, 0xC9473F, 0x5B86B5};
static const uint32_t tower_colors[] = {0xF4E6CF, 0x2F7F8C, 0xE4694B, 0xF6EEE2, 0x3C5C8F, 0xF2B544};
static const uint32_t roof_colors[] = {0xB9503A, 0x46526B, 0xCF6A45};
static const uint32_t leaf_colors[] = {0x5E9444, 0x7FAA45, 0x3F7F52, 0xA9B545, 0x5E9444, 0xEFA3A8};
constexpr uint32_t STONE_COLOR = 0xE6D8C3;
constexpr uint32_t TRIM_COLOR = 0xFAF3E6;
constexpr uint32_t COPPER_COLOR = 0x63B8A0;
constexpr uint32_t TIMBER_COLOR = 0x6B4A3A;

#define SELECT_COLOR(colors, seed, key) rgb((colors)[hash_pair((seed), (key)) % COUNT_OF(colors)])

static texel get_wall_color(const building_desc *desc)
{
    return desc->storeys >= TOWER_STOREYS ? SELECT_COLOR(tower_colors, desc->seed, KEY_COLOR)
                                          : SELECT_COLOR(house_colors, desc->seed, KEY_COLOR);
}

/* A window's edges within its bay, in texels from the top left. */
typedef struct window_rect {
    int left, right, top, bottom;
} window_rect;

static window_rect get_window_rect(const building_desc *desc, uint32_t storey)
{
    static const window_rect shop = {2, 14, 4, 16};
    static const window_rect house_windows[] = {{5, 11, 4, 12}, {4, 12, 4, 12}, {5, 11, 3, 13}};
    static const window_rect tower_windows[] = {{0, 16, 4, 12}, {4, 12, 1, 15}, {2, 14, 3, 13}};
    uint32_t style = hash_pair(desc->seed, KEY_WINDOWS) % 3;
    if (storey == 0)
        return shop;
    return desc->storeys >= TOWER_STOREYS ? tower_windows[style] : house_windows[style];
}

static bool is_within(window_rect window, int x, int y, int margin)
{
    return x >= window.left - margin && x < window.right + margin && y >= window.top - margin &&
           y < window.bottom + margin;
}

static void draw_bay(const building_desc *desc, uint32_t bay, uint32_t storey, texel *corner)
{
    uint32_t seed = hash_pair(hash_pair(desc->seed, bay), storey);
    window_rect window = get_window_rect(desc, storey);
    texel wall = get_wall_color(desc);
    texel frame = blend(wall, rgb(TRIM_COLOR), desc->storeys < TOWER_STOREYS ? 0.7F : 0.1F);
    texel glass = blend(rgb(0x1B2A44), rgb(0x35526F), hash_to_unit_float(seed, KEY_COLOR));
    if (hash_to_unit_float(seed, KEY_LIGHT) < (storey ? 0.16F : 0.55F)) {
        glass = blend(rgb(0xFFB257), rgb(0xFFD98F), hash_to_unit_float(seed, KEY_COLOR));
        glass.a = (uint8_t)(150 * hash_to_unit_float(seed, KEY_KIND));
    }
    for (int y = 0; y < BAY_TEXELS; y++, corner += (size_t)desc->bays * BAY_TEXELS) {
        for (int x = 0; x < BAY_TEXELS; x++) {
            if (is_within(window, x, y, 0))
                corner[x] = y == window.top ? blend(glass, rgb(0), 0.5F) : glass;
            else
                corner[x] = is_within(window, x, y, 1) ? frame : wall;
        }
    }
}

bitmap generate_facade(const building_desc *desc)
{
    bitmap facade = bitmap_create(desc->bays * BAY_TEXELS, desc->storeys * BAY_TEXELS);
    for (uint32_t row = 0; row < desc->storeys; row++)
        for (uint32_t bay = 0; bay < desc->bays; bay++)
            draw_bay(desc, bay, desc->storeys - 1 - row,
                     facade.texels + ((size_t)row * facade.width + bay) * BAY_TEXELS);
    bitmap_generate_levels(&facade);
    return facade;
}

static vec3 offset_upward(vec3 point, float height)
{
    return (vec3){point.x, point.y + height, point.z};
}

/* Adds the walls with a cornice and a flat roof, and returns the center of the roof. */
static vec3 add_tier(mesh *geometry, box walls)
{
    add_box(geometry, walls);
    vec3 top = offset_upward(walls.base, walls.size.y);
    add_plain_box(geometry, top, (vec3){walls.size.x + 0.2F, 0.18F, walls.size.z + 0.2F},
                  blend(walls.color, rgb(TRIM_COLOR), 0.75F));
    add_plain_box(geometry, top, (vec3){walls.size.x - 0.4F, 0.21F, walls.size.z - 0.4F},
                  blend(walls.color, rgb(0x77707A), 0.4F));
    return offset_upward(top, 0.18F);
}

static void add_house_roof(mesh *geometry, uint32_t seed, vec3 top, vec3 size, texel wall)
{
    float kind = hash_to_unit_float(seed, KEY_ROOF);
    texel tiles = SELECT_COLOR(roof_colors, seed, KEY_ROOF_COLOR);
    vec3 corner =
        add(top, (vec3){size.x * 0.22F, 0, size.z * (hash_to_unit_float(seed, KEY_POSITION) - 0.5F) * 0.5F});
    if (kind < 0.55F) {
        bool is_narrow = size.x < 3.5F;
        add_box(geometry, (box){.base = top,
                                .size = {size.x + 0.1F, is_narrow ? size.x * 0.45F : 1.3F, size.z + 0.1F},
                                .taper_x = is_narrow ? 1 : 0.7F,
                                .taper_z = is_narrow ? 0 : 1,
                                .color = tiles});
        add_plain_box(geometry, corner, (vec3){0.35F, 1.5F, 0.45F}, rgb(STONE_COLOR));
    } else if (kind < 0.7F && size.x > 3.5F) {
        add_plain_box(geometry, top, (vec3){3, 0.7F, 3}, rgb(TRIM_COLOR));
        add_ellipsoid(geometry, offset_upward(top, 0.7F), 1.45F, 1.6F, 0, rgb(COPPER_COLOR));
        add_box(geometry,
                (box){offset_upward(top, 2.2F), {0.3F, 1.1F, 0.3F}, 1, 1, .color = rgb(TRIM_COLOR)});
    } else {
        add_plain_box(geometry, corner, (vec3){size.x * 0.3F, 0.7F, 1.4F},
                      blend(wall, rgb(TRIM_COLOR), 0.4F));
    }
}

static void add_tower_roof(mesh *geometry, uint32_t seed, vec3 top, vec3 size, texel wall)
{
    if (hash_to_unit_float(seed, KEY_ROOF) < 0.35F) {
        add_box(geometry,
                (box){top, {size.x - 0.3F, size.x * 1.1F, size.z - 0.3F}, 1, 1, .color = rgb(COPPER_COLOR)});
        return;
    }
    add_plain_box(geometry, top, (vec3){size.x * 0.5F, 0.8F, size.z * 0.5F}, wall);
    if (hash_to_unit_float(seed, KEY_KIND) < 0.5F)
        add_box(geometry, (box){top, {0.3F, 5, 0.3F}, 0.8F, 0.8F, .color = rgb(TRIM_COLOR)});
}

void add_building(mesh *geometry, const building_desc *desc, float image_aspect)
{
    float width = (float)desc->bays, height = (float)desc->storeys;
    box walls = {
        .base = {desc->x, GROUND_Y, desc->z},
        .size = {width - 0.2F, height, hash_to_unit_float(desc->seed, KEY_DEPTH) < 0.5F ? 4.8F : 3.8F},
        .color = get_wall_color(desc),
        .texture_width = width - 0.2F,
        .texture_height = image_aspect > 0 ? width * image_aspect : height,
        .texture_y = GROUND_Y};
    if (desc->storeys < TOWER_STOREYS) {
        add_house_roof(geometry, desc->seed, add_tier(geometry, walls), walls.size, walls.color);
        return;
    }
    /* Each tier of a tower is narrower than the one below. */
    for (uint32_t tiers = hash_pair(desc->seed, KEY_SIZE) % 3;
         tiers > 0 && walls.size.x > 3 && walls.size.z > 3; tiers--) {
        walls.size.y = floorf(height * 0.68F);
        add_tier(geometry, walls);
        height -= walls.size.y;
        walls.base.y += walls.size.y;
        walls.size = (vec3){walls.size.x - 1, height, walls.size.z - 1};
    }
    add_tower_roof(geometry, desc->seed, add_tier(geometry, walls), walls.size, walls.color);
}

static void add_tree(mesh *geometry, float x, float z, float radius, uint32_t seed)
{
    vec3 foot = {x, GROUND_Y, z};
    float half_height = radius * (hash_to_unit_float(seed, KEY_KIND) < 0.3F ? 1.7F : 1.05F);
    add_plain_box(geometry, foot, (vec3){0.14F, 0.8F, 0.14F}, rgb(TIMBER_COLOR));
    add_ellipsoid(geometry, offset_upward(foot, 0.5F + half_height), radius, half_height, -1,
                  SELECT_COLOR(leaf_colors, seed, KEY_COLOR));
}

void add_quay(mesh *geometry, float x, float z, uint32_t length, uint32_t seed)
{
    vec3 middle = {x + (float)length / 2, 0, z};
    float full_length = (float)length + 3;
    add_plain_box(geometry, middle, (vec3){full_length - 0.3F, GROUND_Y - 0.2F, QUAY_DEPTH - 0.3F},
                  rgb(0x9C8574));
    add_plain_box(geometry, offset_upward(middle, GROUND_Y - 0.2F), (vec3){full_length, 0.2F, QUAY_DEPTH},
                  rgb(STONE_COLOR));
    for (uint32_t bay = 1; bay < length; bay += 2) {
        uint32_t bay_seed = hash_pair(seed, bay);
        if (hash_to_unit_float(bay_seed, KEY_POSITION) < 0.3F)
            add_tree(geometry, x + (float)bay, z + QUAY_DEPTH / 2 - 0.7F, 0.45F, bay_seed);
    }
}

void add_park(mesh *geometry, float x, float z)
{
    uint32_t seed = hash_pair((uint32_t)(int32_t)x, (uint32_t)(int32_t)z);
    add_plain_box(geometry, (vec3){x, GROUND_Y, z}, (vec3){1, 0.06F, 5.4F}, rgb(0x86B04F));
    if (hash_to_unit_float(seed, KEY_ROOF) < 0.5F)
        add_tree(geometry, x, z + 4.2F * (hash_to_unit_float(seed, KEY_POSITION) - 0.5F),
                 0.5F + 0.35F * hash_to_unit_float(seed, KEY_SIZE), seed);
}

void add_bridge(mesh *geometry, float x, float z)
{
    const int steps = 24;
    const float span = QUAY_PITCH - QUAY_DEPTH;
    for (int i = 0; i < steps; i++) {
        float along = ((float)i + 0.5F) / (float)steps * 2 - 1;
        float deck = GROUND_Y + 0.9F * (1 - along * along);
        float arch = 1.3F * sqrtf(fmaxf(1 - 1.2F * along * along, 0));
        add_plain_box(geometry, (vec3){x, arch, z + along * span / 2},
                      (vec3){1.7F, deck - arch + 0.05F, span / (float)steps}, rgb(TRIM_COLOR));
    }
}

void add_boat(mesh *geometry, float x, float z, uint32_t seed)
{
    vec3 keel = {x, 0, z};
    add_box(
        geometry,
        (box){keel, {2, 0.36F, 0.5F}, -0.4F, -0.7F, .color = SELECT_COLOR(house_colors, seed, KEY_COLOR)});
    add_plain_box(geometry, keel, (vec3){0.07F, 3.5F, 0.07F}, rgb(TIMBER_COLOR));
    add_box(geometry,
            (box){add(keel, (vec3){0, 0.6F, 0.07F}), {2.2F, 2.8F, 0.06F}, 1, 0, .color = rgb(0xFFFFFF)});
}
