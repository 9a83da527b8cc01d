//! Whether a compiler may read files that we did not hand it.
//!
//! No driver says which files it read, and each has a search path of its own. So the answer comes from the text, and
//! errs towards yes, which only costs a compilation.

use std::path::Path;

/// Directives that read a file.
const DIRECTIVES: [&str; 4] = ["include", "include_next", "import", "embed"];
/// What may stand before a directive's name: the spellings of `#`, and a comment's end.
const BEFORE_DIRECTIVE: [&str; 4] = ["#", "%:", "??=", "*/"];
/// How the options of Clang and NVRTC start that name a file or a folder to search, without their dashes.
const FILE_OPTIONS: [&str; 8] = ["I", "i", "pre-include", "options-file", "optf", "use-pch", "pch", "@"];

/// Whether compiling `text` may depend on more than it, `headers` (names and texts) and `options`.
pub(super) fn reads_files(text: &str, headers: &[(&str, &str)], options: &[&str]) -> bool {
    let names_a_file = |word: &str| {
        let word = word.trim_start_matches(['"', '\'']);
        word.starts_with(['-', '@'])
            && FILE_OPTIONS.iter().any(|start| word.trim_start_matches('-').starts_with(start))
    };
    // PoCL looks in the current folder before it looks at ours.
    let is_ours = |name: &str| headers.iter().any(|header| header.0 == name) && !Path::new(name).exists();
    options.iter().flat_map(|option| option.split_whitespace()).any(names_a_file)
        || options.iter().any(|option| option.contains("__has_"))
        || headers.iter().map(|header| header.1).chain([text]).any(|text| includes_other(text, is_ours))
}

fn includes_other(text: &str, is_ours: impl Fn(&str) -> bool) -> bool {
    let text = text.replace("??/", "\\").replace("\\\r\n", "").replace("\\\n", "");
    let is_other = |(at, directive): (usize, &str)| {
        let (before, after) = (text[..at].trim_end(), &text[at + directive.len()..]);
        let is_directive = BEFORE_DIRECTIVE.iter().any(|start| before.ends_with(start))
            && !after.starts_with(|c: char| c.is_alphanumeric() || c == '_');
        // A name that a macro gives is not known to be ours.
        let name = after.trim_start().strip_prefix(['"', '<']).and_then(|rest| rest.split(['"', '>']).next());
        is_directive && !(directive == "include" && name.is_some_and(&is_ours))
    };
    ["__has_include", "__has_embed"].iter().any(|test| text.contains(test))
        || DIRECTIVES.iter().flat_map(|directive| text.match_indices(directive)).any(is_other)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn our_own_headers_are_not_files() {
        let headers = [("a.h", "#include <b.h>"), ("b.h", "// This includes nothing of import.")];
        let options = ["-cl-std=CL1.2 -D LIMIT=3", "--fmad=false", "-D include"];
        assert!(!reads_files("# include \"a.h\"\nint included;", &headers, &options));
    }

    #[test]
    fn every_way_to_reach_a_file_is_seen() {
        // Unit tests run in the crate's folder.
        let headers = [("a.h", ""), ("Cargo.toml", "")];
        for text in [
            "#include \"b.h\"",
            "#include </tmp/a.h>",
            "#include \"Cargo.toml\"",
            "#define NAME \"b.h\"\n#include NAME",
            "# /* */ include \"b.h\"",
            "#inc\\\nlude \"b.h\"",
            "%:include \"b.h\"",
            "#include_next \"a.h\"",
            "#import \"b.h\"",
            "#if __has_include(\"b.h\")\n#endif",
        ] {
            assert!(reads_files(text, &headers, &[]), "{text}");
            assert!(
                reads_files("#include \"c.h\"", &[("c.h", text), headers[0], headers[1]], &[]),
                "nested: {text}"
            );
        }
        for option in [
            "-I.",
            "-w -I dir",
            "-isystem dir",
            "-imacros m.h",
            "--include-path=dir",
            "--pre-include=a",
            "@more",
        ] {
            assert!(reads_files("", &[], &[option]), "{option}");
        }
    }
}
