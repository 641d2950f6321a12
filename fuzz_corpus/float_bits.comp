#version 450
// Takes floats apart by their bits. Fusing the precise operations would change the result.
layout(local_size_x = 32) in;
layout(set = 0, binding = 0) uniform Known { ivec4 i; vec4 f; uvec4 u; };
layout(set = 0, binding = 1, std430) buffer Data { uint words[256]; };

float between_one_and_two(uint bits) {
  return uintBitsToFloat(0x3f800000u | bits >> 9);
}

// The rounded sum, and exactly what the rounding lost.
vec2 split_sum(float a, float b) {
  precise float sum = a + b;
  precise float from_b = sum - a;
  precise float lost = (a - (sum - from_b)) + (b - from_b);
  return vec2(sum, lost);
}

void main() {
  uint base = gl_GlobalInvocationID.x * 4u;
  vec4 x;
  for (uint k = 0u; k < 4u; k++) x[k] = between_one_and_two(words[base + k]);
  precise float determinant = x.x * x.y - x.z * x.w;
  vec2 parts = split_sum(ldexp(x.x, i.w), x.y);
  int exponent;
  float fraction = frexp(parts.x, exponent);
  ivec2 keys = floatBitsToInt(vec2(determinant, -x.z));
  keys ^= keys >> 31 & 0x7fffffff;
  words[base] = floatBitsToUint(determinant);
  words[base + 1u] = floatBitsToUint(fraction) + uint(exponent);
  words[base + 2u] = parts.y == f.x ? u.w : floatBitsToUint(parts.y);
  words[base + 3u] = uint(max(keys.x, keys.y)) ^ packHalf2x16(floor(x.zw * 64.0) * f.w);
}
