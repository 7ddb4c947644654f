// The city's vertex shader for depth-only passes.
#version 450
#extension GL_GOOGLE_include_directive : require
#include "city.glsl"

layout(location = 0) in vec3 position;

void main()
{
    gl_Position = vec4(apply_growth(position), 1.0) * view.to_clip;
}
