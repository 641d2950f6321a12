#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Arithmetic in 8, 16 and 64 bits. The half and double values are small, so they are exact.
layout(local_size_x = 32) in;
layout(set = 0, binding = 0) uniform Known { ivec4 i; vec4 f; uvec4 u; };
layout(set = 0, binding = 1, std430) buffer Data { uint words[256]; };

uint8_t field_product(uint8_t a, uint8_t b) {
  uint8_t product = uint8_t(0);
  while (b != uint8_t(0)) {
    if ((b & uint8_t(1)) != uint8_t(0)) product ^= a;
    a = a << 1 ^ (int8_t(a) < int8_t(0) ? uint8_t(0x1d) : uint8_t(0));
    b >>= 1;
  }
  return product;
}

i16vec2 butterfly(i16vec2 pair) {
  return i16vec2(pair.x + pair.y, pair.x - pair.y) >> int16_t(i.y);
}

void main() {
  uint base = gl_GlobalInvocationID.x * 4u;
  u8vec4 bytes = unpack8(words[base]);
  i16vec2 pair = unpack16(int(words[base + 1u]));
  uint64_t wide = pack64(uvec2(words[base + 2u], words[base + 3u]));
  for (int turn = 0; turn < int(u.z); turn++) {
    bytes[turn] = field_product(bytes[turn], bytes.w);
    pair = butterfly(pair).yx * int16_t(3);
    wide = (wide ^ wide >> 29) * 0x9e3779b97f4a7c15ul + uint64_t(int64_t(pair.x));
  }
  f16vec2 halves = f16vec2(bytes.xy & uint8_t(15)) * float16_t(f.w) + f16vec2(1.0hf, 0.25hf);
  double whole = double(uint(wide) & 0xffffu) * double(halves.x) - double(halves.y);
  words[base] = pack32(bytes);
  words[base + 1u] = uint(pack32(pair));
  words[base + 2u] = uint(wide >> 32) ^ packFloat2x16(halves);
  words[base + 3u] = uint(wide % 1000003ul) + uint(int(whole * 4.0lf));
}
