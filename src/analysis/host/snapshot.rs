//! Writes down what is known when device code starts, as a [`Site`].

use std::sync::Arc;

use super::marks::{DEVICE_NEWER, DEVICE_UNSET, HOST_NEWER};
use super::object::{Lifetime, ObjectId, PartKey, Value, View};
use super::place::is_handle;
use super::store::MOST_NESTING;
use super::{Defect, DeviceName, Interpreter, Subject};
use crate::analysis::site::{Known, LaunchSite, Memory, Newest, Residence, Site};
use crate::evidence::Evidence;
use crate::ir::{Expr, Region, SymbolRef, Type};
use crate::solve::Sym;
use crate::source::Span;

/// Visits of one launch or region that are kept.
const MOST_VISITS: usize = 6;

impl Interpreter<'_> {
    pub(super) fn record_region(
        &mut self,
        region: &Arc<Region>,
        roots: &[(SymbolRef, View)],
    ) -> Arc<Site> {
        let site = self.site(region.offload.span(), None, roots);
        self.keep_site(Site { region: Some(region.clone()), ..site })
    }

    pub(super) fn visits(&self, site: Span) -> usize {
        self.visited.get(&site).copied().unwrap_or(0)
    }

    pub(super) fn keep_site(&mut self, site: Site) -> Arc<Site> {
        let site = Arc::new(site);
        // Near its work limit the run forgets numbers, and a site would take them for free inputs.
        // Such a site is left to the run that starts from the callee itself.
        let has_lost_sizes = self.guards.is_straining() && self.frames.len() > 1;
        if self.visits(site.span) < MOST_VISITS && !has_lost_sizes {
            *self.visited.entry(site.span).or_default() += 1;
            self.trace.sites.push(site.clone());
        } else {
            self.trace.is_sampled = true;
        }
        site
    }

    pub(super) fn site(
        &mut self,
        span: Span,
        launch: Option<LaunchSite>,
        roots: &[(SymbolRef, View)],
    ) -> Site {
        let bindings = roots
            .iter()
            .map(|(symbol, view)| (symbol.clone(), self.snapshot_variable(symbol, view)))
            .collect();
        let is_own_region = launch.is_none() && (self.frames.len() == 1 || self.from_main);
        let residences = roots
            .iter()
            .filter(|_| is_own_region)
            .filter_map(|(symbol, view)| Some((symbol.clone(), self.residence(view)?)))
            .collect();
        let host = self.frames[self.frames.len() - 1].procedure.clone();
        Site {
            entry: self.frames[0].procedure.clone(),
            host,
            span,
            launch,
            region: None,
            bindings,
            residences,
            facts: self.facts(),
            from_main: self.from_main,
            evidence: self.reach(self.path),
        }
    }

    /// Lets the runner repeat a host call that has no device code of the user's.
    pub(super) fn seen_on_host(&mut self, defect: Defect, subject: &Subject) -> Defect {
        let Some(symbol) = subject.expr.root() else { return defect };
        let mut site = self.site(subject.span, None, &[]);
        let mut named = vec![symbol];
        subject.expr.walk(&mut |part| named.extend(part.as_var().filter(|it| !named.contains(it))));
        for symbol in named {
            let variable = self.variable(symbol);
            site.bindings.push((symbol.clone(), self.snapshot_variable(symbol, &variable)));
        }
        let (symbol, place) = (symbol.clone(), Some(subject.expr.clone()));
        Defect {
            seen: Some(DeviceName { site: Arc::new(site), symbol, members: Vec::new(), place }),
            ..defect
        }
    }

    fn facts(&mut self) -> Vec<Sym> {
        let mut facts = Vec::new();
        for (guard, condition) in &self.tested {
            let fact = match self.guards.and(self.path, *guard) {
                paths if paths == self.path => condition.clone(),
                super::guard::NEVER => condition.not(),
                _ => continue,
            };
            if fact.as_constant().is_none() && !facts.contains(&fact) {
                facts.push(fact);
            }
        }
        facts
    }

    fn residence(&mut self, variable: &View) -> Option<Residence> {
        let id = self.current(variable.object).view().map_or(variable.object, |view| view.object);
        let mapped = self.mapping(id)?;
        let newest = [
            (DEVICE_UNSET, Newest::DeviceUnset),
            (DEVICE_NEWER, Newest::Device),
            (HOST_NEWER, Newest::Host),
        ]
        .into_iter()
        .find_map(|(kinds, newest)| self.has_mark(id, kinds).then_some(newest));
        let settled = if mapped.held { Newest::Unknown } else { Newest::Both };
        Some(Residence {
            moved_at: mapped.at,
            by_caller: mapped.held,
            newest: newest.unwrap_or(settled),
        })
    }

    pub(super) fn snapshot_variable(&mut self, symbol: &SymbolRef, view: &View) -> Known {
        let is_own_copy =
            self[view.object].lifetime == Lifetime::Unseen && self[view.object].origin.is_none();
        let by_reference =
            symbol.attributes.by_reference && !(symbol.ty.is_integral() && is_own_copy);
        let lives_on_device =
            self.root(view.object).space.is_some_and(|space| space != crate::ir::Space::Host);
        if is_handle(symbol) || symbol.ty.is_pointer() {
            let name = Expr::var(symbol, symbol.span);
            let pointer = self.quietly(|machine| machine.load_pointer(view, &name));
            return pointer.view().map_or(Known::Unknown, |target| {
                self.snapshot_memory(&target, &symbol.ty, MOST_NESTING)
            });
        }
        if symbol.ty.is_array()
            || lives_on_device
            || (by_reference
                && !self.frames.iter().any(|frame| frame.procedure.parameters.contains(symbol)))
        {
            return self.snapshot_memory(view, &symbol.ty, MOST_NESTING);
        }
        let cell =
            if symbol.ty.is_number() { self.number_cell(view) } else { Some(self.cell(view)) };
        cell.map_or(Known::Unknown, |cell| self.snapshot_cell(cell, &symbol.ty, MOST_NESTING))
    }

    fn snapshot_memory(&mut self, view: &View, ty: &Type, depth: u32) -> Known {
        let element = ty.element().unwrap_or(ty).scalar();
        let contents = if super::store::has_structure(element) && depth > 0 {
            let cell = self.cell(view);
            self.snapshot_cell(cell, element, depth - 1)
        } else if ty.is_number() {
            self.number_cell(view).map_or(Known::Unknown, |cell| self.snapshot_cell(cell, ty, 0))
        } else {
            Known::Unknown
        };
        let (object, root) = (&self[view.object], self.root(view.object));
        let resized = root.seen_by.as_ref().filter(|_| root.lifetime == Lifetime::Heap);
        Known::Memory(Arc::new(Memory {
            object: view.object.0,
            name: object.name.clone(),
            space: if self.is_device_address(view) {
                Some(crate::ir::Space::Device)
            } else {
                root.space
            },
            origin: root.origin,
            bytes: object.bytes.clone(),
            offset: view.offset.resolve(),
            dims: view.dims().to_vec(),
            evidence: resized
                .map_or(Evidence::PROVEN, |callee| callee.does_not("reallocate it").into()),
            contents,
        }))
    }

    fn snapshot_cell(&mut self, cell: ObjectId, ty: &Type, depth: u32) -> Known {
        match self.current(cell) {
            Value::Int(value) => Known::Int(value),
            Value::Real(value) => Known::Real(value),
            Value::Pointer(view) if depth > 0 => self.snapshot_memory(&view, ty, depth - 1),
            Value::Unknown(origin) if ty.is_integral() && !self[cell].many => {
                let value = self.input(self[cell].name.clone(), origin);
                self.resolve_unknown(cell, Value::Int(value.clone()));
                Known::Int(value)
            }
            _ => match ty.as_record().filter(|_| depth > 0) {
                Some(record) => {
                    let known = |field: &SymbolRef| {
                        let key = PartKey::Field(field.name.clone());
                        let part = self[cell]
                            .parts
                            .iter()
                            .copied()
                            .find(|part| self.key(*part) == Some(&key))?;
                        Some((field.name.clone(), self.snapshot_cell(part, &field.ty, depth - 1)))
                    };
                    Known::Record(record.fields.iter().filter_map(known).collect())
                }
                None => Known::Unknown,
            },
        }
    }
}
