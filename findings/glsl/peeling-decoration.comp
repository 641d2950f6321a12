#version 460
layout(binding = 0) buffer B { mediump int r, a; };
void main() {
  for (int i = 0; i < 2; i++) r = -r;
}
