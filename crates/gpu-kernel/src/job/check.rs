//! Finds a job's shape, and checks every argument against it.

use super::{Args, Shape};
use crate::task::{Access, Operand};

impl Args<'_> {
    /// Returns the job's shape and item count, and fills in the length of equal rows.
    pub(crate) fn check(&mut self) -> Result<(Shape, usize), String> {
        if let Some(problem) = self.problem.take() {
            return Err(problem);
        }
        let (shape, origin) = self.shape()?;
        let items = shape.items().ok_or_else(|| format!("the shape {shape} has too many items"))?;
        for operand in &mut self.operands {
            let (name, len) = (Name(operand.name), operand.len);
            if is_per_item(operand) {
                if let Some(own) = operand.shape.filter(|own| own.dims().len() > 1 && *own != shape) {
                    return Err(format!("{name} has the shape {own}, but {origin} gives {shape}"));
                }
                if len != items {
                    return Err(format!("{name} has {len} elements, but {origin} gives {items} items"));
                }
            }
            match &mut operand.access {
                Access::Row { len: row } if len.is_multiple_of(items) => *row = len / items.max(1),
                Access::Row { .. } => {
                    return Err(format!(
                        "the {len} elements of {name} do not divide into {items} equal rows"
                    ));
                }
                Access::Offsets if len - 1 != items => {
                    return Err(format!("{name} has {} rows, but {origin} gives {items} items", len - 1));
                }
                _ => {}
            }
        }
        // `Ragged` checked this once, but a caller's own `Source` may since have given a shorter array.
        for operand in &self.operands {
            let Access::Ragged { offsets } = operand.access else { continue };
            // SAFETY: `self` still borrows the offsets.
            let end = unsafe { self.operands[offsets].offsets() }[items];
            if end > operand.len {
                return Err(format!(
                    "the rows of `{}` end at {end}, but it has {} values",
                    operand.name, operand.len
                ));
            }
        }
        Ok((shape, items))
    }

    fn shape(&self) -> Result<(Shape, Name), String> {
        if let Some(shape) = self.over {
            return Ok((shape, Name(".over")));
        }
        let per_item = || self.operands.iter().filter(|operand| is_per_item(operand));
        let shaped = per_item().filter_map(|operand| Some((operand.shape?, Name(operand.name))));
        // A flat array fits any shape of its length, so the shape with the most axes decides.
        if let Some(found) = shaped.min_by_key(|(shape, _)| std::cmp::Reverse(shape.dims().len())) {
            return Ok(found);
        }
        if let Some(window) = per_item().find(|operand| operand.access != Access::Own) {
            return Err(format!("the window `{}` needs a shape: add `.over([height, width])`", window.name));
        }
        let offsets = self.operands.iter().filter(|operand| operand.access == Access::Offsets);
        let mut counts =
            per_item().map(|own| (own.len, own.name)).chain(offsets.map(|rows| (rows.len - 1, rows.name)));
        let (items, name) = counts.next().ok_or("no argument gives the number of items: add `.over(n)`")?;
        Ok((items.into(), Name(name)))
    }
}

fn is_per_item(operand: &Operand) -> bool {
    matches!(operand.access, Access::Own | Access::Window { .. })
}

/// A parameter's name in backquotes, or a phrase such as "the destination" as it is.
struct Name(&'static str);

impl std::fmt::Display for Name {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.0.contains(' ') { f.write_str(self.0) } else { write!(f, "`{}`", self.0) }
    }
}
