#version 460
layout(binding = 0) uniform U { layout(offset = 32) ivec4 u; };
layout(location = 0) out vec4 colour;
void main() {
  int x = int(gl_FragCoord.x), value = 0;
  for (int i = 0; i < 2; i++) {
    for (int j = 0; j < 2; j++) {
      for (int k = j;;) {
        value = u[u.y];
        if (x == 0) break;
        if (++k >= 7) break;
      }
    }
  }
  colour = vec4(0, value, 0, value);
}
