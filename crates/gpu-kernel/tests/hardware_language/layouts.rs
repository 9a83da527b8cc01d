//! Packed structs, long tuples and fields behind `Deref`.

use bytemuck::{Pod, Zeroable};
use gpu_kernel::kernel_fn;

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Span {
    start: u64,
    ends: [u32; 2],
}

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Record {
    tag: u8,
    amount: u32,
    span: Span,
    history: [f32; 3],
}

#[derive(Debug, Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(2))]
struct Halves(u16, u64);

/// Its rows are too long to be copied to the stack, and one of any two neighbours is at an odd address.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Sheet(u8, [[u32; 40]; 2]);

static SHEETS: [Sheet; 2] = [Sheet(1, [[2; 40], [3; 40]]), Sheet(4, [[5; 40], [6; 40]])];

const RECORDS: [Record; 2] = [
    Record { tag: 1, amount: 2, span: Span { start: 3 << 40, ends: [4, 5] }, history: [0.5, 1.5, 2.5] },
    Record { tag: 6, amount: 7, span: Span { start: 8, ends: [9, 10] }, history: [3.5, 4.5, 5.5] },
];

#[kernel_fn]
fn length(span: Span) -> u32 {
    span.ends[1] - span.ends[0]
}

type Nine = (u8, u32, bool, f32, u16, u64, i8, u32, [u16; 2]);

const TWELVE: (u8, u8, u8, u8, u8, u8, u8, u8, u8, u64, bool, f32) =
    (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, true, 0.5);

#[kernel_fn]
fn spread(mut n: u32) -> (bool, Nine) {
    while n > 50 {
        n /= 3;
    }
    (n > 9, (1, n, n > 20, 0.5, 4, 5, -6, n * 7, [8, 9]))
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Named {
    x: u32,
    y: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Wrapper {
    first: u32,
    named: Named,
}

impl std::ops::Deref for Wrapper {
    type Target = Named;

    fn deref(&self) -> &Named {
        &self.named
    }
}

impl std::ops::DerefMut for Wrapper {
    fn deref_mut(&mut self) -> &mut Named {
        &mut self.named
    }
}

crate::target::twins! {
    fn packed(n: &u32) -> [Record; 2] {
        let (mut records, at) = (RECORDS, *n as usize);
        let mut halves = Halves(1, u64::from(*n) << 20);
        for round in 0..at % 5 {
            records[round % 2].amount += length(records[at % 2].span) + *n;
            records[at % 2].history[round % 3] *= 2.0;
            records[round % 2].span.ends[1] += RECORDS[at % 2].span.ends[round % 2];
            halves.1 += u64::from(halves.0);
        }
        let Record { tag, history: [_, middle, _], .. } = records[1];
        records[0].span = Span { start: halves.1, ends: [tag.into(), middle as u32] };
        records
    }

    fn packed_rows(n: &u32) -> u32 {
        let at = *n as usize;
        SHEETS[at % 2].1[at / 2 % 2][at % 40]
    }

    fn long_tuples(n: &u32) -> [u32; 4] {
        let (flag, mut nine) = spread(*n);
        let mut both = [nine; 2];
        for round in 0..*n as usize % 4 {
            nine.8[round % 2] += TWELVE.8 as u16;
            both[round % 2] = nine;
        }
        let (a, b, c, d, e, f, g, h, i, j) = (1, 2, 3, 4, 5, 6, 7, 8, *n, both[1].7);
        let last = match TWELVE { (_, 1, _, _, _, _, _, _, _, wide, true, _) => wide as u32, _ => 0 };
        [flag as u32 + nine.1, both[0].8[0].into(), a + b + c + d + e + f + g + h + i + j, last]
    }

    fn fields_behind_deref(n: &u32) -> [u32; 2] {
        let mut wrapper: Wrapper = const { Wrapper { first: 1, named: Named { x: 2, y: 3 } } };
        wrapper.y += *n + wrapper.first;
        [wrapper.x, wrapper.y]
    }
}
