//! Writes the IR as CUDA C or OpenCL C, after a prelude that spells each dialect's primitives.
//!
//! Each name from Rust gets a suffix, which keeps it clear of C's keywords, built-ins and macros.

mod expression;
mod intrinsics;
mod shortcuts;
mod slices;
mod statement;
mod types;

use std::collections::{BTreeSet, HashMap, HashSet};

use self::statement::FunctionWriter;
use super::ir::{Expansion, Expr, ExprKind, Op, Program, Scalar, Storage, Ty, walk};

pub const PRELUDE: &str = include_str!("prelude.h");

/// The two kinds of C that devices compile.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// CUDA C, for NVRTC.
    Cuda,
    /// OpenCL C 1.2.
    OpenCl,
}

/// What a device has that a program can do without.
#[derive(Debug, Clone, Copy)]
pub struct Features {
    pub atomics64: bool,
    /// Whether it rounds the quotients and square roots of `f32` correctly.
    pub exact_division: bool,
    /// Whether, under CUDA, it is known to give the same bits by `shortcuts.h`.
    pub shortcuts: bool,
}

/// A whole translation unit, and what it needs of a device.
#[derive(Debug)]
pub struct Text {
    pub text: String,
    pub needs_f64: bool,
    pub needs_atomics64: bool,
    /// Whether it computes exactly with `f32`, and does not only move such values.
    pub needs_denormals: bool,
}

/// Writes a program whose views have been lowered. It fails if the program does not pass the validator.
pub fn write(program: &Program, dialect: Dialect, fast: bool, features: Features) -> Result<Text, String> {
    program.validate()?;
    let mut names = Names::default();
    let functions = program.functions.iter().enumerate().map(|(id, function)| match program.entry(id) {
        Some(entry) => entry.symbol.clone(),
        None if function.is_traced() => names.unique(function.name, "_fn"),
        None => format!("tdm_{}", function.name),
    });
    let mut unit = Unit {
        program,
        expansions: program.expansions(),
        dialect,
        fast,
        supplies_division: !fast && !features.exact_division,
        has_shortcuts: dialect == Dialect::Cuda && features.shortcuts && !fast && shortcuts::suit(program),
        functions: functions.collect(),
        names,
        types: HashMap::new(),
        incomplete: HashSet::new(),
        slice_storage: program.slice_storage(),
        slice_functions: HashMap::new(),
        constants: HashSet::new(),
        intrinsics: HashMap::new(),
        declarations: String::new(),
        needs_f64: false,
        needs_atomics64: false,
        has_atomics64: false,
        has_syncs: false,
    };
    let bodies = Vec::from_iter((0..program.functions.len()).map(|id| FunctionWriter::write(&mut unit, id)));
    let Unit { declarations, needs_f64, needs_atomics64, has_atomics64, has_syncs, .. } = unit;
    let mut expressions = program.functions.iter().flat_map(|function| walk::expressions(&function.body));
    let needs_denormals = !fast && expressions.any(computes_with_f32);

    let flags = [
        ("TDM_FAST", fast),
        ("TDM_F64", needs_f64),
        ("TDM_ATOMICS64", has_atomics64 && features.atomics64),
        ("TDM_SYNCS", has_syncs),
    ];
    let mut text =
        String::from_iter(flags.iter().filter(|it| it.1).map(|(flag, _)| format!("#define {flag}\n")));
    text += PRELUDE;
    text += &declarations;
    let mut is_in_rust = false;
    for (function, body) in program.functions.iter().zip(bodies) {
        if std::mem::replace(&mut is_in_rust, function.is_traced()) && !function.is_traced() {
            // Otherwise these lines would be taken for those of the Rust file before them.
            text += &format!("#line {} \"generated\"\n", text.lines().count() + 2);
        }
        text += &body;
    }
    Ok(Text { text, needs_f64, needs_atomics64, needs_denormals })
}

fn computes_with_f32(expr: &Expr) -> bool {
    let ExprKind::Op(op, args) = &expr.kind else { return false };
    !matches!(op, Op::ToBits | Op::FromBits | Op::Slice | Op::Len | Op::Within)
        && args.iter().chain([expr]).any(|it| it.ty == Ty::Scalar(Scalar::Float(32)))
}

/// One translation unit. Types, constants and intrinsics are declared as they are first used.
struct Unit<'a> {
    program: &'a Program,
    expansions: Vec<Expansion>,
    dialect: Dialect,
    fast: bool,
    supplies_division: bool,
    has_shortcuts: bool,
    names: Names,
    functions: Vec<String>,
    types: HashMap<usize, String>,
    /// The types that have a name, for a pointer's sake, but no members yet.
    incomplete: HashSet<usize>,
    slice_storage: HashMap<Ty, BTreeSet<Storage>>,
    /// The name of each, by the rest of its text.
    slice_functions: HashMap<String, String>,
    constants: HashSet<usize>,
    /// By operation, the type of its first operand and the type of its result.
    intrinsics: HashMap<(Op, Ty, Ty), String>,
    declarations: String,
    needs_f64: bool,
    /// Whether it has any atomics of 64 bits that narrower ones cannot stand in for, and any at all.
    needs_atomics64: bool,
    has_atomics64: bool,
    has_syncs: bool,
}

impl Unit<'_> {
    fn choose<T>(&self, cuda: T, opencl: T) -> T {
        if self.dialect == Dialect::Cuda { cuda } else { opencl }
    }
}

/// The names in use in one scope of C.
#[derive(Default)]
struct Names(HashMap<String, usize>);

impl Names {
    /// `wanted` in C's letters, then `suffix`, then a number if that is taken.
    fn unique(&mut self, wanted: &str, suffix: &str) -> String {
        let words =
            wanted.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut name = words.collect::<Vec<_>>().join("_").to_ascii_lowercase();
        if !name.starts_with(|first: char| first.is_ascii_alphabetic()) || name.starts_with("tdm") {
            name.insert(0, 't');
        }
        name.push_str(suffix);
        let uses = self.0.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1);
        if *uses == 1 { name } else { format!("{name}{uses}") }
    }
}
