#version 450
// Displaces a patch in steps. The position is precise and invariant, so that patches meet.
layout(quads, fractional_even_spacing, cw) in;
layout(set = 0, binding = 0) uniform Known { ivec4 i; vec4 f; uvec4 u; };
layout(set = 0, binding = 2) uniform sampler2D relief;
layout(location = 0) in float lifted[];
layout(location = 1) patch in vec2 range;
layout(location = 0) out vec2 band;
invariant gl_Position;

void main() {
  vec2 at = gl_TessCoord.xy, rest = f.y - at;
  vec4 weights = vec4(rest.x * rest.y, at.x * rest.y, at.x * at.y, rest.x * at.y);
  precise vec4 position = vec4(0.0);
  float height = textureLod(relief, at, f.x).r;
  for (int k = 0; k < 4; k++) {
    position += weights[k] * gl_in[k].gl_Position;
    height += weights[k] * lifted[k];
  }
  int terrace = 0;
  do terrace++; while (terrace < i.w && mix(range.x, range.y, float(terrace) / 8.0) < height);
  position.z += float(terrace) * 0.0625;
  gl_Position = position;
  band = vec2(terrace, height);
}
