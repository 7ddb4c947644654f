// The uniforms that all of the renderer's shaders share.

layout(set = 0, binding = 0) uniform View {
    mat4 to_clip, to_shadows, to_heights; // multiply with the point on the left
    vec3 eye;
    float seconds;
    vec3 to_sun;
    float is_reflection;
} view;

layout(push_constant) uniform Object {
    float built_seconds;
} object;

const float GROUND_Y = 0.7;

// Scales a new building's height from the ground to full size over one second.
vec3 apply_growth(vec3 position)
{
    float growth = max(smoothstep(0.0, 1.0, view.seconds - object.built_seconds), 0.01);
    return vec3(position.x, mix(GROUND_Y, position.y, growth), position.z);
}
