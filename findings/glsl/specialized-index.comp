#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer B { uint r; };
layout(constant_id = 0) const uint lane = 0u;
const uint masked = lane & 1u;
void main() {
  r = bvec2(false)[masked] ? 1u : 2u;
}
