//! Finding and loading NVRTC. cudarc's loader knows only one major version and takes no path.

use std::env::consts::{DLL_EXTENSION, DLL_PREFIX};
use std::ffi::{c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use libloading::Library;

use super::places;
use crate::{Error, Result};

const OVERRIDE: &str = "TANDEM_NVRTC";
const OLDEST_IN_13: (u32, u32) = (7, 5);
pub(super) const INSTALL_12: &str =
    "install a CUDA 12 toolkit, or `pip install nvidia-cuda-nvrtc-cu12`; TANDEM_NVRTC can name its folder";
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
    /// Where it was found, unless the system's loader found it.
    pub folder: Option<PathBuf>,
    pub error_name: unsafe extern "C" fn(c_int) -> *const c_char,
    pub create:
        unsafe extern "C" fn(*mut Program, *const c_char, *const c_char, c_int, Texts, Texts) -> c_int,
    pub compile: unsafe extern "C" fn(Program, c_int, Texts) -> c_int,
    pub add_name: unsafe extern "C" fn(Program, *const c_char) -> c_int,
    pub lowered_name: unsafe extern "C" fn(Program, *const c_char, *mut *const c_char) -> c_int,
    pub destroy: unsafe extern "C" fn(*mut Program) -> c_int,
    pub log: (GetSize, GetData),
    pub cubin: (GetSize, GetData),
    pub ptx: (GetSize, GetData),
    _libraries: (Library, Vec<Library>),
}

impl Nvrtc {
    /// The newest architecture that it knows and a GPU of this compute capability can run.
    pub fn target(&self, (major, minor): (u32, u32)) -> Option<u32> {
        self.architectures.iter().copied().filter(|&known| known <= major * 10 + minor).max()
    }
}

pub(super) fn get() -> Result<&'static Nvrtc> {
    static LOADED: OnceLock<Result<Nvrtc>> = OnceLock::new();
    crate::process::start_once(&LOADED, || {
        let gpus = crate::cuda::devices().unwrap_or_default();
        let capabilities = Vec::from_iter(gpus.iter().filter_map(|gpu| gpu.compute_capability));
        let chosen = std::env::var_os(OVERRIDE).filter(|path| !path.is_empty()).map(PathBuf::from);
        find(chosen, gpus.first().map_or(u32::MAX, |gpu| gpu.api_version.0), &capabilities)
    })
}

/// The first that supports all `gpus`, or else the most of them. A driver runs only code from its own major version or an
/// older one, and each version drops some old GPUs, so the newest is not always usable.
fn find(chosen: Option<PathBuf>, driver: u32, gpus: &[(u32, u32)]) -> Result<Nvrtc> {
    let within = |folder: PathBuf| NAMES.iter().map(move |name| folder.join(name));
    let candidates: Box<dyn Iterator<Item = PathBuf>> = match &chosen {
        Some(folder) if folder.is_dir() => Box::new(within(folder.clone())),
        Some(file) => Box::new([file.clone()].into_iter()),
        None => {
            let folders = places::installations()
                .into_iter()
                .flat_map(|it| Vec::from_iter(places::library_folders(&it)));
            Box::new(NAMES.iter().map(PathBuf::from).chain(folders.flat_map(within)))
        }
    };
    let mut reason = match &chosen {
        Some(path) => format!("{OVERRIDE} is {}, where no NVRTC library could be loaded", path.display()),
        None => format!("none of {} was found", NAMES.join(", ")),
    };
    let (mut best, supported) =
        (None, |nvrtc: &Nvrtc| gpus.iter().filter_map(|&gpu| nvrtc.target(gpu)).count());
    for path in candidates {
        // SAFETY: a library of this name, or the one that the user chose, is NVRTC.
        match unsafe { load(&path) } {
            Ok(Nvrtc { version: (major, minor), .. }) if !(12..=driver).contains(&major) => {
                let fault = if major < 12 { "older than 12" } else { "newer than the driver" };
                reason = format!("{} is version {major}.{minor}, which is {fault}", path.display());
            }
            Ok(nvrtc) if supported(&nvrtc) == gpus.len() => return Ok(nvrtc),
            Ok(nvrtc) if best.as_ref().map(supported) < Some(supported(&nvrtc)) => best = Some(nvrtc),
            Err(error) if path.is_file() => reason = format!("{} did not load: {error:?}", path.display()),
            _ => {}
        }
    }
    let remedy = match driver > 12 && gpus.iter().all(|&gpu| gpu >= OLDEST_IN_13) {
        true => {
            "install the CUDA toolkit, or `pip install nvidia-cuda-nvrtc`; TANDEM_NVRTC can name its folder"
        }
        false => INSTALL_12,
    };
    best.ok_or(Error::Unavailable { what: "NVRTC", reason, remedy })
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
            folder: path.parent().filter(|it| it.is_dir()).map(Path::to_owned),
            error_name: *library.get("nvrtcGetErrorString")?,
            create: *library.get("nvrtcCreateProgram")?,
            compile: *library.get("nvrtcCompileProgram")?,
            add_name: *library.get("nvrtcAddNameExpression")?,
            lowered_name: *library.get("nvrtcGetLoweredName")?,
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
    fn the_error_names_a_wrong_override_and_the_version_that_would_do() {
        let error = |driver, gpu| {
            find(Some("/no/such/libnvrtc.so".into()), driver, &[gpu])
                .err()
                .expect("nothing is there")
                .to_string()
        };
        let modern = error(13, (8, 6));
        assert!(
            modern.contains("TANDEM_NVRTC is /no/such/libnvrtc.so") && !modern.contains("cu12"),
            "{modern}"
        );
        assert!(
            error(13, (6, 1)).contains("nvidia-cuda-nvrtc-cu12")
                && error(12, (8, 6)).contains("nvidia-cuda-nvrtc-cu12")
        );
    }
}
