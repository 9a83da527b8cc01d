//! `at: Index`: the item's position, for which the caller passes nothing.

use super::kind::{Argument, Declared, Kind, Launch, Source};
use crate::abi::HostArg;
use crate::args::{Args, HostView, Param};
use crate::entry::{Arguments, Entry, HeaderFields, Module, Position};
use crate::error::Error;
use crate::lang::ir::build::{Record, U64};
use crate::lang::ir::{Expr, Op, Role, Ty};
use crate::lang::{At, Index};

impl Args<'_> {
    /// `at: Index`.
    pub fn index(&mut self) {
        self.params.push(Param::Index);
    }
}

pub(super) struct IndexKind;

impl Kind for IndexKind {
    fn is_placed(&self) -> bool {
        true
    }

    fn on_host(&self, _: Argument<'_>, _: &[HostView], _: &mut HostArg) {}

    fn pass<'t>(&self, _: Argument<'t>, _: &mut Launch<'t, '_>) -> Result<(), Error> {
        Ok(())
    }

    fn declare(&self, entry: &mut Entry<'_>, _: Declared<'_>) -> Arguments {
        let HeaderFields { width, height, depth, .. } = entry.launch.clone();
        let extent = if entry.module.needs_extent { vec![width, height, depth] } else { Vec::new() };
        Box::new(move |item| [item.position()].into_iter().chain(extent.clone()).collect())
    }

    fn parts(&self, module: &mut Module, _: Ty, _: bool) -> Vec<(&'static str, Ty, Role)> {
        let mut parts = vec![("", module.program.record::<Position>(), Role::Local)];
        if module.needs_extent {
            parts.extend(["width", "height", "depth"].map(|name| (name, U64, Role::Local)));
        }
        parts
    }

    fn lower(&self, _: &mut Module, op: Op, parts: &[Expr], _: &[Expr]) -> Expr {
        let at = Position::fields(parts[0].clone());
        match op {
            Op::X => at.x,
            Op::Y => at.y,
            Op::Z => at.z,
            Op::Width => parts[1].clone(),
            Op::Height => parts[2].clone(),
            Op::Depth => parts[3].clone(),
            _ => at.flat,
        }
    }
}

/// `at: Index`.
#[derive(Debug, Clone, Copy)]
pub struct Positions;

impl Positions {
    /// There is no argument to read.
    #[inline(always)]
    pub fn new(_: Source) -> Self {
        Self
    }

    /// The item's position.
    #[inline(always)]
    pub fn get(self, at: At) -> Index {
        at.index()
    }
}
