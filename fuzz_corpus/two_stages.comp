#version 450
// Linked with two_stages.frag into one module with two entry points.
layout(local_size_x = 16) in;
layout(set = 0, binding = 1, std430) buffer Data { uint words[256]; };
shared uint digits[16];

uint digit_sum(uint n) {
  uint sum = 0u;
  for (; n != 0u; n /= 10u) sum += n % 10u;
  return sum;
}

void main() {
  uint lane = gl_LocalInvocationID.x;
  digits[lane] = digit_sum(words[gl_GlobalInvocationID.x]);
  barrier();
  words[gl_GlobalInvocationID.x] = digits[lane] > 40u ? digits[15u - lane] : digits[lane ^ 1u] << 8;
}
