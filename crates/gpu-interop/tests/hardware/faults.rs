//! A hand-off that fails loses nothing.

use gpu_interop::Bridge;
use gpu_mem::Device;
use gpu_mem::faults::{Call, Fault, Faults};
use testkit::{Api, Result, Suite};

use crate::rig::{self, Rig, Side, same};
use crate::steps::{read, write};

pub fn register(suite: &mut Suite) {
    for rig in rig::ALL.into_iter().filter(|rig| rig.system == rig::System::Egl) {
        rig.test(suite, "faults::a_failed_hand_off_can_be_repeated", a_failed_hand_off_can_be_repeated);
    }
}

fn a_failed_hand_off_can_be_repeated(rig: Rig) -> Result {
    let faults = Faults::new();
    let faulty =
        |api| -> Result<_> { Ok(Device::builder().faults(&faults).open(&rig.device(api)?.info().name())?) };
    let mut builder = Bridge::builder();
    if rig.sides.contains(&Side::OpenCl) {
        builder = builder.opencl(&faulty(Api::OpenCl)?);
    }
    if rig.sides.contains(&Side::Cuda) {
        builder = builder.cuda(&faulty(Api::Cuda)?);
    }
    let mut shared = rig.with_gl(builder).route(rig.route).build()?.buffer::<u32>(5000)?;
    let mut failures = 0;
    // Seven turns for each position of the fault take it through every ordered pair.
    for (turn, side) in (0..).zip(rig.walk().take(7 * 8)) {
        faults.inject(Call::Any, u64::from(turn / 7), Fault::Fail);
        match read(&mut shared, side) {
            Ok(values) => same(&values, &[turn; 5000], (turn, side))?,
            Err(_) => failures += 1,
        }
        faults.heal();
        same(&read(&mut shared, side)?, &[turn; 5000], (turn, side, "again"))?;
        write(&mut shared, side, &[turn + 1; 5000])?;
    }
    assert!(failures >= 7, "only {failures} hand-offs met their fault");
    // The side that failed to let go can have the memory back.
    for call in 0..8 {
        write(&mut shared, rig.sides[0], &[call; 5000])?;
        faults.inject(Call::Any, call.into(), Fault::Fail);
        drop(shared.gl());
        faults.heal();
        same(&read(&mut shared, rig.sides[0])?, &[call; 5000], (call, "back"))?;
    }
    write(&mut shared, rig.sides[0], &[0; 5000])?;
    faults.inject(Call::Any, 0, Fault::Lose);
    assert!(shared.gl().is_err_and(|error| error.is_device_lost()));
    Ok(())
}
