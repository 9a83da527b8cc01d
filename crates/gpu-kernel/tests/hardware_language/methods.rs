//! Methods, operators, traits and generics of the user's own.

#![allow(unused_variables, missing_debug_implementations, clippy::all)]

crate::target::programs! {
    types {
        use std::ops::{Add, AddAssign, BitOr, Index, Mul, MulAssign, Neg, Not, Shl, Sub};

        use gpu_kernel::KernelType;

        #[derive(Clone, Copy, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable, KernelType)]
        #[repr(C)]
        pub struct V3 { x: f32, y: f32, z: f32 }

        #[derive(Clone, Copy, KernelType)]
        pub struct Random(u32);

        #[derive(Clone, Copy, PartialEq, KernelType)]
        pub struct Bits(u32);

        #[derive(Clone, Copy, KernelType)]
        #[kernel_type(own_eq)]
        pub struct Parity(u32);

        #[derive(Clone, Copy, KernelType)]
        pub struct Dual<T> { value: T, slope: T }

        #[derive(Clone, Copy, KernelType)]
        pub struct Stack<const N: usize> { items: [u32; N], len: usize }

        #[derive(Clone, Copy, KernelType)]
        pub struct Square(u32);

        #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(C, packed)]
        pub struct Packed { tag: u8, amount: u32, ratio: f32 }

        const TILT: Dual<f32> = Dual { value: 0.5, slope: 2.0 };
    }

    items {
        impl V3 {
            const UP: Self = Self::new(0.0, 1.0, 0.0);
            const fn new(x: f32, y: f32, z: f32) -> Self { Self { x, y, z } }
            fn of_number(n: u32) -> Self { Self::new(n as f32, (n % 7) as f32, -0.5) }
            fn dot(self, other: Self) -> f32 { self.x * other.x + self.y * other.y + self.z * other.z }
            fn len(&self) -> f32 { self.dot(*self).sqrt() }
            fn abs(mut self) -> Self { self.z = 7.0; self }
            fn scale(&mut self, by: f32) { *self *= by; }
            fn parts(&self) -> [f32; 3] { let Self { x, y, z } = *self; [x, y, z] }
        }

        impl Add for V3 {
            type Output = Self;
            fn add(self, other: Self) -> Self::Output { V3::new(self.x + other.x, self.y + other.y, self.z + other.z) }
        }

        impl Sub for V3 {
            type Output = V3;
            fn sub(self, other: V3) -> V3 { self + -other }
        }

        impl Mul<V3> for f32 {
            type Output = V3;
            fn mul(self, v: V3) -> V3 { V3 { x: self * v.x, y: self * v.y, z: self * v.z } }
        }

        impl Mul<f32> for V3 {
            type Output = V3;
            fn mul(self, by: f32) -> V3 { by * self }
        }

        impl Neg for V3 {
            type Output = V3;
            fn neg(self) -> V3 { -1.0 * self }
        }

        impl AddAssign for V3 {
            fn add_assign(&mut self, other: V3) { *self = *self + other; }
        }

        impl MulAssign<f32> for V3 {
            fn mul_assign(&mut self, by: f32) { *self = *self * by; }
        }

        impl Index<usize> for V3 {
            type Output = f32;
            fn index(&self, axis: usize) -> &f32 { match axis { 0 => &self.x, 1 => &self.y, _ => &self.z } }
        }

        impl From<u32> for V3 {
            fn from(n: u32) -> Self { Self::of_number(n + 1) }
        }

        impl From<V3> for f32 {
            fn from(v: V3) -> f32 { v.y }
        }

        impl Random {
            fn seeded(n: u32) -> Self { Self(n + 1) }
            fn next(&mut self) -> u32 { self.0 = self.0.wrapping_mul(1_664_525).wrapping_add(1_013_904_223); self.0 >> 8 }
            fn below(&mut self, end: u32) -> u32 { loop { let n = self.next() % 16; if n < end { return n; } } }
            fn vector(&mut self) -> V3 { V3::of_number(self.below(9)) }
            fn plus(self, n: u32) -> u32 { self.0 % 1000 + n }
            fn with(&self, f: impl Fn(u32) -> u32) -> u32 { let mut copy = *self; copy.0 = f(copy.0); copy.0 * 100 + self.0 }
            fn add(&mut self, n: u32) { self.0 ^= n; }
        }

        impl BitOr for Bits { type Output = Bits; fn bitor(self, other: Bits) -> Bits { Bits(self.0 | other.0) } }
        impl Shl<u32> for Bits { type Output = Bits; fn shl(self, by: u32) -> Bits { Self(self.0 << by) } }
        impl Not for Bits { type Output = u32; fn not(self) -> u32 { self.0.count_zeros() } }
        impl std::ops::Rem for Bits {
            type Output = u32;
            fn rem(mut self, by: Bits) -> u32 { while self.0 >= by.0 { self.0 -= by.0; } self.0 }
        }
        impl PartialEq for Parity { fn eq(&self, other: &Self) -> bool { self.0 % 2 == other.0 % 2 } }

        impl<T: Add<Output = T> + Copy> Add for Dual<T> {
            type Output = Self;
            fn add(self, other: Self) -> Self { Dual { value: self.value + other.value, slope: self.slope + other.slope } }
        }

        impl<T> Mul for Dual<T> where T: Add<Output = T> + Mul<Output = T> + Copy {
            type Output = Self;
            fn mul(self, other: Self) -> Self {
                let Dual { value, slope } = self;
                Self { value: value * other.value, slope: value * other.slope + slope * other.value }
            }
        }

        fn cubic<T: Add<Output = T> + Mul<Output = T> + Copy>(x: T) -> T { x * x * x + x }

        impl<const N: usize> Stack<N> {
            fn empty() -> Self { Self { items: [0; N], len: 0 } }
            fn push(&mut self, item: u32) { self.items[self.len] = item; self.len += 1; }
            fn pop(&mut self) -> Option<u32> { self.len = self.len.checked_sub(1)?; Some(self.items[self.len]) }
        }

        pub trait Shape {
            const SIDES: u32;
            type Size: Copy + Add<Output = Self::Size>;
            fn unit() -> Self;
            fn size(&self) -> Self::Size;
            fn grow(&mut self, by: u32);
            fn twice(&self) -> Self::Size { self.size() + self.size() }
            fn steps(&self, mut n: u32) -> u32 { let mut steps = 0; while n > 1 { n /= Self::SIDES; steps += 1; } steps }
        }

        impl Shape for Square {
            const SIDES: u32 = 4;
            type Size = u32;
            fn unit() -> Self { Self(1) }
            fn size(&self) -> u32 { self.0 * self.0 }
            fn grow(&mut self, by: u32) { self.0 += by; }
        }

        impl Shape for f32 {
            const SIDES: u32 = 2;
            type Size = V3;
            fn unit() -> f32 { 1.0 }
            fn size(&self) -> V3 { *self * V3::UP }
            fn grow(&mut self, by: u32) { for _ in 0..by { *self *= 1.5; } }
            fn twice(&self) -> V3 { self.size() * 3.0 }
        }

        fn grown<S: Shape>(by: u32) -> S::Size { let mut shape = S::unit(); shape.grow(by); shape.twice() }
        fn steps_of(shape: &impl Shape, n: u32) -> u32 { shape.steps(n) + Shape::steps(shape, 9) }
    }

    fn receivers(n: &u32, table: &[u32]) -> [f32; 3] {
        let mut v = V3::of_number(*n);
        v.scale(0.25);
        v.scale(v.y);
        [v.len(), v.abs().z + v.z.abs(), V3::dot(v, V3::UP) + v.parts()[*n as usize % 3]]
    }

    fn operators(n: &u32, table: &[u32]) -> [f32; 3] {
        let (a, mut b) = (V3::from(*n), V3::default());
        b += 2.0 * a - V3::UP * 0.5;
        b *= (2.0 * a).dot((*n + 2).into());
        let bits = (Bits(*n) << 2) | Bits(1);
        [(-b)[*n as usize % 4], f32::from(b), (!bits) as f32]
    }

    fn equality(n: &u32, table: &[u32]) -> [u32; 4] {
        let v = V3::of_number(*n % 3);
        let pair = (Bits(*n % 2), [Some(*n % 3), None]);
        [
            (v == V3::of_number(1)) as u32,
            (Parity(*n) != Parity(3)) as u32,
            (pair == (Bits(1), [Some(2), None])) as u32,
            (V3::new(f32::NAN, 0.0, 0.0) == v) as u32,
        ]
    }

    fn changed_elements(n: &u32, table: &[u32]) -> [u32; 4] {
        let mut all = [Random(*n), Random(5), Random(6)];
        let first = all[*n as usize % 3].below(3);
        all[1].add(first);
        let mut pair = (Random(1), all[2]);
        [pair.1.below(7), all[0].0, all[1].0, pair.1.next() + Random(*n).below(2)]
    }

    fn changed_temporaries(n: &u32, table: &[u32]) -> [u32; 4] {
        let kept = Random(*n);
        [Random::seeded(*n).next(), ({ kept }).next(), Some(kept).unwrap().below(5), kept.0]
    }

    fn of_packed_fields(n: &u32, table: &[u32]) -> [u32; 2] {
        let mut packed = Packed { tag: 1, amount: *n, ratio: 0.5 };
        packed.amount += packed.tag as u32;
        [packed.amount.checked_sub(9).unwrap_or(0), packed.ratio.next_up().to_bits()]
    }

    fn order_of_operands(n: &u32, table: &[u32]) -> [f32; 3] {
        let (mut random, mut sums, mut counts) = (Random(*n), [V3::default(); 4], [0; 4]);
        sums[random.below(4) as usize] += random.vector();
        counts[random.below(4) as usize] += random.below(9);
        [sums[0].x + sums[1].x * 2.0, (counts[0] + 2 * counts[1]) as f32, random.plus(random.next()) as f32]
    }

    fn guarded_operator(n: &u32, table: &[u32]) -> [u32; 2] {
        let (mut total, some, zero) = (0, Bits(table[5]), Bits(table[0]));
        for _ in 0..*n % 5 {
            total += if table[0] != 0 { some % zero } else { 1 };
        }
        [total, Random(*n).with(|it| it + 1)]
    }

    fn generic_operators(n: &u32, table: &[u32]) -> [f32; 3] {
        let x = Dual { value: *n as f32, slope: 1.0 };
        let twice = cubic(Dual { value: x, slope: TILT });
        [cubic(x).slope, twice.slope.slope, cubic(*n % 100) as f32]
    }

    fn generic_struct(n: &u32, table: &[u32]) -> u32 {
        let (mut stack, mut total) = (Stack::<8>::empty(), 0);
        stack.push(*n % 50);
        while let Some(top) = stack.pop() {
            total += top;
            if top > 3 { stack.push(top / 2); stack.push(top / 3); }
        }
        total
    }

    fn traits(n: &u32, table: &[u32]) -> [f32; 3] {
        let steps = steps_of(&Square(2), *n) + 1.0f32.steps(*n) + <Square as Shape>::unit().size();
        [grown::<Square>(*n % 9) as f32, grown::<f32>(*n % 5).y, steps as f32]
    }
}
