//! glam's vectors and masks. All lengths and numbers share their code, so `Vec3` tries it all and the others a sample.

use gpu_kernel::glam::*;

crate::compare::like_the_host! {
    fn three<f32>([a, b, c]: [Vec3; 3]) -> Vec3, within 0.0 {
        let (t, at) = (c.x, c.y.to_bits() as usize % 3);
        let mut changed = a;
        changed += b;
        changed *= t;
        changed -= 0.5;
        changed /= c;
        changed.y = changed.x;
        let mut walked = a;
        for _ in 0..at + 2 {
            walked = walked.cross(b) + c;
        }
        let ((x, y, z), array): ((f32, f32, f32), [f32; 3]) = (a.into(), b.into());
        let (pair, less) = (a.any_orthonormal_pair(), a.cmplt(b));
    } [
        a + b * t, 2.0 * a - b / 3.0, t / a + (1.0 - b), -a % b, changed, walked, Vec3::X + Vec3::splat(t),
        vec3(a.dot(b), a.length(), a.length_recip()), vec3(a.distance(b), a.distance_squared(b), a[at]),
        vec3(a.min_element(), a.max_element(), a.element_sum() - a.element_product()),
        a.normalize(), a.normalize_or_zero(), a.try_normalize().unwrap_or(b), a.lerp(b, t), a.midpoint(b),
        a.min(b), a.max(b), a.clamp(b, c), a.saturate(), a.abs(), a.signum(), a.floor(), a.ceil(), a.round(),
        a.trunc(), a.fract(), a.fract_gl(), a.recip(), a.sqrt(), a.mul_add(b, c), a.rem_euclid(b),
        a.reflect(b), a.refract(b, t), a.project_onto(b), a.reject_from(b), a.clamp_length_max(1.5), pair.0, pair.1,
        a.with_x(t).with_z(1.0), a.with_y(t).zxy(), a.yzx() + b.zyx(), a.xz().extend(t), a.extend(t).wzyx().truncate(),
        Vec3::from([z, x, y]), Vec3::from((array[2], array[0], t)), a.map(|it| it * t), (a * 9.0).as_ivec3().as_vec3(),
        [a, b, c].into_iter().sum::<Vec3>(), [a, b, c].into_iter().product::<Vec3>(),
        Vec3::select(less | a.cmpeq(c) | BVec3::splat(t > 1.5), a, b), Vec3::select(!a.cmpge(b) & BVec3::new(true, false, less.x), a, c),
        uvec3(a.cmple(b).bitmask(), a.cmpgt(b).bitmask(), a.cmpne(b).bitmask()).as_vec3(),
        uvec3(less.any() as u32, less.all() as u32, less.test(at) as u32).as_vec3(),
        uvec3(a.is_finite() as u32, a.is_nan() as u32, a.abs_diff_eq(b, 2.0) as u32).as_vec3(),
        uvec3((a == a.abs()) as u32, (a != b) as u32, a.is_normalized() as u32).as_vec3(),
    ]

    fn doubles<f64>([a, b]: [DVec4; 2]) -> DVec4, within 0.0 {
        let (p, q) = (a.xy(), b.zw());
        let (turned, unit) = (p.rotate(q) + p.perp(), (2.0 * p.yx()).normalize());
    } [
        a * b - 0.25, a.normalize().with_w(b.x), DVec4::select(a.cmplt(b), a, b), DVec4::from(a.to_array()).with_z(b[3]),
        dvec4(a.dot(b), a.min_element(), a.max_element(), a.element_product()),
        dvec4(p.dot(q), p.perp_dot(q), p.min_element(), p.cmpeq(q).bitmask() as f64),
        dvec4(turned.x, turned.y, unit.x, unit.y), a.xyz().cross(b.zyx()).extend(1.0), p.as_vec2().as_dvec2().extend(0.0).extend(1.0),
    ]

    fn simd<f32>([a, b]: [Vec4; 2]) -> Vec4, within 0.000_001 {
        let (p, mut q) = (Vec3A::from(a.xyz()), vec3a(b.x, b.y, b.w));
        q.z += 1.0;
        q *= p;
        let (angle, direction) = (a.xy().to_angle(), Vec2::from_angle(b.x));
    } [
        a + b * a.w, a.normalize(), Vec4::select(a.cmplt(b) ^ b.cmpgt(Vec4::ZERO), a, b), a.exp(), a.abs().powf(b.x),
        a.sin() + b.cos(), a.abs().ln(), p.cross(q).extend(p.dot(q)), vec4(angle, direction.x, direction.y, a[2]),
        Vec3::from(Vec3A::select(p.cmplt(q), p, q)).extend(p.cmplt(q).bitmask() as f32),
    ]

    // The padding is compared too. Hosts with SIMD also fill it with `z`, and keep it when a field is set.
    fn padding<f32>([a, b]: [Vec3A; 2]) -> Vec3A, within 0.0 {
        let mut changed = a;
        changed.y = b.x;
    } [
        changed, vec3a(a.x, a.y, a.z) + Vec3A::from(Vec3::from(b)) * 2.0,
    ]

    fn integers<i32>([a, b]: [IVec3; 2]) -> IVec3, within 0.0 {
        let (signed, wide) = (a - 100, b.as_u64vec3() << 33u8);
        let mut changed = signed;
        changed <<= 2;
        changed ^= b;
        changed %= 37;
    } [
        signed * b + 3, signed / b, 1000 / b, -signed % b, signed.div_euclid(b), signed.rem_euclid(b), changed,
        !a & b | 5, signed >> (b & 7), signed.abs() * signed.signum().yzx(), signed.cross(b), signed.clamp(IVec3::NEG_ONE, b),
        ivec3(signed.dot(b), signed.min_element(), signed.distance_squared(b)), (wide / 1000).as_ivec3(),
        a.as_uvec3().saturating_sub(b.as_uvec3()).as_ivec3(), a.as_uvec3().wrapping_sub(UVec3::splat(99)).as_ivec3(),
    ]
}
