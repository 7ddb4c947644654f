// A tile's texture is UNORM, so that it can be checked exactly. Squaring approximates sRGB decoding.
#version 450

layout(set = 1, binding = 0) uniform sampler2D pattern;

layout(location = 0) in vec3 uv_and_light;
layout(location = 0) out vec4 result;

void main()
{
    vec3 albedo = texture(pattern, uv_and_light.xy).rgb;
    result = vec4(albedo * albedo * uv_and_light.z, 1.0);
}
