//! Finds a job's shape, and checks every argument against it.

use crate::access::Access;
use crate::args::{Args, Link, Name, Operand, Param, Regrid};
use crate::kinds::{Argument, Kind};
use crate::mapping::Mapping;
use crate::shape::Shape;

/// The largest step or repeat of a window.
const LARGEST_SCALE: usize = 1 << 16;

impl Args<'_> {
    /// Fills in the shape, the number of items and the mappings. Boxes get a mapping only if `maps_boxes`.
    pub(super) fn check(&mut self, maps_boxes: bool) -> Result<(), String> {
        let (shape, items, origin) = self.extent()?;
        (self.shape, self.items) = (shape, items);
        for operand in self.operands.iter_mut().filter(|it| it.pitch.is_some() || it.regrid.is_some()) {
            if maps_boxes && matches!(operand.access, Access::Own | Access::Window { .. }) {
                operand.map(shape, &origin)?;
            }
        }
        for (at, operand) in self.operands.iter().enumerate() {
            operand.access.check(Argument::of_operand(self, at), &origin)?;
        }
        self.links.iter().filter(|link| link.lender != 0).try_for_each(|link| self.check_link(link, &origin))
    }

    /// The job's shape, its number of items, and what gave them.
    #[inline]
    pub(crate) fn extent(&self) -> Result<(Shape, usize, Name), String> {
        if let Some(problem) = &self.problem {
            return Err(problem.clone());
        }
        let (shape, origin) = self.find_shape()?;
        Ok((shape, shape.items().ok_or_else(|| format!("the shape {shape} has too many items"))?, origin))
    }

    #[inline]
    fn find_shape(&self) -> Result<(Shape, Name), String> {
        if let Some(shape) = self.over {
            return Ok((shape, Name(".over", None)));
        }
        // A flat array fits any shape of its length, so the first shape with the most axes decides.
        let mut found: Option<(Shape, Name)> = None;
        let is_better = |shape: Shape, found: &Option<(Shape, Name)>| {
            found.as_ref().is_none_or(|(best, _)| shape.dims().len() > best.dims().len())
        };
        for operand in &self.operands {
            if let Some(shape) = operand.shape
                && operand.has_job_shape()
                && is_better(shape, &found)
            {
                found = Some((shape, operand.title()));
            }
        }
        for link in &self.links {
            if let Some(shape) = link.over
                && is_better(shape, &found)
            {
                found = Some((shape, Name(".over", Some(link.code.name))));
            }
        }
        if let Some(found) = found {
            return Ok(found);
        }
        if let Some(window) = self.operands.iter().find(|it| it.access.is_placed()) {
            return Err(format!("the window {} needs a shape: add `.over([height, width])`", window.title()));
        }
        let per_item =
            self.operands.iter().filter(|it| it.has_job_shape()).map(|it| (it.len.into(), it.title()));
        // Offsets say how many rows there are, and the shape of an array with equal rows only suggests it.
        let by_kind = |offsets: bool| {
            let operands = self.operands.iter().filter(move |it| (it.access == Access::Offsets) == offsets);
            operands.filter_map(|it| Some((it.access.shape(it)?, it.title())))
        };
        let first = per_item.chain(by_kind(true)).chain(by_kind(false)).next();
        first.ok_or_else(|| "no argument gives the number of items: add `.over(n)`".into())
    }

    /// A link's items are those of the job. A flat extent fits any shape, unless the link looks at its position.
    fn check_link(&self, link: &Link, origin: &Name) -> Result<(), String> {
        let arrays = link.params.iter().filter_map(|param| match *param {
            Param::Array(at) => self.operands[at].shape.filter(|_| self.operands[at].has_job_shape()),
            _ => None,
        });
        let own = link.over.or(arrays.max_by_key(|shape| shape.dims().len()));
        let Some(own) = own.filter(|own| *own != self.shape) else { return Ok(()) };
        let is_placed = link.params.iter().any(|&param| self.access(param).is_placed());
        if own.dims() == [self.items] && !is_placed {
            return Ok(());
        }
        Err(format!("`{}` runs over {own}, but {origin} gives {}", link.code.name, self.shape))
    }
}

impl Operand {
    /// Gives a box, or a window on a grid of its own, its mapping in a job of this shape.
    #[cold]
    fn map(&mut self, job: Shape, origin: &Name) -> Result<(), String> {
        let mut mapping = match self.regrid.as_deref() {
            Some(&regrid) => self
                .own_grid(regrid, job, origin)
                .map_err(|it| format!("the window {} {it}", self.title()))?,
            None => Mapping::dense(self.shape.unwrap_or(job).domain()),
        };
        if let Some(pitch) = self.pitch.take() {
            // What lies between the rows moves with them, and must be kept.
            (mapping.pitch, self.reads) = (pitch.distances, true);
        }
        (self.len, self.whole, self.mapping) = (mapping.span(), mapping.span(), Some(mapping.into()));
        Ok(())
    }

    fn own_grid(
        &self,
        Regrid { origin: corner, step, repeat }: Regrid,
        job: Shape,
        origin: &Name,
    ) -> Result<Mapping, String> {
        let Access::Window { radius, .. } = self.access else {
            unreachable!("only windows have a grid of their own")
        };
        let (rank, domain) = (job.dims().len(), job.domain());
        if let Some(scale) = [step, repeat].into_iter().find(|scale| !(1..=LARGEST_SCALE).contains(scale)) {
            return Err(format!(
                "is given a step or a repeat of {scale}, which must be from 1 to {LARGEST_SCALE}"
            ));
        }
        let mut start = [0; 3];
        if let Some(corner) = corner {
            if corner.dims().len() != rank {
                return Err(format!("has the origin {corner}, but {origin} gives {job}"));
            }
            start[..rank].copy_from_slice(&corner.domain()[..rank]);
        }
        let scaled =
            |axis: usize, at: usize| start[axis] as u128 + at as u128 * step as u128 / repeat as u128;
        let extent = match self.shape.filter(|own| own.dims().len() > 1) {
            Some(own) if own.dims().len() == rank => own.domain(),
            Some(own) => return Err(format!("has the shape {own}, but {origin} gives {job}")),
            None if rank == 1 => [self.len, 1, 1],
            // A flat array is taken to have the same margin on both sides.
            None => {
                let len = |axis: usize| {
                    (domain[axis] as u128 * step as u128).div_ceil(repeat as u128) + 2 * start[axis] as u128
                };
                let lens = [0, 1, 2].map(|axis| if axis < rank { len(axis) } else { 1 });
                if lens.into_iter().fold(1, u128::saturating_mul) != self.len as u128 {
                    let (len, lens) = (self.len, Vec::from_iter(lens[..rank].iter().rev()));
                    return Err(format!(
                        "has {len} elements, which are not {lens:?}: give it an `Array` with its shape"
                    ));
                }
                lens.map(|len| len as usize)
            }
        };
        for axis in (0..rank).filter(|_| !domain.contains(&0)) {
            let (furthest, len) = (scaled(axis, domain[axis] - 1), extent[axis] as u128);
            let fits = furthest * repeat as u128 <= isize::MAX as u128 / 2;
            if len == 0 || furthest >= len + radius as u128 || !fits {
                let name = ["column", "row", "layer"][axis];
                return Err(format!(
                    "has {len} {name}s, but where {origin} gives {job} the last item looks around {name} {furthest}"
                ));
            }
        }
        Ok(Mapping { origin: start, step, repeat, ..Mapping::dense(extent) })
    }
}
