#version 460
// For spirv-opt, put these before the flags of the case: --ssa-rewrite --eliminate-dead-code-aggressive
#extension GL_EXT_control_flow_attributes : require
layout(binding = 0) buffer B { uint r, a, b; };
void main() {
  uint i = 1u;
  [[unroll]] for (; i < 4294967295u; i += 4294967295u) {}
  r = i;
}
