RWByteAddressBuffer b[2] : register(u1, space0);
[numthreads(1, 1, 1)]
void main()
{
    b[0].Store(0, 3u);
}
