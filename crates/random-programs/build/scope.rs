//! What the generator knows at a point in a function: its variables, loops and helpers.

use fastrand::Rng;

use crate::code::Code;

pub type Type = &'static str;

pub const INTEGERS: [Type; 12] =
    ["u8", "i8", "u16", "i16", "u32", "u32", "i32", "i32", "u64", "i64", "usize", "isize"];
pub const FLOATS: [Type; 2] = ["f32", "f64"];

/// Words that mean something to a C compiler. Being few, they also shadow each other.
const AWKWARD_NAMES: [&str; 10] =
    ["int", "float", "half", "global", "local", "register", "fault", "min", "uint", "threadIdx"];

/// Something that can be read, and perhaps assigned: a variable, a field, or an array of `len` elements.
#[derive(Clone)]
pub struct Place {
    pub root: String,
    pub text: String,
    pub ty: Type,
    pub len: Option<usize>,
    pub mutable: bool,
}

/// A `#[kernel_fn]` that returns `(result, u64)`. If it `lends`, its last parameter is a `&mut`.
#[derive(Clone)]
pub struct Helper {
    pub name: String,
    pub parameters: Vec<Type>,
    pub lends: Option<Type>,
    pub result: Type,
}

pub struct Scope {
    pub rng: Rng,
    pub places: Vec<Place>,
    pub labels: Vec<String>,
    pub helpers: Vec<Helper>,
    /// The kernel's parameters by name; none inside a helper.
    pub parameters: Vec<&'static str>,
    /// The first half of a helper's result. A kernel returns only its hash.
    pub result: Option<Type>,
    /// Whether indices and divisors may be bad.
    pub risky: bool,
    /// Whether loops may appear. Programs without them take another path through the CPU's compiler.
    pub loops: bool,
    names: usize,
}

impl Scope {
    pub fn new(seed: u64) -> Self {
        let (places, labels, helpers, parameters) = Default::default();
        let (rng, risky, loops) = (Rng::with_seed(seed), seed.is_multiple_of(2), !seed.is_multiple_of(3));
        Self { rng, places, labels, helpers, parameters, result: None, risky, loops, names: 0 }
    }

    pub fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(0..n) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn number_type(&mut self) -> Type {
        if self.one_in(3) { self.pick(&FLOATS) } else { self.pick(&INTEGERS) }
    }

    pub fn any_type(&mut self) -> Type {
        if self.one_in(10) { "bool" } else { self.number_type() }
    }

    pub fn fresh_name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    pub fn any_name(&mut self) -> String {
        if self.one_in(3) { self.pick(&AWKWARD_NAMES).into() } else { self.fresh_name() }
    }

    /// Declares `root`, whose parts are each a template for its text, a type and perhaps a length.
    pub fn declare(&mut self, root: &str, mutable: bool, parts: &[(&str, Type, Option<usize>)]) {
        self.places.retain(|place| place.root != root);
        for &(text, ty, len) in parts {
            self.places.push(Place { root: root.into(), text: text.replace('$', root), ty, len, mutable });
        }
    }

    pub fn declare_scalar(&mut self, name: &str, ty: Type, mutable: bool) {
        self.declare(name, mutable, &[("$", ty, None)]);
    }

    pub fn place(&mut self, fits: impl Fn(&Place) -> bool) -> Option<Place> {
        let fitting: Vec<&Place> = self.places.iter().filter(|place| fits(place)).collect();
        self.rng.choice(fitting).cloned()
    }

    /// Runs `generate`, and then forgets what it declared.
    pub fn nested(&mut self, generate: impl FnOnce(&mut Self) -> Code) -> Code {
        let (places, labels) = (self.places.clone(), self.labels.clone());
        let code = generate(self);
        (self.places, self.labels) = (places, labels);
        code
    }
}

/// The parts of a `Record`, for [`Scope::declare`].
pub const RECORD: [(&str, Type, Option<usize>); 10] = [
    ("$.double", "f64", None),
    ("$.ulong", "u64", None),
    ("$.long", "i64", None),
    ("$.pair.float", "f32", None),
    ("$.pair.int", "i32", None),
    ("$.uint", "u32", None),
    ("$.shorts", "i16", Some(4)),
    ("$.ushort", "u16", None),
    ("$.uchar", "u8", None),
    ("$.char", "i8", None),
];
