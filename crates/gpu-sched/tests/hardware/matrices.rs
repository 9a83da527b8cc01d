//! Products and transposes, against plain loops.

use gpu_sched::__private::lang::CpuLoop;
use gpu_sched::{Array, Float, Pod, bytemuck, matmul, transpose};
use testkit::{Result, Suite};

use crate::builder;
use crate::jobs::noise;
use crate::setups::{self, Setup, assert_equal, assert_same};

pub fn register(suite: &mut Suite) {
    setups::register(suite, "matrices::products", products);
    setups::register(suite, "matrices::transposes", transposes);
    suite.once("matrices::every_instruction_set_gives_the_same_product", instruction_sets);
    suite.once("matrices::mismatched_shapes_are_named", mismatches);
}

fn product<T: Float>(
    a: &[T],
    b: &[T],
    [rows, depth, columns]: [usize; 3],
    mul_add: fn(T, T, T) -> T,
) -> Vec<T> {
    let element = |at: usize| {
        (0..depth).fold(T::zeroed(), |sum, k| {
            mul_add(a[at / columns * depth + k], b[k * columns + at % columns], sum)
        })
    };
    (0..rows * columns).map(element).collect()
}

fn matrix<T: Pod>(setup: &Setup, shape: [usize; 2], values: &[T]) -> Result<Array<T>> {
    let mut array = setup.array(values)?;
    array.reshape(shape)?;
    Ok(array)
}

fn products(setup: &Setup) -> Result {
    let sizes = [
        [0, 3, 2],
        [3, 0, 2],
        [2, 3, 0],
        [1, 1, 1],
        [9, 7, 33],
        [129, 17, 130],
        [3, 515, 40],
        [1300, 9, 131],
    ];
    for sizes @ [rows, depth, columns] in sizes.into_iter().take(if testkit::checked() { 5 } else { 8 }) {
        let (a, b) = (setup.floats(rows * depth), setup.floats(depth * columns));
        let (left, right) = (matrix(setup, [rows, depth], &a)?, matrix(setup, [depth, columns], &b)?);
        let mut c = matrix(setup, [rows, columns], &vec![f32::NAN; rows * columns])?;
        setup.check_traffic(&setup.sched.run(matmul(&left, &right).write(&mut c))?.report);
        assert_same(&c.host()?, &product(&a, &b, sizes, f32::mul_add));

        let [a, b] = [a, b].map(|it| Vec::from_iter(it.into_iter().map(|x| f64::from(x) / 3.0)));
        let (left, right) = (matrix(setup, [rows, depth], &a)?, matrix(setup, [depth, columns], &b)?);
        let mut c = setup.sched.zeros([rows, columns])?;
        setup.sched.run(matmul(&left, &right).write(&mut c))?;
        assert_equal(&c.host()?, &product(&a, &b, sizes, f64::mul_add));
    }
    // A sum that underflows to -0.0, a denormal, an infinity and a NaN, written to a box.
    let (a, b) = ([1e-30, f32::INFINITY], [-1e-30, 1e-10, 0.0]);
    let (left, right, mut c) =
        (matrix(setup, [2, 1], &a)?, matrix(setup, [1, 3], &b)?, setup.sched.zeros([2, 4])?);
    setup.sched.run(matmul(&left, &right).write(&mut c.view_mut([0..2, 1..4])?))?;
    assert_same(&c.host()?, &[0.0, -0.0, 1e-30 * 1e-10, 0.0, 0.0, -a[1], a[1], f32::NAN]);
    Ok(())
}

fn check_transpose<T: Pod>(setup: &Setup, [rows, columns]: [usize; 2]) -> Result {
    let bytes = Vec::from_iter(noise(rows * columns * size_of::<T>(), 1).into_iter().map(|it| it as u8));
    let values = bytemuck::pod_collect_to_vec::<_, T>(&bytes);
    let right = Vec::from_iter((0..values.len()).map(|at| values[at % rows * columns + at / rows]));
    let (a, mut out) = (matrix(setup, [rows, columns], &values)?, setup.sched.zeros([columns, rows])?);
    setup.check_traffic(&setup.sched.run(transpose(&a).write(&mut out))?.report);
    assert_equal::<u8>(bytemuck::cast_slice(&out.host()?), bytemuck::cast_slice(&right));
    Ok(())
}

fn transposes(setup: &Setup) -> Result {
    // The last two are more than a device with a budget can hold.
    let shapes = [[0, 3], [3, 0], [1, 1], [1, 70], [65, 33], [64, 128], [2001, 150], [40, 5000]];
    for shape in shapes.into_iter().take(if testkit::checked() { 5 } else { 8 }) {
        check_transpose::<f32>(setup, shape)?;
        check_transpose::<[u8; 3]>(setup, shape)?;
        check_transpose::<u64>(setup, shape)?;
    }
    let (a, mut out) = (matrix(setup, [2, 3], &[1, 2, 3, 4, 5, 6])?, setup.sched.zeros([2, 3])?);
    setup.sched.run(transpose(&a.view([0..2, 1..3])?).write(&mut out.view_mut([0..2, 0..2])?))?;
    assert_eq!(out.to_vec()?, [2, 5, 0, 3, 6, 0]);
    Ok(())
}

/// The calling thread is the only one.
fn instruction_sets() -> Result {
    let (sched, sizes) = (builder().devices("cpu").threads(1).build()?, [19, 600, 270]);
    let [a, b] =
        [19, 270].map(|len| Vec::from_iter(noise(600 * len, 1).into_iter().map(|it| it as i32 as f32)));
    let (left, right) = (sched.array_from([19, 600], &a)?, sched.array_from([600, 270], &b)?);
    for way in CpuLoop::available() {
        let mut c = sched.zeros([19, 270])?;
        way.during(|| sched.run(matmul(&left, &right).write(&mut c)))?;
        assert_same(&c.host()?, &product(&a, &b, sizes, f32::mul_add));
    }
    Ok(())
}

fn mismatches() -> Result {
    let sched = builder().devices("cpu").build()?;
    let (a, b, mut c) = (sched.zeros::<f32>([2, 3])?, sched.zeros([3, 4])?, sched.zeros([4, 2])?);
    let errors = [
        (sched.run(matmul(&b, &a).write(&mut c)).unwrap_err(), "not [3, 4] and [2, 3]"),
        (sched.run(matmul(&a, &[0.0; 3]).write(&mut c)).unwrap_err(), "not [2, 3] and [3]"),
        (sched.run(matmul(&a, &b).write(&mut c)).unwrap_err(), "is [2, 4], but the destination is [4, 2]"),
        (sched.run(transpose(&a).write(&mut c)).unwrap_err(), "not [2, 3] to [4, 2]"),
    ];
    errors.iter().for_each(|(error, part)| assert!(error.to_string().contains(part), "{error}"));
    Ok(())
}
