RWByteAddressBuffer _2 : register(u1, space0);
void comp_main()
{
    _2.Store(0, int(fmod(-0.75f, 4.5f)));
}
[numthreads(1, 1, 1)]
void main()
{
    comp_main();
}
