#version 460
#extension GL_EXT_ray_tracing : require
// Colours the sky in bands, through a struct in the payload.
layout(set = 0, binding = 0) uniform Known { ivec4 i; vec4 f; uvec4 u; };
struct Path { vec3 light; uint bounces; };
layout(location = 0) rayPayloadInEXT Path path;

void main() {
  uint band = uint(clamp(gl_WorldRayDirectionEXT.y, 0.0, 1.0) * float(u.z));
  switch (band) {
    case 0u: path.light *= f.w;
    case 1u: path.light += f.xyz; break;
    default: path.light = mix(path.light, f.zyx, f.w);
  }
  path.bounces |= gl_IncomingRayFlagsEXT << u.y;
}
