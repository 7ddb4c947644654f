#version 450
/* One layer of the inference sample. It must match compute_layer_on_cpu in samples/inference/main.c. Each
 * workgroup computes one row of the batch. */

const uint WIDTH = 64;

layout(local_size_x = WIDTH) in;
layout(set = 0, binding = 0) readonly buffer Weights {
    int weights[];
};
layout(set = 1, binding = 0) readonly buffer Inputs {
    int inputs[];
};
layout(set = 2, binding = 0) writeonly buffer Outputs {
    int outputs[];
};

void main()
{
    uint row = gl_WorkGroupID.x;
    uint column = gl_LocalInvocationID.x;
    int sum = 0;
    for (uint i = 0; i < WIDTH; i++)
        sum += inputs[row * WIDTH + i] * weights[i * WIDTH + column];
    outputs[row * WIDTH + column] = max(sum, 0) / 256;
}
