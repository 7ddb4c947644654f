// Lighting functions: sun, sky, shadows and haze.

layout(set = 1, binding = 0) uniform sampler2DShadow shadows;
layout(set = 2, binding = 0) uniform sampler2DShadow heights;

const vec3 SUNLIGHT = vec3(2.8, 1.65, 0.78);
const float GOLDEN_ANGLE = 2.39996;

// The strength of the horizon's glow in `direction`, from 0 to 1.
float compute_horizon_glow(vec3 direction)
{
    return smoothstep(-0.9, 0.5, dot(direction.xz, normalize(view.to_sun.xz)));
}

vec3 shade_sky(vec3 direction)
{
    float up = max(direction.y, 0.0), warm = compute_horizon_glow(direction);
    vec3 horizon = mix(vec3(1.25, 0.58, 0.46), vec3(2.6, 1.05, 0.40), warm);
    vec3 middle = mix(vec3(0.17, 0.33, 0.66), vec3(0.50, 0.52, 0.72), warm);
    vec3 color = mix(middle, vec3(0.07, 0.22, 0.46), smoothstep(0.02, 0.36, up));
    return mix(color, horizon, exp(-up * mix(24.0, 14.0, warm)));
}

float sample_depth_map(sampler2DShadow map, mat4 to_map, vec3 position, vec2 uv_offset)
{
    vec3 map_position = (vec4(position, 1.0) * to_map).xyz;
    return textureLod(map, vec3(map_position.xy * 0.5 + 0.5 + uv_offset, min(map_position.z, 1.0)), 0.0);
}

// Point `i` of `count`, spread evenly over the unit disc.
vec2 sample_disc(int i, int count)
{
    return sqrt((i + 0.5) / count) * vec2(cos(i * GOLDEN_ANGLE), sin(i * GOLDEN_ANGLE));
}

float compute_sun_visibility(vec3 position, vec3 normal)
{
    const int TAPS = 5;
    vec2 radius = 1.3 / vec2(textureSize(shadows, 0));
    float visibility = 0.0;
    for (int i = 0; i < TAPS; i++)
        visibility += sample_depth_map(shadows, view.to_shadows, position + normal * 0.17, sample_disc(i, TAPS) * radius);
    return visibility / TAPS;
}

// Ambient occlusion: the fraction of sample points around a surface that the height map does not cover.
float compute_sky_visibility(vec3 position, vec3 normal)
{
    const int TAPS = 12;
    float visibility = 0.0;
    for (int i = 0; i < TAPS; i++) {
        vec2 disc_offset = sample_disc(i, TAPS);
        vec3 probe = vec3(disc_offset.x, 0.25, disc_offset.y) * 0.8 + normal * vec3(0.9, 0.2, 0.9);
        visibility += sample_depth_map(heights, view.to_heights, position + normal * 0.3 + probe * (0.5 + 0.45 * i), vec2(0.0));
    }
    return visibility / TAPS;
}

vec3 apply_haze(vec3 color, vec3 position, float density)
{
    vec3 ray = position - view.eye;
    float depth = max(length(ray) - 85.0, 0.0) * density * exp(-position.y * 0.04);
    return mix(shade_sky(normalize(vec3(ray.x, 0.0, ray.z))), color, exp(-depth));
}

// Maps linear radiance to a display color.
vec4 tone_map(vec3 light)
{
    return vec4(pow(1.0 - exp(-1.45 * light), vec3(1.15)), 1.0);
}
