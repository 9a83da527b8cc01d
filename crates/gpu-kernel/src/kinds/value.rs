//! `x: T`: a value that all items share.

use super::kind::{Argument, Declared, Kind, Launch, Source};
use crate::abi::HostArg;
use crate::args::{Args, HostView, Param};
use crate::entry::{Arguments, Entry};
use crate::error::Error;
use crate::lang::{At, Bytes};
use crate::program::RawArg;

impl Args<'_> {
    /// `x: T`.
    pub fn value<T: Bytes<How>, How>(&mut self, value: T) {
        let start = self.values.len();
        // Any padding stays zero, so that equal values have equal bytes.
        self.values.resize(start + size_of::<T>(), 0);
        value.write(&mut self.values[start..]);
        self.params.push(Param::Value { start: start as u32, len: size_of::<T>() as u32 });
    }
}

pub(super) struct ValueKind;

fn bytes(arg: Argument<'_>) -> &[u8] {
    arg.args.bytes(arg.param).expect("this kind is that of values")
}

impl Kind for ValueKind {
    #[inline]
    fn on_host(&self, arg: Argument<'_>, _: &[HostView], host: &mut HostArg) {
        host.ptr = bytes(arg).as_ptr().cast_mut();
    }

    #[inline]
    fn pass<'t>(&self, arg: Argument<'t>, launch: &mut Launch<'t, '_>) -> Result<(), Error> {
        launch.passed.push(RawArg::bytes(bytes(arg)));
        Ok(())
    }

    fn declare(&self, entry: &mut Entry<'_>, param: Declared<'_>) -> Arguments {
        let value = entry.code.value(param.name, param.element);
        Box::new(move |_| vec![value.clone()])
    }
}

/// `x: T`.
#[derive(Debug, Clone, Copy)]
pub struct Same<T>(T);

impl<T: Copy> Same<T> {
    /// Reads the value.
    #[inline(always)]
    pub unsafe fn new(source: Source) -> Self {
        // SAFETY: a value argument points at the bytes of a `T`.
        Self(unsafe { source.arg.ptr.cast::<T>().read_unaligned() })
    }

    /// The value.
    #[inline(always)]
    pub fn get(self, _: At) -> T {
        self.0
    }
}
