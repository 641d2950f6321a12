#version 460
layout(binding = 0) buffer B { int r, a, b; };
int last;
void step(bool first) {
  if (!first) r = last;
  last = 7;
}
void main() {
  step(true);
  step(false);
}
