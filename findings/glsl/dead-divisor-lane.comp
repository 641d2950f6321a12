#version 460
layout(binding = 0) buffer B { int r, a, b; };
void main() {
  r = (ivec2(a) / ivec2(b, a)).x;
}
