//! Chooses among the rules of the grammar, and fills their holes.
//!
//! In a rule, `#` is some integer type. `«a»`, `«b»` and `«c»` are names, and a type or a kind in `«»` is an expression.
//! Some holes give no text, but say what the later ones may do, until the rule's next unmatched `}`.

use crate::grammar::{KINDS, Kind};
use crate::scope::{INTEGERS, Place, Scope, Type};

#[derive(Clone, Copy)]
pub struct Rule {
    pub kind: &'static Kind,
    pub text: &'static str,
    number: usize,
}

impl Rule {
    pub fn all() -> impl Iterator<Item = Self> {
        let lines = KINDS.iter().flat_map(|kind| kind.rules.trim().lines().map(move |text| (kind, text)));
        lines.enumerate().map(|(number, (kind, text))| Self { kind, text, number })
    }

    /// The comment that stands before each use of it.
    pub fn mark(&self) -> String {
        format!("/*{}*/", self.number)
    }

    pub fn loops(&self) -> bool {
        self.kind.loops || self.has("loops")
    }

    /// The kernel's parameter that it reads, if any.
    pub fn needs(&self) -> Option<&'static str> {
        Some(self.text.split_once("«needs ")?.1.split_once('»')?.0)
    }

    fn has(&self, hole: &str) -> bool {
        self.text.contains(&format!("«{hole}»"))
    }

    /// Whether it is `goal`, or has a hole for the next kind on the way to that.
    fn leads_to(&self, goal: &Self) -> bool {
        let parent = |kind: &&Kind| KINDS.iter().find(|it| it.name == kind.parent);
        let mut way = std::iter::successors(Some(goal.kind), parent);
        self.number == goal.number || way.any(|kind| kind.parent == self.kind.name && self.has(kind.name))
    }
}

/// What is the same in all the holes of one use of a rule.
struct Filling {
    names: Vec<&'static str>,
    depth: u32,
}

impl Filling {
    /// `a`, `*a` or `a.field` with the name that `a` stands for, and that name.
    fn spell(&self, path: &str) -> (String, &'static str) {
        let rest = path.trim_start_matches('*');
        let name = self.names[usize::from(rest.as_bytes()[0] - b'a')];
        (if rest == path { format!("{name}{}", &rest[1..]) } else { format!("(*{name})") }, name)
    }
}

fn scalar(name: &str) -> Option<Type> {
    INTEGERS.into_iter().chain(["bool", "f32", "()"]).find(|&ty| ty == name)
}

impl Scope {
    /// A statement that uses the rule, if it can be used here.
    pub fn featuring(&mut self, goal: Rule) -> Option<String> {
        (0..8).find_map(|_| {
            self.goal = Some(goal);
            let statement = self.derive("Statement", 1);
            self.goal = None;
            statement.filter(|it| it.contains(&goal.mark()))
        })
    }

    /// Code of this kind, unless the rules that were tried lack a variable that they need.
    pub fn derive(&mut self, kind: &str, depth: u32) -> Option<String> {
        let mut rules = Vec::from_iter(Rule::all().filter(|it| it.kind.name == kind));
        let goal = self.goal.filter(|goal| rules.iter().any(|it| it.leads_to(goal)));
        rules.retain(|it| match goal {
            Some(goal) => it.leads_to(&goal),
            None => (self.loops || !it.loops()) && (depth > 0 || !it.has(kind)),
        });
        // The first rule is the shortest, and short programs are quicker to compile and to understand.
        let count = if goal.is_some() && !self.one_in(4) || self.one_in(3) { 1 } else { rules.len() };
        (0..4).find_map(|_| {
            let rule = self.pick(&rules[..count]);
            self.goal.take_if(|goal| goal.number == rule.number);
            let code = self.nested(|scope| scope.fill(rule, depth))?;
            let (open, close) = if kind == "Statement" { ('{', '}') } else { ('(', ')') };
            Some(format!("{open}{}{code}{close}", rule.mark()))
        })
    }

    fn fill(&mut self, rule: Rule, depth: u32) -> Option<String> {
        let mut filling = Filling { names: Vec::new(), depth };
        for hole in ["a", "b", "c"] {
            let name = std::iter::repeat_with(|| self.any_name()).find(|it| !filling.names.contains(it))?;
            self.places.retain(|place| place.root != name || !rule.has(hole));
            filling.names.push(name);
        }
        let text = rule.text.replace('#', self.pick(&INTEGERS));
        let (mut code, mut outer, notes) = (String::new(), Vec::new(), self.notes);
        for (at, piece) in text.split(['«', '»']).enumerate() {
            if at % 2 == 1 {
                code += &self.hole(piece, &filling)?;
                continue;
            }
            code += piece;
            for letter in piece.chars() {
                match letter {
                    '{' => outer.push(self.context()),
                    '}' => self.restore(outer.pop()?),
                    _ => {}
                }
            }
        }
        if rule.has("notes") {
            self.notes = notes;
        }
        Some(code)
    }

    fn hole(&mut self, hole: &str, filling: &Filling) -> Option<String> {
        let words = Vec::from_iter(hole.split(' '));
        let (inner, number) = (filling.depth.saturating_sub(1), || words[1].parse::<usize>().ok());
        Some(match words[..] {
            ["a" | "b" | "c"] => filling.spell(hole).0,
            ["one", ref choices @ ..] => self.pick(choices).into(),
            ["small"] => self.below("u32", 6, 0),
            ["below", _] => self.below("usize", number()?, 0),
            ["index", _] => self.jumpless(|scope| Some(scope.index(number()?, inner)))?,
            // Of a step or a window.
            ["size"] if self.risky && self.one_in(3) => self.below("usize", 5, 0),
            ["size"] => format!("{} + 1", self.below("usize", 3, 0)),
            // It is false for a few items.
            ["holds"] => format!("({} % 13 != 5)", self.leaf("u32")),
            ["test", name] => {
                format!("({} ^ {}) % 3 != 0", filling.spell(name).0, self.operand("u32", inner))
            }
            ["message"] => format!("\"own message {}.\"", self.rng.u8(1..)),
            ["effect"] => self.effect(),
            ["leave"] => format!("return {};", self.outcome()),
            ["block" | "body"] if self.is_locked => return None,
            ["block" | "body"] => self.nested(|scope| {
                scope.labels.extend((hole == "body").then_some(""));
                // It hashes the rule's own variables too.
                scope.level -= 1;
                let own = scope.absorb();
                scope.level += 1;
                format!("{{ {own}\n{} }}", scope.body(0))
            }),
            // Each closure of a chain changes a variable of its own.
            ["notes"] => {
                self.notes = 3;
                "let mut notes = (0u32, 0u32, 0u32);".into()
            }
            ["note", _] if self.notes == 0 => String::new(),
            ["note", path] => {
                self.notes -= 1;
                format!("note(&mut notes.{}, {});", self.notes, filling.spell(path).0)
            }
            ["array"]
                if self.slices_variables
                    && let Some(array) = self.variable(false, "array") =>
            {
                array
            }
            ["array" | "table"] if self.parameters.contains(&"numbers") && !self.one_in(3) => {
                "numbers".into()
            }
            ["array" | "table"] => "PRIMES".into(),
            ["place" | "mut", _] => self.variable(words[0] == "mut", words[1])?,
            [ty] if let Some(ty) = scalar(ty) => self.operand(ty, filling.depth),
            [kind] if kind.starts_with(char::is_uppercase) => self.jumpless(|it| it.derive(kind, inner))?,
            _ => self.direct(&words, filling).map(|()| String::new())?,
        })
    }

    /// The holes that give no text.
    fn direct(&mut self, words: &[&str], filling: &Filling) -> Option<()> {
        match *words {
            ["loops"] => {}
            ["needs", parameter] => {
                let is_free = |it: &Place| it.root == "out" && it.mutable;
                let is_free = parameter != "out" || self.places.iter().any(is_free);
                (is_free && self.parameters.contains(&parameter)).then_some(())?;
            }
            // A variable that can be read, or also changed.
            [how @ ("let" | "var"), path, ty] => {
                let ((text, root), ty, level) = (filling.spell(path), scalar(ty)?, self.level);
                let (root, mutable) = (root.into(), how == "var");
                self.places.push(Place { root, text, ty, len: None, mutable, packed: false, level });
            }
            // Anything may be borrowed, so nothing may change.
            ["lock"] => {
                self.is_locked = true;
                self.places.iter_mut().for_each(|place| place.mutable = false);
            }
            // A `move` would take a reference away for good.
            ["alone"] => (self.places, self.parameters) = Default::default(),
            ["closure", result] => (self.closure, self.labels) = (scalar(result), Vec::new()),
            _ => panic!("no hole is written {words:?}"),
        }
        Some(())
    }

    /// A `Word`, a `u32` or an array of them. One that is to change is borrowed from here on.
    fn variable(&mut self, changes: bool, what: &str) -> Option<String> {
        let place = self.place(|it| {
            let fits = match what {
                "Word" => it.text.ends_with(".bits"),
                "array" => it.len.is_some(),
                _ => true,
            };
            fits && it.ty == "u32" && !it.packed && (it.mutable || !changes)
        })?;
        let text = match what {
            "Word" => place.text.strip_suffix(".bits")?.into(),
            "array" => place.text.clone(),
            _ => self.access(&place, 0),
        };
        self.places.retain(|it| !changes || it.root != place.root);
        Some(text)
    }

    fn operand(&mut self, ty: Type, depth: u32) -> String {
        let depth = depth.min(self.one_in(3).into());
        self.jumpless(|it| if it.one_in(8) { it.with_effect(ty, 0) } else { it.expression(ty, depth) })
    }

    /// For code that may be in the head of a loop, where a `break` needs a label.
    fn jumpless<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        self.nested(|scope| {
            scope.labels.clear();
            generate(scope)
        })
    }
}
