//! A piece of a program in its two spellings.

/// The same computation as kernel code, and as ordinary Rust with its wrapping and checks written out.
#[derive(Clone, Default)]
pub struct Code {
    pub kernel: String,
    pub plain: String,
}

impl<T: Into<String>> From<T> for Code {
    fn from(text: T) -> Self {
        let text = text.into();
        Self { kernel: text.clone(), plain: text }
    }
}

impl Code {
    /// Fills `$0`, `$1` and so on in a template for each spelling.
    pub fn differing(kernel: &str, plain: &str, parts: &[Code]) -> Self {
        let fill = |template: &str, spelling: fn(&Code) -> &str| {
            let mut pieces = template.split('$');
            let start = pieces.next().unwrap_or_default().to_owned();
            pieces.fold(start, |text, piece| {
                text + spelling(&parts[usize::from(piece.as_bytes()[0] - b'0')]) + &piece[1..]
            })
        };
        Self { kernel: fill(kernel, |part| &part.kernel), plain: fill(plain, |part| &part.plain) }
    }

    pub fn same(template: &str, parts: &[Code]) -> Self {
        Self::differing(template, template, parts)
    }

    pub fn join(parts: impl IntoIterator<Item = Code>, separator: &str) -> Self {
        let (kernel, plain): (Vec<_>, Vec<_>) =
            parts.into_iter().map(|part| (part.kernel, part.plain)).unzip();
        Self { kernel: kernel.join(separator), plain: plain.join(separator) }
    }
}
