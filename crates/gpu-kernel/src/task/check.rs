//! Finds a job's shape, and checks every argument against it.

use crate::args::{Args, Link, Name, Param};
use crate::kinds::{Argument, Kind};
use crate::shape::Shape;

impl Args<'_> {
    /// Fills in the shape and the number of items.
    pub(super) fn check(&mut self) -> Result<(), String> {
        if let Some(problem) = self.problem.take() {
            return Err(problem);
        }
        let (shape, origin) = self.find_shape()?;
        let items = shape.items().ok_or_else(|| format!("the shape {shape} has too many items"))?;
        (self.shape, self.items) = (shape, items);
        for (at, operand) in self.operands.iter().enumerate() {
            operand.access.check(Argument::of_operand(self, at), &origin)?;
        }
        self.links.iter().try_for_each(|link| self.check_link(link, &origin))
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
                && operand.access.has_job_shape()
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
        let per_item = self.operands.iter().filter(|it| it.access.has_job_shape());
        for operand in per_item.chain(&self.operands) {
            if let Some(items) = operand.access.items(operand) {
                return Ok((items.into(), operand.title()));
            }
        }
        Err("no argument gives the number of items: add `.over(n)`".into())
    }

    /// A link's items are those of the job. A flat extent fits any shape, unless the link looks at its position.
    fn check_link(&self, link: &Link, origin: &Name) -> Result<(), String> {
        let arrays = link.params.iter().filter_map(|param| match *param {
            Param::Array(at) => self.operands[at].shape.filter(|_| self.operands[at].access.has_job_shape()),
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
