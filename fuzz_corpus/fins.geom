#version 450
// Raises a fin on each long edge. Outputs are undefined after every emitted vertex.
layout(triangles, invocations = 2) in;
layout(triangle_strip, max_vertices = 12) out;
layout(set = 0, binding = 0) uniform Known { ivec4 i; vec4 f; uvec4 u; };
layout(location = 0) in Corner { vec3 normal; flat uint flags; } corners[];
layout(location = 0) out vec2 along;

void emit(int corner, float lift) {
  gl_Position = gl_in[corner].gl_Position + vec4(corners[corner].normal * lift, f.x);
  gl_Layer = gl_InvocationID;
  along = vec2(corner, lift);
  EmitVertex();
}

void main() {
  for (int from = 0; from < 3; from++) {
    int to = from == i.z ? 0 : from + 1;
    vec2 edge = gl_in[to].gl_Position.xy - gl_in[from].gl_Position.xy;
    if (dot(edge, edge) < 0.0625 || (corners[from].flags & u.y) != 0u) continue;
    for (int side = 0; side < 4; side++) emit(side < 2 ? from : to, float(side & 1) * f.w);
    EndPrimitive();
  }
}
