//! Writes the IR as CUDA C or OpenCL C, to follow `device/prelude.h`.
//!
//! Each name from Rust gets a suffix, which keeps it clear of C's keywords, built-ins and macros.

mod expression;
mod intrinsics;
mod statement;
mod types;

use std::collections::{HashMap, HashSet};

use self::statement::FunctionWriter;
use super::ir::{Expansion, Function, Op, Program, Role, Ty};
use super::trace::{FunctionId, Tracer};
use crate::abi::{Combine, Dialect, ItemSource, Kernel};
use crate::tuning::{SOURCE_STACK_BYTES, USUAL_CONSTANT_BYTES};

/// The number of operations from which an item counts as long.
const COSTLY: usize = 200;

/// The C for one item of `K`.
pub fn source<K: Kernel>(dialect: Dialect) -> ItemSource {
    write(dialect, K::PROFILE.fast, K::define, None)
}

/// The C for one item of `K`, and for merging two results with `C`.
pub fn reduction_source<K: Kernel, C: Combine<K::Output>>(dialect: Dialect) -> ItemSource {
    write(dialect, K::PROFILE.fast, K::define, Some(C::define))
}

type Define = fn(&Tracer) -> FunctionId;

fn write(dialect: Dialect, fast: bool, item: Define, combine: Option<Define>) -> ItemSource {
    let work = || {
        // Tracing folds constants.
        let _mode = gpu_sys::FloatMode::standard();
        write_here(dialect, fast, item, combine)
    };
    let thread = std::thread::Builder::new().name("tandem-source".into()).stack_size(SOURCE_STACK_BYTES);
    std::thread::scope(|scope| match thread.spawn_scoped(scope, work) {
        Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
        Err(_) => work(),
    })
}

fn write_here(dialect: Dialect, fast: bool, item: Define, combine: Option<Define>) -> ItemSource {
    let tracer = Tracer::new(fast);
    let (item, combine) = (item(&tracer).0, combine.map(|define| define(&tracer).0));
    let mut program = tracer.into_program();
    let invalid =
        || Some(format!("its code is invalid, which is a bug in Tandem: {}", program.validate().err()?));
    if let Some(problem) = program.problem.clone().or_else(invalid) {
        return ItemSource {
            text: format!("#error {problem:?}\n"),
            problem: Some(problem),
            ..Default::default()
        };
    }
    let (roots, parameters) =
        (Vec::from_iter(combine.into_iter().chain([item])), program.functions[item].parameters);
    // The compiler keeps literals of its own in constant memory.
    let tables = program.take_tables(&roots, USUAL_CONSTANT_BYTES / 2);
    program.functions.iter_mut().for_each(Function::limit_nesting);
    let expansions = program.expansions();
    let bytes = |of: fn(&Expansion) -> usize| {
        roots.iter().map(|&id| of(&expansions[id])).fold(0, usize::saturating_add)
    };
    let mut names = Names::default();
    let functions = program.functions.iter().map(|function| names.unique(function.name, "_fn")).collect();
    let mut unit = Unit {
        program: &program,
        expansions: &expansions,
        dialect,
        fast,
        names,
        functions,
        entries: [Some(item), combine],
        types: HashMap::new(),
        constants: HashSet::new(),
        intrinsics: HashMap::new(),
        declarations: String::from("typedef u8 boolean;\n"),
        needs_f64: false,
    };
    let bodies: String =
        (0..program.functions.len()).map(|id| FunctionWriter::write(&mut unit, id)).collect();
    let function = &program.functions[item];
    let parameters = function.variables[..parameters].iter();
    let parameter_bytes = parameters
        .clone()
        .map(|it| match (it.role, it.ty.layout(&program.aggregates).0) {
            (Role::Local, size) => size,
            (Role::Window { .. }, size) => size,
            _ => 0,
        })
        .collect();
    let params =
        parameters.map(|it| if it.role == Role::Index { String::new() } else { unit.ty(it.ty) }).collect();
    let output = (function.output != Ty::Unit).then(|| unit.ty(function.output));
    let tables = tables.into_iter().map(|(ty, bytes)| (unit.ty(ty), bytes)).collect();
    ItemSource {
        text: format!("{}{bodies}#line 1 \"entry points\"\n", unit.declarations),
        item: unit.functions[item].clone(),
        params,
        output,
        combine: combine.map(|id| unit.functions[id].clone()),
        can_fail: function.can_fail,
        combine_can_fail: combine.is_some_and(|id| program.functions[id].can_fail),
        costly: function.cost >= COSTLY,
        private_bytes: [bytes(|it| it.least_bytes), bytes(|it| it.most_bytes)],
        parameter_bytes,
        tables,
        problem: None,
        needs_f64: unit.needs_f64,
        fast,
    }
}

/// One translation unit. Types, constants and intrinsics are declared as they are first used.
struct Unit<'a> {
    program: &'a Program,
    expansions: &'a [Expansion],
    dialect: Dialect,
    fast: bool,
    names: Names,
    functions: Vec<String>,
    /// The functions that the entry points call, which take a fault even if they cannot fail.
    entries: [Option<usize>; 2],
    types: HashMap<usize, String>,
    constants: HashSet<usize>,
    /// By operation, the type of its first operand and the type of its result.
    intrinsics: HashMap<(Op, Ty, Ty), String>,
    declarations: String,
    needs_f64: bool,
}

impl Unit<'_> {
    fn takes_fault(&self, function: usize) -> bool {
        self.program.functions[function].can_fail || self.entries.contains(&Some(function))
    }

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
