//! Long source, deep calls, large tables and large variables.

use gpu_kernel::{Launcher, kernel, kernel_fn};
use testkit::{Need, On, Result, Suite};

use crate::target::{self, maps_like};

pub fn register(suite: &mut Suite) {
    target::register(suite, "sizes::long_chains", false, |target| {
        let inputs = || Vec::from_iter((0..800u32).step_by(5));
        maps_like!(target, arms, inputs(), |&n| if n < 768 { n * 37 } else { 3 });
        maps_like!(target, else_ifs, inputs(), |&n| if n < 256 { n / 4 * 4 + 3 } else { 0 });
        maps_like!(target, operators, inputs(), |&n| (0..768).fold(n, |all, k| all ^ (n + k)));
        maps_like!(target, long_loop, inputs(), |&n| (0..n % 3)
            .fold(n, |all, _| { (0..1024).fold(all, |mixed, k| mixed ^ (all + k * 3 + (n & k) + 1)) }));
        Ok(())
    });
    let deep = suite.each(On::All, "sizes::deep_helpers", |device| {
        fn plain(depth: u32, n: u32) -> u32 {
            match depth.checked_sub(1) {
                Some(below) => plain(below, n ^ 5).wrapping_add(plain(below, n.wrapping_mul(3))),
                None => n.checked_ilog10().map_or(0, |log| log + 1),
            }
        }
        let (inputs, mut out) = (Vec::from_iter(0..70), vec![0; 70]);
        Launcher::new(&gpu_mem::Device::open(&device.name)?).run(deep(&inputs).write(&mut out))?;
        assert_eq!(out, Vec::from_iter(inputs.iter().map(|&n| plain(12, n))));
        Ok(())
    });
    deep.needs(Need::Unchecked);
    suite
        .each(On::All, "sizes::large_tables", |device| on_a_small_stack(&device.name, large_tables))
        .needs(Need::Unchecked);
    suite.once("sizes::large_variables", || on_a_small_stack("cpu", large_variables));
    suite.once("sizes::table_as_argument", || on_a_small_stack("cpu", table_as_argument));
}

/// Calls `$then!` with the sums of `$first` and each subset of the powers, in order.
macro_rules! counting {
    ($then:ident [$($first:tt)*]) => { $then!($($first)*); };
    ($then:ident [$($first:tt)*] $power:tt $($more:tt)*) => {
        counting!($then [$($first)* $(($first + $power))*] $($more)*);
    };
}

macro_rules! chains {
    ($($k:tt)*) => {
        #[kernel]
        fn arms(n: &u32) -> u32 {
            match *n {
                $(_ if *n == $k => *n * 37,)*
                _ => 3,
            }
        }

        #[kernel]
        fn operators(n: &u32) -> u32 {
            *n $(^ (*n + $k))*
        }
    };
}

macro_rules! else_ifs {
    ($($k:tt)*) => {
        #[kernel]
        fn else_ifs(n: &u32) -> u32 {
            let mut last = 0;
            $(if *n <= $k && $k % 4 == 3 { last = $k } else)* {}
            last
        }
    };
}

macro_rules! long_loop {
    ($($k:tt)*) => {
        /// Too long for vectors.
        #[kernel]
        fn long_loop(n: &u32) -> u32 {
            let mut all = *n;
            for _ in 0..*n % 3 {
                all = all $(^ (all + $k * 3 + (*n & $k) + 1))*;
            }
            all
        }
    };
}

counting!(long_loop [0 1] 2 4 8 16 32 64 128 256 512);
counting!(chains [0 1 2] 3 6 12 24 48 96 192 384);
counting!(else_ifs [0 1] 2 4 8 16 32 64 128);

#[kernel_fn]
fn digits(mut n: u32) -> u32 {
    let mut count = 0;
    while n > 0 {
        n /= 10;
        count += 1;
    }
    count
}

macro_rules! twice_each {
    ($inner:ident $outer:ident $($more:ident)*) => {
        #[kernel_fn]
        fn $outer(n: u32) -> u32 {
            $inner(n ^ 5) + $inner(n * 3)
        }
        twice_each!($outer $($more)*);
    };
    ($outermost:ident) => {
        #[kernel]
        fn deep(n: &u32) -> u32 {
            $outermost(*n)
        }
    };
}

twice_each!(digits d1 d2 d3 d4 d5 d6 d7 d8 d9 d10 d11 d12);

fn on_a_small_stack(device: &str, test: fn(&Launcher) -> gpu_kernel::Result<()>) -> Result {
    let launcher = Launcher::new(&gpu_mem::Device::open(device)?);
    let thread = std::thread::Builder::new().stack_size(512 << 10).spawn(move || test(&launcher))?;
    Ok(thread.join().expect("the test does not panic")?)
}

const WIDTH: usize = 1 << 18;

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Scaled {
    factor: u32,
    rows: [[u32; WIDTH]; 2],
}

const SCALED: Scaled = Scaled { factor: 3, rows: [[5; WIDTH], [6; WIDTH]] };
static TABLE: [u32; WIDTH] = {
    let mut table = [7; WIDTH];
    table[WIDTH - 1] = 9;
    table
};

#[kernel]
fn looks_up(n: &u32, row: usize) -> u32 {
    let (at, mut sum) = (*n as usize, 0);
    let chosen = &SCALED.rows[row];
    for (position, entry) in TABLE.iter().enumerate() {
        if position == at % 3 {
            break;
        }
        sum += *entry + chosen[at] * SCALED.factor;
    }
    sum + TABLE[TABLE.len() - 1 - at] + SCALED.rows[row][digits(*n) as usize]
}

fn large_tables(launcher: &Launcher) -> gpu_kernel::Result<()> {
    let mut out = [0; 3];
    launcher.run(looks_up(&[0, 1, 200_000], 1).write(&mut out))?;
    assert_eq!(out, [9 + 6, 25 + 7 + 6, 50 + 7 + 6]);
    Ok(())
}

#[kernel_fn]
fn entry_of(table: &[u32; WIDTH], n: u32) -> u32 {
    table[n as usize]
}

#[kernel]
fn passes_table(n: &u32) -> u32 {
    entry_of(&TABLE, *n)
}

fn table_as_argument(launcher: &Launcher) -> gpu_kernel::Result<()> {
    assert_eq!(launcher.run(passes_table(&[0, WIDTH as u32 - 1]).sum())?, 7 + 9);
    Ok(())
}

#[kernel_fn]
fn filled(n: u32) -> [u32; 4 * WIDTH] {
    [n; 4 * WIDTH]
}

#[kernel]
fn holds_megabytes(n: &u32) -> u32 {
    let mut all = filled(*n);
    let before = all;
    for k in 0..*n as usize {
        all[k * 1000] += 1;
    }
    all[2000] + before[2000]
}

fn large_variables(launcher: &Launcher) -> gpu_kernel::Result<()> {
    assert_eq!(launcher.run(holds_megabytes(&[1, 2, 3]).sum())?, 2 + 4 + 7);
    Ok(())
}
