RWByteAddressBuffer _3 : register(u1, space0);
struct _4
{
    row_major float3x4 _m0;
};

ConstantBuffer<_4> _5[3] : register(b2, space0);

void comp_main()
{
    _3.Store(0, uint(int(_5[0]._m0[1].w)));
}

[numthreads(1, 1, 1)]
void main()
{
    comp_main();
}
