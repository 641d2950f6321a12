#version 450
#extension GL_EXT_demote_to_helper_invocation : require
// Demoted fragments go on to feed the derivatives of their neighbours.
layout(set = 0, binding = 0) uniform Known { ivec4 i; vec4 f; uvec4 u; };
layout(location = 0) out vec4 colour;

int punch(ivec2 pixel) {
  int code = (pixel.x * 5 + pixel.y * 3) % i.w;
  if (code == i.z) demote;
  return code;
}

void main() {
  ivec2 pixel = ivec2(gl_FragCoord.xy);
  int height = punch(pixel);
  for (int ring = i.y; ring < 4; ring++) {
    if (max(abs(pixel.x - 8), abs(pixel.y - 8)) != ring * 2) continue;
    height += ring;
    if (((pixel.x + pixel.y) & 3) == 0) demote;
  }
  vec2 slope = vec2(dFdxFine(float(height)), dFdyFine(float(height)));
  float alpha = helperInvocationEXT() ? f.x : f.y;
  colour = vec4((slope * 8.0 + 96.0) / 256.0, float(height) / 16.0 + 0.015625, alpha);
}
