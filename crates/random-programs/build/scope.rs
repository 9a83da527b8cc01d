//! What the generator knows at a point in a function: its variables, labels and helpers.

use fastrand::Rng;

use crate::shape::Shape;
use crate::template::Rule;

pub type Type = &'static str;

pub const INTEGERS: [Type; 14] =
    ["u8", "i8", "u16", "i16", "u32", "u32", "u32", "i32", "i32", "u64", "i64", "usize", "usize", "isize"];
pub const FLOATS: [Type; 2] = ["f32", "f64"];

/// Names for variables. Being few, they shadow each other.
#[rustfmt::skip]
const NAMES: [&[&str]; 4] = [
    &["a", "b", "t", "r#loop"],
    &["S", "I", "Total", "X_0"],
    // These mean something to a C compiler.
    &["int", "float", "half", "global", "register", "fault", "min", "uint", "threadIdx"],
    // The macros' expansions have variables like these.
    &["cx", "mask", "__cx", "__lane", "__v9", "state", "value", "whole", "v0", "v1", "v9", "t8", "p0", "a1", "s0", "copy0"],
];

/// Names that a `macro_rules!` kernel gets from its caller. Each is spelled as one of the macro's own: `$a` is `a`.
pub const CALLERS_NAMES: [&str; 6] = ["$a", "$b", "$t", "$S", "$h", "$input"];

/// The `u32` constants. The module declares them all, and a block may declare any again, in terms of those before it.
pub const CONSTANTS: [&str; 3] = ["K", "TWICE", "lane"];

pub fn alias(ty: Type) -> String {
    ty[..1].to_uppercase() + &ty[1..]
}

/// Something that can be read, and perhaps assigned: a variable, a field, or an array of `len` elements.
#[derive(Clone)]
pub struct Place {
    pub root: String,
    pub text: String,
    pub ty: Type,
    pub len: Option<usize>,
    pub mutable: bool,
    /// Whether it is in a packed struct, so that nothing may refer to it.
    pub packed: bool,
    /// The number of blocks around its declaration.
    pub level: usize,
}

#[derive(Clone)]
pub enum Parameter {
    Value(Shape),
    Lent(Type),
}

/// A `#[kernel_fn]` that returns `(result, u64)`.
#[derive(Clone)]
pub struct Helper {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub result: Type,
}

/// What a block can change of a scope for its own length.
pub struct Context(Vec<Place>, Vec<&'static str>, Vec<&'static str>, Option<Type>, bool);

#[derive(Clone, Default)]
pub struct Scope {
    pub rng: Rng,
    /// The newest are last.
    pub places: Vec<Place>,
    /// The labels of the loops that a jump can reach.
    pub labels: Vec<&'static str>,
    pub helpers: Vec<Helper>,
    /// The kernel's parameters by name; none inside a helper.
    pub parameters: Vec<&'static str>,
    /// The first half of a helper's result. A kernel returns only its hash.
    pub result: Option<Type>,
    /// The mutable place that was read last. Side effects aim at it, so that their order matters.
    pub watched: Option<String>,
    /// Whether indices and divisors may be bad.
    pub risky: bool,
    /// Whether loops may appear. Kernels without them take another path through the CPU's compiler.
    pub loops: bool,
    /// Whether slices of variables may appear. A kernel with one does not run in lanes.
    pub slices_variables: bool,
    /// Whether the code is the body of a `macro_rules!`.
    pub in_macro: bool,
    pub level: usize,
    /// The number of labels around the code.
    pub labelled: usize,
    /// The result of the closure that the code is in.
    pub closure: Option<Type>,
    /// Whether `h` must be left alone, as a closure may have borrowed it.
    pub is_locked: bool,
    /// How many fields of the variable `notes` no closure has taken yet.
    pub notes: usize,
    /// The rule that the statement is to use.
    pub goal: Option<Rule>,
}

impl Scope {
    pub fn new(seed: u64, loops: bool, in_macro: bool) -> Self {
        Self { rng: Rng::with_seed(seed), loops, in_macro, ..Self::default() }
    }

    pub fn one_in(&mut self, n: u32) -> bool {
        self.rng.u32(0..n) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    /// Most often the type of a variable, so that few casts are needed.
    pub fn any_type(&mut self) -> Type {
        match self.rng.u32(0..12) {
            0 => "bool",
            1..4 => self.pick(&FLOATS),
            4..7 if let Some(place) = self.place(|_| true) => place.ty,
            _ => self.pick(&INTEGERS),
        }
    }

    /// A type as it is, through its alias, or through a macro's argument.
    pub fn spell(&mut self, ty: Type) -> String {
        match self.rng.u32(0..5) {
            0 if ty != "bool" => alias(ty),
            1 if ty == "f32" && self.in_macro => "$real".into(),
            _ => ty.into(),
        }
    }

    pub fn any_name(&mut self) -> &'static str {
        if self.in_macro && !self.one_in(4) {
            let name = self.pick(&CALLERS_NAMES);
            return if name == "$h" || self.rng.bool() { name } else { &name[1..] };
        }
        let names = self.pick(&NAMES);
        self.pick(names)
    }

    /// Gives `generate` a label that hides no other, which rustc would warn of. `$label` is spelled `'a`.
    pub fn labelled(&mut self, generate: impl FnOnce(&mut Self, &'static str) -> String) -> String {
        let all = ["$label", "'a", "'body", "'b", "'c", "'d", "'e", "'f", "'g", "'h", "'i", "'j", "'k"];
        let label = all[self.labelled + usize::from(!self.in_macro)];
        self.labelled += 1;
        let code = self.nested(|scope| generate(scope, label));
        self.labelled -= 1;
        code
    }

    /// Declares a variable, which hides any other of its name.
    pub fn declare(&mut self, name: &str, shape: &Shape, mutable: bool) {
        self.declare_as(name, name, shape, mutable);
    }

    /// Declares a variable that is read as `text`.
    pub fn declare_as(&mut self, name: &str, text: &str, shape: &Shape, mutable: bool) {
        self.places.retain(|place| place.root != name);
        let (root, text, level) = (name.into(), text.into(), self.level);
        shape.flatten(
            Place { root, text, ty: "", len: None, mutable, packed: false, level },
            &mut self.places,
        );
    }

    /// One of the places that fit, more often a new one than a part of a parameter.
    pub fn place(&mut self, fits: impl Fn(&Place) -> bool) -> Option<Place> {
        let fitting: Vec<&Place> = self.places.iter().filter(|place| fits(place)).collect();
        let oldest = if self.rng.bool() { fitting.len().saturating_sub(4) } else { 0 };
        self.rng.choice(&fitting[oldest..]).map(|&place| place.clone())
    }

    /// Runs `generate`, and then forgets what it declared.
    pub fn nested<T>(&mut self, generate: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.context();
        self.level += 1;
        let code = generate(self);
        self.level -= 1;
        self.restore(outer);
        code
    }

    pub fn context(&self) -> Context {
        Context(
            self.places.clone(),
            self.labels.clone(),
            self.parameters.clone(),
            self.closure,
            self.is_locked,
        )
    }

    pub fn restore(&mut self, context: Context) {
        Context(self.places, self.labels, self.parameters, self.closure, self.is_locked) = context;
    }
}
