//! Finding and loading NVRTC. cudarc's loader knows only one major version and takes no path.

use std::env::consts::{DLL_EXTENSION, DLL_PREFIX};
use std::ffi::{c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::Library;

use crate::{Error, Result};

const OVERRIDE: &str = "TANDEM_NVRTC";
const NAMES: &[&str] = if cfg!(windows) {
    &["nvrtc64_130_0.dll", "nvrtc64_120_0.dll"]
} else {
    &["libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so"]
};

pub(super) type Program = *mut c_void;
type Texts = *const *const c_char;
pub(super) type GetSize = unsafe extern "C" fn(Program, *mut usize) -> c_int;
pub(super) type GetData = unsafe extern "C" fn(Program, *mut u8) -> c_int;

/// The entry points of one loaded NVRTC.
pub(super) struct Nvrtc {
    pub version: (u32, u32),
    pub architectures: Vec<u32>,
    pub error_name: unsafe extern "C" fn(c_int) -> *const c_char,
    pub create:
        unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Texts, Texts) -> c_int,
    pub compile: unsafe extern "C" fn(Program, c_int, Texts) -> c_int,
    pub destroy: unsafe extern "C" fn(*mut Program) -> c_int,
    pub log: (GetSize, GetData),
    pub cubin: (GetSize, GetData),
    pub ptx: (GetSize, GetData),
    _libraries: (Library, Vec<Library>),
}

pub(super) fn get() -> Result<&'static Nvrtc> {
    static LOADED: OnceLock<Result<Nvrtc>> = OnceLock::new();
    crate::process::start_once(&LOADED, || {
        find(std::env::var_os(OVERRIDE).filter(|path| !path.is_empty()).map(PathBuf::from))
    })
}

fn find(chosen: Option<PathBuf>) -> Result<Nvrtc> {
    let within = |folder: PathBuf| NAMES.iter().map(move |name| folder.join(name));
    let candidates: Vec<PathBuf> = match &chosen {
        Some(folder) if folder.is_dir() => within(folder.clone()).collect(),
        Some(file) => vec![file.clone()],
        None => {
            let toolkits =
                ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(std::env::var_os).map(PathBuf::from);
            let folders = toolkits.chain(["/usr/local/cuda".into()]).map(|root| root.join("lib64"));
            NAMES.iter().map(PathBuf::from).chain(folders.flat_map(within)).collect()
        }
    };
    // A driver runs only code from its own major version or an older one, so the newest is not always usable.
    let driver = crate::cuda::devices().map_or(u32::MAX, |devices| devices[0].api_version.0);
    let mut reason = match &chosen {
        Some(path) => format!("{OVERRIDE} is {}, where no NVRTC library could be loaded", path.display()),
        None => format!("none of {} was found", NAMES.join(", ")),
    };
    for path in candidates {
        // SAFETY: a library of this name, or the one that the user chose, is NVRTC.
        match unsafe { load(&path) } {
            Ok(nvrtc) if (12..=driver).contains(&nvrtc.version.0) => return Ok(nvrtc),
            Ok(Nvrtc { version: (major, minor), .. }) => {
                let fault = if major < 12 { "older than 12" } else { "newer than the driver" };
                reason = format!("{} is version {major}.{minor}, which is {fault}", path.display());
            }
            Err(error) if path.is_file() => reason = format!("{} did not load: {error:?}", path.display()),
            Err(_) => {}
        }
    }
    let remedy = "install NVRTC 12 or 13, no newer than the driver (the CUDA toolkit, or `pip install \
                  nvidia-cuda-nvrtc`), and set TANDEM_NVRTC to its folder";
    Err(Error::Unavailable { what: "NVRTC", reason, remedy })
}

/// # Safety
/// If `path` loads, it must be NVRTC.
unsafe fn load(path: &Path) -> Result<Nvrtc, libloading::Error> {
    type GetInts = unsafe extern "C" fn(*mut c_int) -> c_int;
    // SAFETY: the types are those of nvrtc.h, the outputs have the sizes that the calls write, and the
    // result keeps the library loaded.
    unsafe {
        let library = Library::new(path.as_os_str())?;
        let (mut major, mut minor, mut count) = (0, 0, 0);
        library.get::<unsafe extern "C" fn(*mut c_int, *mut c_int) -> c_int>("nvrtcVersion")?(
            &mut major, &mut minor,
        );
        library.get::<GetInts>("nvrtcGetNumSupportedArchs")?(&mut count);
        let mut architectures = vec![0u32; count as usize];
        library.get::<GetInts>("nvrtcGetSupportedArchs")?(architectures.as_mut_ptr().cast());
        // NVRTC opens its builtins by bare name, which finds them outside the search path only if already loaded.
        let builtins = builtins_beside(path).filter_map(|file| Library::new(file.as_os_str()).ok()).collect();
        Ok(Nvrtc {
            version: (major as u32, minor as u32),
            architectures,
            error_name: *library.get("nvrtcGetErrorString")?,
            create: *library.get("nvrtcCreateProgram")?,
            compile: *library.get("nvrtcCompileProgram")?,
            destroy: *library.get("nvrtcDestroyProgram")?,
            log: (*library.get("nvrtcGetProgramLogSize")?, *library.get("nvrtcGetProgramLog")?),
            cubin: (*library.get("nvrtcGetCUBINSize")?, *library.get("nvrtcGetCUBIN")?),
            ptx: (*library.get("nvrtcGetPTXSize")?, *library.get("nvrtcGetPTX")?),
            _libraries: (library, builtins),
        })
    }
}

fn builtins_beside(library: &Path) -> impl Iterator<Item = PathBuf> {
    let prefix = format!("{DLL_PREFIX}nvrtc-builtins");
    let files = library.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    files
        .filter(move |file| {
            let name = file.file_name().to_string_lossy().into_owned();
            name.starts_with(&prefix)
                && name.contains(&format!(".{DLL_EXTENSION}"))
                && !name.contains(".alt.")
        })
        .map(|file| file.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_override_is_named_in_the_error() {
        let error = find(Some("/no/such/libnvrtc.so".into())).err().expect("nothing is there");
        assert!(error.to_string().contains("TANDEM_NVRTC is /no/such/libnvrtc.so"), "{error}");
    }
}
