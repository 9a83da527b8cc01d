//! What, of a task, decides the code that a device compiles for it.

use std::hash::{Hash, Hasher};

use smallvec::SmallVec;

use super::team::{Team, Teams, Wish};
use crate::access::Access;
use crate::args::{Args, Code, Operand, Param};
use crate::destination::{Destination, Fold, Reduction, Step, Tiled};
use crate::entry::{LONGEST_LAUNCH, Layout, Passing, Tile, staged_pitch};
use crate::kinds::Kind;
use crate::lang::Passes;
use crate::lang::c::Dialect;
use crate::lang::ir::Program;
use crate::tuning::{
    BUSY, COSTLY, CROWDED_ITEMS_EACH, GROUP_THREADS, ITEMS_EACH_OF_A_WIDE_NODE, KNOWN_ROW_STEP,
    LEAST_STAGED_ELEMENT, LOADED_BYTES, LOADED_BYTES_IN_A_FOLD, LOCAL_BYTES, LONGEST_KNOWN_ROW,
    LONGEST_SHORT_ROW, MOST_BATCHED_BYTES, MOST_ITEMS_EACH, MOST_STAGED_BYTES, MOST_TILE_BYTES_EACH,
    STAGED_TILE_BYTES, TILE_ITEMS_EACH, UNEVEN, UNEVEN_THREADS, WARP,
};

/// A band of rows may end beyond its launch, and its offsets must still fit 31 bits.
const WIDEST_COLUMNS: usize = 1 << 24;

/// One specialisation of a generated kernel. It does not depend on which parameters share an array.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Variant {
    pub kernel: &'static Code,
    /// The links before it, if it ends a chain.
    pub links: Vec<&'static Code>,
    /// Those of each link, and then the kernel's.
    pub params: SmallVec<[Passing; 8]>,
    /// The array that takes the results, or else what merges them.
    pub out: Option<Passing>,
    pub reduction: Option<&'static Reduction>,
    pub tiled: Option<Tiled>,
    pub layout: Layout,
    pub is_placed: bool,
    pub has_local_room: bool,
    /// Whether a value or an array's element has no bytes, which C cannot express.
    pub sizeless: bool,
    /// Whether every table and row has fewer than 2^32 elements.
    pub is_short: bool,
    /// Whether the code relies on all of an item's rows being equally long, and so leaves out checks.
    pub has_like_rows: bool,
    /// Who would best run an item, if it has loops to share.
    team: Option<Wish>,
    /// The bytes of an item in the arrays that are staged, if they may be.
    staged_bytes: usize,
    /// Whether it is a stencil whose threads may take their items down a column.
    columns: bool,
    /// The bytes of an item's own elements, and those of the narrowest.
    own_bytes: usize,
    narrowest: Option<usize>,
}

impl Variant {
    #[inline]
    pub fn new(kernel: &'static Code, destination: Destination, args: &Args<'_>) -> Self {
        let mut this = Self {
            kernel,
            links: Vec::new(),
            params: SmallVec::new(),
            out: None,
            reduction: None,
            tiled: None,
            layout: Layout::new([true, false, false]),
            is_placed: false,
            has_local_room: false,
            sizeless: false,
            is_short: true,
            has_like_rows: false,
            team: None,
            staged_bytes: 0,
            columns: false,
            own_bytes: 0,
            narrowest: None,
        };
        let mut local_bytes = 0;
        for link in &args.links {
            this.links.push(link.code);
            this.sizeless |= link.code.output_size == 0;
            this.add(args, &link.params, &mut local_bytes);
        }
        this.add(args, &args.params, &mut local_bytes);
        match destination {
            Destination::Nothing => {}
            Destination::Array(at) => this.out = Some(this.array(args, at, &mut local_bytes)),
            Destination::Reduction(reduction) => this.reduction = Some(reduction),
            Destination::Tiled(tiled) => this.tiled = Some(tiled),
        }
        if local_bytes > LOCAL_BYTES / 2 {
            this.params.iter_mut().for_each(|param| param.room = 0);
        } else {
            this.has_local_room = local_bytes > 0;
        }
        if this.tiled.is_none()
            && !this.has_local_room
            && this.codes().any(|code| (code.passes)() == Passes::Independent)
        {
            this.team = Some(Wish::of(args));
        }
        this.has_like_rows = this.params.iter().any(Passing::is_row) && args.has_like_rows();
        let is_map =
            matches!(destination, Destination::Nothing | Destination::Array(_)) && !this.has_local_room;
        if !is_map
            || this.team.is_some_and(|team| team != Wish::Even(Team::ALONE))
            || this.staged_bytes > MOST_STAGED_BYTES
        {
            this.unstage(|_| true);
        } else if this.params.iter().any(|it| it.is_row() && !it.is_staged) {
            // A helper takes all rows in the same kind of memory.
            this.unstage(Passing::is_row);
        }
        if this.is_placed {
            let domain @ [width, height, _] = args.shape.domain();
            this.layout = Layout::new(domain.map(|len| len > 1));
            for mapping in args.operands.iter().filter(|it| it.regrid.is_some()).filter_map(Operand::mapping)
            {
                this.layout.is_regridded = true;
                (0..3).for_each(|at| {
                    this.layout.window_axes[at] |= mapping.extent[at] > 1 || mapping.origin[at] > 0
                });
            }
            this.layout.wide = !this.layout.is_line() && width.max(height) > LONGEST_LAUNCH;
            let pitches = args.operands.iter().filter_map(Operand::mapping).map(|mapping| mapping.pitch[0]);
            let longest = pitches.fold(width.max(height), usize::max);
            this.columns &= width.min(height) > 1 && longest <= WIDEST_COLUMNS && this.reduction.is_none();
        }
        this
    }

    #[inline(always)]
    fn add(&mut self, args: &Args<'_>, params: &[Param], local_bytes: &mut usize) {
        for &param in params {
            let passing = match param {
                Param::Array(at) => self.array(args, at, local_bytes),
                _ => Passing {
                    access: args.access(param),
                    reads: true,
                    writes: false,
                    align: 0,
                    room: 0,
                    scale: None,
                    row: 0,
                    is_staged: false,
                },
            };
            self.sizeless |= matches!(param, Param::Value { len: 0, .. });
            self.is_placed |= passing.access.is_placed();
            self.params.push(passing);
        }
    }

    #[inline(always)]
    fn array(&mut self, args: &Args<'_>, at: usize, local_bytes: &mut usize) -> Passing {
        let operand @ &Operand { access, size, is_overwritten, writes, .. } = &args.operands[at];
        let room = access.local_room(operand);
        *local_bytes = local_bytes.saturating_add(room.saturating_mul(size));
        self.sizeless |= size == 0;
        self.is_short &= operand.has_job_shape()
            || u32::try_from(operand.planes.as_ref().map_or(operand.whole as u64, |it| it.bins)).is_ok();
        self.columns |= operand.has_halo();
        if access == Access::Own {
            self.own_bytes += size;
            self.narrowest = Some(self.narrowest.map_or(size, |other| other.min(size)));
        }
        let scale = operand.mapping().map(|mapping| [mapping.step as u32, mapping.repeat as u32]);
        self.is_placed |= scale.is_some();
        let row = if access == Access::Row { operand.whole / args.items.max(1) } else { 0 };
        let is_known =
            row <= LONGEST_SHORT_ROW || row <= LONGEST_KNOWN_ROW && row.is_multiple_of(KNOWN_ROW_STEP);
        // One instruction stores a smaller element, and a few store whole vectors.
        let is_wide =
            size >= LEAST_STAGED_ELEMENT && !size.is_multiple_of(16) && operand.align >= size_of::<u32>();
        let staged = match row {
            2..=LONGEST_SHORT_ROW => staged_pitch(row) * size,
            _ if access == Access::Own && writes && scale.is_none() && is_wide => size,
            _ => 0,
        };
        self.staged_bytes += staged;
        Passing {
            access,
            reads: !is_overwritten,
            writes,
            align: wider_alignment(operand),
            room: room as u32,
            scale,
            row: if is_known { row as u16 } else { 0 },
            is_staged: staged > 0,
        }
    }

    /// Has items reach these arrays directly.
    fn unstage(&mut self, which: impl Fn(&Passing) -> bool) {
        self.params
            .iter_mut()
            .chain(&mut self.out)
            .filter(|it| which(it))
            .for_each(|it| it.is_staged = false);
    }

    fn is_staged(&self) -> bool {
        self.params.iter().chain(&self.out).any(|it| it.is_staged)
    }

    /// Every link, in the order in which an item runs them.
    pub fn codes(&self) -> impl Iterator<Item = &'static Code> {
        self.links.iter().copied().chain([self.kernel])
    }

    /// One exact link makes the whole program exact, which a fast kernel allows.
    pub fn is_fast(&self) -> bool {
        self.codes().all(|code| code.fast)
    }

    /// Deals the items to at most so many threads, now that the program is known, and gives up the staging that does not
    /// suit that.
    pub fn deal(
        &mut self,
        program: &Program,
        (dialect, cooperates): (Dialect, bool),
        cost: usize,
        threads: usize,
    ) -> (Tile, Option<Teams>) {
        // No slice can point into work-group memory.
        let slices_a_row = program.slices_a_row();
        self.unstage(|it| !cooperates || slices_a_row && it.is_row());
        let (tile, is_folded) = (self.tile(cost, threads), self.reduction.is_some());
        let wish = self.team.filter(|_| cooperates && program.suits_teams());
        // A fold may have room for only a few large results.
        let teams = wish
            .and_then(|it| it.grant(dialect, threads, is_folded))
            .filter(|it| !is_folded || it.tile.items() <= tile.items());
        self.unstage(|_| teams.is_some());
        (teams.as_ref().map_or(tile, |teams| teams.tile), teams)
    }

    /// A short item needs several loads in flight per thread to fill the memory bus. A long one gets a
    /// thread of its own.
    fn tile(&self, cost: usize, most_threads: usize) -> Tile {
        let bytes = self.links.iter().map(|link| link.output_size).fold(self.own_bytes, usize::max);
        if let Some(tiled) = self.tiled {
            let (places, overlap) = (tiled.places(), tiled.overlap());
            let bytes = bytes.max(self.kernel.output_size);
            // Small work-groups wait less at their barriers, so a thread takes as many items as it can load at once.
            let fits = |each: usize| cost < COSTLY && each * bytes <= MOST_TILE_BYTES_EACH;
            let each = match tiled.step {
                Step::Chunks { is_crowded: true, .. } => CROWDED_ITEMS_EACH,
                _ => TILE_ITEMS_EACH[usize::from(fits(TILE_ITEMS_EACH[1]))],
            };
            let threads = (places / each).max(WARP).min(1 << most_threads.max(1).ilog2());
            let (each, is_batched) = (places / threads, fits(places / threads));
            return Tile { is_batched, overlap, ..Tile::new(threads, each) };
        }
        let is_uneven = cost >= UNEVEN && self.reduction.is_none() && !self.has_local_room;
        let threads =
            1 << most_threads.clamp(2, if is_uneven { UNEVEN_THREADS } else { GROUP_THREADS }).ilog2();
        let each = if cost >= COSTLY || bytes > MOST_BATCHED_BYTES || threads < WARP {
            1
        } else if self.columns {
            MOST_ITEMS_EACH
        } else {
            let bytes = if self.reduction.is_some() { LOADED_BYTES_IN_A_FOLD } else { LOADED_BYTES };
            1 << (bytes / self.narrowest.unwrap_or(4).max(1)).clamp(1, MOST_ITEMS_EACH).ilog2()
        };
        if self.is_staged() {
            let most = 1 << (STAGED_TILE_BYTES / self.staged_bytes).ilog2();
            return Tile::new(threads.min(most), (most / threads).clamp(1, each));
        }
        let Some(reduction) = self.reduction else {
            let is_busy = cost >= BUSY && bytes <= LOADED_BYTES && !self.has_local_room;
            if is_busy && (2..MOST_ITEMS_EACH).contains(&each) && threads > WARP {
                return Tile::new(threads / 2, 2 * each);
            }
            return Tile { columns: self.columns && each > 1, ..Tile::new(threads, each) };
        };
        // Only a thread's one node is then in work-group memory, and a wide one is costly to fold.
        if reduction.commutes && reduction.node_size > 2 * self.kernel.output_size && each == MOST_ITEMS_EACH
        {
            return Tile::new(threads, ITEMS_EACH_OF_A_WIDE_NODE);
        }
        let free = if self.has_local_room { LOCAL_BYTES / 2 } else { LOCAL_BYTES };
        let [nodes, results] =
            [reduction.node_size, self.kernel.output_size].map(|size| Fold::places_in(free, size));
        Tile::new(threads.min(nodes), each.min(results / threads).max(1))
    }
}

/// An element such as `[u8; 4]` can be loaded in one instruction if it is aligned to its size. It is in all
/// memory of ours, but a caller's slice may start anywhere.
fn wider_alignment(operand: &Operand) -> u8 {
    let align = 1u8 << operand.size.trailing_zeros().min(4);
    match &operand.memory {
        _ if usize::from(align) <= operand.align => 0,
        #[cfg(feature = "cudarc")]
        crate::args::Memory::Device(span) if span.cuda_ptr().is_some_and(|at| at % u64::from(align) != 0) => {
            0
        }
        _ => align,
    }
}

impl Hash for Variant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.codes().for_each(|code| code.id.hash(state));
    }
}
