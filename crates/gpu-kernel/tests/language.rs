//! What can be said of a kernel with no device: its `item`, and the facts and the text of its source.

#![forbid(unsafe_code)]
#![allow(clippy::needless_range_loop)]

use gpu_kernel::__private::lang::{Kernel, source};
use gpu_kernel::__private::{Dialect, ItemSource};
use gpu_kernel::{Bins, Counter, Float, Index, Number, Row, Window, kernel, kernel_fn};

fn cuda<K: Kernel>() -> ItemSource {
    source::<K>(Dialect::Cuda)
}

#[kernel]
fn provably_safe(cells: Window<u32, 2>, row: Row<u32>, at: Index) -> u32 {
    let (table, mut sum) = ([1, 2, 3, 4], 0);
    for offset in (-2..=2).rev() {
        sum += cells.get(offset, -offset / 2) / 3;
    }
    for k in 0..row.len() {
        sum %= (row[k] >> 1) + 1;
    }
    let slot = at.x().min(3);
    sum + table[slot] + table[at.y() % 4] + table[sum as usize & 3] + table[(sum >> 30) as usize]
}

#[kernel]
fn transcendental<T: Float>(x: &T) -> T {
    x.sin().powf(x.erf()).atan2(x.ln().tanh()).powi(3) * T::of(1.0 / 3.0)
}

#[test]
fn checks_that_cannot_fail_are_left_out() {
    assert!(!cuda::<provably_safe>().can_fail);
    assert!(!cuda::<transcendental<f32>>().can_fail);
    assert!(!cuda::<transcendental<f64>>().can_fail);
}

/// Each of these is one step past what `provably_safe` does.
#[test]
fn checks_that_can_fail_are_kept() {
    macro_rules! can_fail {
        ($(|$($name:ident: $ty:ty),*| $body:expr;)*) => {$({
            #[kernel]
            fn risky($($name: $ty),*) -> u32 { $body }
            assert!(cuda::<risky>().can_fail, "{}", stringify!($body));
        })*};
    }
    can_fail! {
        |cells: Window<u32, 1>| cells.get(0, -2);
        |cells: Window<u32, 1>| { let mut sum = 0; for dx in -1..=2 { sum += cells.get(dx, 0); } sum };
        |row: Row<u32>| { let mut sum = 0; for k in 0..=row.len() { sum += row[k]; } sum };
        |row: Row<u32>, other: &[u32]| { let mut sum = 0; for k in 0..row.len() { sum += other[k]; } sum };
        |n: u32| 7 / (n + 1);
        |n: i32| [1, 2, 3, 4][(n % 4) as usize];
        |n: i8| [1; 128][n.abs() as usize];
        |n: usize| { let mut at = n & 1; at += 1; [1, 2][at] };
    }
}

#[test]
fn only_real_use_of_f64_needs_it() {
    #[kernel]
    fn widens(x: &f32) -> f32 {
        (*x as f64 + 0.1) as f32
    }
    assert!(!cuda::<transcendental<f32>>().needs_f64);
    assert!(cuda::<transcendental<f64>>().needs_f64);
    assert!(cuda::<widens>().needs_f64);
}

#[test]
fn the_source_reads_like_the_rust_and_leads_back_to_it() {
    const FIRST: u32 = line!() + 2;
    #[kernel]
    fn halve(value: &u32, floor: u32) -> u32 {
        let mut rest = *value;

        while rest > floor && rest % 2 == 0 {
            rest /= 2;
        }
        rest
    }
    let expected = format!(
        "#line {FIRST} \"{}\"
TDM_FN u32 halve_fn(u32 value_, u32 floor_) {{
    u32 rest_ = value_;
#line {}
    while ((rest_ > floor_) && ((rest_ % 2u) == 0u)) {{
        rest_ = rest_ / 2u;
    }}
    return rest_;
}}",
        file!().replace('\\', "/"),
        FIRST + 3
    );
    let text = cuda::<halve>().text;
    assert!(text.contains(&expected), "{text}");
}

#[test]
fn cuda_unrolls_constant_loops_up_to_64_copies() {
    #[kernel]
    fn nested<const SIDE: usize>(n: &u32) -> u32 {
        let mut sum = 0;
        for row in 0..SIDE {
            for column in 0..SIDE {
                sum = sum * *n + (row ^ column) as u32;
            }
        }
        sum
    }
    let pragmas = |source: ItemSource| source.text.matches("#pragma unroll").count();
    assert_eq!([cuda::<nested<8>>(), cuda::<nested<9>>(), cuda::<nested<65>>()].map(pragmas), [2, 1, 0]);
}

#[test]
fn an_edit_to_a_helper_changes_the_hash() {
    macro_rules! hash_with {
        ($factor:literal) => {{
            #[kernel_fn]
            fn scale(x: f32) -> f32 {
                x * $factor
            }
            #[kernel]
            fn scaled(x: &f32) -> f32 {
                scale(*x)
            }
            scaled::HASH
        }};
    }
    assert_eq!(hash_with!(2.0), hash_with!(2.0));
    assert_ne!(hash_with!(2.0), hash_with!(3.0));
}

#[test]
fn a_renamed_library_can_be_named() {
    use gpu_kernel as renamed;

    #[kernel(crate = renamed)]
    fn next(n: &u8) -> u8 {
        *n + 1
    }
    assert_eq!(next::item(&255), 0);
}

#[test]
fn a_field_behind_deref_that_overlaps_another_is_refused() {
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C)]
    struct Named {
        x: f32,
        y: f32,
    }
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C)]
    struct Vector([f32; 2]);
    impl std::ops::Deref for Vector {
        type Target = Named;
        fn deref(&self) -> &Named {
            bytemuck::cast_ref(self)
        }
    }
    #[kernel]
    fn one_way(v: &Vector) -> f32 {
        v.x - v.y
    }
    #[kernel]
    fn both_ways(v: &Vector) -> f32 {
        v.0[0] - v.y
    }
    assert!(!cuda::<one_way>().text.contains("#error"));
    assert!(cuda::<both_ways>().text.contains("#error \"`y` is not a plain field"));
}

#[test]
fn devices_refuse_a_deref_that_is_not_a_fixed_field() {
    #[derive(Clone, Copy, bytemuck::Zeroable, bytemuck::CheckedBitPattern, bytemuck::NoUninit)]
    #[repr(C)]
    struct Flag {
        field: bool,
    }
    #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    #[repr(C)]
    struct Byte {
        field: u8,
    }
    macro_rules! refused {
        ($(|$this:ident| -> $target:ty $body:block)*) => {$({
            #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
            #[repr(C)]
            struct Bytes([u8; 2]);
            impl std::ops::Deref for Bytes {
                type Target = $target;
                fn deref(&self) -> &$target {
                    let $this = &self.0;
                    $body
                }
            }
            #[kernel]
            fn picks(bytes: &Bytes) -> u32 {
                [10, 20][bytes.field as usize]
            }
            assert!(cuda::<picks>().text.contains("`field` is not a plain field"), "{}", stringify!($body));
            assert_eq!(picks::item(&Bytes([1, 1])), 20);
        })*};
    }
    refused! {
        |bytes| -> Flag { bytemuck::checked::try_cast_ref(&bytes[0]).unwrap_or(&Flag { field: true }) }
        |bytes| -> Flag { bytemuck::checked::cast_ref(&bytes[0]) }
        |_bytes| -> Byte { &Byte { field: 1 } }
        |bytes| -> Byte { bytemuck::cast_ref(&bytes[usize::from(bytes[0] > bytes[1])]) }
    }
}

#[test]
#[should_panic = "`count` failed: index 4 is out of range for length 4"]
fn an_item_that_fails_on_the_host_panics() {
    #[kernel]
    fn count(n: &u32, bins: Bins<u32>) {
        bins.add(*n as usize, 1);
    }
    count::item(&4, Bins::new(&mut [0; 4]));
}

#[test]
fn test_constructors_take_row_major_positions() {
    let at = Index::new([2, 3, 4], [1, 2, 3]);
    assert_eq!([at.flat(), at.x(), at.y(), at.z()], [23, 3, 2, 1]);
    let cells: Window<u8, 1> = Window::new(&[1, 2, 3, 4, 5, 6], [2, 3], [0, 2]);
    assert_eq!([cells.get(0, 0), cells.get(-1, 1), cells.get(1, -1)], [3, 5, 3]);
}

#[test]
#[should_panic = "5 elements do not have the shape [2, 3]"]
fn a_window_needs_all_of_its_shape() {
    Window::<u8, 1>::new(&[0; 5], [2, 3], [0, 0]);
}

#[test]
#[should_panic = "position [2, 0] is outside the shape [2, 3]"]
fn a_window_needs_a_position_inside() {
    Window::<u8, 1>::new(&[0; 6], [2, 3], [2, 0]);
}

/// The compiler refuses a call as ambiguous if two bounds offer its name.
#[test]
fn our_bounds_leave_common_names_to_the_users() {
    trait Theirs: Copy {
        const LOWEST: u8 = 1;
        fn from_f64(_: f64) -> u8 {
            2
        }
        fn sqrt(self) -> u8 {
            3
        }
        fn count_ones(self) -> u8 {
            4
        }
        fn merge(self) -> u8 {
            5
        }
    }
    impl Theirs for f32 {}
    impl Theirs for u32 {}

    fn both<F: Float + Number + Theirs, C: Counter + Theirs>(float: F, counter: C) -> [u8; 5] {
        [F::LOWEST, F::from_f64(0.0), float.sqrt(), counter.count_ones(), float.merge()]
    }
    assert_eq!(both(0f32, 0u32), [1, 2, 3, 4, 5]);
}
