#version 450
// Linked with two_stages.comp into one module with two entry points.
layout(set = 0, binding = 0) uniform Known { ivec4 i; vec4 f; uvec4 u; };
layout(location = 0) out vec4 colour;

int common_divisor(int a, int b) {
  while (b != 0) { int rest = a % b; a = b; b = rest; }
  return a;
}

void main() {
  ivec2 pixel = ivec2(gl_FragCoord.xy) + i.y;
  float divisor = float(common_divisor(pixel.x, pixel.y));
  float edge = abs(dFdxFine(divisor));
  if (divisor == float(i.w)) discard;
  colour = vec4(divisor / 32.0 + 0.0078125, edge / 64.0, f.x, f.y);
}
