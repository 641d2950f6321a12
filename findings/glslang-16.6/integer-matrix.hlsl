RWByteAddressBuffer _3 : register(u2, space3);
void comp_main()
{
    float4x4 _15 = uint4x4(_3.Load(128), _3.Load(144), _3.Load(160), _3.Load(176), _3.Load(132), _3.Load(148), _3.Load(164), _3.Load(180), _3.Load(136), _3.Load(152), _3.Load(168), _3.Load(184), _3.Load(140), _3.Load(156), _3.Load(172), _3.Load(188));
}
[numthreads(1, 1, 1)]
void main()
{
    comp_main();
}
