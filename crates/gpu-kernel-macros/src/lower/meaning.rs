//! What a name can stand for while a function is lowered. Closures and iterators never get into the tree as values.

#![allow(clippy::large_enum_variant, reason = "there are few of them, and they are short-lived")]

use std::cell::RefCell;
use std::rc::Rc;

use proc_macro2::{Span, TokenStream};
use syn::Ident;

use super::sequence::Sequence;
use crate::tree::{Expr, LoopId, VarId, WitnessId};

/// What a name that the function itself declares stands for.
#[derive(Clone)]
pub(super) enum Meaning {
    Variable(VarId),
    /// A name in an arm's pattern. The variable has the value of the constant of that name, if there is one.
    Matched(VarId),
    /// It is replaced by this wherever it is used: a reference into a constant, which is read where it is; a `&mut`; or
    /// a tuple that holds one.
    Borrowed(Expr),
    Closure(Callable),
    /// It is there until it is used, which it can be only where that happens once.
    Iterator(Rc<RefCell<Option<Iter>>>, Repetition),
    Constant,
    Static,
}

/// The innermost loop and closure around some code.
pub(super) type Repetition = [Option<LoopId>; 2];

/// A `const` or a `static` of one of the blocks around.
#[derive(Clone)]
pub(super) struct Declared {
    pub(super) name: Ident,
    pub(super) tokens: TokenStream,
}

/// What can be called.
#[derive(Clone)]
pub(super) enum Callable {
    Closure(Rc<Closure>),
    /// A parameter of the function.
    Parameter(VarId),
    /// A helper, an associated function, or a variant or a struct with numbered fields.
    Path(syn::ExprPath),
}

/// What is done with a closure.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Use {
    /// It is called, or passed by reference.
    Borrowed,
    Passed,
    /// It is given a name, and may then be used many times.
    Named,
}

#[derive(Clone)]
pub(super) struct Closure {
    pub(super) syntax: syn::ExprClosure,
    /// What could be named where it was written.
    pub(super) scope: Vec<(Ident, Meaning)>,
    pub(super) items: Vec<Vec<Declared>>,
    /// The variables that it has moved in, and may change.
    pub(super) owned: Vec<VarId>,
    /// If it may be called more than once: a witness for each parameter and one for the result, so that all its copies
    /// have the same types.
    pub(super) witnesses: Option<Vec<WitnessId>>,
}

pub(super) enum Operand {
    Value(Expr),
    Iterator(Iter),
}

#[derive(Clone)]
pub(super) struct Iter {
    pub(super) source: Source,
    /// The adapters from the first that has a closure.
    pub(super) stages: Vec<Stage>,
    pub(super) span: Span,
}

#[derive(Clone)]
pub(super) enum Source {
    /// Its start, its end, and whether that is included.
    Range(Expr, Expr, bool),
    Sequence(Sequence),
}

/// What is done to each item in turn. An `Expr` is a variable.
#[derive(Clone)]
pub(super) enum Stage {
    Map(Callable),
    Filter(Callable),
    FilterMap(Callable),
    TakeWhile(Callable),
    Enumerate(Expr),
    /// How many are still to be taken.
    Take(Expr),
    /// How many are still to be left out, and what that becomes after each that is not.
    Skip(Expr, Expr),
    /// The other iterator, and the number of its next item.
    Zip(Sequence, Vec<Stage>, Expr),
}
