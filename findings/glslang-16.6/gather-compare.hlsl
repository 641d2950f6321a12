SamplerComparisonState _2 : register(s2, space0);
Texture2D<float4> _3 : register(t3, space0);
void comp_main()
{
    float2 _22 = 0.0f.xx;
    _22.y = _3.GatherCmp(_2, 0.0f.xx, 0.7530000209808349609375f).w;
}
[numthreads(1, 1, 1)]
void main()
{
    comp_main();
}
