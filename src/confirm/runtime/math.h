// Arithmetic that Fortran and C share, or that NVRTC lacks.

namespace acl {

template <class T> struct Complex {
    T re, im;
    Complex() = default;
    ACL_METHOD Complex(T re, T im = 0) : re(re), im(im) {}
    template <class U> ACL_METHOD Complex(Complex<U> other) : re(other.re), im(other.im) {}
    template <class U> ACL_METHOD explicit operator U() const { return (U)re; }
};

#define ACL_COMPLEX template <class T> ACL_FN Complex<T>
ACL_COMPLEX operator-(Complex<T> a) { return {-a.re, -a.im}; }
ACL_COMPLEX operator+(Complex<T> a, Complex<T> b) { return {a.re + b.re, a.im + b.im}; }
ACL_COMPLEX operator-(Complex<T> a, Complex<T> b) { return {a.re - b.re, a.im - b.im}; }
ACL_COMPLEX operator*(Complex<T> a, Complex<T> b) {
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
ACL_COMPLEX operator/(Complex<T> a, Complex<T> b) {
    T norm = b.re * b.re + b.im * b.im;
    return {(a.re * b.re + a.im * b.im) / norm, (a.im * b.re - a.re * b.im) / norm};
}
template <class T> ACL_FN bool operator==(Complex<T> a, Complex<T> b) {
    return a.re == b.re && a.im == b.im;
}
template <class T> ACL_FN bool operator!=(Complex<T> a, Complex<T> b) { return !(a == b); }

#define ACL_UNARY(name)                                           \
    ACL_FN float name(float x) { return ACL_MATH(name##f)(x); }   \
    ACL_FN double name(double x) { return ACL_MATH(name)(x); }
#define ACL_BINARY(name)                                                     \
    ACL_FN float name(float x, float y) { return ACL_MATH(name##f)(x, y); }  \
    ACL_FN double name(double x, double y) { return ACL_MATH(name)(x, y); }
ACL_UNARY(acos) ACL_UNARY(acosh) ACL_UNARY(asin) ACL_UNARY(asinh) ACL_UNARY(atan) ACL_UNARY(atanh)
ACL_UNARY(cbrt) ACL_UNARY(ceil) ACL_UNARY(cos) ACL_UNARY(cosh) ACL_UNARY(erf) ACL_UNARY(erfc)
ACL_UNARY(exp) ACL_UNARY(exp2) ACL_UNARY(expm1) ACL_UNARY(fabs) ACL_UNARY(floor) ACL_UNARY(lgamma)
ACL_UNARY(log) ACL_UNARY(log10) ACL_UNARY(log1p) ACL_UNARY(log2) ACL_UNARY(rint) ACL_UNARY(round)
ACL_UNARY(sin) ACL_UNARY(sinh) ACL_UNARY(sqrt) ACL_UNARY(tan) ACL_UNARY(tanh) ACL_UNARY(tgamma)
ACL_UNARY(trunc) ACL_BINARY(atan2) ACL_BINARY(copysign) ACL_BINARY(fmax) ACL_BINARY(fmin)
ACL_BINARY(fmod) ACL_BINARY(hypot) ACL_BINARY(pow) ACL_BINARY(remainder)

#define ACL_ANY template <class T> ACL_FN T
ACL_ANY rsqrt(T x) { return 1 / sqrt(x); }
ACL_ANY exp10(T x) { return pow((T)10, x); }
ACL_ANY sinpi(T x) { return sin(x * (T)3.141592653589793); }
ACL_ANY cospi(T x) { return cos(x * (T)3.141592653589793); }
ACL_ANY saturate(T x) { return x < 0 ? 0 : x > 1 ? 1 : x; }
ACL_ANY fma(T a, T b, T c) { return a * b + c; }
ACL_ANY ldexp(T x, T power) { return x * exp2(power); }
ACL_ANY abs(T x) { return x < 0 ? -x : x; }
ACL_ANY sign(T a, T b) { return b < 0 ? -abs(a) : abs(a); }
ACL_ANY dim(T a, T b) { return a > b ? a - b : 0; }
ACL_ANY min(T a, T b) { return b < a ? b : a; }
ACL_ANY max(T a, T b) { return a < b ? b : a; }
template <class T> ACL_FN bool is_nan(T x) { return x != x; }
template <class T> ACL_FN bool is_finite(T x) { return x - x == 0; }
template <class T> ACL_FN bool is_infinite(T x) { return x == x && !is_finite(x); }

// Seeded integers may be zero, and a CPU would trap where a GPU does not.
template <class A, class B> ACL_FN auto quotient(A a, B b) -> decltype(a / b) {
    typedef decltype(a / b) T;
    return b == 0 ? 0 : (T)-1 < 0 && b == (B)-1 ? 0 - (T)a : a / b;
}
template <class A, class B> ACL_FN auto mod(A a, B b) -> decltype(a % b) {
    return b == 0 ? 0 : a - quotient(a, b) * b;
}
ACL_FN float mod(float a, float b) { return fmod(a, b); }
ACL_FN double mod(double a, double b) { return fmod(a, b); }
ACL_ANY modulo(T a, T b) {
    T rest = mod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}
ACL_ANY power(T base, Long exponent) {
    T result = (T)1;
    for (Word left = exponent < 0 ? 0 - (Word)exponent : exponent; left; left >>= 1) {
        if (left & 1) result = result * base;
        base = base * base;
    }
    return exponent < 0 && result != (T)0 ? (T)1 / result : result;
}

template <class T> ACL_FN Word bits_of(T x) { return (Word)x & ~0ull >> (64 - 8 * sizeof(T)); }
ACL_ANY shift(T x, Long by) {
    if (by <= -64 || by >= 64) return 0;
    return (T)(by < 0 ? bits_of(x) >> -by : bits_of(x) << by);
}
template <class T> ACL_FN int count_ones(T x) {
    int count = 0;
    for (Word left = bits_of(x); left; left &= left - 1) count++;
    return count;
}
template <class T> ACL_FN int trailing_zeros(T x) { return count_ones((T)(~x & (x - 1))); }
template <class T> ACL_FN int leading_zeros(T x) {
    int count = 8 * sizeof(T);
    for (Word left = bits_of(x); left; left >>= 1) count--;
    return count;
}
template <class To, class From> ACL_FN To same_bits(From from) {
    To to{};
    for (unsigned at = 0; at < sizeof(To) && at < sizeof(From); at++)
        ((char*)&to)[at] = ((char*)&from)[at];
    return to;
}

// Both 16-bit formats are kept as bfloat16, and computed with as `float`.
struct Half {
    unsigned short bits;
    Half() = default;
    ACL_METHOD Half(float value) : bits(same_bits<unsigned>(value) >> 16) {}
    ACL_METHOD operator float() const { return same_bits<float>((unsigned)bits << 16); }
};

ACL_COMPLEX conj(Complex<T> z) { return {z.re, -z.im}; }
template <class T> ACL_FN T abs(Complex<T> z) { return hypot(z.re, z.im); }
ACL_COMPLEX exp(Complex<T> z) { return {exp(z.re) * cos(z.im), exp(z.re) * sin(z.im)}; }
ACL_COMPLEX log(Complex<T> z) { return {log(abs(z)), atan2(z.im, z.re)}; }
ACL_COMPLEX pow(Complex<T> z, Complex<T> w) { return exp(w * log(z)); }
ACL_COMPLEX sqrt(Complex<T> z) { return abs(z) == 0 ? z : pow(z, Complex<T>(0.5f)); }
ACL_COMPLEX sin(Complex<T> z) { return {sin(z.re) * cosh(z.im), cos(z.re) * sinh(z.im)}; }
ACL_COMPLEX cos(Complex<T> z) { return {cos(z.re) * cosh(z.im), -sin(z.re) * sinh(z.im)}; }

}  // namespace acl
