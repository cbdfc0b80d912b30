//! Runs device code once, to learn which of the host's objects it reads and writes.

use std::sync::Arc;

use super::access::AccessMode;
use super::extent::Coverage;
use super::invalidate::{Loss, UNFOLLOWED};
use super::object::{Lifetime, ObjectId, PartKey, UNKNOWN, Value, View};
use super::queue::MemorySide;
use super::{
    Defect, DefectKind, DeviceName, Interpreter, LayoutDefect, Question, Subject, UnsetCopy,
};
use crate::analysis::site::Site;
use crate::ir::{Expr, ExprKind, Name, Private, Sharing, SymbolRef, ThreadVar};
use crate::solve::{Origin, Sym};
use crate::source::Span;

/// Accesses of one kind to one object that are kept; stencils differ in their first few.
const MOST_TOUCHES: usize = 8;

pub const HAPPENS: &str = "the data lets the access happen";

#[derive(Default)]
pub struct DeviceRun {
    pub touches: Vec<DeviceAccess>,
    /// A test of data may have ended some threads.
    pub may_have_left: bool,
    /// Private copies that nothing has written yet, with their clauses.
    unwritten: Vec<(ObjectId, Span)>,
    /// Reads of such copies, which stand unless they may be skipped and a later trip writes first.
    early_reads: Vec<(ObjectId, bool, Defect)>,
    /// Pointers with no target that are followed.
    pub dangling: Vec<(Expr, Span)>,
    /// The globals that it names.
    pub globals: Vec<SymbolRef>,
    thread_values: Vec<((ThreadVar, u8), Sym)>,
}

pub struct DeviceAccess {
    pub view: View,
    /// The access without its last subscripts.
    pub variable: Expr,
    pub span: Span,
    pub access: AccessMode,
    pub extent: Coverage,
    /// A test of data may skip it.
    pub optional: bool,
    /// Made by a called routine.
    pub nested: bool,
    pub is_scalar: bool,
    /// One element with constant subscripts, which compilers may pass like a scalar.
    pub is_fixed_element: bool,
}

impl DeviceAccess {
    pub fn subject(&self) -> Subject<'_> {
        Subject { view: self.view.clone(), expr: &self.variable, span: self.span, access: None }
    }
}

/// Bindings that private copies have hidden.
pub type Hidden = Vec<(SymbolRef, Option<View>)>;

impl Interpreter<'_> {
    pub(super) fn on_device(&mut self, action: impl FnOnce(&mut Self)) -> DeviceRun {
        let (path, depth) = (self.path, self.frames.len());
        let sweep = self.loops.sweep.replace(path);
        let optional = std::mem::take(&mut self.optional_operand);
        let jumps = self.frames.last().map_or(0, |frame| frame.jumps.len());
        self.device = Some(DeviceRun::default());
        self.device_depth = depth;
        action(self);
        if let Some(frame) = self.frames.last_mut() {
            frame.jumps.truncate(jumps);
        }
        (self.loops.sweep, self.optional_operand) = (sweep, optional);
        if self.trace.stopped.is_none() {
            self.path = path;
        }
        let mut run = self.device.take().unwrap_or_default();
        for (id, sure, defect) in std::mem::take(&mut run.early_reads) {
            if sure || run.unwritten.iter().any(|(unwritten, _)| *unwritten == id) {
                self.report(defect);
            }
        }
        run
    }

    pub(super) fn thread_value(&mut self, var: ThreadVar, axis: u8) -> Sym {
        let known = self
            .device
            .iter()
            .flat_map(|run| &run.thread_values)
            .find(|(key, _)| *key == (var, axis));
        if let Some((_, value)) = known {
            return value.clone();
        }
        let value = self.input("thread", Origin::Index);
        if let Some(run) = &mut self.device {
            run.thread_values.push(((var, axis), value.clone()));
        }
        value
    }

    pub(super) fn touch(&mut self, view: &View, expr: &Expr, access: AccessMode) {
        if self.root(view.object).device_local {
            return self.touch_private(view, expr, access);
        }
        if self.root(view.object).untracked
            && self.root(view.object).space.is_none()
            && view.via.is_none()
        {
            return;
        }
        let mut extent = self.extent_of(view, expr);
        let is_scalar = expr.as_var().is_some() && expr.ty.is_number();
        let is_fixed_element = access == AccessMode::Read
            && !expr.ty.is_array()
            && matches!(&expr.kind, ExprKind::Index(_, subscripts)
 if subscripts.iter().flat_map(|s| s.exprs()).all(|at| crate::solve::constant(at).is_some()));
        let (optional, nested) = (self.optional_operand > 0, self.frames.len() > self.device_depth);
        let Some(run) = &mut self.device else { return };
        if let Some(global) = expr.root().filter(|root| {
            root.storage == crate::ir::Storage::Global && !run.globals.contains(root)
        }) {
            run.globals.push(global.clone());
        }
        let mut earlier = run
            .touches
            .iter()
            .filter(|touch| touch.view.object == view.object && touch.access == access);
        if earlier.clone().any(|touch| touch.extent == extent && touch.optional <= optional) {
            return;
        }
        if earlier.nth(MOST_TOUCHES - 1).is_some() {
            if access == AccessMode::Read || earlier.next().is_some() {
                return;
            }
            extent = Coverage::unknown();
        }
        let (variable, span) = (expr.variable().clone(), expr.span);
        let optional = optional || run.may_have_left;
        run.touches.push(DeviceAccess {
            view: view.clone(),
            variable,
            span,
            access,
            extent,
            optional,
            nested,
            is_scalar,
            is_fixed_element,
        });
    }

    fn touch_private(&mut self, view: &View, expr: &Expr, access: AccessMode) {
        let root = self[view.object].root;
        if access != AccessMode::Read || self[root].untracked {
            return self.note_written(root);
        }
        let unwritten =
            self.device.iter().flat_map(|run| &run.unwritten).find(|(id, _)| *id == root);
        let Some(&(_, clause)) = unwritten else { return };
        let kind = DefectKind::Unset(UnsetCopy::Clause(Sharing::Private.spell()));
        let sure = self.optional_operand == 0 && self.loops.sweep == Some(self.path);
        let defect = self
            .defect(kind, &Subject::new(view.clone(), expr))
            .caused_by(clause)
            .assuming_if(!sure, "no earlier statement of the same iteration sets it");
        if let Some(run) =
            self.device.as_mut().filter(|run| run.early_reads.iter().all(|read| read.0 != root))
        {
            run.early_reads.push((root, sure, defect));
        }
    }

    pub(super) fn note_written(&mut self, id: ObjectId) {
        if let Some(run) = &mut self.device {
            run.unwritten.retain(|(unwritten, _)| *unwritten != id);
        }
    }

    pub(super) fn follow_nothing(&mut self, pointer: &Expr) {
        let sure = self.optional_operand == 0 && self.quiet == 0;
        if let Some(run) = self.device.as_mut().filter(|run| sure && !run.may_have_left) {
            run.dangling.push((pointer.variable().clone(), pointer.span));
        }
    }

    /// Gives the variables of a directive's `private` and `firstprivate` clauses their own storage.
    pub(super) fn privatise(&mut self, privates: &[Private]) -> Hidden {
        let mut hidden = Vec::new();
        let on_device = self.device.is_some();
        for Private { place: expr, sharing } in privates.iter().filter(|_| on_device) {
            let is_private = *sharing == Sharing::Private;
            let is_copy = !matches!(sharing, Sharing::Reduction(_));
            let Some(symbol) = expr.variable().as_var().filter(|_| is_copy) else { continue };
            let original = self.variable(symbol);
            let value = if is_private || !symbol.ty.is_number() {
                UNKNOWN
            } else {
                self.current(original.object)
            };
            // Compilers keep the value of an enclosing loop's index, whatever a clause says.
            let is_index = |value: Sym| {
                value.as_atom().is_some() && value.mentions(&|input| input.origin == Origin::Index)
            };
            if self.current(original.object).int().is_some_and(is_index) {
                continue;
            }
            let copy = self.private_copy(symbol, &mut hidden);
            self.set(copy, value);
            if super::place::is_handle(symbol)
                || (symbol.ty.is_pointer() && expr.as_var().is_none())
            {
                let elements =
                    self.new_object(symbol.name.clone(), Lifetime::Unseen, None, UNKNOWN);
                self[elements].device_local = true;
                self.set(copy, Value::Pointer(View::whole(elements)));
            } else if let Some(run) =
                self.device.as_mut().filter(|_| is_private && !symbol.ty.is_pointer())
            {
                run.unwritten.push((copy, expr.span));
            }
        }
        hidden
    }

    pub(super) fn private_copy(&mut self, symbol: &SymbolRef, hidden: &mut Hidden) -> ObjectId {
        let dims = self.variable(symbol).dims;
        let copy = self.new_object(symbol.name.clone(), Lifetime::Unseen, None, UNKNOWN);
        self[copy].device_local = true;
        self[copy].origin = Some(symbol.span);
        if let Some(frame) = self.frames.last_mut() {
            hidden.push((
                symbol.clone(),
                frame.variables.insert(symbol.id, View { dims, ..View::whole(copy) }),
            ));
        }
        copy
    }

    pub(super) fn restore(&mut self, hidden: Hidden) {
        let Some(frame) = self.frames.last_mut() else { return };
        for (symbol, original) in hidden.into_iter().rev() {
            match original {
                Some(view) => frame.variables.insert(symbol.id, view),
                None => frame.variables.remove(&symbol.id),
            };
        }
    }

    /// Applies one access to the device's copy. `all` are the accesses of the same run.
    pub(super) fn apply_touch(
        &mut self,
        touch: &DeviceAccess,
        subject: &Subject,
        all: &[DeviceAccess],
        at: Span,
    ) -> Vec<Defect> {
        let id = touch.view.object;
        match touch.access {
            AccessMode::Address => self.check_alive(subject).into_iter().collect(),
            AccessMode::Unknown => {
                self.invalidate(id, Loss::Freshness, UNFOLLOWED);
                Vec::new()
            }
            AccessMode::Read | AccessMode::Write => {
                let write = touch.access == AccessMode::Write;
                let sure = self.is_sure_read(touch, all);
                self.optional_operand += u32::from(touch.optional);
                let defects = self.device_use(subject, &touch.extent, write, sure);
                self.optional_operand -= u32::from(touch.optional);
                // `volatile` says that the other side is meant to use it meanwhile.
                if !touch.variable.root().is_some_and(|root| root.attributes.volatile) {
                    self.start_work(id, &touch.extent, MemorySide::Device, write, at);
                }
                if write {
                    self.overwrite_numbers(id);
                }
                defects
            }
        }
    }

    /// Whether a read surely meets what was on the device before the run, not what the run wrote.
    fn is_sure_read(&self, touch: &DeviceAccess, all: &[DeviceAccess]) -> bool {
        let id = touch.view.object;
        // An inner loop may have no trips until an outer one has filled the array, as with a history.
        if self.loops.repeated.iter().skip(1).any(|unknown| *unknown)
            && self.has_mark(id, super::marks::DEVICE_UNSET)
        {
            return false;
        }
        let writes: Vec<_> = all
            .iter()
            .filter(|other| other.view.object == id && other.access != AccessMode::Read)
            .collect();
        if writes.is_empty() {
            return !touch.optional || !self.has_mark(id, super::marks::DEVICE_UNSET);
        }
        let in_place = writes.iter().all(|write| write.extent == touch.extent);
        let first = all
            .iter()
            .find(|other| other.view.object == id)
            .is_some_and(|first| first.access == AccessMode::Read);
        !touch.optional && (in_place || (first && touch.extent.is_exact()))
    }

    /// The defect for device code that follows a pointer which still holds a host address.
    pub(super) fn host_member(
        &self,
        touch: &DeviceAccess,
        subject: &Subject,
        overwritten: bool,
    ) -> Defect {
        let is_row =
            touch.view.via.is_some_and(|cell| !matches!(self.key(cell), Some(PartKey::Field(_))));
        let kind = if is_row {
            DefectKind::Layout(LayoutDefect::TableOnly)
        } else {
            DefectKind::HostMember { overwritten }
        };
        self.defect(kind, subject).assuming_if(touch.optional, HAPPENS)
    }

    /// Which of the device code's own variables leads to the touched object.
    pub(super) fn seen(
        &self,
        site: &Arc<Site>,
        roots: &[(SymbolRef, View)],
        touch: &DeviceAccess,
    ) -> Option<(usize, DeviceName)> {
        let target = self[touch.view.object].root;
        let leads_there =
            |(_, view): &(SymbolRef, View)| self.reachable(view.object).contains(&target);
        let named = roots
            .iter()
            .position(|root| Some(&root.0) == touch.variable.root() && leads_there(root));
        let at = named.or_else(|| roots.iter().position(leads_there))?;
        Some((
            at,
            DeviceName {
                site: site.clone(),
                symbol: roots[at].0.clone(),
                members: members(&touch.variable),
                place: None,
            },
        ))
    }

    pub(super) fn count_members(&mut self, touch: &DeviceAccess, known: bool) {
        if touch.view.via.is_some() {
            let open = (!known).then_some("the record was mapped out of sight");
            self.answer(Question::Members, touch.span, open);
        }
    }
}

fn members(expr: &Expr) -> Vec<Name> {
    match &expr.kind {
        ExprKind::Member(base, field) => [members(base), vec![field.name.clone()]].concat(),
        ExprKind::Index(base, _) | ExprKind::Deref(base) | ExprKind::Cast(base) => members(base),
        _ => Vec::new(),
    }
}
