#version 460
layout(binding = 0) buffer B { int r, a, b; };
void main() {
  r = -((-2147483647 - 1) / (a + 1));
}
