#version 450
// Skins a vertex with row-major matrices, push constants and a clip distance.
layout(set = 0, binding = 0) uniform Known { ivec4 i; vec4 f; uvec4 u; };
layout(set = 1, binding = 0, row_major) uniform Skeleton { mat4x3 joints[8]; mat4 view; };
layout(push_constant) uniform Cut { vec4 plane; int joint_count; };
layout(location = 0) in vec3 rest;
layout(location = 1) in uvec4 bones;
layout(location = 2) in vec4 weights;
layout(location = 0) out Corner { vec3 normal; flat uint flags; } corner;
out gl_PerVertex { vec4 gl_Position; float gl_ClipDistance[1]; };

void main() {
  mat4x3 blend = mat4x3(0.0);
  uint used = u.x;
  for (int k = 0; k < min(joint_count, 4); k++) {
    if (weights[k] == f.x) break;
    blend += joints[bones[k] & uint(i.w)] * weights[k];
    used |= u.y << k;
  }
  vec3 posed = used == 0u ? rest : blend * vec4(rest, f.y);
  posed.x += float(gl_InstanceIndex) * f.z;
  gl_Position = view * vec4(posed, 1.0);
  gl_ClipDistance[0] = dot(plane, vec4(posed, 1.0));
  corner.normal = mat3(blend)[gl_VertexIndex % 3];
  corner.flags = used;
}
