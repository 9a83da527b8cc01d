//! Handing one allocation from API to API.
//!
//! The holder is recorded here and not in a guard, and it gives the memory up only when another API asks or
//! the allocation is dropped. So a forgotten guard skips nothing, and repeated guards of one API cost nothing.
//! Giving up waits for the holder's work, which is all the synchronisation that the zero-copy routes need.

use std::rc::Rc;

use gpu_sys::sharing::Shape;

use crate::view::View;
use crate::{CurrentGl, Error, Result, Routing, gl};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Cuda,
    OpenCl,
    Gl,
}

impl Side {
    /// In the order in which they are best copied from.
    const ALL: [Self; 3] = [Self::Cuda, Self::OpenCl, Self::Gl];

    fn name(self) -> &'static str {
        ["CUDA", "OpenCL", "OpenGL"][self as usize]
    }
}

/// Each API's object, and which of them is in use.
#[derive(Debug)]
pub(crate) struct Parts {
    pub(crate) shape: Shape,
    /// Whether the objects are all the same memory.
    zero_copy: bool,
    holder: Option<Side>,
    /// Whether the holder has begun to let go, and so must acquire the memory anew before it uses it.
    leaving: bool,
    // Each of these may lie in the ones after it, so they are dropped in this order.
    pub(crate) opencl: Option<View>,
    pub(crate) cuda: Option<View>,
    pub(crate) gl: Option<Rc<gl::Object>>,
    pub(crate) exported: Option<std::sync::Arc<dyn std::fmt::Debug + Send + Sync>>,
}

impl Parts {
    pub(crate) fn new(shape: Shape, zero_copy: bool) -> Self {
        Self {
            shape,
            zero_copy,
            holder: None,
            leaving: false,
            opencl: None,
            cuda: None,
            gl: None,
            exported: None,
        }
    }

    pub(crate) fn with_gl(mut self, object: Option<Rc<gl::Object>>) -> Self {
        self.gl = object;
        self
    }

    fn has(&self, side: Side) -> bool {
        [self.cuda.is_some(), self.opencl.is_some(), self.gl.is_some()][side as usize]
    }

    fn view(&mut self, side: Side) -> Result<&mut View> {
        let view = if side == Side::Cuda { &mut self.cuda } else { &mut self.opencl };
        view.as_mut().ok_or(Error::NotInBridge(side.name()))
    }

    pub(crate) fn object(&self) -> Result<&Rc<gl::Object>> {
        self.gl.as_ref().ok_or(Error::NotInBridge(Side::Gl.name()))
    }

    /// Makes `next` the holder. If the last holder fails to let go, it stays the holder and is asked again.
    fn hand_to(&mut self, next: Option<Side>) -> Result<()> {
        if self.holder == next && !self.leaving {
            return Ok(());
        }
        // Drivers order their use of a GL object against the current context.
        let wrapped = self.gl.clone().filter(|_| self.zero_copy && self.exported.is_none());
        let _current = wrapped.as_ref().map(|object| object.context.enter()).transpose()?;
        self.leaving = true;
        match self.holder {
            Some(Side::Gl) => self.object()?.context.settle(self.zero_copy)?,
            Some(side) if self.zero_copy => self.view(side)?.release()?,
            _ => {}
        }
        (self.holder, self.leaving) = (None, false);
        if let Some(side @ (Side::Cuda | Side::OpenCl)) = next {
            self.view(side)?.acquire()?;
        }
        self.holder = next;
        Ok(())
    }

    fn copy(&mut self, from: Side, to: Side) -> Result<()> {
        let bytes = self.shape.bytes();
        if from == Side::Gl {
            let object = self.object()?.clone();
            return self
                .view(to)?
                .overwrite(|rows| object.read(bytes, |at, chunk| Ok(rows.slice_mut(at)?.write(chunk)?)));
        }
        let source = self.view(from)?.rows()?;
        match to {
            Side::Gl => self.object()?.write(bytes, |at, chunk| Ok(source.slice(at)?.read(chunk)?)),
            _ => self.view(to)?.overwrite(|rows| Ok(rows.write(&source)?)),
        }
    }

    /// Requires every API to find the same texels in an imported image. Each picks its tiling by itself, and
    /// no specification says that they pick the same.
    #[cfg(feature = "cudarc")]
    pub(crate) fn check_tiling(&mut self) -> Result<()> {
        // Bytes from 1 to 61 make ordinary floats, which no API alters.
        let mark = |at: usize| ((at as u32).wrapping_mul(0x9E37_79B9) >> 16) % 61 + 1;
        let pattern: Vec<u8> = (0..self.shape.bytes()).map(|at| mark(at) as u8).collect();
        let writer = if self.cuda.is_some() { Side::Cuda } else { Side::OpenCl };
        self.hand_to(Some(writer))?;
        self.view(writer)?.overwrite(|rows| Ok(rows.write(&pattern)?))?;
        for reader in [Side::OpenCl, Side::Gl] {
            if reader == writer || !self.has(reader) {
                continue;
            }
            self.hand_to(Some(reader))?;
            let seen = if reader == Side::Gl {
                self.object()?.to_vec(pattern.len())?
            } else {
                self.view(reader)?.rows()?.to_vec()?
            };
            if seen != pattern {
                let (writer, reader) = (writer.name(), reader.name());
                return Err(Error::Invalid(format!("{writer} and {reader} tile {} differently", self.shape)));
            }
        }
        self.hand_to(Some(writer))?;
        self.view(writer)?.overwrite(|rows| Ok(rows.fill(0)?))
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        let _ = self.hand_to(None);
        // CUDA and OpenCL let go of a GL object while its context is current.
        let _current = self.gl.as_ref().map(|object| object.context.enter());
        (self.opencl, self.cuda) = (None, None);
    }
}

/// What a shared buffer and a shared texture have in common.
#[derive(Debug)]
pub(crate) struct Allocation {
    pub(crate) routing: Routing,
    /// The context's turn, while a GL guard lives or after one was forgotten.
    pub(crate) current: Option<CurrentGl>,
    /// Whether the holder may have written since it got the memory.
    pub(crate) changed: bool,
    /// Which sides had the latest contents when the holder got the memory.
    fresh: [bool; 3],
    pub(crate) staged_bytes: u64,
    pub(crate) parts: Parts,
}

impl Allocation {
    /// The sides must have equal contents, unless `written` names the one that has the real ones.
    pub(crate) fn new(routing: Routing, mut parts: Parts, written: Option<Side>) -> Self {
        parts.holder = written.or(parts.holder);
        Self { routing, current: None, changed: written.is_some(), fresh: [true; 3], staged_bytes: 0, parts }
    }

    /// Gives `side` the memory, with the latest contents. After a failure they are still where they were.
    fn take(&mut self, side: Side) -> Result<()> {
        self.current = None;
        if !self.parts.has(side) {
            return Err(Error::NotInBridge(side.name()));
        }
        if std::mem::take(&mut self.changed) && !self.parts.zero_copy {
            self.fresh = Side::ALL.map(|side| Some(side) == self.parts.holder);
        }
        self.parts.hand_to(Some(side))?;
        let source = Side::ALL.into_iter().find(|&other| self.fresh[other as usize] && self.parts.has(other));
        if let Some(source) = source.filter(|_| !self.fresh[side as usize]) {
            self.parts.copy(source, side)?;
            self.fresh[side as usize] = true;
            self.staged_bytes += self.parts.shape.bytes() as u64;
        }
        Ok(())
    }

    /// Gives CUDA or OpenCL the memory, with the flag that its guard must set before it writes.
    pub(crate) fn take_view(&mut self, side: Side) -> Result<(&mut View, &mut bool)> {
        self.take(side)?;
        Ok((self.parts.view(side)?, &mut self.changed))
    }

    /// Gives GL the memory and makes its context current.
    pub(crate) fn take_gl(&mut self, writes: bool) -> Result<()> {
        self.take(Side::Gl)?;
        self.current = Some(CurrentGl::new(&self.parts.object()?.context)?);
        self.changed = writes;
        Ok(())
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if self.parts.gl.as_ref().is_some_and(|object| object.lent) {
            let _ = self.take(Side::Gl);
        }
    }
}
