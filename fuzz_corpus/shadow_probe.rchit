#version 460
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require
// Interpolates a normal through buffer pointers, then probes each lamp for a shadow.
layout(set = 0, binding = 0) uniform Known { ivec4 i; vec4 f; uvec4 u; };
layout(set = 0, binding = 3) uniform accelerationStructureEXT scene;
layout(buffer_reference, std430) readonly buffer Normals { vec4 at[]; };
layout(shaderRecordEXT, std430) buffer Record { Normals normals; uint kind; vec4 lamps[3]; } record;
struct Hit { vec3 light; float distance; vec3 normal; uint kind; };
layout(location = 0) rayPayloadInEXT Hit hit;
layout(location = 1) rayPayloadEXT bool blocked;
hitAttributeEXT vec2 corner;

vec3 surface_normal() {
  vec3 weights = vec3(f.y - corner.x - corner.y, corner), sum = vec3(0.0);
  for (int k = 0; k < 3; k++) sum += weights[k] * record.normals.at[gl_PrimitiveID * 3 + k].xyz;
  return normalize(gl_ObjectToWorldEXT * vec4(sum, 0.0));
}

void main() {
  vec3 normal = surface_normal(), light = vec3(0.0625);
  vec3 point = gl_WorldRayOriginEXT + gl_WorldRayDirectionEXT * gl_HitTEXT;
  for (uint lamp = u.x; lamp < u.z; lamp++) {
    vec3 toward = record.lamps[lamp].xyz - point;
    float facing = dot(normal, toward);
    if (facing <= 0.0) continue;
    blocked = true;
    uint flags = gl_RayFlagsTerminateOnFirstHitEXT | gl_RayFlagsSkipClosestHitShaderEXT;
    traceRayEXT(scene, flags, 0xffu, 0u, 1u, 1u, point, 0.001, toward, 1.0, 1);
    if (!blocked) light += facing * record.lamps[lamp].w;
  }
  hit = Hit(light, gl_HitTEXT, normal, record.kind);
}
