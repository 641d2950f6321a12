RWByteAddressBuffer b : register(u1, space0);
uint f()
{
    return 15u;
}
[numthreads(1, 1, 1)]
void main()
{
    b.Store(0, sign(f()));
}
