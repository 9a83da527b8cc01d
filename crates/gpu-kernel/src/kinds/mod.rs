//! The kinds of parameter. Each file has all of one kind: how a call passes it, its checks and footprint, its view on
//! the CPU, what a launch passes for it, and its device code.
//!
//! A new kind is a variant of [`Access`], a file here with its lines in this one, a row in the macros' table of views,
//! and the export of its type.

#![allow(clippy::missing_safety_doc, reason = "`views` says it once for all")]

mod bins;
mod index;
mod kind;
mod link;
mod own;
mod row;
mod share;
mod table;
mod total;
mod value;
mod window;

use std::ops::Range;

pub(crate) use self::kind::{Argument, Declared, Kind, Launch};
pub use self::own::PerItem;
pub(crate) use self::own::declare_elements;
use crate::abi::HostArg;
use crate::access::Access;
use crate::args::{Footprint, HostView, Name, Operand};
use crate::entry::{Arguments, Entry, Module};
use crate::error::Error;
use crate::lang::ir::{Expr, Op, Role, Ty};
use crate::shape::Shape;

/// What turns an argument in host memory into the parameter of one item.
///
/// # Safety
///
/// Every function of these takes the promises of [`Kernel::run`](crate::Kernel): the argument is of the view's kind
/// and element type, `at` is one of that call's items, and no result outlives the call.
pub mod views {
    pub use super::bins::Counters;
    pub use super::index::Positions;
    pub use super::kind::Source;
    pub use super::own::Own;
    pub use super::row::{RowList, RowListMut};
    pub use super::table::Table;
    pub use super::value::Same;
    pub use super::window::Windows;
}

/// Evaluates `$body` with `$kind` as the kind of `$access`.
macro_rules! with_kind {
    ($access:expr, $kind:ident => $body:expr) => {
        with_kind!($access, $kind => $body;
            Access::Value => value::ValueKind,
            Access::Index => index::IndexKind,
            Access::Link(_) => link::LinkKind,
            Access::Own => own::OwnKind,
            Access::Whole => table::TableKind,
            Access::Window { .. } => window::WindowKind,
            Access::Row => row::RowKind,
            Access::Ragged { .. } => row::RaggedKind,
            Access::Offsets => row::OffsetsKind,
            Access::Bins(rule) => bins::BinsKind(*rule),
            Access::Share => share::ShareKind,
            Access::Total => total::TotalKind,
        )
    };
    ($access:expr, $kind:ident => $body:expr; $($variant:pat => $its:expr,)*) => {
        match $access {
            $($variant => {
                let $kind = $its;
                $body
            })*
        }
    };
}

/// A `match` and not a table of functions, so that the short answers are inlined into the path of small jobs.
macro_rules! forward {
    ($(fn $method:ident $(<$lifetime:lifetime>)? ($($name:ident: $ty:ty),*) -> $output:ty;)*) => {$(
        #[inline]
        fn $method $(<$lifetime>)? (&self, $($name: $ty),*) -> $output {
            with_kind!(self, kind => kind.$method($($name),*))
        }
    )*};
}

impl Kind for Access {
    forward! {
        fn is_placed() -> bool;
        fn shape(operand: &Operand) -> Option<Shape>;
        fn check(arg: Argument<'_>, origin: &Name) -> Result<(), String>;
        fn footprint(arg: Argument<'_>, items: Range<usize>) -> Footprint;
        fn on_host(arg: Argument<'_>, views: &[HostView], host: &mut HostArg) -> ();
        fn local_room(operand: &Operand) -> usize;
        fn pass<'t>(arg: Argument<'t>, launch: &mut Launch<'t, '_>) -> Result<(), Error>;
        fn declare(entry: &mut Entry<'_>, param: Declared<'_>) -> Arguments;
        fn parts(module: &mut Module, element: Ty, writes: bool) -> Vec<(&'static str, Ty, Role)>;
        fn lower(module: &mut Module, op: Op, parts: &[Expr], args: &[Expr]) -> Expr;
    }
}
