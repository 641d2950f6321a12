#version 460
// For spirv-opt, put these before the flags of the case: --ssa-rewrite --eliminate-dead-code-aggressive
layout(binding = 0) buffer B { int r, a, b; };
void main() {
  int v[2] = int[2](a, b), i = 0;
  if (a > 9) r = v[i - 1];
}
