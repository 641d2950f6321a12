#version 460
// For spirv-opt, put these before the flags of the case: --inline-entry-points-exhaustive
layout(binding = 0) buffer B { int r, a, b; };
void spin() {
  for (;;) {}
}
void main() {
  for (; a > 9; spin()) {}
}
