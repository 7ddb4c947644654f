/* Vectors, cameras and hash-based random numbers. Y is up. */
#ifndef APP_VECTOR_MATH_H
#define APP_VECTOR_MATH_H

#include <math.h>
#include <stdint.h>

constexpr float TAU = 6.2831853F;

typedef struct vec3 {
    float x, y, z;
} vec3;

typedef struct vec4 {
    vec3 xyz;
    float w;
} vec4;

/* The rows of a matrix from world space to clip space. GLSL reads them as columns, so shaders multiply
 * with the point on the left. */
typedef struct projection {
    vec4 x, y, z, w;
} projection;

static inline vec3 add(vec3 a, vec3 b)
{
    return (vec3){a.x + b.x, a.y + b.y, a.z + b.z};
}

static inline vec3 scale(vec3 a, float factor)
{
    return (vec3){a.x * factor, a.y * factor, a.z * factor};
}

static inline vec3 subtract(vec3 a, vec3 b)
{
    return add(a, scale(b, -1));
}

static inline float dot(vec3 a, vec3 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline vec3 cross(vec3 a, vec3 b)
{
    return (vec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline vec3 normalize(vec3 a)
{
    return scale(a, 1 / sqrtf(dot(a, a) + 1e-20F));
}

typedef struct camera {
    vec3 eye, target;
    /* Half the size of the view: at a distance of 1, or at any distance if it is orthographic. */
    float half_width, half_height;
    float near_distance, far_distance;
    bool orthographic;
} camera;

static inline vec4 make_plane(vec3 point, vec3 normal, float factor)
{
    return (vec4){scale(normal, factor), -dot(normal, point) * factor};
}

static inline projection make_projection(camera view)
{
    vec3 forward = normalize(subtract(view.target, view.eye));
    vec3 right = normalize(cross(forward, fabsf(forward.y) < 0.99F ? (vec3){0, 1, 0} : (vec3){0, 0, -1}));
    vec3 near_center = add(view.eye, scale(forward, view.near_distance));
    float depth_scale =
        (view.orthographic ? 1 : view.far_distance) / (view.far_distance - view.near_distance);
    return (projection){make_plane(view.eye, right, 1 / view.half_width),
                        make_plane(view.eye, cross(forward, right), 1 / view.half_height),
                        make_plane(near_center, forward, depth_scale),
                        view.orthographic ? (vec4){.w = 1} : make_plane(view.eye, forward, 1)};
}

/* Hashes two numbers into one. shaders/check.glsl has the same function. */
static inline uint32_t hash_pair(uint32_t a, uint32_t b)
{
    uint32_t bits = (a ^ (b * 0x9E3779B1U)) * 0x85EBCA77U + 1;
    bits = (bits ^ (bits >> 15)) * 0xC2B2AE3DU;
    return bits ^ (bits >> 16);
}

/* Returns a pseudorandom value in [0, 1) for `seed` and `key`. It has no state, so the scene does not
 * depend on the order in which a compiler evaluates arguments. */
static inline float hash_to_unit_float(uint32_t seed, uint32_t key)
{
    return (float)(hash_pair(seed, key) >> 8) / 16777216.0F;
}

#endif
