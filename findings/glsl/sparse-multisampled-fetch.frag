#version 460
#extension GL_ARB_sparse_texture2 : require
layout(binding = 0) uniform sampler2DMS many;
layout(location = 0) out vec4 colour;
void main() {
  sparseTexelFetchARB(many, ivec2(0), 0, colour);
}
