// For the tests: adds the numbers at two buffer device addresses, and stores the sum at a third.
#version 450
#extension GL_EXT_buffer_reference : require

layout(buffer_reference, buffer_reference_align = 4) buffer Number { uint value; };

layout(set = 0, binding = 0) uniform Addresses {
    Number first, second, sum;
} addresses;

void main()
{
    addresses.sum.value = addresses.first.value + addresses.second.value;
}
