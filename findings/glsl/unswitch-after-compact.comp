#version 460
layout(binding = 0) buffer B { int r, a, b; };
void main() {
  while (a > 0) a--;
}
