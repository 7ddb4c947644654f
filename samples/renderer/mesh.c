/* Generates the triangles of boxes and ellipsoids. */
#include "mesh.h"

/* The corners are counterclockwise, seen from outside. */
static void add_quad(mesh *geometry, const vertex corners[4])
{
    static const int order[] = {0, 1, 2, 0, 2, 3};
    vec3 normal = normalize(cross(subtract(corners[2].position, corners[0].position),
                                  subtract(corners[3].position, corners[1].position)));
    for (uint32_t i = 0; i < COUNT_OF(order); i++) {
        geometry->vertices =
            grow_array(geometry->vertices, geometry->count, &geometry->capacity, sizeof(vertex));
        geometry->vertices[geometry->count] = corners[order[i]];
        geometry->vertices[geometry->count++].normal = normal;
    }
}

static vertex make_untextured_vertex(vec3 position, texel color)
{
    color.a = 0;
    return (vertex){.position = position, .color = color};
}

void add_box(mesh *geometry, box part)
{
    static const float signs[4][2] = {{-1, 1}, {1, 1}, {1, -1}, {-1, -1}};
    vertex bottom[4], top[4];
    for (int i = 0; i < 4; i++) {
        float x = signs[i][0] * part.size.x / 2, z = signs[i][1] * part.size.z / 2;
        vec3 upper = {x * (1 - part.taper_x), part.size.y, z * (1 - part.taper_z)};
        bottom[i] = make_untextured_vertex(add(part.base, (vec3){x, 0, z}), part.color);
        top[i] = make_untextured_vertex(add(part.base, upper), part.color);
    }
    add_quad(geometry, top);
    add_quad(geometry, (vertex[]){bottom[3], bottom[2], bottom[1], bottom[0]});
    for (int i = 0; i < 4; i++) {
        vertex wall[] = {bottom[i], bottom[(i + 1) % 4], top[(i + 1) % 4], top[i]};
        wall[1].u = wall[2].u = i % 2 ? part.size.z : part.size.x;
        for (int corner = 0; corner < 4 && part.texture_width > 0; corner++) {
            wall[corner].u /= part.texture_width;
            wall[corner].v = 1 - (wall[corner].position.y - part.texture_y) / part.texture_height;
            wall[corner].color.a = 255;
        }
        add_quad(geometry, wall);
    }
}

void add_plain_box(mesh *geometry, vec3 base, vec3 size, texel color)
{
    add_box(geometry, (box){.base = base, .size = size, .color = color});
}

void add_ellipsoid(mesh *geometry, vec3 center, float radius, float half_height, float from, texel color)
{
    const int rings = 4, sides = radius > 1 ? 12 : 7;
    const float lowest = asinf(from);
    for (int face = 0; face < rings * sides; face++) {
        vertex corners[4];
        for (int i = 0; i < 4; i++) {
            int ring = face / sides + i / 2, side = face % sides + (i == 1 || i == 2);
            float latitude = lowest + (TAU / 4 - lowest) * (float)ring / (float)rings;
            float longitude = center.x - TAU * (float)side / (float)sides; /* varies the rotation */
            float ring_radius = radius * cosf(latitude);
            vec3 out = {ring_radius * cosf(longitude), half_height * sinf(latitude),
                        ring_radius * sinf(longitude)};
            corners[i] = make_untextured_vertex(add(center, out), color);
        }
        add_quad(geometry, corners);
    }
}
