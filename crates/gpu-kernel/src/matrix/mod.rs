//! The tasks that multiply and transpose matrices.

mod blocked;
mod product;
mod transposition;

use std::ops::Range;

use gpu_mem::raw::Span;

pub(crate) use self::product::Product;
pub(crate) use self::transposition::Transposition;
use crate::args::{Args, DeviceView, HostView};
use crate::error::Error;
use crate::lang::c::PRELUDE;
use crate::program::Source;

fn source(text: &str) -> Source {
    let text = [PRELUDE, text].concat();
    Source::new().cuda(text.clone()).opencl(text).opencl_option("-w")
}

/// The footprint of some items in an operand, which is only valid if the views hold it.
fn on_host<T>(args: &Args<'_>, at: usize, items: Range<usize>, views: &[HostView]) -> *mut [T] {
    let (footprint, view) = (args.footprint(at, items), views[at]);
    let start = match footprint.count {
        0 => std::ptr::dangling_mut(),
        _ => view.ptr.cast::<T>().wrapping_add(footprint.first - view.first),
    };
    std::ptr::slice_from_raw_parts_mut(start, footprint.count)
}

fn on_device(args: &Args<'_>, at: usize, items: Range<usize>, views: &[DeviceView]) -> Result<Span, Error> {
    Ok(views[at].part(&args.operands[at], args.footprint(at, items))?.0)
}
