// Shades the sky and the sea by casting a ray for each pixel.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "city.glsl"
#include "light.glsl"

layout(set = 3, binding = 0) uniform sampler2D reflection;

layout(location = 0) in vec2 screen;
layout(location = 0) out vec4 result;

// An integer hash, so that every device draws the same clouds.
float hash_cell(ivec2 point)
{
    uint bits = uint(point.x) * 0x9E3779B1u ^ uint(point.y) * 0x85EBCA77u;
    return float((bits ^ bits >> 15) * 0xC2B2AE3Du >> 16) / 65535.0;
}

float sample_noise(vec2 point)
{
    ivec2 cell = ivec2(floor(point));
    vec2 t = smoothstep(0.0, 1.0, fract(point));
    return mix(mix(hash_cell(cell), hash_cell(cell + ivec2(1, 0)), t.x),
               mix(hash_cell(cell + ivec2(0, 1)), hash_cell(cell + 1), t.x), t.y);
}

vec3 shade_cloudy_sky(vec3 ray)
{
    vec2 point = ray.xz / (ray.y + 0.07) * 0.9 + vec2(view.seconds * 0.01, 3.0);
    float cloud = 0.0;
    for (float size = 1.0; size < 20.0; size *= 2.0)
        cloud += sample_noise(point * size + size) * 0.5 / size;
    float cover = smoothstep(0.5, 0.72, cloud) * smoothstep(0.0, 0.05, ray.y);
    vec3 glow = mix(vec3(1.25, 0.66, 0.62), vec3(2.3, 1.3, 0.72), compute_horizon_glow(ray));
    return mix(shade_sky(ray), glow * (1.0 - 0.45 * smoothstep(0.62, 0.85, cloud)), 0.85 * cover);
}

vec3 shade_sea(vec3 ray)
{
    float distance = view.eye.y / -ray.y;
    vec3 position = view.eye + ray * distance;
    // Crests lie across the default view, and flatten before they get finer than a pixel.
    vec2 point = mat2(0.75, -0.66, 0.66, 0.75) * position.xz * vec2(0.3, 1.1) + view.seconds * 0.3;
    vec2 ripple = vec2(sample_noise(point), sample_noise(point * 1.9 + 17.0)) - 0.5;
    ripple *= exp(-distance * 0.002) * (0.4 + sample_noise(position.xz * 0.04));

    vec4 city = vec4(0.0);
    vec2 uv = vec2(screen.x, -screen.y) * 0.5 + 0.5 + ripple * vec2(0.004, 0.011);
    for (int i = -2; i <= 2; i++)
        city += textureLod(reflection, uv + i * vec2(0.0002, 0.0016), 0.0) / 5.0;
    vec3 mirrored = city.rgb + (1.0 - city.a) * shade_sky(vec3(ray.x, 0.03 - ray.y + ripple.y * 0.14, ray.z));

    const vec3 UP = vec3(0.0, 1.0, 0.0);
    vec3 depths = vec3(0.002, 0.075, 0.10) * (0.6 + 0.7 * compute_sun_visibility(position, UP));
    float fresnel = 0.34 + 0.4 * pow(1.0 + ray.y, 14.0);
    return apply_haze(mix(depths, mirrored, fresnel), position, 0.00007);
}

void main()
{
    vec3 right = view.to_clip[0].xyz, down = view.to_clip[1].xyz, forward = view.to_clip[3].xyz;
    vec3 ray = normalize(forward + screen.x * right / dot(right, right) + screen.y * down / dot(down, down));
    result = tone_map(ray.y < -1e-4 ? shade_sea(ray) : shade_cloudy_sky(ray));
}
