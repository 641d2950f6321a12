#version 460
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; int value; };
layout(push_constant) uniform Start { Node first; int count; };
void main() {
  Node node;
  for (int i = 0; i < count; i++) node = first.next;
  node.value = 0;
}
