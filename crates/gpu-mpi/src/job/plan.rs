//! Which items each rank runs, and which elements it must copy to run them.
//!
//! A rank's items are an *interior*, which touches only its own elements and runs on them where they are,
//! and a *border* on each side, which runs on copies. For a stencil the borders are a few rows. If a job's
//! arrays are cut differently they are wider, and the job is slower but still right. Any rank can work out
//! another's plan, so none has to ask for what it needs.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use gpu_kernel::__runtime::{Access, Footprint, Memory, Operand, Task};

use crate::Cluster;
use crate::array::Part;
use crate::cuts::{Cuts, overlap};
use crate::error::Failure;

pub(super) struct Plan<'a> {
    pub task: &'a Task<'a>,
    /// By operand: the distributed array that it is, if it is one.
    pub parts: Vec<Option<Arc<Part>>>,
    pub items: Cuts,
}

/// One rank's items.
pub(super) struct Regions {
    pub interior: Range<usize>,
    pub borders: [Range<usize>; 2],
}

/// Elements that a rank works on a copy of.
#[derive(Clone, Copy)]
pub(super) struct Need<'a> {
    /// The border that uses them, or `None` for a table, which all items may read.
    pub border: Option<usize>,
    pub at: usize,
    pub operand: &'a Operand,
    pub part: &'a Part,
    pub footprint: Footprint,
}

impl<'a> Plan<'a> {
    pub fn new(cluster: &Cluster, task: &'a Task<'a>) -> Result<Self, Failure> {
        let part = |operand: &Operand| {
            let name = || format!("`{}` of `{}`", operand.name, task.name());
            let part = match &operand.memory {
                Memory::Resident(memory) => memory.clone().downcast::<Part>().ok(),
                _ => None,
            };
            match &part {
                Some(part) if part.layout.cluster != cluster.id => part.layout.check(cluster.id, &name())?,
                None if operand.writes && !operand.is_accumulated() => {
                    return Err(Failure::new(format!(
                        "{} is written, so it must be a `DistributedArray`",
                        name()
                    )));
                }
                _ => {}
            }
            Ok(part)
        };
        let parts: Vec<_> = task.operands().iter().map(part).collect::<Result<_, _>>()?;

        // Items follow an array that they write, if there is one, so that no result has to travel.
        let per_item =
            task.operands().iter().zip(&parts).filter_map(|(operand, part)| match operand.access {
                _ if operand.has_job_shape() => Some((operand, part.as_ref()?, 1)),
                Access::Row if operand.len > 0 => Some((operand, part.as_ref()?, operand.len / task.items())),
                _ => None,
            });
        let items = match per_item.min_by_key(|(operand, ..)| !operand.writes) {
            Some((_, part, per_item)) => part.layout.cuts.map(|cut| cut.div_ceil(per_item)),
            None => Cuts::new(task.items().into(), task.items(), cluster.shares()),
        };
        let items = items.map(|cut| cut.next_multiple_of(task.granule()).min(task.items()));
        Ok(Self { task, parts, items })
    }

    /// The job in words that differ if anything that the ranks must agree on does.
    pub fn describe(&self) -> String {
        let (task, mut hash, mut arrays) = (self.task, DefaultHasher::new(), String::new());
        (task.key(), task.granule(), task.values()).hash(&mut hash);
        for (at, (operand, part)) in task.operands().iter().zip(&self.parts).enumerate() {
            arrays += &match part {
                Some(part) => format!("{}: array {}; ", operand.name, part.layout.serial),
                None => format!("{}: {} elements; ", operand.name, operand.len),
            };
            match operand.access {
                Access::Window { radius, edges } => (radius, edges, operand.mapping()).hash(&mut hash),
                // The offsets decide how long the messages are.
                Access::Ragged { .. } if part.is_some() => {
                    (0..=task.items()).for_each(|item| task.footprint(at, item..item).first.hash(&mut hash));
                }
                Access::Share => {
                    let starts = (0..task.items()).step_by(task.granule());
                    starts.for_each(|item| task.footprint(at, item..item).first.hash(&mut hash));
                }
                _ => {}
            }
        }
        let (name, shape, hash) = (task.name(), task.shape(), hash.finish());
        format!("running `{name}` over {shape} ({arrays}code, values and edges: {hash:016x})")
    }

    fn distributed(&self) -> impl Iterator<Item = (usize, &Operand, &Part)> {
        let operands = self.task.operands().iter().zip(&self.parts).enumerate();
        operands.filter_map(|(at, (operand, part))| Some((at, operand, &**part.as_ref()?)))
    }

    /// The distributed operands of which an item touches only a few elements.
    pub fn spread(&self) -> impl Iterator<Item = (usize, &Operand, &Part)> {
        self.distributed().filter(|(_, operand, _)| operand.is_split())
    }

    pub fn regions(&self, rank: usize) -> Regions {
        let (items, granule) = (self.items.of(rank), self.task.granule());
        let is_local = |items: Range<usize>| {
            self.spread().all(|(at, _, part)| {
                let (own, Footprint { first, count }) =
                    (part.layout.cuts.of(rank), self.task.footprint(at, items.clone()));
                own.len() == part.layout.len || (own.start <= first && first + count <= own.end)
            })
        };
        let interior = if items.is_empty() || is_local(items.clone()) {
            items.clone()
        } else {
            // Footprints grow with their ranges, so the interior can be grown each way from the middle.
            let (granules, item) =
                (items.len().div_ceil(granule), |at| items.end.min(items.start + at * granule));
            let middle = granules / 2;
            let start = first_where(0..middle + 1, |start| is_local(item(start)..item(middle + 1)));
            let end = first_where(middle..granules, |last| !is_local(item(middle)..item(last + 1)));
            item(start.min(end))..item(end)
        };
        if interior.is_empty() {
            return Regions { borders: [items, 0..0], interior };
        }
        Regions { borders: [items.start..interior.start, interior.end..items.end], interior }
    }

    /// What `rank` needs of the tables.
    pub fn table_needs(&self, rank: usize) -> Vec<Need<'_>> {
        let tables = self.distributed().filter(|(_, operand, _)| operand.access == Access::Whole);
        let needs = tables.map(|(at, operand, part)| Need {
            border: None,
            at,
            operand,
            part,
            footprint: (0..operand.len).into(),
        });
        needs.filter(|_| !self.items.of(rank).is_empty()).collect()
    }

    /// What `rank` needs for its borders. Unless it is `us`, that may be left out if none of it is ours.
    pub fn border_needs(&self, rank: usize, us: usize) -> Vec<Need<'_>> {
        let touches_ours = |(at, operand, part): (usize, &Operand, &Part)| {
            let touched = self.task.footprint(at, self.items.of(rank)).ranges(operand.len);
            touched.iter().any(|run| overlap(run, &part.layout.own()).is_some())
        };
        if rank != us && !self.spread().any(touches_ours) {
            return Vec::new();
        }
        let mut needs = Vec::new();
        for (border, items) in
            self.regions(rank).borders.into_iter().enumerate().filter(|(_, items)| !items.is_empty())
        {
            needs.extend(self.spread().map(|(at, operand, part)| Need {
                border: Some(border),
                at,
                operand,
                part,
                footprint: self.task.footprint(at, items.clone()),
            }));
        }
        needs
    }
}

/// The first of `range` for which `holds`, or its end. Once it holds, it holds for all that follow.
fn first_where(mut range: Range<usize>, holds: impl Fn(usize) -> bool) -> usize {
    while !range.is_empty() {
        let middle = range.start.midpoint(range.end);
        if holds(middle) { range.end = middle } else { range.start = middle + 1 }
    }
    range.start
}
