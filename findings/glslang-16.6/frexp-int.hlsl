void comp_main()
{
    int _10;
    float _11 = frexp(3.0f, _10);
}
[numthreads(1, 1, 1)]
void main()
{
    comp_main();
}
