//! A traced program, while the library adds its own functions to it.

use std::collections::HashMap;

use super::layout::{Header, Layout, Position};
use crate::lang::ir::build::{BOOL, Builder, Callee, Record, Term, U32, U64};
use crate::lang::ir::{Expr, Op, Program, Ty};

#[derive(Debug)]
pub(crate) struct Module {
    pub program: Program,
    pub layout: Layout,
    /// Whether the parameters that ask for room in work-group memory have it.
    pub has_local_room: bool,
    /// Whether all rows are staged there.
    pub has_staged_rows: bool,
    /// Whether anything asks an `Index` for the job's extent.
    pub needs_extent: bool,
    built: HashMap<&'static str, Callee>,
}

impl Module {
    pub fn new(program: Program, layout: Layout, has_local_room: bool) -> Self {
        let needs_extent = program.functions.iter().any(|it| it.uses(&[Op::Width, Op::Height, Op::Depth]));
        Self { program, layout, has_local_room, has_staged_rows: false, needs_extent, built: HashMap::new() }
    }

    /// The function called `name`, which `build` fills in if this is its first use.
    pub fn function(
        &mut self,
        name: &'static str,
        output: Ty,
        build: impl FnOnce(&mut Self, &mut Builder),
    ) -> Callee {
        if let Some(&known) = self.built.get(name) {
            return known;
        }
        let mut code = Builder::new(name, output);
        build(self, &mut code);
        let callee = code.finish(&mut self.program);
        self.built.insert(name, callee);
        callee
    }

    /// The next parameter of `code`, which is an `R`.
    pub fn parameter<R: Record>(&mut self, code: &mut Builder, name: &'static str) -> R::Fields {
        R::fields(code.value(name, self.program.record::<R>()))
    }

    /// `(Header, Position, right: u32, down: u32, radius: u64) -> bool`: whether the box from that position to so much
    /// further lies at least `radius` from every edge.
    pub fn is_inside(&mut self) -> Callee {
        self.function("is_inside", BOOL, |module, code| {
            let (launch, at) =
                (module.parameter::<Header>(code, "launch"), module.parameter::<Position>(code, "at"));
            let [right, down] = ["right", "down"].map(|name| code.value(name, U32));
            let radius = code.value("radius", U64);
            let mut inside = if module.layout.axes[0] { Expr::flag(true) } else { right.is(0) };
            let axes = [
                (at.x, right.cast(U64), launch.width),
                (at.y, down.cast(U64), launch.height),
                (at.z, 0.of(U64), launch.depth),
            ];
            for ((from, reach, len), _) in
                axes.into_iter().zip(module.layout.window_axes).filter(|(_, is_there)| *is_there)
            {
                inside = inside.and(from.at_least(&radius).and((from + reach + &radius).below(len)));
            }
            code.give(inside);
        })
    }

    /// `(Header, offset: u32) -> Position`.
    pub fn position(&mut self) -> Callee {
        let ty = self.program.record::<Position>();
        self.function("position", ty, |module, code| {
            let (launch, offset) = (module.parameter::<Header>(code, "launch"), code.value("offset", U32));
            let at = Position::fields(code.zeroed("at", ty));
            module.layout.locate(code, &launch, &offset, &at);
            code.give(at.whole);
        })
    }
}
