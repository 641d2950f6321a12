#version 460
layout(binding = 0) buffer B { int r, a, b; };
void main() {
  switch (a) {
    case 3:
    case 4:
      break;
    case 6:
      r = 0;
    default:
      break;
    case 9:
      break;
  }
}
