#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer B { uint r; };
layout(constant_id = 0) const uint16_t narrow = 7us;
void main() {
  r = uint(narrow * 3us);
}
