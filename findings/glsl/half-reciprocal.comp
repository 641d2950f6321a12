#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer B { float16_t r, a; };
void main() {
  r = 2.0hf / -a;
}
