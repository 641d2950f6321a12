void comp_main()
{
    int2 _12;
    float2 _13 = frexp(0.0f.xx, _12);
}
[numthreads(1, 1, 1)]
void main()
{
    comp_main();
}
