#version 460
layout(binding = 0) buffer B { int r, a, b; };
void main() {
  switch (a * 0 - 2) {
    case -2:
    default:
      break;
    case -1:
      return;
  }
  r = -2;
}
