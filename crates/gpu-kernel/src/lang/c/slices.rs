//! Writes slices, which are structs of a pointer and a length.
//!
//! OpenCL C 1.2 has no pointer that reaches all memory. Where a program slices one type in several kinds of it, the
//! struct has a pointer for each and a number that says which is set. It is then read by a small function that follows
//! the whole path, so that no element is copied and no operand is written twice.

use std::fmt::Write;

use super::statement::FunctionWriter;
use super::{Dialect, Unit};
use crate::lang::ir::{Expr, ExprKind, Role, Storage, Ty};

/// One pointer of a slice's struct.
struct Pointer {
    storage: Storage,
    qualifier: &'static str,
    member: &'static str,
}

impl Unit<'_> {
    /// The pointers of a slice, in the order of their numbers. There are none if it is always empty.
    fn pointers(&self, element: Ty) -> Vec<Pointer> {
        if self.dialect == Dialect::Cuda {
            return vec![Pointer { storage: Storage::Global, qualifier: "", member: "at" }];
        }
        let all = self.slice_storage.get(&element).into_iter().flatten();
        let mut pointers = Vec::from_iter(all.map(|&storage| match storage {
            Storage::Global => Pointer { storage, qualifier: "__global ", member: "in_global" },
            Storage::Constant => Pointer { storage, qualifier: "__constant ", member: "in_constant" },
            Storage::Private => Pointer { storage, qualifier: "__private ", member: "in_private" },
        }));
        if let [only] = &mut pointers[..] {
            only.member = "at";
        }
        pointers
    }

    pub(super) fn slice_members(&mut self, element: Ty) -> String {
        let (name, pointers) = (self.pointee(element), self.pointers(element));
        let members = pointers.iter().map(|it| format!(" {}const {name}* {};", it.qualifier, it.member));
        match pointers.len() {
            0 => format!(" const {name}* at; u64 len;"),
            1 => String::from_iter(members) + " u64 len;",
            _ => String::from_iter(members) + " u64 len; u32 which;",
        }
    }

    /// Whether CUDA may be told that a value of this type is a slice of global memory, where its constants are too.
    pub(super) fn is_global_slice(&self, ty: Ty) -> bool {
        let storage =
            ty.sliced(&self.program.aggregates).and_then(|element| self.slice_storage.get(&element));
        self.dialect == Dialect::Cuda && storage.is_some_and(|all| !all.contains(&Storage::Private))
    }

    /// The name of a function, which is declared if this is its first use.
    fn slice_function(&mut self, output: &str, parameters: &str, body: &str) -> String {
        let rest = format!("({parameters}) {{ {body} }}");
        let (count, declarations) = (self.slice_functions.len(), &mut self.declarations);
        let name = self.slice_functions.entry(format!("{output}{rest}")).or_insert_with(|| {
            let _ = writeln!(declarations, "TDM_FN {output} tdm_slice{count}{rest}");
            format!("tdm_slice{count}")
        });
        name.clone()
    }

    /// The function that makes a `slice` of a pointer into `storage` and a length.
    fn slice_maker(&mut self, slice: Ty, storage: Option<Storage>) -> String {
        let element = self.sliced(slice);
        let (name, pointee, pointers) = (self.ty(slice), self.ty(element), self.pointers(element));
        let which = pointers.iter().position(|it| Some(it.storage) == storage).unwrap_or(0);
        let (qualifier, member) = pointers.get(which).map_or(("", "at"), |it| (it.qualifier, it.member));
        let choice = if which > 0 { format!(" s.which = {which};") } else { String::new() };
        let body = format!("{name} s = {{0}}; s.{member} = at; s.len = len;{choice} return s;");
        self.slice_function(&name, &format!("{qualifier}const {pointee}* at, u64 len"), &body)
    }

    fn sliced(&self, slice: Ty) -> Ty {
        slice.sliced(&self.program.aggregates).expect("the validator has seen that it is a slice")
    }
}

/// The way from a slice to something in it, in a function whose parameters are the slice `s` and each index.
struct Path {
    /// What follows the slice's pointer.
    text: String,
    parameters: String,
    args: String,
    pointers: Vec<Pointer>,
}

impl Path {
    /// Returns what `value` makes of the path's end, in whichever memory the slice is.
    fn follow(&self, mut value: impl FnMut(Storage, String) -> String) -> String {
        String::from_iter(self.pointers.iter().enumerate().map(|(which, pointer)| {
            let value = value(pointer.storage, format!("s.{}{}", pointer.member, self.text));
            let is_last = which + 1 == self.pointers.len();
            if is_last {
                format!("return {value};")
            } else {
                format!("if (s.which == {which}) return {value}; ")
            }
        }))
    }
}

impl FunctionWriter<'_, '_> {
    /// A field or an element, if it is in a slice that has several pointers.
    pub(super) fn read_in_any_storage(&mut self, place: &Expr) -> Option<String> {
        let (ExprKind::Field(whole, _) | ExprKind::Element(whole, _)) = &place.kind else { return None };
        let slice = self.unit.program.holder(whole);
        let element = slice.ty.sliced(&self.unit.program.aggregates)?;
        // Its members are about to be named.
        self.unit.ty(element);
        if self.unit.pointers(element).len() < 2 {
            return None;
        }
        let (path, output) = (self.path(slice, place), self.unit.ty(place.ty));
        let function = self.unit.slice_function(&output, &path.parameters, &path.follow(|_, end| end));
        Some(format!("{function}({})", path.args))
    }

    /// `Op::Slice`.
    pub(super) fn slice(&mut self, [base, start, len]: &[Expr; 3], ty: Ty) -> String {
        let (holder, start, len) = (self.unit.program.holder(base), self.operand(start), self.expr(len));
        if base.kind == ExprKind::Nothing {
            return format!("{}(0, {len})", self.unit.slice_maker(ty, None));
        }
        if !self.unit.program.is_slice(holder) {
            let maker = self.unit.slice_maker(ty, self.function.storage(holder));
            let member =
                if matches!(self.function.role(base), Role::Local | Role::Lent) { ".at" } else { "" };
            return format!("{maker}({}{member} + {start}, {len})", self.operand(base));
        }
        let (path, output) = (self.path(holder, base), self.unit.ty(ty));
        if path.pointers.is_empty() {
            return format!("{}(0, {len})", self.unit.slice_maker(ty, None));
        }
        let member = if std::ptr::eq(holder, base) { "" } else { ".at" };
        let body = path.follow(|storage, end| {
            format!("{}({end}{member} + start, len)", self.unit.slice_maker(ty, Some(storage)))
        });
        let parameters = format!("{}, u64 start, u64 len", path.parameters);
        format!("{}({}, {start}, {len})", self.unit.slice_function(&output, &parameters, &body), path.args)
    }

    fn path(&mut self, slice: &Expr, place: &Expr) -> Path {
        match &place.kind {
            ExprKind::Field(whole, key) if !std::ptr::eq(slice, place) => {
                let mut path = self.path(slice, whole);
                path.text += &format!(".{}", self.unit.member(whole.ty, *key));
                path
            }
            ExprKind::Element(array, index) if !std::ptr::eq(slice, place) => {
                let mut path = self.path(slice, array);
                let name = format!("i{}_", path.text.matches('[').count());
                path.text += &format!("{}[{name}]", if path.text.is_empty() { "" } else { ".at" });
                path.parameters += &format!(", u64 {name}");
                path.args += &format!(", {}", self.expr(index));
                path
            }
            _ => {
                let element = self.unit.sliced(slice.ty);
                self.unit.ty(element);
                let (parameters, args) = (format!("{} s", self.unit.ty(slice.ty)), self.expr(slice));
                Path { text: String::new(), parameters, args, pointers: self.unit.pointers(element) }
            }
        }
    }
}
