//! Runs a hand-written kernel on a piece, as if the piece were the whole problem.

use std::ops::Range;

use gpu_mem::{Device, Queue};

use super::declare::Declaration;
use super::piece::Piece;
use super::signature::{Declared, Kind, Quantity, Use, slab};
use crate::args::{Args, DeviceView, HostView, Param, Share};
use crate::entry::{LONGEST_LAUNCH, launches};
use crate::error::Error;
use crate::program::{Function, Grid, RawArg, Source};
use crate::shape::Shape;
use crate::task::Handwritten;

impl Handwritten for Declaration {
    fn name(&self) -> &str {
        &self.signature.name
    }

    fn source(&self) -> &Source {
        &self.source
    }

    fn compile(&self, device: &Device) -> Result<Vec<Function>, Error> {
        Ok(vec![Function::compile(device, &self.source, self.name())?])
    }

    fn is_exact(&self) -> bool {
        false
    }

    fn work_group(&self) -> Shape {
        self.work_group
    }

    fn runs_on_host(&self) -> bool {
        self.cpu.is_some()
    }

    fn is_unsplit(&self) -> bool {
        self.is_unsplit
    }

    /// Only the job's last group is cut short. The arguments' own granule is a power of two.
    fn granule(&self, args: &Args<'_>) -> usize {
        if self.is_unsplit {
            return args.items.max(1);
        }
        let mut own = self.items_in_groups(args.shape);
        if self.signature.uses().any(|(_, used)| used == Use::Slab) {
            own = own.saturating_mul(slab(args.shape) / common_divisor(own, slab(args.shape)));
            own = own.min(args.items.max(1));
        }
        own.saturating_mul((args.granule >> own.trailing_zeros().min(args.granule.ilog2())).max(1))
    }

    fn fit(&self, args: &mut Args<'_>) -> Result<(), String> {
        let (group, shape) = (self.work_group, args.shape);
        if group.dims().len() > 1 && group.dims().len() != shape.dims().len() {
            return Err(format!("its work-group is {group}, but the job's shape is {shape}"));
        }
        if self.granule(args) > LONGEST_LAUNCH {
            let least = if self.is_unsplit {
                "one launch".into()
            } else {
                format!("one layer of {group} work-groups")
            };
            return Err(format!("{least} over {shape} has more than 2^30 items"));
        }
        self.signature.uses().try_for_each(|(at, used)| self.share_out(args, at, used))?;
        for Declared { name, kind } in &self.signature.params {
            match *kind {
                Kind::Offsets => drop(self.signature.offsets(name, args)?),
                Kind::Number { element, quantity } => {
                    let whole = 0..args.items.min(LONGEST_LAUNCH);
                    let most = match quantity {
                        Quantity::First => args.items,
                        Quantity::Start(name) => args.operands[self.signature.operand(name, args)?].len,
                        _ => self.signature.quantity(quantity, args, &whole)?,
                    };
                    if element.largest().is_none_or(|largest| most as u64 > largest) {
                        return Err(format!(
                            "{quantity:?} reaches {most}, which does not fit {}",
                            element.name
                        ));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    unsafe fn run_host(&self, args: &Args<'_>, items: Range<usize>, views: &[HostView]) -> Result<(), Error> {
        let run = self.cpu.as_ref().ok_or_else(|| Error::Unsupported {
            kernel: self.name().to_owned(),
            device: "cpu".to_owned(),
            reason: "it has no CPU version".to_owned(),
        })?;
        // SAFETY: the caller vouches for the views, and each piece has a part of `items` to itself.
        self.pieces(args, items)
            .try_for_each(|items| run(&unsafe { Piece::new(&self.signature, args, items, views) }))
    }

    unsafe fn launch(
        &self,
        functions: &[Function],
        queue: &Queue,
        args: &Args<'_>,
        items: Range<usize>,
        views: &[DeviceView],
        started: &mut bool,
    ) -> Result<(), Error> {
        let invalid = |problem| Error::arguments(self.name(), problem);
        for items in self.pieces(args, items) {
            let array = |operand: usize| -> Result<_, Error> {
                let (footprint, view, operand) =
                    (args.footprint(operand, items.clone()), &views[operand], &args.operands[operand]);
                Ok(RawArg::pointer(view.part(operand, footprint)?.0, operand.writes))
            };
            let mut halves = Vec::new();
            for param in &self.signature.params {
                let Kind::Number { quantity, .. } = param.kind else { continue };
                let number = self.signature.quantity(quantity, args, &items).map_err(invalid)?;
                halves.push((number as u64, (number as u32).to_ne_bytes()));
            }
            let (mut numbers, mut passed, mut raw) = (halves.iter(), args.params.iter(), Vec::new());
            for param in &self.signature.params {
                raw.extend(match param.kind {
                    Kind::Value { .. } | Kind::Array { .. } => match passed.next() {
                        Some(&value @ Param::Value { .. }) => args.bytes(value).map(RawArg::bytes),
                        Some(&Param::Array(operand)) => Some(array(operand)?),
                        _ => unreachable!("the call was checked against the declaration"),
                    },
                    Kind::Number { element, .. } => numbers.next().map(|(wide, narrow)| {
                        if element.size == 8 { RawArg::Word(*wide) } else { RawArg::bytes(narrow) }
                    }),
                    Kind::Offsets => Some(array(self.signature.offsets(param.name, args).map_err(invalid)?)?),
                    Kind::Local { bytes } => Some(RawArg::Local(bytes)),
                });
            }
            // SAFETY: the arguments are the declared ones, and whoever built the kernel vouched for it.
            unsafe { functions[0].enqueue(queue, self.grid(args, items.len()), &raw, started) }?;
        }
        Ok(())
    }
}

fn common_divisor(one: usize, other: usize) -> usize {
    if other == 0 { one } else { common_divisor(other, one % other) }
}

impl Declaration {
    /// Gives each run of items its part of an array, if that is how the array is used.
    fn share_out(&self, args: &mut Args<'_>, param: usize, used: Use) -> Result<(), String> {
        let groups = |items| self.grid(args, items).groups.iter().product::<usize>();
        let layer = self.items_in_groups(args.shape);
        // The items of a run, its parts, the parts of the whole job, and what those are.
        let (items, parts, all, what) = match used {
            Use::Slab => (slab(args.shape), 1, args.shape.dims()[0], "steps of the outermost axis"),
            Use::WriteGroup => (layer, groups(layer), groups(args.items), "work-groups"),
            Use::WriteAll | Use::UpdateAll => (args.items.max(1), 1, 1, "jobs"),
            _ => return Ok(()),
        };
        let Param::Array(at) = args.params[param] else {
            unreachable!("the call was checked against the declaration")
        };
        let operand = &mut args.operands[at];
        if args.items > 0 && (!operand.len.is_multiple_of(all) || operand.len == 0 && used == Use::WriteGroup)
        {
            return Err(format!(
                "the {} elements of `{}` do not divide among {all} {what}",
                operand.len, operand.name
            ));
        }
        operand.share = Some(Share::Runs { items, each: operand.len / all.max(1) * parts }.into());
        Ok(())
    }

    /// The items of a work-group, or of one layer of them.
    fn items_in_groups(&self, shape: Shape) -> usize {
        match self.work_group.dims() {
            &[threads] => self.items_per_group.unwrap_or(threads),
            dims => dims[0].saturating_mul(slab(shape)),
        }
    }

    /// Cuts `items` so that every count fits 31 bits.
    fn pieces(&self, args: &Args<'_>, items: Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        let granule = self.granule(args);
        launches(items, LONGEST_LAUNCH / granule * granule)
    }

    fn grid(&self, args: &Args<'_>, items: usize) -> Grid {
        let (threads, rank) = (self.work_group.domain(), self.work_group.dims().len());
        if rank == 1 {
            return Grid::line(items.div_ceil(self.items_in_groups(args.shape)), threads[0]);
        }
        let mut extent = args.shape.domain();
        extent[rank - 1] = items / slab(args.shape);
        Grid { groups: std::array::from_fn(|axis| extent[axis].div_ceil(threads[axis])), threads, rank }
    }
}
