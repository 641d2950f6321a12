static const float2x2 _21[1][3] = { { float2x2(2.0f.xx, 2.0f.xx), float2x2(2.0f.xx, 2.0f.xx), float2x2(2.0f.xx, 2.0f.xx) } };
RWByteAddressBuffer _3 : register(u1, space0);
void comp_main()
{
    _3.Store(0, int(_21[0][2][0].x));
}
[numthreads(1, 1, 1)]
void main()
{
    comp_main();
}
