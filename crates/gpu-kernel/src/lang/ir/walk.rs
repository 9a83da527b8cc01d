//! Visits the statements and expressions of a function.

use super::{Check, Expr, ExprKind, Function, Statement, StatementKind, Variable};

/// Defines a method that lists what something holds, and its twin for changing them.
macro_rules! lists {
    ($(#[$doc:meta])* $shared:ident, $exclusive:ident -> $item:ty, |$this:ident| $list:expr) => {
        $(#[$doc])*
        pub fn $shared(&self) -> Vec<&$item> {
            let $this = self;
            $list
        }

        $(#[$doc])*
        pub fn $exclusive(&mut self) -> Vec<&mut $item> {
            let $this = self;
            $list
        }
    };
}

fn all<T>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    items.into_iter().collect()
}

impl ExprKind {
    /// The expressions that it is made of.
    pub fn parts(&self) -> Vec<&Expr> {
        match self {
            Self::Nothing | Self::Integer | Self::Float(_) | Self::Constant(_) | Self::Variable(_) => vec![],
            Self::Field(whole, _) => vec![whole],
            Self::Element(array, index) => vec![array, index],
            Self::Op(_, args) | Self::Call(_, args) => all(args),
            Self::Select(parts) => all(parts.iter()),
        }
    }

    pub fn parts_mut(&mut self) -> Vec<&mut Expr> {
        match self {
            Self::Nothing | Self::Integer | Self::Float(_) | Self::Constant(_) | Self::Variable(_) => vec![],
            Self::Field(whole, _) => vec![whole],
            Self::Element(array, index) => vec![array, index],
            Self::Op(_, args) | Self::Call(_, args) => all(args),
            Self::Select(parts) => all(parts.iter_mut()),
        }
    }
}

impl StatementKind {
    lists! {
        /// Its own expressions, without those of its blocks.
        exprs, exprs_mut -> Expr, |kind| match kind {
            Self::Declare(_, value) | Self::Return(value) => all(value),
            Self::Store { place, value } => vec![place, value],
            Self::Check(Check::Index { index, len }) => vec![index, len],
            Self::Perform(only)
            | Self::If { condition: only, .. }
            | Self::Check(Check::Divisor(only) | Check::Step(only) | Check::Offset { offset: only, .. }) => vec![only],
            Self::Loop { counter: Some(super::Counter { start, end, .. }), .. } => vec![start, end],
            Self::Loop { counter: None, .. } | Self::Propagate | Self::Break(_) | Self::Continue(_) => vec![],
        }
    }

    lists! {
        /// The blocks directly inside it.
        blocks, blocks_mut -> Vec<Statement>, |kind| match kind {
            Self::If { then, otherwise, .. } => vec![then, otherwise],
            Self::Loop { body, .. } => vec![body],
            _ => vec![],
        }
    }
}

/// Every statement of `block`, at any depth and in no particular order.
pub fn statements(block: &[Statement]) -> impl Iterator<Item = &StatementKind> {
    let mut rest = Vec::from_iter(block);
    std::iter::from_fn(move || {
        let next = &rest.pop()?.kind;
        rest.extend(next.blocks().into_iter().flatten());
        Some(next)
    })
}

/// Every expression of `block`, with its parts, in no particular order.
pub fn expressions(block: &[Statement]) -> impl Iterator<Item = &Expr> {
    let mut rest = Vec::from_iter(statements(block).flat_map(StatementKind::exprs));
    std::iter::from_fn(move || {
        let next = rest.pop()?;
        rest.extend(next.kind.parts());
        Some(next)
    })
}

fn change_statements(block: &mut [Statement], change: &mut dyn FnMut(&mut StatementKind)) {
    for Statement { kind, .. } in block {
        change(kind);
        kind.blocks_mut().into_iter().for_each(|block| change_statements(block, change));
    }
}

impl Expr {
    fn change(&mut self, change: &mut dyn FnMut(&mut Expr)) {
        self.kind.parts_mut().into_iter().for_each(|part| part.change(change));
        change(self);
    }
}

impl Function {
    /// Shows `change` every expression, after its parts.
    pub fn change(&mut self, mut change: impl FnMut(&mut Expr)) {
        change_statements(&mut self.body, &mut |statement| {
            statement.exprs_mut().into_iter().for_each(|expr| expr.change(&mut change));
        });
    }

    /// Makes `parameters` those from the place `at` on, and moves the variables that were there along.
    pub fn insert_parameters(&mut self, at: usize, parameters: Vec<Variable>) {
        let added = parameters.len();
        let renumber = |variable: &mut usize| *variable += if *variable >= at { added } else { 0 };
        self.change(|expr| {
            if let ExprKind::Variable(variable) = &mut expr.kind {
                renumber(variable);
            }
        });
        change_statements(&mut self.body, &mut |statement| match statement {
            StatementKind::Declare(variable, _) => renumber(variable),
            StatementKind::Loop { counter: Some(counter), .. } => renumber(&mut counter.variable),
            _ => {}
        });
        self.variables.splice(at..at, parameters);
        self.parameters += added;
    }

    /// The function that each of its calls is of.
    pub fn calls(&self) -> impl Iterator<Item = usize> {
        expressions(&self.body).filter_map(|expr| match expr.kind {
            ExprKind::Call(callee, _) => Some(callee),
            _ => None,
        })
    }
}
