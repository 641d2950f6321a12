#version 460
// For spirv-opt, put these before the flags of the case: --ssa-rewrite --eliminate-dead-code-aggressive
layout(binding = 0) buffer B { int r, a, b; };
void main() {
  int n = a - a, x = b, sum = 0;
  for (int i = 0; i < n; i++) sum += x / n;
  r = sum;
}
