#version 460
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer B { int r, a; };
void main() {
  r = int(abs(-3s));
}
