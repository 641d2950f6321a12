struct _7
{
    int _m0;
};
struct _8
{
    float _m0;
    float _m1;
};
static int _11;
static const _8 _9 = { 0.0f, 0.0f };
_8 _18(_7 _20)
{
    return _9;
}
void _14()
{
    _7 _16 = { _11 };
    float _19 = _18(_16)._m1;
    precise float _2 = _19 / _19;
}
[numthreads(1, 1, 1)]
void main()
{
}
