RWByteAddressBuffer _3 : register(u1, space0);
cbuffer _5_6 : register(b2, space0)
{
    row_major float4x4 _6_m0[1] : packoffset(c0);
};
void comp_main()
{
    _3.Store(0, asuint(_6_m0[0u][2].y));
}
[numthreads(1, 1, 1)]
void main()
{
    comp_main();
}
