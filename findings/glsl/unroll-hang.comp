#version 460
#extension GL_EXT_control_flow_attributes : require
layout(binding = 0) buffer B { uint r, a, b; };
void main() {
  uint i = 39u, unset;
  if (a > 9u) {
    [[unroll]] for (;;) {
      uint next = i % unset;
      r = next;
      if (i - 1u <= 36u) break;
      i = next;
    }
  }
}
