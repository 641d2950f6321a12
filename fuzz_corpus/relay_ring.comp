#version 450
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
// Passes values round a ring under the Vulkan memory model, in shared and in buffer memory.
layout(local_size_x = 16) in;
layout(set = 0, binding = 0) uniform Known { ivec4 i; vec4 f; uvec4 u; };
layout(set = 0, binding = 1, std430) workgroupcoherent buffer Data { uint words[256]; };
shared uint ring[16];
shared uint tally;

void meet() {
  controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup,
                 gl_StorageSemanticsShared | gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease);
}

void main() {
  uint lane = gl_LocalInvocationID.x, base = gl_WorkGroupID.x * 128u;
  uint token = words[base + lane];
  if (lane == 0u) {
    atomicStore(tally, u.x, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsRelease);
  }
  for (uint lap = 1u; lap <= u.z; lap++) {
    ring[lane] = token;
    words[base + lap * 16u + lane] ^= token;
    meet();
    token = ring[(lane + lap) & 15u] * 33u + words[base + lap * 16u + (15u - lane)];
    if ((token & u.y) != 0u) atomicAdd(tally, token >> 24, gl_ScopeWorkgroup, 0, 0);
    meet();
  }
  uint total = atomicLoad(tally, gl_ScopeWorkgroup, gl_StorageSemanticsShared, gl_SemanticsAcquire);
  words[base + lane] = token + total;
}
