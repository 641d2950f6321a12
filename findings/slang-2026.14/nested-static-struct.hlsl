struct _8
{
    bool _m0;
};
struct _9
{
    _8 _m0;
};
static const _9 _14 = { { false } };
RWByteAddressBuffer _3 : register(u1, space0);
static _9 _16 = _14;
void comp_main()
{
    _3.Store(0, _16._m0._m0);
}
[numthreads(1, 1, 1)]
void main()
{
    comp_main();
}
