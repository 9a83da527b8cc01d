//! Writes the random programs, many to a kernel. `PROGRAM_SEEDS=100..200` chooses others than the usual ones.

mod expression;
mod grammar;
mod scope;
mod shape;
mod statement;
mod template;

use std::env;
use std::ops::Range;
use std::path::PathBuf;

use scope::{CALLERS_NAMES, CONSTANTS, Helper, Parameter, Scope};
use shape::{Bindings, HOLDER, PACKED, RECORD, Shape, list};
use template::Rule;

/// The fewest whole kernels in which every rule of the grammar has its turn.
const USUAL_SEEDS: &str = "0..60";

/// The programs that share a kernel, and so its helpers, its first variables and one compile on each device.
const PER_KERNEL: u64 = 20;

/// The optimised package takes the first two of every so many kernels, and only their first few programs: the time to
/// optimise a kernel grows much faster than its length.
const OPTIMISED_PERIOD: u64 = 40;
const OPTIMISED_PER_KERNEL: u64 = 3;

/// A kernel's parameter: its name, its type, and what the job and one item are given for it.
struct Input(&'static str, &'static str, [&'static str; 2]);

/// Every kernel has the first three.
const INPUTS: [Input; 15] = [
    Input("program", "u64", ["seed"; 2]),
    Input("live", "&u8", ["&data.live", "&data.live[i]"]),
    Input("input", "&Record", ["&data.inputs", "&data.inputs[i]"]),
    Input("own", "&mut Record", ["&mut data.states", "&mut data.states[i]"]),
    Input("packed", "&mut Packed", ["&mut data.packed", "&mut data.packed[i]"]),
    Input("shared", "Record", ["data.inputs[1]"; 2]),
    Input("flag", "bool", ["seed % 3 == 0"; 2]),
    Input("options", "(u8, (bool, f64))", ["(seed as u8, (seed % 4 < 2, 2.5))"; 2]),
    Input("numbers", "&[u32]", ["&data.numbers"; 2]),
    Input("table", "&[f32]", ["&data.table"; 2]),
    Input("at", "Index", ["", "Index::new(SHAPE, position(i))"]),
    Input("row", "Row<u16>", ["&data.rows", "Row::new(&data.rows[row(i)])"]),
    Input("out", "RowMut<i64>", ["&mut data.outs", "RowMut::new(&mut data.outs[row(i)])"]),
    Input("cells", "Window<i32, 1>", ["&data.cells", "Window::new(&data.cells, SHAPE, position(i))"]),
    Input("bins", "Bins<u32>", ["&mut data.bins", "Bins::new(&mut data.bins)"]),
];

/// Variables for every program of a kernel to change.
const VARIABLES: [(&str, Shape, &str); 4] = [
    ("list", Shape::Array("u32", 3), "[input.uint, 5, 9]"),
    ("held", HOLDER, "Holder { is_set: input.char > 0, word: Word::new(input.ulong as u32) }"),
    ("n", Shape::Scalar("u32"), "input.ushort as u32"),
    ("i", Shape::Scalar("usize"), "input.uchar as usize"),
];

fn declare_input(scope: &mut Scope, name: &'static str) {
    scope.parameters.push(name);
    let mut size = |method| scope.declare(&format!("{name}.{method}()"), &Shape::Scalar("usize"), false);
    match name {
        "table" | "row" => size("len"),
        "at" => ["flat", "x", "y"].into_iter().for_each(size),
        _ => {}
    }
    match name {
        "input" | "shared" | "own" => scope.declare(name, &RECORD, name == "own"),
        "packed" => scope.declare(name, &PACKED, true),
        "table" => scope.declare(name, &Shape::Array("f32", 32), false),
        "flag" => scope.declare(name, &Shape::Scalar("bool"), false),
        "options" => {
            let inner = Shape::Tuple(vec![Shape::Scalar("bool"), Shape::Scalar("f64")]);
            scope.declare(name, &Shape::Tuple(vec![Shape::Scalar("u8"), inner]), false);
        }
        "numbers" => scope.declare(name, &Shape::Array("u32", 7), false),
        "row" => scope.declare(name, &Shape::Array("u16", 3), false),
        "out" => scope.declare(name, &Shape::Array("i64", 3), true),
        _ => {}
    }
}

fn helper(scope: &mut Scope, name: &str, lends: bool) -> String {
    let (mut parameters, result) = (vec![Parameter::Value(scope.any_shape())], scope.any_type());
    parameters.insert(
        usize::from(scope.one_in(4)),
        if lends { Parameter::Lent("u32") } else { Parameter::Value(Shape::Scalar(scope.any_type())) },
    );
    (scope.result, scope.risky) = (Some(result), scope.one_in(4));
    let code = scope.nested(|scope| {
        let mut bindings = Bindings::new();
        let written = list(parameters.iter().map(|parameter| match parameter {
            Parameter::Value(shape) => {
                let pattern = scope.pattern(shape, Some(&mut bindings), false);
                format!("{pattern}: {}", scope.spell_shape(shape))
            }
            Parameter::Lent(ty) => {
                scope.declare_as("lent", "(*lent)", &Shape::Scalar(ty), true);
                format!("lent: &mut {ty}")
            }
        }));
        scope.bind(&bindings);
        let (arguments, change) = (scope.absorb(), if lends { "*lent ^= h as u32;" } else { "" });
        let repetition = if scope.loops && scope.one_in(3) { scope.repetition(0) } else { String::new() };
        let body = scope.block(1, 1, Scope::outcome);
        format!(
            "#[kernel_fn]\nfn {name}({written}) -> ({result}, u64) {{\n\
             let mut h = 1u64;\n{arguments}\n{change}\n{repetition}\n{body}\n}}"
        )
    });
    scope.result = None;
    scope.helpers.push(Helper { name: name.into(), parameters, result });
    code
}

/// A program depends only on its seed and its kernel's number, so it is the same whichever others are chosen.
fn program(kernel: &Scope, seed: u64) -> String {
    let scope =
        &mut Scope { rng: fastrand::Rng::with_seed(seed), risky: seed.is_multiple_of(2), ..kernel.clone() };
    let (count, depth) = if scope.one_in(16) { (3, 2) } else { (1 + usize::from(scope.one_in(3)), 1) };
    let featured = |scope: &mut Scope| {
        let statements = turns(seed).into_iter().filter_map(|rule| scope.featuring(rule));
        statements.collect::<Vec<_>>().join("\n")
    };
    format!("if program == {seed} {}", scope.block(count, depth, featured))
}

fn has_loops(kernel: u64) -> bool {
    kernel % 3 != 1
}

/// The rules whose turn it is. Chance alone would need many times as many programs to use them all.
fn turns(seed: u64) -> Vec<Rule> {
    let (kernel, place) = (seed / PER_KERNEL, (seed % PER_KERNEL) as usize);
    let allowed = Rule::all().filter(|rule| has_loops(kernel) || !rule.loops());
    let (needy, mut free): (Vec<_>, Vec<_>) = allowed.partition(|rule| rule.needs().is_some());
    // Kernels with loops start at the other end, with the rules that only they can use.
    free.sort_by_key(Rule::loops);
    if has_loops(kernel) {
        free.reverse();
    }
    let alike = (0..kernel).filter(|&it| has_loops(it) == has_loops(kernel)).count();
    let turn = 2 * (alike * PER_KERNEL as usize + place);
    [turn, turn + 1].map(|it| free[it % free.len()]).into_iter().chain(needy.get(place).copied()).collect()
}

/// The text of a kernel with these programs, and its parameters.
fn kernel(number: u64, seeds: Range<u64>) -> (String, Vec<&'static Input>) {
    let scope = &mut Scope::new(!number, has_loops(number), number % 4 < 1);
    scope.slices_variables = number % 4 == 2;
    let constants = |scope: &mut Scope, first| {
        (first..CONSTANTS.len()).map(|which| scope.constant_item(which)).collect::<Vec<_>>().join("\n")
    };
    let outside = constants(scope, 0);
    let helpers = [helper(scope, "pure", false), helper(scope, "lending", true)].join("\n");
    let mut inputs = Vec::new();
    for (at, input) in INPUTS.iter().enumerate() {
        // With a row the CPU runs one item at a time, so most kernels have none.
        let is_row = input.1.starts_with("Row");
        let is_taken = match input.0 {
            "flag" | "options" => number.is_multiple_of(2),
            "numbers" => number % 8 != 7,
            _ if is_row => number % 5 == 2,
            _ => at < 3 || scope.rng.bool(),
        };
        if is_taken {
            declare_input(scope, input.0);
            inputs.push(input);
        }
    }
    let parameters = list(inputs.iter().map(|input| format!("{}: {}", input.0, input.1)));
    let mut lines = vec!["if *live == 0 { return 0; }\nlet mut h = 1u64;".into(), constants(scope, 1)];
    scope.level += 1;
    for (name, shape, value) in &VARIABLES {
        scope.declare(name, shape, true);
        lines.push(format!("let mut {name} = {value};"));
    }
    lines.extend(seeds.map(|seed| program(scope, seed)).chain([scope.absorb()]));
    let mut text = format!(
        "{outside}\n{helpers}\n#[kernel]\npub fn programs_{number}({parameters}) -> u64 {{\n{}\nh\n}}",
        lines.join("\n")
    );
    if scope.in_macro {
        let names = list(CALLERS_NAMES.map(|name| format!("{name}:ident")));
        let given = list(CALLERS_NAMES.map(|name| name[1..].to_owned()));
        text = format!(
            "macro_rules! define {{ ({names}, $label:lifetime, $real:ty, $sum:expr) => {{\n{text}\n}} }}\n\
             define!({given}, 'a, f32, K + 2);"
        );
    }
    (text, inputs)
}

/// A `Kernel`, in which the same text appears with the attributes and without them.
fn entry(number: u64, seeds: Range<u64>) -> String {
    let (text, inputs) = kernel(number, seeds.clone());
    let plain = text.replace("#[kernel]\n", "").replace("#[kernel_fn]\n", "");
    let [job, item] =
        [0, 1].map(|k| list(inputs.iter().map(|it| it.2[k].to_owned()).filter(|it| !it.is_empty())));
    format!(
        "{{
mod marked {{\nuse random_programs::marked::*;\n{text}\n}}
mod plain {{\nuse random_programs::plain::*;\n{plain}\n}}
use random_programs::{{SHAPE, position, row}};
random_programs::Kernel {{
    seeds: {seeds:?},
    source: {text:?},
    job: |data, seed| marked::programs_{number}({job}).over(SHAPE).write(&mut data.hashes),
    item: |data, seed, i| {{ use random_programs::marked::*; marked::programs_{number}::item({item}) }},
    plain: |data, seed, i| {{ use random_programs::plain::*; plain::programs_{number}({item}) }},
}}
}},\n"
    )
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=PROGRAM_SEEDS");
    let seeds = env::var("PROGRAM_SEEDS").unwrap_or(USUAL_SEEDS.into());
    let (first, end) = seeds.split_once("..").ok_or("PROGRAM_SEEDS must be a range, such as 100..200")?;
    let (first, end): (u64, u64) = (first.parse()?, end.parse()?);
    let is_optimised = env::var("CARGO_PKG_NAME")?.ends_with("optimised");
    let count = if is_optimised { OPTIMISED_PER_KERNEL } else { PER_KERNEL };
    let entries: String = (first / PER_KERNEL..end.div_ceil(PER_KERNEL))
        .filter(|number| !is_optimised || number % OPTIMISED_PERIOD < 2)
        .map(|number| (number, first.max(number * PER_KERNEL)))
        .map(|(number, first)| entry(number, first..end.min(first + count).min((number + 1) * PER_KERNEL)))
        .collect();
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let unused = Vec::from_iter(Rule::all().filter(|it| !entries.contains(&it.mark())).map(|it| it.text));
    std::fs::write(out.join("unused.rs"), format!("&{unused:?}"))?;
    Ok(std::fs::write(out.join("kernels.rs"), format!("&[\n{entries}]\n"))?)
}
