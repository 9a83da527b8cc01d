//! Launches a generated kernel, passing the arguments that `entry.rs` declares.

use std::ops::Range;

use gpu_mem::raw::Span;
use gpu_mem::{Device, Queue};
use gpu_sys::{Api, DeviceInfo};
use smallvec::{SmallVec, smallvec};

use super::limits::{self, Limits};
use super::plan::{self, Header};
use super::receipt::{NODES_AT, Receipt, Report, STATUS_BYTES};
use super::variant::{LARGEST_RESULT, LONGEST_LAUNCH, Tile, Variant, can_fail};
use super::{DeviceView, entry};
use crate::abi::{Dialect, ItemSource};
use crate::error::Error;
use crate::program::{Function, Grid, Module, RawArg, Source};
use crate::task::{Access, Param, Task};

/// Enough work-groups on each compute unit to hide latency, where groups loop over their tiles.
const GROUPS_PER_UNIT: usize = 8;

type Args<'a> = SmallVec<[RawArg<'a>; 16]>;

/// A generated kernel, compiled for one device.
#[derive(Debug)]
pub(super) struct Compiled {
    variant: Variant,
    tile: Tile,
    pub can_fail: bool,
    pub run: Function,
    merge: Option<Function>,
    /// The big constants, which every launch passes last.
    tables: Vec<RawArg<'static>>,
}

/// The whole program of a variant, with the item that it was made from.
pub(super) fn source(
    variant: &Variant,
    dialect: Dialect,
    most_threads: impl FnOnce(&ItemSource) -> usize,
) -> (String, ItemSource, Tile) {
    let item = (variant.kernel.source)(dialect);
    let tile = variant.tile(&item, most_threads(&item));
    (entry::program(variant, &item, tile), item, tile)
}

fn lack(info: &DeviceInfo, limits: Limits, variant: &Variant, item: &ItemSource) -> Option<String> {
    let atomics = ["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"];
    let size = variant.kernel.output_size;
    let parameters = size_of::<Header>()
        + item.parameter_bytes.iter().map(|size| size.next_multiple_of(8).max(8)).sum::<usize>();
    if item.problem.is_some() {
        item.problem.clone()
    } else if variant.sizeless {
        Some("one of the job's values or arrays has a type of no size".into())
    } else if item.needs_f64 && !info.f64 {
        Some("the kernel uses f64, which the device lacks".into())
    } else if variant.needs_atomics64(item)
        && info.api == Api::OpenCl
        && !atomics.iter().all(|name| info.has_extension(name))
    {
        Some("checked indices and 64-bit bins need 64-bit atomics, which the device lacks".into())
    } else if variant.is_reduction() && !(1..=LARGEST_RESULT).contains(&size) {
        Some(format!("a device reduces values of 1 to {LARGEST_RESULT} bytes, not {size}"))
    } else if parameters > limits.parameters {
        Some(format!(
            "its arguments take {parameters} bytes, and the device has room for {}: pass large values as a `&[T]`",
            limits.parameters
        ))
    } else if let Some((_, table)) = item.tables.iter().find(|(_, it)| it.len() as u64 > info.max_allocation)
    {
        Some(format!(
            "a constant takes {} bytes, and the device allocates at most {}",
            table.len(),
            info.max_allocation
        ))
    } else {
        limits::lack_of_private_memory(info, item.private_bytes[0], item.private_bytes[1])
    }
}

fn upload(device: &Device, bytes: &[u8]) -> Result<RawArg<'static>, Error> {
    let span = Span::allocate(device, bytes.len())?;
    // SAFETY: the span is new, and the bytes outlive the wait.
    unsafe { device.queue().upload_raw(bytes.as_ptr(), &span) }?.wait()?;
    Ok(RawArg::array(span, false))
}

impl Compiled {
    pub fn new(device: &Device, variant: &Variant) -> Result<Self, Error> {
        let (info, name) = (device.info(), variant.kernel.name);
        let dialect = if info.api == Api::Cuda { Dialect::Cuda } else { Dialect::OpenCl };
        let (text, item, tile) =
            source(variant, dialect, |item| limits::most_threads(info, item.private_bytes[1]));
        if let Some(lack) = lack(info, Limits::of(device), variant, &item) {
            return Err(Error::unsupported(name, device, lack));
        }
        let mut source =
            if dialect == Dialect::Cuda { Source::new().cuda(text) } else { Source::new().opencl(text) };
        if item.fast {
            source = source.fast().cuda_option("--use_fast_math").opencl_option("-cl-mad-enable");
        }
        if info.platform == "Oclgrind" {
            // It lacks intrinsics that its own optimiser and inliner introduce, such as the one for rotation.
            source = source.opencl_option("-cl-opt-disable").opencl_option("-DTDM_NO_INLINING");
        }
        // Some drivers print warnings, and there is nothing that a user could do about these.
        let module = Module::compile(device, name, &source.opencl_option("-w"))?;
        Ok(Self {
            variant: variant.clone(),
            tile,
            can_fail: can_fail(&item),
            run: module.function(&entry::entry_name(variant))?,
            merge: variant.is_reduction().then(|| module.function(entry::MERGE)).transpose()?,
            tables: item.tables.iter().map(|(_, bytes)| upload(device, bytes)).collect::<Result<_, _>>()?,
        })
    }

    /// # Safety
    ///
    /// As for [`DeviceKernel::launch`](super::DeviceKernel::launch).
    pub unsafe fn launch(
        &self,
        queue: &Queue,
        task: &Task<'_>,
        items: Range<usize>,
        views: &[DeviceView],
        started: &mut bool,
    ) -> Result<Receipt, Error> {
        let (kernel, tile) = (&self.variant.kernel, self.tile.items());
        let result_size = kernel.output_size;
        let mut receipt =
            Receipt { kernel: kernel.name, result_size, can_fail: self.can_fail, reports: Vec::new() };
        let longest =
            if self.merge.is_some() { plan::longest_reduction(tile, result_size) } else { LONGEST_LAUNCH };
        for items in plan::launches(items, longest) {
            let (mut nodes, mut passes) = (Vec::new(), Vec::new());
            if self.merge.is_some() {
                passes = plan::passes(task.domain(), items.clone(), tile, &mut nodes);
            }
            let header = passes
                .first()
                .map_or_else(|| Header::map(task.domain(), &items, self.tile), |pass| pass.header);
            let mut args = Args::new();
            arguments(&header, task, &items, views, &mut args)?;

            let mut groups = header.tiles as usize;
            if self.variant.has_local_bins() {
                groups = groups.min(GROUPS_PER_UNIT * queue.device().info().compute_units.max(1) as usize);
            }
            let grid = Grid::line(groups, self.tile.threads);
            if !self.can_fail && passes.is_empty() {
                args.extend(self.tables.iter().cloned());
                // SAFETY: the arguments are those that the entry point declares, and the caller vouches for the views.
                unsafe { self.run.enqueue(queue, grid, &args, started) }?;
                continue;
            }

            // Powers of two, so that the pool has them.
            let allocate =
                |bytes: usize| Span::allocate(queue.device(), bytes.next_power_of_two())?.slice(..bytes);
            let roots = passes.last().map(|last| allocate(last.roots.end * result_size)).transpose()?;
            let report = allocate(NODES_AT + nodes.len() * result_size)?;
            let copy = Report::new(queue.device(), report.len(), items.start, nodes)?;
            let report_args = [RawArg::array(report.clone(), true), RawArg::Word(NODES_AT as u64 / 8)];
            args.extend(roots.clone().map(|roots| RawArg::array(roots, true)));
            args.extend(report_args.iter().chain(&self.tables).cloned());
            // SAFETY: as above, and the report and the roots are new, and as long as the plan needs.
            unsafe {
                if self.can_fail {
                    queue.fill_raw(&report.slice(..STATUS_BYTES)?, &[0xff])?;
                }
                self.run.enqueue(queue, grid, &args, started)?;
                for (merge, roots) in self.merge.iter().zip(&roots) {
                    for (before, pass) in passes.iter().zip(&passes[1..]) {
                        let mut args: Args<'_> = smallvec![RawArg::bytes(bytemuck::bytes_of(&pass.header))];
                        args.push(RawArg::array(roots.clone(), true));
                        args.extend([before, pass].map(|pass| RawArg::Word(pass.roots.start as u64)));
                        args.extend(report_args.iter().chain(&self.tables).cloned());
                        merge.enqueue(
                            queue,
                            Grid::line(pass.header.tiles as usize, self.tile.threads),
                            &args,
                            started,
                        )?;
                    }
                }
            }
            receipt.reports.push(copy.fetch(queue, &report)?);
        }
        Ok(receipt)
    }
}

fn arguments<'a>(
    header: &'a Header,
    task: &'a Task<'_>,
    items: &Range<usize>,
    views: &[DeviceView],
    args: &mut Args<'a>,
) -> Result<(), Error> {
    static ZEROS: [u8; 32 << 10] = [0; 32 << 10];
    let array = |at: usize| -> Result<_, Error> {
        Ok(RawArg::array(views[at].footprint(task, at, items)?, task.operands()[at].writes))
    };
    let word = |number: usize| RawArg::Word(number as u64);
    args.push(RawArg::bytes(bytemuck::bytes_of(header)));
    for param in &task.params {
        let at = match param {
            Param::Array(at) => *at,
            Param::Value(bytes) => {
                args.push(RawArg::bytes(&task.values[bytes.clone()]));
                continue;
            }
            Param::Index => continue,
        };
        let operand = &task.operands()[at];
        let first = operand.place_in_whole(views[at].elements(task, at, items).first);
        args.push(array(at)?);
        match operand.access {
            Access::Own | Access::Offsets => {}
            Access::Whole | Access::Bins => args.push(word(operand.len)),
            Access::Row { len } => args.push(word(len)),
            Access::Ragged { offsets } => args.extend([array(offsets)?, word(first)]),
            Access::Window { .. } => {
                // No device takes parameters as large as `ZEROS`, so it has refused any larger element.
                let outside = operand.outside.map_or(&ZEROS[..], |start| &task.values[start..]);
                let outside = outside.get(..operand.size).ok_or_else(|| {
                    Error::arguments(
                        task.name(),
                        format!("a window's elements cannot have {} bytes", operand.size),
                    )
                })?;
                args.push(word((items.start + operand.whole - first) % operand.whole));
                args.push(RawArg::bytes(outside));
            }
        }
    }
    if let Some(at) = task.destination() {
        args.push(array(at)?);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{IntoJob, kernel};

    #[kernel]
    fn halve(x: &f64, table: &[f64]) -> f64 {
        table[*x as usize] / 2.0
    }

    #[test]
    fn a_device_that_lacks_a_feature_is_told_which() {
        let program = halve(&[0.0], &[0.0]).sum().into_job().into_task().unwrap().program();
        let super::super::Code::Generated(variant) = &program.0 else { panic!("it is generated") };
        let (_, item, _) = source(variant, Dialect::OpenCl, |_| 256);
        let mut info = gpu_sys::devices(Api::Cpu).unwrap()[0].clone();
        (info.api, info.f64) = (Api::OpenCl, false);
        assert!(lack(&info, Limits::USUAL, variant, &item).unwrap().contains("f64"));
        info.f64 = true;
        assert!(lack(&info, Limits::USUAL, variant, &item).unwrap().contains("64-bit atomics"));
        info.extensions = vec!["cl_khr_int64_base_atomics".into(), "cl_khr_int64_extended_atomics".into()];
        assert_eq!(lack(&info, Limits::USUAL, variant, &item), None);
    }
}
