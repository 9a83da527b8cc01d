//! Each kind of parameter, but for windows.

use gpu_kernel::{Bins, Index, Ragged, Row, RowMut, kernel};
use testkit::{Need, On, Suite};

use crate::pieces::{bits, floats, launcher, run, sizes};

#[kernel]
pub fn triad(b: &f32, c: &f32, scale: f32) -> f32 {
    *b + scale * *c
}

#[kernel]
pub fn shuffle(pixel: &mut [u8; 3], wide: &mut i64, table: &[u16], shift: [u8; 3]) {
    *wide = table[pixel[0] as usize] as i64 - 7;
    *pixel = [pixel[1] + shift[0], pixel[2] + shift[1], pixel[0] + shift[2]];
}

#[kernel]
pub fn position(at: Index) -> [u32; 4] {
    [at.flat() as u32, at.x() as u32, at.y() as u32, at.z() as u32]
}

#[kernel]
pub fn reverse(pixel: &[u8; 4]) -> [u8; 4] {
    [pixel[3], pixel[2], pixel[1], pixel[0]]
}

#[kernel]
pub fn running_sum(from: Row<u32>, mut to: RowMut<u32>) -> u32 {
    let mut sum = 0;
    for j in 0..from.len() {
        sum += from[j];
        to[j] += sum;
    }
    sum
}

#[kernel]
pub fn count(key: &u32, narrow: Bins<u32>, wide: Bins<i64>, len: u32) {
    narrow.add((*key % len) as usize, 1);
    wide.add((*key % len) as usize, -(*key as i64));
}

#[kernel]
pub fn mix(at: Index) -> u8 {
    (at.flat() ^ at.flat() >> 29) as u8
}

pub fn register(suite: &mut Suite) {
    suite.each(On::All, "maps::triad", |device| {
        let launcher = launcher(device)?;
        for (seed, len) in (0..).zip(sizes(&[0, 1, 2, 31, 97, 1024, 1025, 4099, 100_003, 7_000_003])) {
            let (b, c, mut a) = (floats(1, len), floats(2, len), vec![f32::NAN; len]);
            run(&launcher, seed, triad(&b, &c, 3.1).write(&mut a))?;
            let expected: Vec<f32> = b.iter().zip(&c).map(|(b, c)| b + 3.1 * c).collect();
            assert!(bits(&a) == bits(&expected), "{len} items");
        }
        Ok(())
    });
    suite.each(On::All, "maps::in_place_with_a_table", |device| {
        let table: Vec<u16> = (0..256).map(|i| i * 251).collect();
        let before: Vec<[u8; 3]> = (0..3001).map(|i: u32| [i as u8, (i / 3) as u8, (i * 7) as u8]).collect();
        let (mut pixels, mut wide) = (before.clone(), vec![0; before.len()]);
        run(&launcher(device)?, 5, shuffle(&mut pixels, &mut wide, &table, [1, 2, 200]))?;
        for (i, [r, g, b]) in before.into_iter().enumerate() {
            assert_eq!(pixels[i], [g.wrapping_add(1), b.wrapping_add(2), r.wrapping_add(200)]);
            assert_eq!(wide[i], i64::from(table[usize::from(r)]) - 7);
        }
        Ok(())
    });
    suite.each(On::All, "maps::pixels_at_any_byte", |device| {
        let (launcher, bytes) = (launcher(device)?, Vec::from_iter((0..8004).map(|i: u32| (i * 7) as u8)));
        let (input, mut output) = (launcher.device().upload(&bytes)?, launcher.device().zeros::<u8>(8004)?);
        for (from, to) in [(0, 0), (1, 0), (4, 2)] {
            let (source, mut target) = (input.slice(from..from + 8000)?, output.slice_mut(to..to + 8000)?);
            launcher.run(reverse(&source.cast::<[u8; 4]>()?).write(&mut target.cast_mut::<[u8; 4]>()?))?;
            let expected = bytes[from..from + 8000].chunks(4).flat_map(|pixel| pixel.iter().rev());
            assert!(target.to_vec()?.iter().eq(expected), "from byte {from} to byte {to}");
        }
        Ok(())
    });
    suite.each(On::All, "maps::positions", |device| {
        let launcher = launcher(device)?;
        let shapes = [
            [1, 1, 1],
            [1, 1, 300],
            [1, 300, 1],
            [300, 1, 1],
            [1, 7, 401],
            [5, 1, 131],
            [9, 31, 1],
            [3, 5, 211],
        ];
        for (seed, [depth, height, width]) in (0..).zip(shapes) {
            let mut out = vec![[9; 4]; depth * height * width];
            run(&launcher, seed, position().over([depth, height, width]).write(&mut out))?;
            for (i, found) in out.into_iter().enumerate() {
                let expected = [i, i % width, i / width % height, i / width / height].map(|n| n as u32);
                assert_eq!(found, expected, "in {depth} x {height} x {width}");
            }
        }
        Ok(())
    });
    suite.each(On::All, "maps::rows", |device| {
        let (launcher, mut random) = (launcher(device)?, fastrand::Rng::with_seed(3));
        let equal: Vec<usize> = (0..=300).map(|row| row * 5).collect();
        let mut ragged: Vec<usize> = (0..=300).map(|_| random.usize(4..1400)).collect();
        ragged.sort_unstable();
        let from: Vec<u32> = (0..1500).map(|_| random.u32(..1000)).collect();
        for offsets in [&equal, &ragged] {
            let (mut to, mut sums) = (vec![1; 1500], vec![0; 300]);
            if *offsets == equal {
                run(&launcher, 4, running_sum(&from, &mut to).write(&mut sums))?;
            } else {
                let (from, mut to) = (Ragged::new(&from, offsets)?, Ragged::new_mut(&mut to, offsets)?);
                run(&launcher, 4, running_sum(&from, &mut to).write(&mut sums))?;
            }
            let mut expected = vec![1; 1500];
            for (row, ends) in offsets.windows(2).enumerate() {
                (ends[0]..ends[1]).for_each(|j| expected[j] += from[ends[0]..=j].iter().sum::<u32>());
                assert_eq!(sums[row], from[ends[0]..ends[1]].iter().sum::<u32>());
            }
            assert_eq!(to, expected);
        }
        Ok(())
    });
    suite.each(On::All, "maps::bins", |device| {
        let (launcher, mut random) = (launcher(device)?, fastrand::Rng::with_seed(6));
        let items = sizes(&[3000, 3_000_000]).last().unwrap_or_default();
        let keys: Vec<u32> = (0..items).map(|_| random.u32(..)).collect();
        for len in sizes(&[16, 1000, 4999, 1 << 20]) {
            let (mut narrow, mut wide) = (vec![5u32; len], vec![5i64; len]);
            let mut expected = (narrow.clone(), wide.clone());
            run(&launcher, 7, count(&keys, &mut narrow, &mut wide, len as u32))?;
            for &key in &keys {
                expected.0[key as usize % len] += 1;
                expected.1[key as usize % len] -= i64::from(key);
            }
            assert!((narrow, wide) == expected, "{len} bins");
        }
        Ok(())
    });
    suite.each(On::Accelerators, "maps::buffers_on_the_device", |device| {
        let launcher = launcher(device)?;
        let (b, c) = (floats(1, 1000), floats(2, 1000));
        let (mut on_device, mut out) =
            (launcher.device().zeros::<f32>(1000)?, launcher.device().zeros::<f32>(1000)?);
        on_device.write(&b)?;
        launcher.run(triad(&on_device.slice(3..903)?, &c[..900], 2.0).write(&mut out.slice_mut(7..907)?))?;
        let mut expected = vec![0.0; 1000];
        (0..900).for_each(|i| expected[7 + i] = b[3 + i] + 2.0 * c[i]);
        assert_eq!(bits(&out.to_vec()?), bits(&expected));
        Ok(())
    });
    suite
        .each(On::Accelerators, "maps::more_than_2_to_the_32_items", |device| {
            let (launcher, len) = (launcher(device)?, (1usize << 32) + 4099);
            let mut out = launcher.device().zeros::<u8>(len)?;
            launcher.run(mix().write(&mut out))?;
            for start in [0, (1 << 30) - 2000, (1 << 31) - 2000, (1 << 32) - 2000, len - 4000] {
                let expected: Vec<u8> = (start..start + 4000).map(|i| (i ^ i >> 29) as u8).collect();
                assert!(out.slice(start..start + 4000)?.to_vec()? == expected, "from item {start}");
            }
            Ok(())
        })
        .needs(Need::Gpu)
        .needs(Need::Unchecked);
}
