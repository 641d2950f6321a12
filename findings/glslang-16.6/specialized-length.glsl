#version 460
layout(constant_id = 0) const int n = 2;
const int length = n + 1;
void main()
{
    float a[length];
    a[1] = 0.0;
}
