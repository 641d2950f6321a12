#version 460
layout(local_size_x = 16) in;
layout(binding = 0) uniform U { ivec4 i; vec4 f; uvec4 u; };
layout(binding = 1) buffer B { uint r[256]; };
void main() {
  uint id = gl_LocalInvocationID.x;
  if (id == 2u) {
    if (u.x >= 1u) {
      barrier();
      barrier();
    }
  }
  r[id] = id;
}
