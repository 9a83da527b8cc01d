//! The check that a crate's modules import one way: no cycle among the modules of one parent, at any level.
//!
//! A module imports a sibling if it, or a module inside it, names something that is defined inside the sibling.
//! Names are followed through `use`, so a re-export hides nothing. Unit tests do not count, and neither do items that a
//! parent defines itself.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, UseTree};

/// A module's or an item's path from the crate's root, or a path as it was written.
type Names = Vec<String>;

#[derive(Default)]
struct Module {
    /// The names that its `use` items bring in, and what each stands for.
    aliases: BTreeMap<String, Names>,
    globs: Vec<Names>,
    defined: BTreeSet<String>,
    /// Every path that it writes.
    paths: BTreeSet<Names>,
    children: Vec<syn::ItemMod>,
    /// Its macros that are named from the crate's root.
    exported: BTreeSet<String>,
}

/// Describes each cycle in the crate whose root is the file `root`.
pub fn cycles(root: &Path, read: &dyn Fn(&Path) -> io::Result<String>) -> Result<Vec<String>> {
    let mut tree = Tree::default();
    tree.load(Names::new(), &parse(root, read)?, root.with_file_name(""), read)?;
    // From a module to each sibling that it imports, with one path that does so.
    let mut edges = BTreeMap::<Names, BTreeMap<Names, String>>::new();
    for (from, module) in &tree.0 {
        for path in &module.paths {
            let Some(to) = tree.resolve(from, path, 0) else { continue };
            let depth = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
            if let (Some(a), Some(b)) =
                (from.get(..=depth), to.get(..=depth).filter(|b| tree.0.contains_key(*b)))
            {
                let example = || format!("{} names {}", from.join("::"), to.join("::"));
                edges.entry(a.to_vec()).or_default().entry(b.to_vec()).or_insert_with(example);
            }
        }
    }
    Ok(edges
        .keys()
        .filter_map(|start| shortest_cycle(start, &edges))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect())
}

/// The edges of the shortest way from `start` back to itself, sorted so that each member of it gives the same text.
fn shortest_cycle(start: &Names, edges: &BTreeMap<Names, BTreeMap<Names, String>>) -> Option<String> {
    let (mut ways, mut seen) = (std::collections::VecDeque::from([(start, Vec::new())]), BTreeSet::new());
    while let Some((at, way)) = ways.pop_front() {
        for (next, example) in edges.get(at).into_iter().flatten().filter(|(next, _)| seen.insert(*next)) {
            let mut way = [&way[..], &[example.as_str()]].concat();
            if next == start {
                way.sort_unstable();
                return Some(way.join("; "));
            }
            ways.push_back((next, way));
        }
    }
    None
}

fn parse(file: &Path, read: &dyn Fn(&Path) -> io::Result<String>) -> Result<Vec<Item>> {
    let parsed = || anyhow::Ok(syn::parse_file(&read(file)?)?.items);
    parsed().with_context(|| format!("cannot read {}", file.display()))
}

#[derive(Default)]
struct Tree(BTreeMap<Names, Module>);

impl Tree {
    /// Adds a module, and its children from `folder`.
    fn load(
        &mut self,
        name: Names,
        items: &[Item],
        folder: PathBuf,
        read: &dyn Fn(&Path) -> io::Result<String>,
    ) -> Result<()> {
        let mut module = Module::default();
        items.iter().for_each(|item| module.visit_item(item));
        for child in std::mem::take(&mut module.children) {
            let own = folder.join(child.ident.to_string());
            let items = match child.content {
                Some((_, items)) => items,
                None if read(&own.with_extension("rs")).is_ok() => parse(&own.with_extension("rs"), read)?,
                None => {
                    let file =
                        path_attribute(&child.attrs).map_or(own.join("mod.rs"), |path| folder.join(path));
                    parse(&file, read)?
                }
            };
            self.load([&name[..], &[child.ident.to_string()]].concat(), &items, own, read)?;
        }
        self.0.insert(name, module);
        Ok(())
    }

    /// The module or item of this crate that `path` leads to, when written in the module `at`.
    fn resolve(&self, at: &Names, path: &[String], depth: usize) -> Option<Names> {
        // Globs may lead in circles.
        const DEEPEST: usize = 8;
        let (Some(module), [first, rest @ ..]) = (self.0.get(at), path) else { return Some(at.clone()) };
        let inside = [&at[..], std::slice::from_ref(first)].concat();
        let follow = |path: &[String]| (depth < DEEPEST).then(|| self.resolve(at, path, depth + 1)).flatten();
        let next = match first.as_str() {
            "crate" => Names::new(),
            "self" => at.clone(),
            "super" => at.split_last()?.1.to_vec(),
            // Alone, the name of a module may be a variable's, or that of a function in it.
            _ if self.0.contains_key(&inside) && !(rest.is_empty() && module.aliases.contains_key(first)) => {
                inside
            }
            _ if module.defined.contains(first) => return Some(inside),
            _ if at.is_empty()
                && let Some((owner, _)) = self.0.iter().find(|(_, it)| it.exported.contains(first)) =>
            {
                return Some([&owner[..], std::slice::from_ref(first)].concat());
            }
            _ => match module.aliases.get(first) {
                Some(alias) => follow(alias)?,
                None => module.globs.iter().find_map(|glob| {
                    let from = follow(glob).filter(|from| self.0.contains_key(from))?;
                    self.resolve(&from, std::slice::from_ref(first), depth + 1)
                })?,
            },
        };
        self.resolve(&next, rest, depth)
    }
}

fn path_attribute(attributes: &[Attribute]) -> Option<String> {
    let value =
        &attributes.iter().find(|it| it.path().is_ident("path"))?.meta.require_name_value().ok()?.value;
    if let syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(path), .. }) = value {
        Some(path.value())
    } else {
        None
    }
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let conditions =
        attributes.iter().filter(|it| it.path().is_ident("cfg")).flat_map(|it| it.meta.require_list());
    conditions
        .map(|list| list.tokens.to_string().replace(' ', ""))
        .any(|text| text == "test" || text.starts_with("all(test,"))
}

impl Module {
    fn add_use(&mut self, mut path: Names, tree: &UseTree) {
        let (name, alias) = match tree {
            UseTree::Path(more) => {
                return self.add_use([path, vec![more.ident.to_string()]].concat(), &more.tree);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_use(path.clone(), tree));
            }
            UseTree::Glob(_) => {
                self.paths.insert(path.clone());
                return self.globs.push(path);
            }
            UseTree::Name(it) => (&it.ident, None),
            UseTree::Rename(it) => (&it.ident, Some(it.rename.to_string())),
        };
        path.extend((name != "self").then(|| name.to_string()));
        self.aliases.extend(alias.or(path.last().cloned()).map(|alias| (alias, path.clone())));
        self.paths.insert(path);
    }

    /// Finds the paths in a macro's arguments or body, which need not parse.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Names::new(), 0);
        for token in tokens.into_iter().map(Some).chain([None]) {
            match &token {
                Some(TokenTree::Punct(mark)) if mark.as_char() == ':' => colons += 1,
                Some(TokenTree::Ident(name)) if std::mem::take(&mut colons) == 2 => {
                    path.push(name.to_string())
                }
                _ => {
                    self.paths.extend(Some(std::mem::take(&mut path)).filter(|path| path.len() > 1));
                    colons = 0;
                    match token {
                        Some(TokenTree::Ident(name)) => path.push(name.to_string()),
                        Some(TokenTree::Group(group)) => self.add_tokens(group.stream()),
                        _ => {}
                    }
                }
            }
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = match item {
            Item::Const(it) => (&it.attrs, Some(&it.ident)),
            Item::Enum(it) => (&it.attrs, Some(&it.ident)),
            Item::Fn(it) => (&it.attrs, Some(&it.sig.ident)),
            Item::Impl(it) => (&it.attrs, None),
            Item::Macro(it) => (&it.attrs, it.ident.as_ref()),
            Item::Mod(it) => (&it.attrs, None),
            Item::Static(it) => (&it.attrs, Some(&it.ident)),
            Item::Struct(it) => (&it.attrs, Some(&it.ident)),
            Item::Trait(it) => (&it.attrs, Some(&it.ident)),
            Item::Type(it) => (&it.attrs, Some(&it.ident)),
            Item::Union(it) => (&it.attrs, Some(&it.ident)),
            Item::Use(it) => (&it.attrs, None),
            _ => return,
        };
        if is_for_tests(attributes) {
            return;
        }
        self.defined.extend(name.map(ToString::to_string));
        if attributes.iter().any(|it| it.path().is_ident("macro_export")) {
            self.exported.extend(name.map(ToString::to_string));
        }
        match item {
            Item::Mod(child) => self.children.push(child.clone()),
            Item::Use(it) if it.leading_colon.is_none() => self.add_use(Names::new(), &it.tree),
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_impl_item_fn(&mut self, method: &syn::ImplItemFn) {
        if !is_for_tests(&method.attrs) {
            visit::visit_impl_item_fn(self, method);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.leading_colon.is_none() {
            self.paths.insert(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_tokens(call.tokens.clone());
    }

    /// `pub(in path)` imports nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_files(files: &[(&str, &str)]) -> Vec<String> {
        let read = |path: &Path| {
            let found = files.iter().find(|file| Path::new(file.0) == path);
            found.map(|file| file.1.to_owned()).ok_or(io::ErrorKind::NotFound.into())
        };
        cycles(Path::new("src/lib.rs"), &read).unwrap()
    }

    /// The cycles of a crate in which `a` imports `b`, and `b` has this text.
    fn with_b(text: &str) -> Vec<String> {
        in_files(&[
            ("src/lib.rs", "mod a; mod b; pub use a::{A as Renamed, inner::*}; pub struct Root;"),
            ("src/a/mod.rs", "pub mod inner; use crate::b::B; pub struct A;"),
            ("src/a/inner.rs", "pub fn deep() {} #[macro_export] macro_rules! exported { () => {} }"),
            ("src/b.rs", &format!("pub struct B; {text}")),
        ])
    }

    #[test]
    fn every_way_of_naming_a_sibling_counts() {
        assert_eq!(with_b("use crate::a::A;"), ["a names b::B; b names a::A"]);
        for text in [
            "use super::{Root, a::{self}};",
            "use crate::a::*;",
            "use crate::Renamed;",
            "crate::exported!();",
            "fn f() { crate::deep() }",
            "use super::*; fn f(_: Vec<Renamed>) {}",
            "fn f() { assert!(matches!(x, crate::a::A)); }",
            "macro_rules! m { () => { $crate::Renamed } }",
            "mod below { impl super::super::a::A {} }",
            "#[cfg(not(test))] use crate::a::A;",
        ] {
            assert_eq!(with_b(text).len(), 1, "{text}");
        }
    }

    #[test]
    fn tests_parents_and_other_crates_do_not() {
        for text in [
            "#[cfg(test)] mod tests { use crate::a::A; }",
            "impl B { #[cfg(all(test, unix))] fn f(_: crate::a::A) {} }",
            "use crate::Root;",
            "use other::a::A; fn f(a: ::a::A) {}",
            "/// See [`crate::a::A`].\nstruct C;",
        ] {
            assert_eq!(with_b(text), [""; 0], "{text}");
        }
    }

    #[test]
    fn a_long_cycle_deep_in_the_tree_is_told_once() {
        let text = "mod m { mod x { use super::y; } mod y { use super::z; } mod z { use crate::m::x; } mod w { use super::x; } }";
        assert_eq!(in_files(&[("src/lib.rs", text)]), ["m::x names m::y; m::y names m::z; m::z names m::x"]);
    }
}
