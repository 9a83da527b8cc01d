//! Sums of segments, and ragged rows whose offsets a prefix sum has just written.

use gpu_sched::gpu_mem::faults::Call;
use gpu_sched::{Index, RaggedArray, Row, RowMut, each, kernel};
use testkit::{On, Result, Suite};

use crate::faults::faulty;
use crate::jobs::noise;
use crate::reductions::in_pairs;
use crate::setups::{self, Setup, assert_equal, assert_same};
use crate::{beside_cpu, builder};

pub fn register(suite: &mut Suite) {
    setups::register(suite, "segments::sums", sums);
    setups::register(suite, "segments::bad_bounds", bad_bounds);
    suite.each(On::Accelerators, "segments::offsets_stay_where_they_were_made", offsets_stay);
}

#[kernel]
fn halve(x: &f32) -> f32 {
    *x / 2.0
}

#[kernel]
fn number(at: Index) -> [u64; 2] {
    [1, at.flat() as u64]
}

fn sums(setup: &Setup) -> Result {
    let sched = &setup.sched;
    for len in setup.lengths() {
        let mut floats = setup.floats(len);
        floats.iter_mut().take(70).for_each(|x| *x = -0.0);
        let (resident, halves) = (setup.array(&floats)?, Vec::from_iter(floats.iter().map(|x| x / 2.0)));
        for style in 0..5 {
            let mut random = setup.random.borrow_mut().fork();
            let mut bounds = vec![if style == 4 { len / 3 } else { 0 }];
            while let Some(&last) =
                bounds.last().filter(|&&last| last < len - style / 4 * len / 5 || bounds.len() < 3)
            {
                let most = 1 << random.u32(..18);
                bounds
                    .push(len.min(last + [16, 64, len, random.usize(..most), random.usize(..3) * 33][style]));
            }
            let right = Vec::from_iter(bounds.windows(2).map(|pair| in_pairs(&halves[pair[0]..pair[1]])));
            let (mut plain, mut out) = (vec![9.0; right.len()], setup.array(&vec![9.0; right.len()])?);
            sched.run(halve(&floats).sum_segments(&bounds, &mut plain))?;
            assert_same(&plain, &right);
            let narrow = setup.array(&Vec::from_iter(bounds.iter().map(|&it| it as u32)))?;
            setup.check_traffic(&sched.run(halve(&resident).sum_segments(&narrow, &mut out))?.report);
            assert_same(&out.host()?, &right);

            let mut wide = vec![[9; 2]; right.len()];
            sched.run(number().over(len).sum_segments(&narrow, &mut wide))?;
            let sum = |pair: &[usize]| [(pair[1] - pair[0]) as u64, (pair[0] as u64..pair[1] as u64).sum()];
            assert_equal(&wide, &Vec::from_iter(bounds.windows(2).map(sum)));
        }
    }
    Ok(())
}

fn bad_bounds(setup: &Setup) -> Result {
    let cases: [(&[u32], _, _); 4] = [
        (&[0, 3, 2], 2, "row 1 starts at 3 and ends at 2"),
        (&[0, 3, 5], 2, "ends at 5, but there are 4 values"),
        (&[0, 3, 4], 3, "3 bounds make 2 segments, but the destination has 3"),
        (&[], 0, "there are no offsets"),
    ];
    for (bounds, segments, words) in cases {
        let ran =
            setup.sched.run(each(&[1u32; 4]).sum_segments(&setup.array(bounds)?, &mut vec![0; segments]));
        let error = ran.unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
    Ok(())
}

#[kernel]
fn label(at: Index, mut row: RowMut<u32>) {
    for column in 0..row.len() {
        row[column] = at.flat() as u32;
    }
}

#[kernel]
fn row_sum(row: Row<u32>) -> u32 {
    row.iter().sum()
}

fn offsets_stay(device: &testkit::Device) -> Result {
    let ((faults, opened), rows) = (faulty(device)?, if testkit::checked() { 3001 } else { 50_001 });
    let counts = Vec::from_iter(noise(rows, 1).into_iter().map(|x| x % 5));
    for is_alone in [true, false] {
        let sched =
            if is_alone { builder().device(&opened) } else { beside_cpu(device, [1.0, 2.0]) }.build()?;
        let mut offsets = sched.zeros(rows + 1)?;
        let total = sched
            .run(each(&sched.array_from(rows, &counts)?).prefix_sum_exclusive(&mut offsets))?
            .value as usize;
        let error =
            RaggedArray::new(sched.zeros::<u32>(total - 1)?, offsets.view(..)?).unwrap_err().to_string();
        assert!(error.contains(&format!("ends at {total}")), "{error}");
        sched.run(each(&sched.array_from(rows, &counts)?).prefix_sum_exclusive(&mut offsets))?;

        let mut ragged = RaggedArray::new(sched.zeros::<u32>(total)?, &offsets)?;
        sched.run(label(&mut ragged))?;
        let sums = sched.collect(row_sum(&ragged))?;
        assert_equal(&sums.host()?, &Vec::from_iter((0..).zip(&counts).map(|(row, count)| row * count)));
        let downloads = faults.calls(Call::Download);
        offsets.host()?;
        assert!(!is_alone || faults.calls(Call::Download) > downloads, "the host had the offsets already");
    }
    Ok(())
}
