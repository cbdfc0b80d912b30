double gravity;
static const double half = 0.5;

#pragma acc routine seq
double weight(double m)
{
    return m * gravity * half; // expect: warning missing-routine gravity
}

double energy(double v) { return v * v; }
