[numthreads(1, 1, 1)]
void main()
{
    [flatten]
    switch (0)
    {
    default:
        break;
    }
}
