#version 460
layout(binding = 0) buffer B { int r, a, b; };
void main() {
  for (;;) {
    switch (a) {
      case 0:
        if (b > 9) continue;
        else break;
    }
    break;
  }
}
