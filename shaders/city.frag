// Lights the city.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "city.glsl"
#include "light.glsl"

layout(set = 3, binding = 0) uniform sampler2D facade;

layout(location = 0) centroid in vec3 position;
layout(location = 1) flat in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) flat in vec4 color;

layout(location = 0) out vec4 result;

void main()
{
    vec4 albedo = mix(vec4(color.rgb, 1.0), texture(facade, uv, -0.6), color.a);
    float facing = max(dot(normal, view.to_sun), 0.0);
    float sky_visibility = compute_sky_visibility(position, normal);

    vec3 ambient = mix(vec3(0.15, 0.19, 0.38), vec3(0.24, 0.31, 0.54), max(normal.y, 0.0));
    vec3 bounced = vec3(0.09, 0.05, 0.04) * (1.0 - 0.5 * sky_visibility);
    vec3 light = SUNLIGHT * facing * compute_sun_visibility(position, normal) + ambient * (0.1 + 0.9 * sky_visibility) + bounced;
    vec3 lit = albedo.rgb * (light + 2.6 * (1.0 - albedo.a));

    // The darkest parts of a facade are glass, and mirror the sky.
    float glass = color.a * (1.0 - smoothstep(0.04, 0.2, albedo.r + albedo.g));
    vec3 mirrored = reflect(normalize(position - view.eye), normal);
    lit += 0.14 * glass * sky_visibility * shade_sky(vec3(mirrored.x, abs(mirrored.y), mirrored.z));

    lit = apply_haze(lit, position, 0.0013);
    result = view.is_reflection > 0.0 ? vec4(lit, 1.0) : tone_map(lit);
}
