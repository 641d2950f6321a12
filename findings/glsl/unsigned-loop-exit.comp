#version 460
layout(binding = 0) buffer B { int r, a, b; };
void main() {
  int i = -3;
  while (uint(i) >= 4u) i++;
  r = i;
}
