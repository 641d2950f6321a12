#version 460
#extension GL_EXT_ray_query : require
// Counts the open directions around a point with a ray query, which a helper takes by reference.
layout(local_size_x = 16) in;
layout(set = 0, binding = 0) uniform Known { ivec4 i; vec4 f; uvec4 u; };
layout(set = 0, binding = 1, std430) buffer Data { uint words[256]; };
layout(set = 0, binding = 3) uniform accelerationStructureEXT scene;

uint traverse(rayQueryEXT query) {
  uint candidates = 0u;
  while (rayQueryProceedEXT(query)) {
    candidates++;
    if (rayQueryGetIntersectionTypeEXT(query, false) == gl_RayQueryCandidateIntersectionAABBEXT) {
      rayQueryGenerateIntersectionEXT(query, f.z);
    } else if ((rayQueryGetIntersectionPrimitiveIndexEXT(query, false) & i.y) == 0) {
      rayQueryConfirmIntersectionEXT(query);
    }
  }
  return candidates;
}

void main() {
  uint lane = gl_GlobalInvocationID.x, open = 0u, work = 0u;
  for (int k = 0; k < i.w; k++) {
    rayQueryEXT query;
    vec3 heading = vec3(float(k) - 3.0, f.y, float(words[lane] & 3u));
    rayQueryInitializeEXT(query, scene, 0u, u.w, vec3(lane, 0.0, 0.0), 0.25, heading, 16.0);
    work += traverse(query);
    if (rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionNoneEXT) {
      open |= 1u << k;
    }
  }
  words[lane] = work << 8 | open;
}
