#version 460
layout(binding = 0) buffer B { vec3 b; vec2 a, r; };
void main() {
  mat3x2 m = outerProduct(a, b);
  r = m[2];
}
