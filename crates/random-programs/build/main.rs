//! Writes the random programs. `PROGRAM_SEEDS=100..200` chooses others than the usual ones.

mod code;
mod expression;
mod scope;
mod statement;

use std::path::Path;

use code::Code;
use scope::{Helper, RECORD, Scope};

/// A kernel parameter: its name, its type in the kernel and in the twin, and what the job, `item` and the twin are
/// given for it, in terms of `data` and the item `i`.
struct Parameter(&'static str, [&'static str; 2], [&'static str; 3]);

const PARAMETERS: [Parameter; 10] = [
    Parameter("input", ["&Record"; 2], ["&data.inputs", "&data.inputs[i]", "&data.inputs[i]"]),
    Parameter("live", ["&u8"; 2], ["&data.live", "&data.live[i]", "&data.live[i]"]),
    Parameter(
        "state",
        ["&mut Record"; 2],
        ["&mut data.states", "&mut data.states[i]", "&mut data.states[i]"],
    ),
    Parameter("shared", ["Record"; 2], ["data.inputs[1]"; 3]),
    Parameter("table", ["&[f32]"; 2], ["&data.table"; 3]),
    Parameter("at", ["Index", "Position"], ["", "Index::new(SHAPE, position(i))", "Position(i)"]),
    Parameter(
        "row",
        ["Row<u16>", "&[u16]"],
        ["&data.rows", "Row::new(&data.rows[row(i)])", "&data.rows[row(i)]"],
    ),
    Parameter(
        "out",
        ["RowMut<i64>", "&mut [i64]"],
        ["&mut data.outs", "RowMut::new(&mut data.outs[row(i)])", "&mut data.outs[row(i)]"],
    ),
    Parameter(
        "cells",
        ["Window<i32, 1>", "Neighbours"],
        [
            "&data.cells",
            "Window::new(&data.cells, SHAPE, position(i))",
            "Neighbours(&data.cells, Position(i))",
        ],
    ),
    Parameter(
        "bins",
        ["Bins<u32>", "&mut [u32]"],
        ["&mut data.bins", "Bins::new(&mut data.bins)", "&mut data.bins"],
    ),
];

fn helper(scope: &mut Scope, name: String) -> Code {
    let parameters: Vec<_> = (0..scope.rng.usize(1..=3)).map(|_| scope.any_type()).collect();
    let (lends, result) = (scope.one_in(2).then(|| scope.number_type()), scope.any_type());
    scope.result = Some(result);
    let code = scope.nested(|scope| {
        let mut list = String::new();
        for (i, ty) in parameters.iter().enumerate() {
            scope.declare_scalar(&format!("p{i}"), ty, true);
            list += &format!("mut p{i}: {ty}, ");
        }
        if let Some(ty) = lends {
            scope.declare("lent", true, &[("(*$)", ty, None)]);
            list += &format!("lent: &mut {ty}");
        }
        Code::differing(
            &format!("#[kernel_fn]\nfn {name}({list}) -> ({result}, u64) {{\nlet mut hash = 1u64;\n$0\n}}"),
            &format!("fn {name}({list}) -> Result<({result}, u64), Cause> {{\nlet mut hash = 1u64;\n$0\n}}"),
            &[scope.block(2, 1, Scope::outcome)],
        )
    });
    scope.helpers.push(Helper { name, parameters, lends, result });
    code
}

fn declare(scope: &mut Scope, name: &'static str) {
    scope.parameters.push(name);
    match name {
        "input" | "shared" | "state" => scope.declare(name, name == "state", &RECORD),
        "table" => scope.declare(name, false, &[("$", "f32", Some(32)), ("$.len()", "usize", None)]),
        "row" => scope.declare(name, false, &[("$", "u16", Some(3)), ("$.len()", "usize", None)]),
        "out" => scope.declare(name, true, &[("$", "i64", Some(3))]),
        "at" => scope.declare(name, false, &["$.flat()", "$.x()", "$.y()"].map(|text| (text, "usize", None))),
        _ => {}
    }
}

fn program(seed: u64) -> String {
    let scope = &mut Scope::new(seed);
    let mut functions: Vec<Code> =
        (0..scope.rng.usize(0..=2)).map(|i| helper(scope, format!("helper{i}"))).collect();
    scope.result = None;
    let needed = |scope: &mut Scope, name| match name {
        "input" => true,
        "live" => scope.risky,
        _ => scope.one_in(3),
    };
    let parameters: Vec<&Parameter> =
        PARAMETERS.iter().filter(|parameter| needed(scope, parameter.0)).collect();
    parameters.iter().for_each(|parameter| declare(scope, parameter.0));
    let list = |part: &dyn Fn(&Parameter) -> String| {
        parameters.iter().map(|&it| part(it)).filter(|text| !text.is_empty()).collect::<Vec<_>>().join(", ")
    };
    let [kernel, plain] = [0, 1].map(|k| list(&|it| format!("{}: {}", it.0, it.1[k])));
    let [job, item, twin] = [0, 1, 2].map(|k| list(&|it| it.2[k].into()));
    let guard = Code::differing("if *live == 0 { return 0; }", "if *live == 0 { return Ok(0); }", &[]);
    functions.push(Code::differing(
        &format!("#[kernel]\npub fn program_{seed}({kernel}) -> u64 {{\n$0\nlet mut hash = 1u64;\n$1\n}}"),
        &format!("pub fn program({plain}) -> Result<u64, Cause> {{\n$0\nlet mut hash = 1u64;\n$1\n}}"),
        &[if scope.risky { guard } else { Code::default() }, scope.block(7, 2, Scope::outcome)],
    ));
    let Code { kernel, plain } = Code::join(functions, "\n");
    format!(
        "{{
mod kernels {{\nuse crate::vocabulary::*;\n{kernel}\n}}
mod twins {{\nuse crate::twin::*;\n{plain}\n}}
Program {{
    seed: {seed},
    source: {kernel:?},
    job: |data| kernels::program_{seed}({job}).over(SHAPE).write(&mut data.hashes),
    item: |data, i| kernels::program_{seed}::item({item}),
    twin: |data, i| twins::program({twin}),
}}
}},\n"
    )
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=PROGRAM_SEEDS");
    let seeds = std::env::var("PROGRAM_SEEDS").unwrap_or("0..24".into());
    let (first, end) = seeds.split_once("..").ok_or("PROGRAM_SEEDS must be a range, such as 100..200")?;
    let programs: String = (first.parse()?..end.parse()?).map(program).collect();
    Ok(std::fs::write(
        Path::new(&std::env::var("OUT_DIR")?).join("programs.rs"),
        format!("&[\n{programs}]\n"),
    )?)
}
