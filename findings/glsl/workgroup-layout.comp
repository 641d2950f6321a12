#version 460
layout(binding = 0) buffer B { int r, a, b; };
shared int s[2];
void main() {
  s[0] = a;
  r = s[0];
}
