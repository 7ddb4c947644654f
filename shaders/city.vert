// The city's vertex shader for the main and reflection passes.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "city.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in vec4 color;

layout(location = 0) centroid out vec3 out_position;
layout(location = 1) flat out vec3 out_normal;
layout(location = 2) out vec2 out_uv;
layout(location = 3) flat out vec4 out_color;

void main()
{
    out_position = apply_growth(position);
    out_normal = normal;
    out_uv = uv;
    out_color = vec4(pow(color.rgb, vec3(2.2)), color.a);
    gl_Position = vec4(out_position, 1.0) * view.to_clip;
}
