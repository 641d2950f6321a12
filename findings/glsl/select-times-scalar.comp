#version 460
layout(binding = 0) buffer B { vec2 r; int a; };
void main() {
  r = vec2(4.0) * (a > 0 ? 1.0 : 4.0);
}
