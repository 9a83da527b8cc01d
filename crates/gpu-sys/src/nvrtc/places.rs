//! Where the toolkit, conda and pip put NVRTC and CUDA's headers.

use std::env;
use std::path::{Path, PathBuf};

/// The folders under an installation that may hold the library: the toolkit's, conda's, and those of pip's two layouts.
const LIBRARIES: &[&str] = if cfg!(windows) {
    &[
        "bin",
        "bin/x64",
        "Library/bin",
        "Library/bin/x64",
        "[Ll]ib/site-packages/nvidia/cu*/bin",
        "[Ll]ib/site-packages/nvidia/cu*/bin/x86_64",
        "Python/*/site-packages/nvidia/cu*/bin",
        "Python/*/site-packages/nvidia/cu*/bin/x86_64",
    ]
} else {
    &["lib64", "lib", "lib*/python3*/*-packages/nvidia/cu*/lib"]
};

/// The installations that the environment names, then those of the programs on the `PATH`, and then the usual ones.
pub(super) fn installations() -> Vec<PathBuf> {
    let named = ["CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "APPDATA"]
        .into_iter()
        .filter_map(env::var_os);
    let older =
        env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"CUDA_PATH_V")).map(|it| it.1);
    let path = env::var_os("PATH").unwrap_or_default();
    let on_path = env::split_paths(&path).filter(|it| it.is_absolute()).map(|folder| match folder.parent() {
        Some(parent) if folder.ends_with("bin") || folder.ends_with("Scripts") => parent.to_owned(),
        _ => folder,
    });
    let usual =
        matching(Path::new("/usr/local"), "cuda*").chain(env::home_dir().map(|home| home.join(".local")));
    named.chain(older).map(PathBuf::from).filter(|it| it.is_absolute()).chain(on_path).chain(usual).collect()
}

pub(super) fn library_folders(installation: &Path) -> impl Iterator<Item = PathBuf> {
    LIBRARIES.iter().flat_map(|pattern| matching(installation, pattern))
}

/// The folders of the headers that were installed with a library in `folder`.
pub(super) fn headers_beside(folder: &Path) -> Vec<PathBuf> {
    // For CUDA 12, pip gives each part a folder beside NVRTC's. From 13 on, CUB and its kin are one level down.
    let patterns = ["include", "targets/*/include", "cuda_*/include"];
    let found = folder
        .ancestors()
        .skip(1)
        .take(3)
        .map(|root| Vec::from_iter(patterns.iter().flat_map(|it| matching(root, it))));
    let folders = found.into_iter().find(|all| all.iter().any(|it| it.join("cuda_fp16.h").exists()));
    folders.into_iter().flatten().flat_map(|it| [it.join("cccl"), it]).filter(|it| it.is_dir()).collect()
}

fn matching(root: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let found =
        root.to_str().and_then(|root| glob::glob(&format!("{}/{pattern}", glob::Pattern::escape(root))).ok());
    found.into_iter().flatten().flatten()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn each_installer_s_layout_is_known() {
        let pip = "lib/python3.12/site-packages/nvidia";
        for (library, headers) in [
            ("lib64".to_owned(), "include".to_owned()),
            ("lib".into(), "targets/x86_64-linux/include".into()),
            (format!("{pip}/cu13/lib"), format!("{pip}/cu13/include")),
            (format!("{pip}/cuda_nvrtc/lib"), format!("{pip}/cuda_runtime/include")),
        ] {
            let root = tempfile::Builder::new().prefix("a [b] ").tempdir().unwrap();
            let [library, headers] = [library, headers].map(|it| root.path().join(it));
            [&library, &headers.join("cccl")].into_iter().try_for_each(std::fs::create_dir_all).unwrap();
            std::fs::write(headers.join("cuda_fp16.h"), "").unwrap();
            assert!(library_folders(root.path()).any(|found| found == library), "{library:?}");
            assert_eq!(headers_beside(&library), [headers.join("cccl"), headers]);
        }
    }
}
