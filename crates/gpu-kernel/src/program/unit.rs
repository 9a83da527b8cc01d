//! What one compiler is given, and the kernel cache's entry for it.

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use super::cache::{DiskCache, Key, cache_dir};
use super::includes::reads_files;
use super::{Refusal, Source};
use crate::tuning::KERNEL_CACHE_BYTES;

const HEADER: (&str, &str) = ("tandem.h", include_str!("tandem.h"));
/// Variables from which drivers take more options.
const OPTION_VARIABLES: [&str; 6] = [
    "POCL_EXTRA_BUILD_FLAGS",
    "OCLGRIND_BUILD_OPTIONS",
    "AMD_OCL_BUILD_OPTIONS",
    "AMD_OCL_BUILD_OPTIONS_APPEND",
    "CLOVER_EXTRA_BUILD_OPTIONS",
    "IGC_ExtraOCLOptions",
];

pub(super) struct Unit<'a> {
    name: &'a str,
    /// `cu` or `cl`.
    extension: &'a str,
    pub text: String,
    pub headers: Vec<(&'a str, &'a str)>,
    pub options: Vec<&'a str>,
    /// The device and the compiler's version.
    target: String,
}

impl<'a> Unit<'a> {
    pub fn new(name: &'a str, extension: &'a str, code: &str, source: &'a Source, target: String) -> Self {
        let mut text = code.to_owned();
        if !source.defines.is_empty() || source.file_name.is_some() {
            let file = source
                .file_name
                .as_ref()
                .map(|name| format!(" \"{}\"", name.replace(['\\', '"', '\n'], "/")));
            text.insert_str(0, &format!("{}#line 1{}\n", source.defines, file.unwrap_or_default()));
        }
        let own = source.headers.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        let headers = own.filter(|(name, _)| *name != HEADER.0).chain([HEADER]).collect();
        Self { name, extension, text, headers, options: Vec::new(), target }
    }

    /// Whether it includes a header that it has not been given.
    #[cfg(feature = "cudarc")]
    pub fn lacks_headers(&self) -> bool {
        reads_files(&self.text, &self.headers, &[])
    }

    /// Loads the code from the disk cache, or else builds it. `build` gets the text, and gives the bytes to keep too.
    pub fn cached<T>(
        &self,
        load: impl FnOnce(&[u8]) -> gpu_sys::Result<T>,
        build: impl FnOnce(&str) -> Result<(T, Option<Vec<u8>>), Refusal>,
    ) -> Result<T, Refusal> {
        let variables = OPTION_VARIABLES.map(|name| std::env::var_os(name).unwrap_or_default());
        let variables = variables.each_ref().map(|value| value.to_string_lossy());
        let options: Vec<&str> =
            self.options.iter().copied().chain(variables.iter().map(|value| &**value)).collect();
        let mut key = vec![self.target.as_str(), &self.text];
        key.extend(self.headers.iter().flat_map(|&(name, text)| [name, text]).chain([""]));
        key.extend(&options);
        self.dump(&key);
        if reads_files(&self.text, &self.headers, &options) {
            // No key covers those files. Nor do the keys of some drivers' own caches, so they get a new text.
            let text = format!("{}\n\n// {:x}\n", self.text, RandomState::new().hash_one(std::process::id()));
            tracing::debug!(kernel = self.name, target = self.target, "compiling, as it may read files");
            return Ok(build(&text)?.0);
        }
        let cache = cache_dir().map(|dir| DiskCache::new(dir.join("kernels"), KERNEL_CACHE_BYTES));
        if let Some(Ok(code)) = cache.as_ref().and_then(|cache| cache.get(&key)).map(|bytes| load(&bytes)) {
            tracing::debug!(kernel = self.name, target = self.target, "loaded from the kernel cache");
            return Ok(code);
        }
        let (code, bytes) = build(&self.text)?;
        tracing::debug!(kernel = self.name, target = self.target, "compiled");
        if let (Some(cache), Some(bytes)) = (cache, bytes) {
            cache.put(&key, &bytes);
        }
        Ok(code)
    }

    /// A file of the same name is an earlier dump of this text, or else the user's: either way it stays.
    fn dump(&self, key: &[&str]) {
        let Some(dir) = std::env::var_os("TANDEM_DUMP").filter(|dir| !dir.is_empty()) else { return };
        let dir = PathBuf::from(dir);
        let name = self.name.replace(|c: char| !c.is_alphanumeric(), "_");
        let path = dir.join(format!("{name}-{}.{}", Key::new(key).short(), self.extension));
        let written = fs::create_dir_all(&dir).and_then(|()| match File::create_new(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            file => file?.write_all(self.text.as_bytes()),
        });
        if let Err(error) = written {
            tracing::warn!(path = %path.display(), %error, "cannot dump the kernel's source");
        }
    }
}
