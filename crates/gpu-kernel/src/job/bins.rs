//! The stages of a job whose bins are staged: the items fill tables of integers, which are then worked into the caller's.

use super::rounding::{keep_best32, keep_best64, round32, round64};
use super::runner::Runner;
use super::stages::Stages;
use crate::access::{Access, Rule};
use crate::args::{Args, Code, LentMut, Operand, RawArray};
use crate::destination::{Destination, Partial};
use crate::digits::{Format, Planes};
use crate::error::Error;
use crate::order::{Order, ones};
use crate::task::{Body, Role, Task};
use crate::tuning::SURVEYED_BYTES;

/// Runs a task that has the user's own kernel in it.
#[inline]
pub(super) fn run_pass<R: Runner>(runner: &mut R, task: &Task<'_>) -> Result<Partial, R::Error> {
    if task.operands().iter().any(|operand| operand.staged.is_some()) {
        run_staged(runner, task)
    } else {
        runner.run(task)
    }
}

/// One operand that is staged.
struct Staged<'t> {
    at: usize,
    bins: &'t Operand,
    order: Order,
    /// If it adds up floats.
    planes: Option<Planes>,
}

#[cold]
#[inline(never)]
fn run_staged<R: Runner>(runner: &mut R, task: &Task<'_>) -> Result<Partial, R::Error> {
    let operands = || task.operands().iter().enumerate();
    let mut staged = Vec::from_iter(operands().filter_map(|(at, bins)| {
        let planes =
            (bins.access == Access::Bins(Rule::Sum)).then(|| Planes::all(Format::of(bins.size), bins.len));
        Some(Staged { at, bins, order: *bins.staged?, planes })
    }));
    let can_repeat = operands().all(|(_, it)| !it.writes || it.is_overwritten || it.staged.is_some());
    let is_large = |planes: Planes| {
        let cells = SURVEYED_BYTES.map(|bytes| bytes / size_of::<u64>());
        planes.cells() > task.items().clamp(cells[0], cells[1])
    };
    let surveys = operands().all(|(_, it)| !it.writes || it.is_overwritten || it.is_accumulated())
        && task.is_exact()
        && staged.iter().any(|it| it.planes.is_some_and(is_large));
    let (partial, finishing) = runner.attempt(can_repeat, |runner| {
        if surveys {
            staged.iter_mut().for_each(|it| {
                it.planes = it.planes.map(|_| Planes::all(Format::of(it.bins.size), it.bins.len))
            });
            let survey = survey_of(runner, task)?;
            let (_, tables) = fill(runner, survey, &staged, Planes::survey)?;
            for (it, table) in staged.iter_mut().zip(tables) {
                let Some(planes) = &mut it.planes else { continue };
                // SAFETY: it is scratch, of such cells.
                let found = runner.gather(&unsafe { LentMut::<u64>::new(table) })?;
                *planes = planes.narrowed(Format::of(it.bins.size), &found);
            }
        }
        let role = if surveys { task.role().halved(1) } else { task.role() };
        let (partial, tables) = fill(runner, task.clone().with_role(role), &staged, |planes| planes)?;
        let mut finishing = staged
            .iter()
            .zip(&tables)
            .map(|(it, table)| it.finishing(table))
            .collect::<Result<Vec<_>, _>>()?;
        // Until any of the caller's bins have changed, the items can be run again for a table that is lost.
        if runner.try_whole(&finishing[0])?.is_some() {
            finishing.remove(0);
        } else {
            for (it, table) in staged.iter().zip(&tables) {
                // SAFETY: it is scratch.
                unsafe { runner.part(table, it.cell_size(), false) }?;
            }
        }
        Ok((partial, finishing))
    })?;
    finishing.iter().try_for_each(|task| runner.run_in_place(task).map(drop))?;
    Ok(partial)
}

/// The same task, but that bins which are not staged have tables that nobody reads.
fn survey_of<'a, R: Runner>(runner: &mut R, task: &Task<'a>) -> Result<Task<'a>, R::Error> {
    let mut task = task.clone().with_role(task.role().halved(0));
    for bins in task.args.operands.iter_mut().filter(|it| it.is_accumulated() && it.staged.is_none()) {
        bins.memory = table(runner, bins.size, bins.len)?.memory;
    }
    Ok(task)
}

fn table<R: Runner>(runner: &mut R, cell_size: usize, len: usize) -> Result<RawArray, R::Error> {
    if cell_size == 4 { runner.table::<u32>(len) } else { runner.table::<u64>(len) }
}

/// Runs the items on new tables, and gives those.
fn fill<R: Runner>(
    runner: &mut R,
    mut task: Task<'_>,
    staged: &[Staged<'_>],
    lay_out: fn(Planes) -> Planes,
) -> Result<(Partial, Vec<RawArray>), R::Error> {
    let mut tables = Vec::new();
    for it in staged {
        let (planes, size) = (it.planes.map(lay_out), it.cell_size());
        let len = planes.map_or(it.bins.len, Planes::cells);
        let table = table(runner, size, len)?;
        let operand = it.bins.alike(RawArray { shape: None, ..table.clone() }, true);
        let operand =
            Operand { access: it.bins.access, size, align: size, planes: planes.map(Box::new), ..operand };
        task.args.operands[it.at] = Operand { is_atomic: operand.is_worth_sharing(task.items()), ..operand };
        tables.push(table);
    }
    // One piece that failed would spoil any bins of the caller's that it adds to.
    let has_own = task.operands().iter().filter(|it| it.is_accumulated()).count() > staged.len();
    Ok((if has_own { runner.run(&task) } else { runner.run_in_place(&task) }?, tables))
}

impl Staged<'_> {
    fn cell_size(&self) -> usize {
        if self.planes.is_some() { size_of::<u64>() } else { self.bins.size }
    }

    /// The task that works a table into the caller's bins, which it sees as their bits.
    fn finishing(&self, table: &RawArray) -> Result<Task<'static>, Error> {
        let (mut args, size, is_single) = (Args::default(), self.cell_size(), self.bins.size == 4);
        let table = Operand { size, align: size, shape: None, ..self.bins.alike(table.clone(), false) };
        args.array(self.bins.alike(self.bins.array(), true));
        let code = if let Some(planes) = self.planes {
            args.index();
            args.array(Operand { access: Access::Whole, ..table });
            args.value([planes.stride as usize, planes.low as usize, planes.count as usize]);
            if is_single { Code::of::<round32>() } else { Code::of::<round64>() }
        } else {
            let (Order { sign, magnitude, infinity }, is_lowest) =
                (self.order, self.bins.access == Access::Bins(Rule::Min));
            args.array(table);
            args.value([sign, magnitude, infinity, if is_lowest { ones(size) } else { 0 }]);
            if is_single { Code::of::<keep_best32>() } else { Code::of::<keep_best64>() }
        };
        Ok(Task::new(args, Body::Generated(code, Destination::Nothing), &[])?.with_role(Role::Serving))
    }
}
