//! The OpenMP peer, which the machine's C compiler builds for its processor when the benchmark starts.

use std::fs;
use std::path::Path;
use std::process::Command;

use testkit::Result;

use crate::arrays::Slices;
use crate::work::{Grid, Work};

type Map = unsafe extern "C" fn(*const f32, *const f32, *const f32, *mut f32, usize, Grid);

/// One workload's parallel loop, with vector math and `-ffast-math`.
#[derive(Clone, Copy, Debug)]
pub struct OpenMp {
    work: Work,
    map: Map,
}

impl OpenMp {
    /// Compiles and loads it.
    pub fn new(work: Work) -> Result<Self, String> {
        let build = || -> Result<Map> {
            let folder = tempfile::tempdir()?;
            let source = format!("#include <math.h>\n{}", work.c_source(include_str!("../../peers/map.c")));
            fs::write(folder.path().join("map.c"), source)?;
            let flags = "-O3 -march=native -ffast-math -fopenmp -fPIC";
            let wide = if cfg!(target_arch = "x86_64") { "-mprefer-vector-width=512" } else { "" };
            cc(folder.path(), &format!("{flags} {wide} -c map.c"))?;
            // Linked with `-ffast-math`, the library would flush denormals for this whole process.
            cc(folder.path(), "-shared -fopenmp map.o -o map.so -lm")?;
            // SAFETY: the library was just built from `map.c`, and has no initialisers of its own.
            let library = unsafe { libloading::Library::new(folder.path().join("map.so")) }?;
            // SAFETY: `map.c` defines `map` with this signature. The library is never unloaded, since
            // OpenMP's threads outlive every call.
            Ok(*unsafe { Box::leak(Box::new(library)).get::<Map>("map") }?)
        };
        Ok(Self { work, map: build().map_err(|error| error.to_string())? })
    }

    /// Computes every item.
    pub fn run(self, Slices { work, grid, inputs: [a, b, c], out }: Slices) {
        assert_eq!(work, self.work);
        // SAFETY: the arrays that this work reads are as long as `out`, and do not overlap it.
        unsafe { (self.map)(a.as_ptr(), b.as_ptr(), c.as_ptr(), out.as_mut_ptr(), out.len(), grid) }
    }
}

/// Runs the C compiler in `folder`.
pub(super) fn cc(folder: &Path, arguments: &str) -> Result {
    let output = Command::new("cc").current_dir(folder).args(arguments.split_whitespace()).output();
    let output = output.map_err(|error| format!("cannot start cc: {error}"))?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}
