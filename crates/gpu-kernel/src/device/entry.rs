//! Writes a generated kernel's whole C program: the prelude, the item, and the entry points round it.
//!
//! `launch.rs` passes the arguments in the order in which they are declared here.

use super::variant::{Slot, Tile, Variant, can_fail};
use crate::abi::ItemSource;

/// The entry point of a reduction's later passes.
pub(super) const MERGE: &str = "tdm_merge";

/// The entry point that runs the items. Profilers and debuggers show this name.
pub(super) fn entry_name(variant: &Variant) -> String {
    let name = variant.kernel.name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("tdm_run_{name}")
}

pub(super) fn program(variant: &Variant, item: &ItemSource, tile: Tile) -> String {
    let flags = [
        ("TDM_FAST", item.fast),
        ("TDM_F64", item.needs_f64),
        ("TDM_STATUS", can_fail(item)),
        ("TDM_ATOMICS64", variant.needs_atomics64(item)),
        ("TDM_LOCAL_BINS", variant.has_local_bins()),
        ("TDM_WIDE", variant.wide),
        ("TDM_COLUMNS", tile.columns),
    ];
    let mut text: String =
        flags.iter().filter(|(_, on)| *on).map(|(flag, _)| format!("#define {flag}\n")).collect();
    text += &format!("#define TDM_AXES {}\n", variant.axes);
    text += &format!("#define TDM_THREADS {}\n#define TDM_EACH {}\n\n", tile.threads, tile.each);
    text += include_str!("prelude.h");
    text += &format!("\n{}\n", item.text);
    // The item's lines were attributed to its Rust file.
    text += &format!("#line {} \"{}.generated\"\n", text.lines().count() + 2, entry_name(variant));
    text += include_str!("entry.h");
    let tables = |each: fn(usize, &str) -> String| {
        item.tables.iter().enumerate().map(|(n, (ty, _))| each(n, ty)).collect::<String>()
    };
    text += &format!(
        "#define TDM_TABLES {}\n#define TDM_PASS_TABLES {}\n#define TDM_TABLE_ARRAYS {}\n#define TDM_OPEN_TABLES {}\n",
        tables(|n, ty| format!(", TDM_GLOBAL const {ty}* t{n}, u64 t{n}_len")),
        tables(|n, _| format!(", t{n}, 1")),
        tables(|n, ty| format!(", TDM_ARRAY(const {ty}, t{n})")),
        tables(|n, ty| format!("TDM_OPEN(const {ty}, t{n});")),
    );
    if let (Some(result), Some(combine)) = (&item.output, &item.combine) {
        let radix = if variant.kernel.output_size <= 32 { 8 } else { 2 };
        text += &format!(
            "\n#define TDM_RESULT {result}\n#define TDM_COMBINE {combine}\n#define TDM_RADIX {radix}\n\n"
        );
        text += include_str!("fold.h");
    }
    text + "\n" + &Entry::new(variant, item).text(variant, tile)
}

/// The pieces of the entry point, gathered parameter by parameter. In `loads`, `arguments` and `stores`,
/// `k` counts the thread's items, `offset` is the item's, and `at` and `interior` describe its position.
#[derive(Default)]
struct Entry {
    parameters: Vec<String>,
    /// Statements before the items, and after them.
    opening: Vec<String>,
    closing: Vec<String>,
    /// Private arrays with a place for each of the thread's items.
    registers: Vec<String>,
    loads: Vec<String>,
    holds: Vec<String>,
    arguments: Vec<String>,
    stores: Vec<String>,
    call: String,
    /// The widest window's radius.
    radius: Option<usize>,
}

impl Entry {
    fn new(variant: &Variant, item: &ItemSource) -> Self {
        let mut entry = Self::default();
        entry.parameters.push("tdm_launch l".into());
        entry.opening.push("TDM_OPEN_TABLES".into());
        entry.arguments.push("&fault".into());
        for (n, (slot, element)) in variant.slots.iter().zip(&item.params).enumerate() {
            entry.add(*slot, &format!("p{n}"), element);
        }
        entry.call = format!("{}({} TDM_PASS_TABLES);", item.item, entry.arguments.join(", "));
        if let Some(result) = &item.output {
            entry.registers.push(format!("{result} result[TDM_EACH];"));
            entry.call.insert_str(0, "result[k] = ");
            entry.array(result, "out", true);
            if variant.is_reduction() {
                entry.opening.push(format!("TDM_SHARED {result} tile[TDM_PAD(TDM_TILE)];"));
                entry.stores.push("tile[TDM_PAD(tdm_place() + k * TDM_STRIDE)] = result[k];".into());
            } else {
                entry.stores.push("out[offset] = result[k];".into());
            }
        }
        for (param, align) in &variant.alignments {
            let name = param.map_or("out".into(), |n| format!("p{n}"));
            entry.opening.push(format!("TDM_ALIGNED({name}, {align});"));
        }
        if variant.is_reduction() || can_fail(item) {
            entry.array("u64", "status", true);
            entry.parameters.push("u64 nodes".into());
        }
        entry
    }

    fn array(&mut self, element: &str, name: &str, writes: bool) {
        let constant = if writes { "" } else { "const " };
        self.parameters.push(format!("TDM_ARRAY({constant}{element}, {name})"));
        self.opening.push(format!("TDM_OPEN({constant}{element}, {name});"));
    }

    /// Each array starts at what the launch's first item needs, but for a window's.
    fn add(&mut self, slot: Slot, p: &str, element: &str) {
        let argument = match slot {
            Slot::Value => {
                self.parameters.push(format!("{element} {p}"));
                p.to_owned()
            }
            Slot::Index => "at".to_owned(),
            Slot::Own { reads, writes } => {
                self.array(element, p, writes);
                self.registers.push(format!("{element} {p}_own[TDM_EACH];"));
                self.loads.extend(reads.then(|| format!("{p}_own[k] = {p}[offset];")));
                self.holds.extend(reads.then(|| format!("tdm_hold({p}_own[k]);")));
                self.stores.extend(writes.then(|| format!("{p}[offset] = {p}_own[k];")));
                format!("{}{p}_own[k]", if writes { "&" } else { "" })
            }
            Slot::Whole | Slot::Bins { local: 0, .. } => {
                self.array(element, p, slot != Slot::Whole);
                self.parameters.push(format!("u64 {p}_len"));
                format!("{p}, {p}_len")
            }
            Slot::Bins { wide, local } => {
                self.array(element, p, true);
                self.parameters.push(format!("u64 {p}_len"));
                let (each, bits) = (
                    format!("for (u32 i = TDM_THREAD; i < {p}_len; i += TDM_THREADS)"),
                    32 << u8::from(wide),
                );
                self.opening.push(format!("TDM_SHARED {element} {p}_bins[{local}];"));
                self.opening.push(format!("{each} {p}_bins[i] = 0;"));
                self.closing.push(format!(
                    "{each} if ({p}_bins[i]) tdm_atomic{bits}(TDM_GLOBAL, {p} + i, {p}_bins[i]);"
                ));
                format!("{p}_bins, {p}_len")
            }
            Slot::Window { radius, edges } => {
                self.array(element, p, false);
                self.parameters.push(format!("u64 {p}_centre, {element} {p}_outside"));
                self.radius = self.radius.max(Some(radius));
                let edges = format!("TDM_{edges:?}").to_uppercase();
                format!("{p}, tdm_around(l, at, {p}_centre + offset, {edges}, interior), {p}_outside")
            }
            Slot::Row { writes } => {
                self.array(element, p, writes);
                self.parameters.push(format!("u64 {p}_len"));
                format!("{p} + offset * {p}_len, {p}_len")
            }
            Slot::Ragged { writes } => {
                self.array(element, p, writes);
                self.array(&format!("u{}", usize::BITS), &format!("{p}_ends"), false);
                self.parameters.push(format!("u64 {p}_first"));
                format!("{p} + ({p}_ends[offset] - {p}_first), {p}_ends[offset + 1] - {p}_ends[offset]")
            }
        };
        self.arguments.push(argument);
    }

    fn text(&self, variant: &Variant, tile: Tile) -> String {
        let local_bins = variant.has_local_bins();
        let mut items = vec!["const u32 start = tdm_start(l, index);".to_owned()];
        items.extend_from_slice(&self.registers);
        if tile.each == 1 {
            items.extend(self.one_by_one(self.radius));
        } else {
            let exist = "start < l.count && start + (TDM_EACH - 1) * TDM_STEP < l.count";
            items.push(format!("const int all_exist = {exist};"));
            items.push("const tdm_index origin = tdm_position(l, start);".into());
            let reach = format!(
                "(TDM_EACH - 1) * TDM_RIGHT, (TDM_EACH - 1) * TDM_DOWN, {}",
                self.radius.unwrap_or(0)
            );
            let inside = variant.is_placed().then(|| format!(" && TDM_ALL(tdm_inside(l, origin, {reach}))"));
            let test = format!("if (all_exist{})", inside.unwrap_or_default());
            items.extend(block(&test, self.together("tdm_along(l, origin, k)", true)));
            if self.radius.is_some() {
                items.extend(block("else if (all_exist)", self.together("tdm_position(l, offset)", false)));
            }
            items.extend(block("else", self.one_by_one(None)));
        }
        if variant.is_reduction() {
            items.push(
                "tdm_fold(l, index, tile, out, (TDM_GLOBAL TDM_RESULT*)(status + nodes), status TDM_PASS_TABLES);".into(),
            );
            items.extend(local_bins.then(|| "TDM_BARRIER;".into()));
        }

        let mut body = self.opening.clone();
        if local_bins {
            // Few groups, each with many tiles, so that few tables are cleared and added up.
            body.push("TDM_BARRIER;".into());
            body.extend(block("for (u32 index = TDM_GROUP; index < l.tiles; index += TDM_GROUPS)", items));
            body.push("TDM_BARRIER;".into());
            body.extend_from_slice(&self.closing);
        } else {
            body.push("const u32 index = TDM_GROUP;".into());
            body.extend(items);
        }
        let head = format!(
            "TDM_ENTRY(TDM_THREADS) {}(\n    {} TDM_TABLE_ARRAYS)",
            entry_name(variant),
            self.parameters.join(",\n    ")
        );
        block(&head, body).join("\n") + "\n"
    }

    /// All of the thread's items exist: every load is issued before any store.
    fn together(&self, position: &str, interior: bool) -> Vec<String> {
        let run = [
            format!("const tdm_index at = {position};"),
            format!("const int interior = {};", u8::from(interior)),
            "tdm_fault fault = {0, 0, 0};".to_owned(),
            self.call.clone(),
            "tdm_report(status, offset, fault);".to_owned(),
        ];
        let phases =
            [&self.loads[..], &self.holds, &run, &self.stores].into_iter().filter(|phase| !phase.is_empty());
        phases.flat_map(|phase| each_item("#pragma unroll", phase.to_vec())).collect()
    }

    /// With a `radius`, items that far from every edge get code of their own.
    fn one_by_one(&self, radius: Option<usize>) -> Vec<String> {
        // Every item reuses the first place of the private arrays, which keeps them in registers.
        let mut body = vec!["const tdm_index at = tdm_position(l, offset);".to_owned()];
        body.push("tdm_fault fault = {0, 0, 0};".into());
        body.extend_from_slice(&self.loads);
        let call = |interior: u8| vec![format!("const int interior = {interior};"), self.call.clone()];
        match radius {
            Some(radius) => {
                body.extend(block(&format!("if (tdm_inside(l, at, 0, 0, {radius}))"), call(1)));
                body.extend(block("else", call(0)));
            }
            None => body.extend(call(0)),
        }
        body.push("tdm_report(status, offset, fault);".into());
        body.extend_from_slice(&self.stores);
        let body = body.iter().map(|line| line.replace("[k]", "[0]")).collect();
        each_item("#pragma unroll 1", block("if (offset < l.count)", body))
    }
}

/// `offset` is summed in 64 bits, so that the compiler sees constant distances between addresses. It is
/// negative, and so huge, for the places of a tile that come before the launch.
fn each_item(pragma: &str, mut body: Vec<String>) -> Vec<String> {
    body.insert(0, "const u64 offset = (u64)(i64)(i32)start + k * (u64)TDM_STEP;".into());
    [vec![pragma.to_owned()], block("for (u32 k = 0; k < TDM_EACH; k++)", body)].concat()
}

fn block(head: &str, body: Vec<String>) -> Vec<String> {
    let body = body.into_iter().map(|line| format!("    {line}"));
    [format!("{head} {{")].into_iter().chain(body).chain(["}".to_owned()]).collect()
}
