//! Whether an OpenCL device's arithmetic is enough for a program.

use gpu_sys::DeviceInfo;

use super::includes::reads_files;
use super::{Needs, Source};

/// Why the device would not give the bits that the source promises, if it would not.
pub(super) fn lack(info: &DeviceInfo, source: &Source) -> Option<String> {
    let needs =
        source.needs.unwrap_or_else(|| Needs { denormals: true, division: may_divide(source), f64: false });
    let lack = match needs {
        Needs { f64: true, .. } if !info.f64 => {
            return Some("the kernel uses f64, which the device lacks".into());
        }
        // Oclgrind claims neither, but computes with the host's own arithmetic.
        _ if source.fast || info.platform == "Oclgrind" => return None,
        Needs { denormals: true, .. } if !info.denormals => "it flushes denormals to zero",
        Needs { division: true, .. } if !info.correctly_rounded_divide => {
            "it cannot round division and square root correctly"
        }
        _ => return None,
    };
    Some(format!("{lack}, so it would give other bits; a `fast` kernel would run"))
}

/// The text does not tell integers from floats, so this errs towards yes.
fn may_divide(source: &Source) -> bool {
    let text = source.opencl.as_deref().unwrap_or_default();
    let headers = Vec::from_iter(
        source.headers.iter().map(|(name, text)| (&**name, &**text)).chain([("tandem.h", "")]),
    );
    let mut texts = headers
        .iter()
        .map(|header| header.1)
        .chain([text, &source.defines])
        .chain(source.opencl_options.iter().map(|it| &**it));
    reads_files(text, &headers, &[]) || texts.any(divides)
}

fn divides(mut text: &str) -> bool {
    while let Some(at) = text.find(['/', '"']) {
        let (before, rest) = text.split_at(at);
        let (skipped, end) = match rest.as_bytes() {
            _ if before.contains("sqrt") => return true,
            [b'/', b'/', ..] => (2, "\n"),
            [b'/', b'*', ..] => (2, "*/"),
            [b'"', ..] if before.trim_end().ends_with("include") => (1, "\""),
            [b'"', ..] => (1, ""),
            _ => return true,
        };
        text = rest[skipped..].split_once(end).map_or("", |(_, after)| after);
    }
    text.contains("sqrt")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_code_can_divide() {
        for text in ["a * b", "// a / b\n/* sqrt(a) / b */", "#include \"a/b.h\"", "/*/ a / b"] {
            assert!(!divides(text), "{text}");
        }
        for text in ["a / b", "a /= b", "sqrt(a) // root", "/**/ a/b", "// a\nsqrt(a)", "'\"' + a / b + '\"'"]
        {
            assert!(divides(text), "{text}");
        }
    }
}
