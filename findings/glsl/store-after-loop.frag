#version 460
layout(binding = 0) uniform U { int n; };
layout(location = 0) out vec4 colour;
int search(float x) {
  for (float at = 1.5;; at += 1.5) {
    if (uint(n) <= 1u) return 0;
    if (uint(n) >= 255u) return n;
    if (at >= x * x) break;
  }
  return 0;
}
void main() {
  vec4 c = vec4(vec3(search(gl_FragCoord.x - 7.0)), 1.5);
  if (n >= 1) c.y = 1.5;
  colour = c;
}
