//! What Tandem is compared with. The sources in other languages are in the crate's `peers/` folder.

pub mod bilateral;
pub mod cuda;
pub mod cudarc;
pub mod external;
pub mod openmp;
pub mod pipeline;
pub mod pocl;
pub mod threads;
