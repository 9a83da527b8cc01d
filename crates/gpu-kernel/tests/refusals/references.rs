use gpu_kernel::{kernel, kernel_fn};

#[kernel_fn]
fn add(from: &u32, to: &mut u32) {
    *to += *from;
}

#[kernel]
fn writes_through_a_shared_reference(n: &u32) -> u32 {
    let a = *n;
    let mut r = &a;
    *r = 5;
    a
}

#[kernel]
fn writes_a_part_of_a_shared_parameter(mut pair: &[u32; 2]) {
    pair[0] = 1;
}

#[kernel]
fn lends_what_it_only_reads(n: &u32) {
    let mut both = (n, 1);
    add(&1, &mut *both.0);
}

#[kernel]
fn changes_what_is_borrowed(n: &u32) -> u32 {
    let mut a = [*n, 1];
    let [first, _] = &a;
    a[0] = 5;
    *first
}

#[kernel]
fn changes_what_it_runs_over(all: &mut [u32; 20]) {
    for element in all.iter() {
        all[0] += *element;
    }
}

#[kernel]
fn shares_and_lends(n: &mut u32) {
    add(&*n, n);
}

#[kernel]
fn outlives_its_variable(n: &u32) -> u32 {
    let r = {
        let inner = *n;
        &inner
    };
    *r
}

#[kernel]
fn points_elsewhere(mut one: &mut u32, other: &mut u32) {
    one = other;
}

#[kernel]
fn chooses_a_parameter(n: &u32, one: &mut u32, other: &mut u32) {
    let mut chosen = if *n > 0 { one } else { other };
    *chosen = 1;
}

#[kernel]
fn assigns_twice(n: &u32) -> u32 {
    let once;
    once = *n;
    once = once + 1;
    once
}

#[kernel]
fn chooses_what_it_lends(n: &u32) {
    let (mut one, mut other) = (Some(1), Some(2));
    (if *n > 0 { &mut one } else { &mut other }).take();
}

#[kernel]
fn runs_on_in_a_loop(table: &[u32]) {
    let mut items = table.iter();
    for _ in 0..3 {
        items.position(|&it| it == 0);
    }
}

fn main() {}
