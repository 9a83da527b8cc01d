//! Parameters that are passed by value but are not `Pod`.

use gpu_kernel::kernel;
use testkit::{On, Suite};

use crate::pieces::launcher;

type Nested = (u8, (bool, u64), [u16; 3]);

#[kernel]
pub fn settings(
    n: &u32,
    flag: bool,
    range: (f32, u32),
    nested: Nested,
    mask: [bool; 3],
    steps: [(bool, u32); 2],
) -> [u32; 5] {
    let (small, (is_high, wide), halves) = nested;
    let (is_on, step) = steps[*n as usize % 2];
    [
        if flag { *n } else { 0 },
        range.0 as u32 + range.1,
        small as u32 + if is_high { (wide >> 32) as u32 } else { wide as u32 } + halves[2] as u32,
        mask[*n as usize] as u32,
        if is_on { step } else { 0 },
    ]
}

pub fn register(suite: &mut Suite) {
    suite.each(On::All, "values::bools_and_tuples", |device| {
        let (launcher, mut out) = (launcher(device)?, [[0; 5]; 2]);
        for (flag, expected) in [
            (true, [[0, 12, 751, 1, 0], [1, 12, 751, 0, 9]]),
            (false, [[0, 12, 651, 0, 8], [0, 12, 651, 1, 0]]),
        ] {
            let nested = (1, (flag, 700 << 32 | 600), [30, 40, 50]);
            let call =
                settings(&[0, 1], flag, (5.5, 7), nested, [flag, !flag, true], [(!flag, 8), (flag, 9)]);
            launcher.run(call.write(&mut out))?;
            assert_eq!(out, expected);
        }
        Ok(())
    });
}
