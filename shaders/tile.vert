// A tile of the streaming sample, lit per vertex.
#version 450

layout(set = 0, binding = 0) uniform Tile {
    mat4 to_clip; // multiply with the point on the left
    vec3 center;
    float glow;
} tile;

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;

layout(location = 0) out vec3 uv_and_light;

void main()
{
    gl_Position = vec4(tile.center + position, 1.0) * tile.to_clip;
    bool is_inside = dot(normal, tile.to_clip[3].xyz) > 0.2;
    float sun = max(dot(normal, vec3(0.45, 0.85, 0.27)), 0.0);
    float fade = 1.0 - 0.7 * smoothstep(9.0, 15.0, gl_Position.w);
    uv_and_light = vec3(uv, ((is_inside ? 0.04 : 0.14 + 0.95 * sun * sun) + 0.5 * tile.glow) * fade);
}
