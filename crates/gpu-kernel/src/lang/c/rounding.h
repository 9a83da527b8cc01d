/* Correctly rounded division and square root, for OpenCL devices whose own are a few places off.
 *
 * Each takes the device's result for the significands, and corrects that by the exact remainder. The remainder is small, so
 * its low 32 bits are all of it. Nothing here is a denormal float. */

/* The significand of a finite number that is not zero, from 2^23 up to 2^24, and its biased exponent. */
TDM_FN u32 tdm_significand(u32 magnitude, i32* exponent) {
    u32 shift = max(clz(magnitude), 8u) - 8;
    magnitude <<= shift;
    *exponent = (i32)(magnitude >> 23) - (i32)shift;
    return magnitude & 0x7fffff | 0x800000;
}

TDM_FN f32 tdm_divide(f32 a, f32 b) {
    u32 top = as_uint(a) & 0x7fffffff, bottom = as_uint(b) & 0x7fffffff, infinity = 0x7f800000;
    i32 above, below;
    u32 x = tdm_significand(top, &above), y = tdm_significand(bottom, &below);
    i32 exponent = above - below + 127 - (x < y);
    x <<= x < y;

    /* The quotient's 24 bits and the one after them, rounded down. */
    f32 inverse = 1.0f / (f32)y;
    u32 quotient = (u32)((f32)x * inverse * 0x1p24f);
    quotient += (u32)(i32)rint((f32)(i32)((x << 24) - quotient * y) * inverse);
    i32 rest = (i32)((x << 24) - quotient * y);
    quotient -= rest < 0;

    /* A denormal has fewer. Ties go to even, and a carry goes on into the exponent. */
    u32 lost = clamp(1 - exponent, 0, 26), kept = quotient >> lost;
    u32 is_above_half = rest != 0 || kept << lost != quotient;
    u32 bits = ((u32)clamp(exponent - 1, 0, 254) << 23) + (kept >> 1) + (kept & (is_above_half | kept >> 1) & 1);
    bits = top == 0 || bottom == infinity ? 0 : top == infinity || bottom == 0 ? infinity : min(bits, infinity);
    if (max(top, bottom) > infinity || top == bottom && (top == 0 || top == infinity)) bits = 0x7fc00000;
    return as_float(bits | (as_uint(a) ^ as_uint(b)) & 0x80000000);
}

TDM_FN f32 tdm_root(f32 a) {
    i32 exponent;
    u32 x = tdm_significand(as_uint(a) & 0x7fffffff, &exponent);
    x <<= ~exponent & 1;

    /* The nearest integer to the root of x * 2^23 is the one that leaves a remainder above -root, and no more than root. */
    f32 estimate = sqrt((f32)x * 0x1p23f);
    u32 root = (u32)estimate;
    root += (u32)(i32)rint((f32)(i32)((x << 23) - root * root) * (0.5f / estimate));
    i32 rest = (i32)((x << 23) - root * root);
    root += (rest > (i32)root) - (rest <= -(i32)root);

    u32 bits = ((u32)(exponent + 125) >> 1 << 23) + root;
    return as_uint(a) - 1 < 0x7f7fffff ? as_float(bits) : as_uint(a) > 0x80000000 ? as_float(0x7fc00000) : a;
}

