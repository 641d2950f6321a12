RWByteAddressBuffer _3 : register(u1, space0);
void comp_main()
{
    uint _13;
    _3.InterlockedAdd(0, -1, _13);
}
[numthreads(1, 1, 1)]
void main()
{
    comp_main();
}
