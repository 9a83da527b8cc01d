//! glam's matrices and quaternions.

use gpu_kernel::glam::*;

crate::compare::like_the_host! {
    fn four<f32>([a, b, c, d]: [Vec4; 4]) -> Mat4, within 0.000_02 {
        // A heavy diagonal keeps it far from singular.
        let m = Mat4::from_cols(a, b, c, d) + Mat4::from_diagonal(Vec4::splat(9.0));
        let (axis, at) = (a.xyz().normalize(), b.x.to_bits() as usize % 4);
        let (q, r) = (Quat::from_axis_angle(axis, d.x), Quat::from_vec4(b).normalize());
        let mut changed = m.transpose();
        changed *= Mat4::from_translation(c.xyz());
        changed.w_axis.y = m.determinant();
        let small = Mat2::from_cols(m.x_axis.xy(), m.y_axis.xy()).inverse() * Mat2::from_angle(d.y);
    } [
        m.inverse(), changed, 2.0 * -m - m / 3.0, Mat4::from_axis_angle(axis, d.x), Mat4::from_scale(b.xyz()),
        Mat4::from_scale_rotation_translation(c.xyz(), r, d.xyz()),
        Mat4::from_quat(Quat::from_rotation_x(a.x) * Quat::from_rotation_y(a.y) * Quat::from_rotation_z(a.z)),
        Mat4::from_rotation_x(a.x) * Mat4::from_rotation_y(a.y) * Mat4::from_rotation_z(a.z),
        Mat4::from_cols(m * a, m.col(at), m.row(at), (small * a.xy()).extend(small.determinant()).extend(small.y_axis.x)),
        Mat4::from_cols(
            m.transform_point3(d.xyz()).extend(0.0), m.transform_vector3(d.xyz()).extend(0.0),
            m.project_point3(d.xyz() * 0.5).extend(0.0), (q * Vec3A::from(c.xyz())).extend(q.dot(r)),
        ),
        Mat4::from_cols((q * r.inverse()).into(), q.lerp(r, 0.3).into(), q.slerp(r, 0.3).into(), q.slerp(q, 0.5).into()),
    ]

    fn three<f64>([a, b, c]: [DVec3; 3]) -> DMat3, within 0.0 {
        let (m, q) = (DMat3::from_cols(a, b, c), dquat(a.x, b.y, c.z, a.y));
        let turned = q * DQuat::from_xyzw(c.x, c.y, b.x, b.z).conjugate();
        let flat = DMat2::from_cols(a.xy(), b.xy());
    } [
        m.inverse(), m * m.transpose(), DMat3::from_quat(q), DMat3::from_translation(a.xy()), DMat3::from_scale(a.xy()),
        [m, m * 0.5].into_iter().product::<DMat3>(), DMat3::from_mat4(DMat4::from_rotation_translation(q, a)),
        DMat3::from_cols(m * c, q.mul_vec3(b), turned.normalize().xyz()),
        DMat3::from_cols(
            m.transform_point2(c.xy()).extend(m.determinant()), (flat.inverse() * c.xy()).extend(turned.w),
            dvec3(m.is_finite() as u8 as f64, (m == m.transpose()) as u8 as f64, q.length()),
        ),
    ]
}
