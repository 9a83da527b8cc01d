//! Forgotten guards, any order of dropping, and nothing left behind.

use std::any::Any;
use std::mem::forget;
use std::path::PathBuf;

use gpu_interop::glow::{self, HasContext};
use gpu_interop::{Bridge, Format};
use gpu_mem::raw::NativeContext;
use gpu_sys::gl::Binding;
use testkit::{Api, Need, Result, Suite};

use crate::rig::{Rig, Side, same};
use crate::steps::{guard, name, read, write};
use crate::textures;

pub fn register(suite: &mut Suite, rig: Rig) {
    rig.test(suite, "lifetimes::the_next_guard_ends_a_forgotten_one", the_next_guard_ends_a_forgotten_one);
    rig.test(suite, "lifetimes::any_drop_order", any_drop_order);
    rig.test(suite, "lifetimes::nothing_leaks", nothing_leaks).needs(Need::Unchecked).alone();
}

#[expect(clippy::forget_non_drop, reason = "forgetting must stay harmless if the guards gain destructors")]
fn the_next_guard_ends_a_forgotten_one(rig: Rig) -> Result {
    let mut shared = rig.bridge()?.buffer::<u32>(999)?;
    for (turn, side) in (0..).zip(rig.walk().take(14)) {
        same(&read(&mut shared, side)?, &[turn; 999], (turn, side))?;
        assert_eq!(Binding::current(), None);
        if side == Side::Gl {
            let mut guard = shared.gl()?;
            guard.write(&[turn + 1; 999])?;
            forget(guard);
            assert!(Binding::current().is_some());
        } else {
            let mut guard = guard(&mut shared, side)?;
            guard.fill(turn + 1)?;
            forget(guard);
        }
    }
    forget(shared.gl()?);
    drop(shared);
    assert_eq!(Binding::current(), None);
    Ok(())
}

fn any_drop_order(rig: Rig) -> Result {
    let mut random = fastrand::Rng::with_seed(4);
    for holder in rig.walk().take(4) {
        let bridge = rig.bridge()?;
        let (mut buffer, mut texture) = (bridge.buffer::<u8>(64)?, bridge.texture(8, 8, Format::R8)?);
        let mut survivor = bridge.buffer::<u8>(64)?;
        let device = guard(&mut buffer, rig.sides[0])?.device().clone();
        write(&mut buffer, holder, &[1; 64])?;
        write(&mut survivor, holder, &[2; 64])?;
        textures::write(&mut texture, holder, &[3; 64])?;
        let mut all: [Box<dyn Any>; 4] =
            [Box::new(bridge.gl()?), Box::new(bridge), Box::new(buffer), Box::new(texture)];
        random.shuffle(&mut all);
        drop(all);
        assert_eq!(Binding::current(), None);
        rig.sides.iter().try_for_each(|&side| same(&read(&mut survivor, side)?, &[2; 64], (holder, side)))?;
        drop(survivor);
        same(&device.upload(&[4u8; 64])?.to_vec()?, &[4; 64], "a device that outlived its bridge")?;
    }
    Ok(())
}

/// Makes, uses and drops a buffer and a texture of 16 MiB each on a GPU, and checks that GL has lost them.
fn cycle(rig: Rig, bridge: &Bridge) -> Result {
    let edge = if rig.nvidia { 2048 } else { 64 };
    let (mut buffer, mut texture) =
        (bridge.buffer::<u32>(edge * edge)?, bridge.texture(edge, edge, Format::Rgba8)?);
    let names = (name(buffer.gl()?.name()), name(texture.gl()?.name()));
    for &side in rig.sides.iter().filter(|&&side| side != Side::Gl) {
        guard(&mut buffer, side)?.fill(1)?;
        textures::read(&mut texture, side)?;
    }
    drop((buffer, texture));
    let current = bridge.gl()?;
    // SAFETY: the context is current.
    assert!(unsafe {
        !current.glow().is_buffer(glow::NativeBuffer(names.0))
            && !current.glow().is_texture(glow::NativeTexture(names.1))
    });
    Ok(())
}

/// What the open descriptors refer to.
fn descriptors() -> Result<Vec<PathBuf>> {
    Ok(std::fs::read_dir("/proc/self/fd")?.filter_map(|entry| entry.ok()?.path().read_link().ok()).collect())
}

/// A leak shows in every round. What a driver sets up once does not.
fn nothing_leaks(rig: Rig) -> Result {
    let gpu = rig.nvidia.then(|| rig.device(Api::Cuda)).transpose()?;
    let after = |bridges: usize| -> Result<(Vec<PathBuf>, u64)> {
        for _ in 0..bridges {
            let bridge = rig.bridge()?;
            (0..3).try_for_each(|_| cycle(rig, &bridge))?;
            let outliving = guard(&mut bridge.buffer::<u8>(1)?, rig.sides[0])?.device().clone();
            drop((bridge, outliving));
        }
        let free = match gpu.as_ref().map(|gpu| gpu.native()) {
            Some(NativeContext::Cuda(context)) => context.free_memory()?,
            _ => 0,
        };
        Ok((descriptors()?, free >> 20))
    };
    let mut before = after(1)?;
    for round in 1..=5 {
        let now = after(2)?;
        if now.0.len() == before.0.len() && now.1.abs_diff(before.1) < 16 {
            return Ok(());
        }
        let (counts, new) = ((before.0.len(), now.0.len()), now.0.get(before.0.len()..));
        eprintln!(
            "round {round}: free MiB {} to {}, descriptors {counts:?}, the last {new:?}",
            before.1, now.1
        );
        before = now;
    }
    Err("no round of two bridges left the descriptors and the GPU's free memory as they were".into())
}
