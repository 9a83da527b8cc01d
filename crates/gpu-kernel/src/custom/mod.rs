//! Hand-written CUDA C, PTX and OpenCL C: as a job that can be split ([`Custom`]), or launched on one device
//! as it is ([`Function`]).

mod call;
mod declare;
mod kernel;
mod piece;
mod run;
mod signature;

pub use self::call::CustomCall;
pub use self::declare::Declaration;
pub use self::kernel::Custom;
pub use self::piece::Piece;
pub use self::signature::{Quantity, Use};
pub use crate::program::{Arg, Function, Source};
