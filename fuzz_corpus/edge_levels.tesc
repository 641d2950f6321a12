#version 450
// Reads the outputs of the other invocations after a barrier.
layout(vertices = 4) out;
layout(set = 0, binding = 0) uniform Known { ivec4 i; vec4 f; uvec4 u; };
layout(location = 0) in float height[];
layout(location = 0) out float lifted[];
layout(location = 1) patch out vec2 range;

float level(vec4 a, vec4 b) {
  float span = max(abs(a.x - b.x), abs(a.y - b.y)), parts = f.y;
  while (span > 0.125 && parts < 32.0) { span *= f.w; parts *= f.z; }
  return parts;
}

void main() {
  gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
  lifted[gl_InvocationID] = height[gl_InvocationID] * f.z;
  barrier();
  gl_TessLevelOuter[gl_InvocationID] =
      level(gl_out[gl_InvocationID].gl_Position, gl_out[(gl_InvocationID + i.y) & 3].gl_Position);
  if (gl_InvocationID != 0) return;
  vec2 bounds = vec2(lifted[0]);
  for (int k = 1; k < 4; k++) bounds = vec2(min(bounds.x, lifted[k]), max(bounds.y, lifted[k]));
  range = bounds;
  gl_TessLevelInner[0] = gl_TessLevelInner[1] = bounds.y - bounds.x > f.w ? 8.0 : 2.0;
}
