//! C declarations of Rust structs, for kernels that are written in C.

use std::fmt::Write;

use bytemuck::Pod;

/// A struct that can declare itself in CUDA C and OpenCL C. Derive it.
///
/// Its fields are numbers, arrays and other such structs. The declaration asserts the size and the
/// offsets that rustc chose, so a device's compiler refuses it rather than disagree. It is the same text
/// for both dialects, includes the structs within, and may be given twice.
///
/// ```
/// use bytemuck::{Pod, Zeroable};
/// use gpu_kernel::CStruct;
///
/// #[derive(Clone, Copy, Pod, Zeroable, CStruct)]
/// #[repr(C)]
/// struct Body {
///     position: [f32; 3],
///     mass: f32,
/// }
///
/// assert!(Body::c_declaration().contains("float position[3];"));
/// ```
pub trait CStruct: Pod {
    /// The `typedef` of a struct with this one's name and fields.
    fn c_declaration() -> String {
        let mut fields = Fields::default();
        Self::__fields(&mut fields);
        let Fields { nested, members, offsets, align } = fields;
        let (name, size) = (Self::__NAME, size_of::<Self>());
        let layout = layout(align_of::<Self>(), align > align_of::<Self>());
        // The layout is part of the guard, so two different structs of one name clash, as they should.
        let guard = format!("TDM_STRUCT_{name}_{:016x}", fingerprint(&members));
        let mut text = format!("{nested}#ifndef {guard}\n#define {guard}\n{LONG}");
        let _ = writeln!(text, "typedef struct {layout} {name} {{\n{members}}} {name};");
        let _ = writeln!(text, "typedef char {name}_has_{size}_bytes[sizeof({name}) == {size} ? 1 : -1];");
        // NVRTC has no `offsetof`. A `Pod` has no padding, so if its size and those of its fields are
        // right, then so are the offsets.
        for (field, offset, size) in offsets {
            let test = format!("sizeof((({name}*)0)->{field}) == {size}");
            let _ = writeln!(text, "typedef char {name}_{field}_is_at_{offset}[{test} ? 1 : -1];");
        }
        text + "#endif\n"
    }

    #[doc(hidden)]
    const __NAME: &'static str;

    #[doc(hidden)]
    fn __fields(fields: &mut Fields);
}

/// `long` has 64 bits in OpenCL C, but in CUDA C only on some systems.
const LONG: &str =
    "#ifdef __OPENCL_VERSION__\n#define TDM_LONG long\n#else\n#define TDM_LONG long long\n#endif\n";

/// The attribute that sets a struct's alignment, in both dialects. The fields of a packed one lie at any
/// address, and both compilers then reach them, and all within them, byte by byte.
pub(super) fn layout(align: usize, is_packed: bool) -> String {
    format!("__attribute__(({}aligned({align})))", if is_packed { "packed, " } else { "" })
}

fn fingerprint(text: &str) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::default().hash_one(text)
}

/// The fields of a struct, as its derive lists them.
#[derive(Debug, Default)]
pub struct Fields {
    /// The declarations of the structs among them.
    nested: String,
    members: String,
    /// Each one's name in C, offset and size.
    offsets: Vec<(String, usize, usize)>,
    /// The greatest alignment of their types.
    align: usize,
}

impl Fields {
    /// Adds the next field. One whose name is a keyword of either dialect gets a `_` after it.
    pub fn add<T: Member>(&mut self, name: &str, offset: usize) {
        if size_of::<T>() == 0 {
            return;
        }
        let name =
            if KEYWORDS.split_whitespace().any(|it| it == name) { format!("{name}_") } else { name.into() };
        let _ = writeln!(self.members, "    {};", T::declare(name.clone(), &mut self.nested));
        self.offsets.push((name, offset, size_of::<T>()));
        self.align = self.align.max(align_of::<T>());
    }
}

const KEYWORDS: &str = "alignas alignof and asm auto bitand bitor bool case catch char class compl constant \
    constexpr decltype default delete do double explicit export float friend generic global goto half inline int \
    kernel local long mutable namespace new noexcept not nullptr operator or pipe private protected public \
    read_only read_write register restrict short signed sizeof switch template this throw try typedef typeid \
    typename union unsigned using virtual void volatile write_only xor break const continue else enum extern \
    for if return static struct while";

/// The type of a field.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no declaration in C",
    note = "a field is a number, an array, or a struct that derives `CStruct`"
)]
pub trait Member: Pod {
    /// Declares `name`, and adds any struct that it needs to `nested`.
    fn declare(name: String, nested: &mut String) -> String;
}

#[diagnostic::do_not_recommend]
impl<T: CStruct> Member for T {
    fn declare(name: String, nested: &mut String) -> String {
        nested.push_str(&T::c_declaration());
        format!("{} {name}", T::__NAME)
    }
}

impl<T: Member, const N: usize> Member for [T; N] {
    fn declare(name: String, nested: &mut String) -> String {
        T::declare(format!("{name}[{N}]"), nested)
    }
}

macro_rules! numbers {
    ($($ty:ty => $name:expr),*) => {$(
        impl Member for $ty {
            fn declare(name: String, _: &mut String) -> String {
                format!("{} {name}", $name)
            }
        }
    )*};
}

numbers!(
    u8 => "unsigned char", u16 => "unsigned short", u32 => "unsigned int", u64 => "unsigned TDM_LONG",
    i8 => "signed char", i16 => "short", i32 => "int", i64 => "TDM_LONG",
    usize => "unsigned TDM_LONG", isize => "TDM_LONG", f32 => "float", f64 => "double"
);
