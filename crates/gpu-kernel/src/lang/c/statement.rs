//! Writes functions and their statements, with `#line` leading back to the Rust.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;

use super::{Dialect, Names, Unit};
use crate::lang::ir::build::{U32, U64};
use crate::lang::ir::{
    Check, Counter, Expr, ExprKind, Function, Interval, Op, Role, Space, Statement, StatementKind, Ty,
};

use crate::tuning::MOST_COPIES;

pub(super) struct FunctionWriter<'u, 'p> {
    pub unit: &'u mut Unit<'p>,
    pub function: &'p Function,
    id: usize,
    taken: Names,
    names: HashMap<usize, String>,
    /// The loops around the statement that is being written, innermost last.
    loops: Vec<u32>,
    /// The labels that a `goto` has named, and that are still to be written.
    labels: HashSet<String>,
    /// The loop that a failure breaks, if it does not end the function.
    catcher: Option<u32>,
    text: String,
    depth: usize,
    /// The line that the compiler takes the next one to be.
    next_line: u32,
}

impl<'u, 'p> FunctionWriter<'u, 'p> {
    pub fn write(unit: &'u mut Unit<'p>, id: usize) -> String {
        let function = &unit.program.functions[id];
        let (taken, names, loops, labels) = Default::default();
        let file = function.file.replace('\\', "/").replace(['"', '\n'], "_");
        let text = if function.is_traced() {
            format!("\n#line {} \"{file}\"\n", function.line)
        } else {
            "\n".into()
        };
        let mut this = Self {
            unit,
            function,
            id,
            taken,
            names,
            loops,
            labels,
            catcher: None,
            text,
            depth: 0,
            next_line: function.line,
        };
        let (head, shortcut) = (this.head(), this.helper_shortcut());
        this.put(format!("{head} {{{shortcut}"));
        if this.unit.program.entry(id).is_some() {
            for at in (0..function.parameters).filter(|&at| function.variables[at].role != Role::Local) {
                let open = format!("    TDM_OPEN({}, {});", this.element(at), this.name(at));
                this.put(open);
            }
        }
        if function.can_fail && function.output != Ty::Unit {
            let none = this.zeroed(function.output, "none");
            this.put(format!("    {none}"));
        }
        this.block(&function.body);
        this.text + "}\n"
    }

    fn head(&mut self) -> String {
        let (function, entry) = (self.function, self.unit.program.entry(self.id));
        let mut list = Vec::from_iter(function.can_fail.then(|| "tdm_fault* fault".to_owned()));
        for (at, parameter) in function.variables[..function.parameters].iter().enumerate() {
            let (ty, name) = (self.element(at), self.name(at));
            list.push(match parameter.role {
                Role::Local => format!("{ty} {name}"),
                Role::Lent => format!("{ty}* {name}"),
                Role::Pointer { .. } if entry.is_some() => format!("TDM_ARRAY({ty}, {name})"),
                Role::Pointer { space, .. } => format!("{} {ty}* {name}", qualifier(space)),
                role => unreachable!("{role:?} is lowered before C is written"),
            });
        }
        let output = if function.output == Ty::Unit { "void".into() } else { self.unit.ty(function.output) };
        let name = &self.unit.functions[self.id];
        if let Some(entry) = entry {
            let bounds = match entry.groups {
                Some(groups) => format!("TDM_ENTRY_OF({}, {groups})", entry.threads),
                None => format!("TDM_ENTRY({})", entry.threads),
            };
            return format!("{bounds} {name}(\n    {})", list.join(",\n    "));
        }
        let list = if list.is_empty() { "void".into() } else { list.join(", ") };
        let linkage = if self.unit.expansions[self.id].is_inlined { "TDM_FN" } else { "TDM_CALLED" };
        format!("{linkage} {output} {name}({list})")
    }

    /// The type of a variable, or of what it points at.
    fn element(&mut self, variable: usize) -> String {
        let variable = &self.function.variables[variable];
        let constant =
            if matches!(variable.role, Role::Pointer { writes: false, .. }) { "const " } else { "" };
        format!("{constant}{}", self.unit.ty(variable.ty))
    }

    pub fn name(&mut self, variable: usize) -> String {
        let wanted = self.function.variables[variable].name;
        self.names.entry(variable).or_insert_with(|| self.taken.unique(wanted, "_")).clone()
    }

    fn put(&mut self, line: impl AsRef<str>) {
        let _ = writeln!(self.text, "{:1$}{2}", "", 4 * self.depth, line.as_ref());
        self.next_line += 1;
    }

    fn zeroed(&mut self, ty: Ty, name: &str) -> String {
        format!("{} {name} = {};", self.unit.ty(ty), if let Ty::Aggregate(_) = ty { "{0}" } else { "0" })
    }

    fn bail(&mut self) -> String {
        match self.catcher {
            Some(id) => self.jump("break", id),
            None if self.function.output == Ty::Unit => "return;".into(),
            None => "return none;".into(),
        }
    }

    fn block(&mut self, statements: &[Statement]) {
        self.depth += 1;
        let mut before = None;
        for statement in statements {
            if statement.kind.reads_its_counter()
                && !matches!(before, Some(&StatementKind::Unroll(_) | &StatementKind::FirstPass { .. }))
                && self.function.is_traced()
                && self.unit.dialect == Dialect::Cuda
                && copies(statement).is_some()
            {
                self.put("#pragma unroll");
            }
            self.go_to_line(statement.line);
            self.statement(&statement.kind, before.replace(&statement.kind));
        }
        self.depth -= 1;
    }

    fn go_to_line(&mut self, line: u32) {
        if line != self.next_line && self.function.is_traced() {
            let _ = writeln!(self.text, "#line {line}");
            self.next_line = line;
        }
    }

    fn statement(&mut self, statement: &StatementKind, before: Option<&StatementKind>) {
        let line = match statement {
            StatementKind::Declare(variable, value) => {
                let (ty, name) = (self.function.variables[*variable].ty, self.name(*variable));
                match value {
                    Some(value) => format!("{} {name} = {};", self.unit.ty(ty), self.expr(value)),
                    None => self.zeroed(ty, &name),
                }
            }
            StatementKind::Reserve(variable) => {
                let Role::Array { space, len } = self.function.variables[*variable].role else {
                    unreachable!("the validator lets only arrays be reserved")
                };
                let shared = if space == Space::Local { "TDM_SHARED " } else { "" };
                format!("{shared}{} {}[{len}];", self.element(*variable), self.name(*variable))
            }
            StatementKind::Catch => "tdm_fault caught = {0, 0, 0}, *fault = &caught;".into(),
            StatementKind::Unroll(true) => "#pragma unroll".into(),
            StatementKind::Unroll(false) => "#pragma unroll 1".into(),
            StatementKind::FirstPass { .. } => return,
            StatementKind::Share(_) => unreachable!("shared loops are lowered before C is written"),
            StatementKind::Store { place, value } => format!("{} = {};", self.expr(place), self.expr(value)),
            StatementKind::Perform(effect) => format!("{};", self.expr(effect)),
            StatementKind::Check(check) => self.check(check),
            StatementKind::Propagate => format!("if (fault->code) {}", self.bail()),
            StatementKind::If { condition, then, otherwise } => {
                let condition = self.expr(condition);
                self.put(format!("if ({condition}) {{"));
                self.block(then);
                self.otherwise(otherwise);
                "}".into()
            }
            StatementKind::Loop { id, counter, body } => {
                let outer = self.catcher;
                let last = self.repeat(*id, counter.as_ref(), body, before);
                self.catcher = outer;
                last
            }
            StatementKind::Break(id) => self.jump("break", *id),
            StatementKind::Continue(id) => self.jump("continue", *id),
            StatementKind::Return(Some(value)) => format!("return {};", self.expr(value)),
            StatementKind::Return(None) => "return;".into(),
        };
        self.put(line);
    }

    /// The arms of a `match` follow one another as `else if`, since compilers limit how deeply braces may nest.
    fn otherwise(&mut self, mut rest: &[Statement]) {
        while let [Statement { kind: StatementKind::If { condition, then, otherwise }, line }] = rest {
            let condition = self.expr(condition);
            self.go_to_line(*line);
            self.put(format!("}} else if ({condition}) {{"));
            self.block(then);
            rest = otherwise;
        }
        if !rest.is_empty() {
            self.put("} else {");
            self.block(rest);
        }
    }

    fn check(&mut self, check: &Check) -> String {
        let (failed, cause) = match check {
            Check::Index { index, len } => {
                let (index, len) = (self.operand(index), self.operand(len));
                (format!("{index} >= {len}"), format!("TDM_BAD_INDEX, {index}, {len}"))
            }
            Check::Divisor(divisor) => {
                (format!("{} == 0", self.operand(divisor)), "TDM_ZERO_DIVISOR, 0, 0".into())
            }
            Check::Assert { condition, site } => {
                (format!("!{}", self.operand(condition)), format!("TDM_PANIC, {site}, 0"))
            }
            Check::Step(step) => (format!("{} == 0", self.operand(step)), "TDM_ZERO_STEP, 0, 0".into()),
            Check::Offset { offset, radius } => {
                let offset = self.operand(offset);
                let failed = format!("{offset} < -{radius} || {offset} > {radius}");
                (failed, format!("TDM_BAD_OFFSET, (u64)(i64){offset}, {radius}"))
            }
        };
        format!("if ({failed}) {{ tdm_fail(fault, {cause}); {} }}", self.bail())
    }

    fn jump(&mut self, keyword: &str, id: u32) -> String {
        if self.loops.last() == Some(&id) {
            return format!("{keyword};");
        }
        self.labels.insert(format!("{keyword}{id}"));
        format!("goto {keyword}{id};")
    }

    /// Writes a loop, but for its last line, which it returns.
    fn repeat(
        &mut self,
        id: u32,
        counter: Option<&Counter>,
        mut body: &[Statement],
        mark: Option<&StatementKind>,
    ) -> String {
        let mut opening = String::new();
        let head = match (counter, body.first().and_then(|first| while_condition(first, id))) {
            (Some(counter), _) if let Some(&StatementKind::FirstPass { catches }) = mark => {
                if catches {
                    self.catcher = Some(id);
                    opening = " tdm_fault ignored = {0, 0, 0}, *fault = &ignored;".into();
                }
                let (name, start) = (self.name(counter.variable), self.expr(&counter.start));
                format!("for (const {} {name} = {start};;)", self.unit.ty(counter.start.ty))
            }
            (Some(counter), _) if is_narrow(counter) => {
                let (name, start, end) =
                    (self.name(counter.variable), self.operand(&counter.start), self.operand(&counter.end));
                opening = format!(" const u64 {name} = {name}short;");
                format!("for (u32 {name}short = (u32){start}; {name}short < (u32){end}; {name}short++)")
            }
            (Some(counter), _) => self.counted(counter),
            (None, Some(condition)) => {
                body = &body[1..];
                format!("while ({})", self.expr(condition))
            }
            (None, None) => "for (;;)".into(),
        };
        self.put(head + " {" + &opening);
        let start = self.text.len() - 1;
        self.loops.push(id);
        self.block(body);
        self.loops.pop();
        let mut end = String::from("}");
        // C++ does not let a `goto` pass declarations, so they get a block that it can leave.
        if self.labels.remove(&format!("continue{id}")) {
            self.text.insert_str(start, " {");
            end = format!("}} continue{id}:; }}");
        }
        if self.labels.remove(&format!("break{id}")) {
            end += &format!(" break{id}:;");
        }
        end
    }

    fn counted(&mut self, Counter { variable, start, end, inclusive }: &Counter) -> String {
        let (ty, name) = (self.unit.ty(start.ty), self.name(*variable));
        let may_end_highest = *inclusive && end.range.high == Interval::of(end.ty).high;
        let (start, end) = (self.expr(start), self.operand(end));
        if may_end_highest {
            let more = format!("{name}more");
            return format!(
                "for ({ty} {name} = {start}, {more} = {name} <= {end}; {more}; {more} = {name} != {end}, {name} += {more})"
            );
        }
        format!("for ({ty} {name} = {start}; {name} {} {end}; {name}++)", if *inclusive { "<=" } else { "<" })
    }
}

/// Whether a `u64` counter can be kept in 32 bits, which halves what a GPU spends on each pass.
fn is_narrow(Counter { start, end, inclusive, .. }: &Counter) -> bool {
    let fits = |bound: &Expr| bound.range.within(Interval::of(U32));
    start.ty == U64 && !inclusive && end.kind != ExprKind::Integer && fits(start) && fits(end)
}

/// What a pointer into `space` is qualified with.
pub(super) fn qualifier(space: Space) -> &'static str {
    match space {
        Space::Private => "TDM_PRIVATE",
        Space::Local => "TDM_LOCAL",
        Space::Global => "TDM_GLOBAL",
    }
}

/// How often the innermost statement is copied if all loops here are unrolled, unless they should not be.
fn copies(statement: &Statement) -> Option<i128> {
    let most = |block: &[Statement]| block.iter().try_fold(1, |most: i128, it| Some(most.max(copies(it)?)));
    match &statement.kind {
        StatementKind::If { then, otherwise, .. } => Some(most(then)?.max(most(otherwise)?)),
        // It is only there to be left.
        StatementKind::Loop { id, counter: None, body } if matches!(body.last()?.kind, StatementKind::Break(left) if left == *id) => {
            most(body)
        }
        StatementKind::Loop { counter, body, .. } => {
            let Counter { start, end, inclusive, .. } = counter.as_ref()?;
            let is_constant = start.range.low == start.range.high && end.range.low == end.range.high;
            let total = (end.range.low - start.range.low + i128::from(*inclusive)) * most(body)?;
            (is_constant && total <= MOST_COPIES).then_some(total)
        }
        _ => Some(1),
    }
}

/// The condition of `if !condition { break; }`.
fn while_condition(first: &Statement, id: u32) -> Option<&Expr> {
    let StatementKind::If { condition, then, otherwise } = &first.kind else { return None };
    let ExprKind::Op(Op::Not, negated) = &condition.kind else { return None };
    let leaves = matches!(then[..], [Statement { kind: StatementKind::Break(target), .. }] if target == id);
    (leaves && otherwise.is_empty()).then(|| &negated[0])
}
