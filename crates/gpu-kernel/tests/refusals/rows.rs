use gpu_kernel::{RowMut, kernel, kernel_fn};

#[kernel_fn]
fn set(mut row: RowMut<[u32; 2]>, x: &mut u32) -> usize {
    row[0][1] = 7;
    *x = 9;
    0
}

#[kernel_fn]
fn exchange(a: &mut u32, b: &mut u32) {
    (*a, *b) = (*b, *a);
}

#[kernel_fn]
fn copy_first(from: RowMut<u32>, mut to: RowMut<u32>) {
    to[0] = from[0];
}

#[kernel]
fn passes_and_lends(mut row: RowMut<[u32; 2]>) {
    set(row, &mut row[0][0]);
}

#[kernel]
fn lends_under_two_names(mut row: RowMut<[u32; 2]>) {
    let mut other = row;
    exchange(&mut row[0][0], &mut other[0][1]);
}

#[kernel]
fn passes_twice(row: RowMut<u32>) {
    copy_first(row, row);
}

#[kernel]
fn changes_what_it_indexes(row: RowMut<[u32; 2]>, spare: &mut u32) -> u32 {
    row[0][set(row, spare)]
}

// These are allowed.
#[kernel]
fn keeps_them_apart(mut one: RowMut<[u32; 2]>, mut two: RowMut<u32>) -> u32 {
    exchange(&mut one[0][0], &mut two[0]);
    one[set(one, &mut two[1])][1]
}

fn main() {}
