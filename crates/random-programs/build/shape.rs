//! Compound types, and the values and patterns that have their shape.

use crate::scope::{CONSTANTS, FLOATS, INTEGERS, Place, Scope, Type};

#[derive(Clone)]
pub enum Shape {
    Scalar(Type),
    Array(Type, usize),
    Tuple(Vec<Shape>),
    Struct(&'static str, &'static [(&'static str, Shape)]),
}

use Shape::{Array, Scalar, Struct, Tuple};

const PAIR: Shape = Struct("Pair", &[("float", Scalar("f32")), ("int", Scalar("i32"))]);

const WORD: Shape = Struct("Word", &[("bits", Scalar("u32"))]);

pub const HOLDER: Shape = Struct("Holder", &[("is_set", Scalar("bool")), ("word", WORD)]);

pub const PACKED: Shape =
    Struct("Packed", &[("tag", Scalar("u8")), ("amount", Scalar("u32")), ("halves", Array("u16", 2))]);

pub const RECORD: Shape = Struct(
    "Record",
    &[
        ("double", Scalar("f64")),
        ("ulong", Scalar("u64")),
        ("long", Scalar("i64")),
        ("pair", PAIR),
        ("uint", Scalar("u32")),
        ("shorts", Array("i16", 4)),
        ("ushort", Scalar("u16")),
        ("uchar", Scalar("u8")),
        ("char", Scalar("i8")),
    ],
);

impl Shape {
    fn has_packed(&self) -> bool {
        matches!(self, Struct("Packed", _))
            || matches!(self, Tuple(parts) if parts.iter().any(Self::has_packed))
    }

    /// Adds the numbers and arrays that `whole` is made of to `places`.
    pub fn flatten(&self, whole: Place, places: &mut Vec<Place>) {
        let part = |name: &dyn std::fmt::Display| Place {
            text: format!("{}.{name}", whole.text),
            packed: whole.packed || matches!(self, Struct("Packed", _)),
            ..whole.clone()
        };
        match self {
            Scalar(ty) => places.push(Place { ty, ..whole }),
            Array(ty, len) => places.push(Place { ty, len: Some(*len), ..whole }),
            Tuple(parts) => parts.iter().enumerate().for_each(|(at, it)| it.flatten(part(&at), places)),
            Struct(_, fields) => fields.iter().for_each(|(name, it)| it.flatten(part(name), places)),
        }
    }
}

/// The names that a pattern binds, each with its shape and whether it is mutable.
pub type Bindings = Vec<(&'static str, Shape, bool)>;

impl Scope {
    pub fn any_shape(&mut self) -> Shape {
        match self.rng.u32(0..32) {
            0..3 => Array(self.any_type(), self.rng.usize(2..=3)),
            3..9 => Tuple(vec![self.any_shape(), Scalar(self.any_type())]),
            9 => Tuple((0..self.rng.usize(9..=13)).map(|_| Scalar(self.any_type())).collect()),
            10 | 11 => PAIR,
            12 => PACKED,
            13 | 14 => WORD,
            15 => HOLDER,
            _ => Scalar(self.any_type()),
        }
    }

    pub fn spell_shape(&mut self, shape: &Shape) -> String {
        match shape {
            Scalar(ty) => self.spell(ty),
            Array(ty, len) => format!("[{}; {len}]", self.spell(ty)),
            Tuple(parts) => format!("({})", list(parts.iter().map(|part| self.spell_shape(part)))),
            Struct(name, _) => name.to_string(),
        }
    }

    /// A value whose numbers come from `number`, which is told how deep their expressions may be.
    pub fn value(&mut self, shape: &Shape, depth: u32, number: fn(&mut Self, Type, u32) -> String) -> String {
        let inner = depth.saturating_sub(1);
        match shape {
            Scalar(ty) => number(self, ty, depth),
            Array(ty, len) if self.one_in(3) => format!("[{}; {len}]", number(self, ty, depth)),
            Array(ty, len) => format!("[{}]", list((0..*len).map(|_| number(self, ty, inner)))),
            Tuple(parts) => {
                let inner = if parts.len() > 2 { 0 } else { inner };
                format!("({})", list(parts.iter().map(|part| self.value(part, inner, number))))
            }
            Struct(name, fields) => {
                let mut fields = fields.to_vec();
                self.rng.shuffle(&mut fields);
                let base = self.place(|it| it.text.ends_with(".int")).filter(|_| *name == "Pair");
                let base = base.filter(|_| self.rng.bool()).map(|it| {
                    fields.pop();
                    format!("..{}", it.text.strip_suffix(".int").unwrap_or_default())
                });
                let fields =
                    fields.iter().map(|(name, it)| format!("{name}: {}", self.value(it, inner, number)));
                format!("({name} {{ {} }})", list(fields.chain(base)))
            }
        }
    }

    /// A pattern that binds names if it is given `bindings`, and tests values if it `may_fail`.
    pub fn pattern(&mut self, shape: &Shape, mut bindings: Option<&mut Bindings>, may_fail: bool) -> String {
        let is_scalar = matches!(shape, Scalar(_));
        let tests = may_fail && !matches!(shape, Scalar(ty) if FLOATS.contains(ty)) && !self.one_in(4);
        let takes_apart = tests || !is_scalar && !self.one_in(3);
        let (name, mutable) = (self.any_name(), !may_fail && !self.one_in(3));
        let mut binding = None;
        if let Some(bindings) = bindings.as_mut().filter(|it| it.iter().all(|bound| bound.0 != name))
            && self.one_in(6) == takes_apart
        {
            bindings.push((name, shape.clone(), mutable));
            binding = Some(if mutable { format!("mut {name}") } else { name.into() });
        }
        if !takes_apart {
            return binding.unwrap_or("_".into());
        }
        let mut part = |scope: &mut Self, shape: &Shape, among: usize| match scope.rng.usize(..among) {
            0..3 => scope.pattern(shape, bindings.as_deref_mut(), may_fail),
            _ => "_".into(),
        };
        let inside = match shape {
            Scalar(ty) => self.test(ty),
            Array(ty, len) => {
                let parts = (0..*len).map(|_| part(self, &Scalar(ty), *len)).collect();
                format!("[{}]", self.with_rest(parts))
            }
            Tuple(parts) => {
                let parts = parts.iter().map(|it| part(self, it, parts.len())).collect();
                format!("({})", self.with_rest(parts))
            }
            Struct(name, fields) => {
                let mut parts: Vec<_> = (fields.iter())
                    .map(|(field, it)| match part(self, it, fields.len()) {
                        same if same == *field => same,
                        other => format!("{field}: {other}"),
                    })
                    .collect();
                self.rng.shuffle(&mut parts);
                format!("{name} {{ {} }}", self.with_rest(parts))
            }
        };
        binding.map_or(inside.clone(), |binding| format!("{binding} @ {inside}"))
    }

    /// The parts of a pattern, perhaps with `..` for those at the end that are `_`.
    fn with_rest(&mut self, mut parts: Vec<String>) -> String {
        let needed =
            parts.iter().rposition(|part| !part.ends_with(" _") && part != "_").map_or(0, |at| at + 1);
        if self.rng.bool() {
            parts.splice(needed.., ["..".into()]);
        }
        list(parts)
    }

    /// A pattern that some small numbers match.
    fn test(&mut self, ty: Type) -> String {
        let constant = self.pick(&CONSTANTS);
        match (ty, self.rng.u32(0..4)) {
            ("bool", _) => self.pick(&["true", "false"]).into(),
            ("u32", 0) => constant.into(),
            ("u32", 1) => format!("0..={constant}"),
            (_, 0) if ty.starts_with('i') => self.pick(&["-1", "-2..=0", "(..0)"]).into(),
            _ => self.pick(&["0", "1", "0..2", "1..=2", "(2..)", "(0 | 3)", "(1 | 0..=2)"]).into(),
        }
    }

    pub fn bind(&mut self, bindings: &Bindings) {
        bindings.iter().for_each(|(name, shape, mutable)| self.declare(name, shape, *mutable));
    }

    /// A `match`, whose alternatives overlap and whose guards have effects, so that each try of a guard shows.
    pub fn choice(&mut self, mut body: impl FnMut(&mut Self) -> String) -> String {
        let twice = self.one_in(5).then(|| self.pick(&INTEGERS));
        let shape = twice.map_or_else(|| self.any_shape(), |ty| Tuple(vec![Scalar(ty); 2]));
        let value = self.value(&shape, 0, |scope, ty, depth| match ty {
            "bool" => format!("(!{})", scope.expression(ty, depth)),
            _ => format!("({} % 4{ty})", scope.expression(ty, depth)),
        });
        let count = self.rng.usize(2..=3);
        let arms = (1..=count).map(|number| {
            self.nested(|scope| {
                let (mut bindings, is_last) = (Bindings::new(), number == count);
                let pattern = if let Some(ty) = twice.filter(|_| !is_last) {
                    let name = scope.any_name();
                    bindings.push((name, Scalar(ty), false));
                    format!("({name}, {}) | ({}, {name})", scope.test(ty), scope.test(ty))
                } else if !is_last && scope.rng.bool() {
                    [(); 2].map(|()| scope.pattern(&shape, None, true)).join(" | ")
                } else {
                    scope.pattern(&shape, Some(&mut bindings), !is_last)
                };
                scope.bind(&bindings);
                let guard = match scope.rng.u32(0..4) {
                    // A guard refers to the bindings, which it cannot in a packed struct.
                    _ if is_last || shape.has_packed() && !bindings.is_empty() => String::new(),
                    0 => format!(" if {}", scope.leaf("bool")),
                    1 => format!(" if {{ {} {} }}", scope.effect(), scope.leaf("bool")),
                    2 => " if { h += 5; h % 3 == 0 }".into(),
                    _ => String::new(),
                };
                format!("{pattern}{guard} => {}", body(scope))
            })
        });
        format!("match {value} {{\n{}\n}}", arms.collect::<Vec<_>>().join(",\n"))
    }
}

pub fn list(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().collect::<Vec<_>>().join(", ")
}
