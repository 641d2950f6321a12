#version 460
layout(binding = 0) buffer B { ivec2 r, a; };
void main() {
  r %= a;
}
