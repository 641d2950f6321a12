#version 460
layout(binding = 0) buffer B { int r; uint a; };
void main() {
  r &= findLSB(a);
}
