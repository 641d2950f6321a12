#version 460
// For spirv-opt, put these before the flags of the case: --ssa-rewrite --eliminate-dead-code-aggressive
#extension GL_EXT_control_flow_attributes : require
layout(binding = 0) buffer B { int r, a, b; };
void main() {
  r = 0;
  [[unroll]] for (int i = 0; r++, i < 2; i++) {}
}
