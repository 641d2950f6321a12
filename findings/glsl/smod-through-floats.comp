#version 460
layout(binding = 0) buffer B { int r; };
void main() {
  int x = 1042698017;
  r = x % 3;
}
