//! Makes objects, and loads and stores their cells.
//!
//! A field or an element is an object of its own inside its allocation, made when first used.
//! Element 0 is the array's object itself, so that `p->x` and `p[0].x` are one cell.

use super::Interpreter;
use super::extent::Offset;
use super::guard::Guarded;
use super::invalidate::{ALIASED, Cells, Loss};
use super::mapping::Presence;
use super::object::{Lifetime, Object, ObjectId, PartKey, UNKNOWN, Value, View};
use crate::ir::{Name, Space, Type};
use crate::solve::{Op, Origin, Sym};
use crate::source::MemoryModel;

/// How far copies and searches follow members and pointers.
pub const MOST_NESTING: u32 = 5;
/// In bytes.
const LARGEST_NUMBER: i64 = 8;

impl std::ops::Index<ObjectId> for Interpreter<'_> {
    type Output = Object;

    fn index(&self, id: ObjectId) -> &Object {
        &self.objects[id.0 as usize]
    }
}

impl std::ops::IndexMut<ObjectId> for Interpreter<'_> {
    fn index_mut(&mut self, id: ObjectId) -> &mut Object {
        &mut self.objects[id.0 as usize]
    }
}

impl Interpreter<'_> {
    pub(super) fn root(&self, id: ObjectId) -> &Object {
        &self[self[id].root]
    }

    pub(super) fn root_mut(&mut self, id: ObjectId) -> &mut Object {
        let root = self[id].root;
        &mut self[root]
    }

    pub(super) fn new_object(
        &mut self,
        name: Name,
        lifetime: Lifetime,
        space: Option<Space>,
        blank: Value,
    ) -> ObjectId {
        let id = ObjectId(self.objects.len() as u32);
        let seen = lifetime != Lifetime::Unseen;
        self.objects.push(Object {
            name,
            root: id,
            parent: None,
            parts: Vec::new(),
            value: Guarded::new(blank.clone()),
            blank,
            many: false,
            lifetime,
            scope: if lifetime == Lifetime::Heap { self.path } else { super::ALWAYS },
            space,
            origin: None,
            bytes: None,
            holder: None,
            global: false,
            device_local: false,
            is_row: false,
            untracked: false,
            entry: super::mapping::PresentEntry::new(if seen {
                Presence::Absent(None)
            } else {
                Presence::Unknown
            }),
            freshness: Default::default(),
            assigned_here: false,
            registered: false,
            seen_by: None,
            one_copy: false,
        });
        id
    }

    /// A cell for an intermediate value, which no check concerns.
    pub(super) fn temporary(&mut self) -> ObjectId {
        let id = self.new_object(Name::default(), Lifetime::Unseen, None, UNKNOWN);
        self[id].scope = self.path;
        self[id].untracked = true;
        id
    }

    /// Whether host and device share the object, so that data clauses do nothing for it.
    pub(super) fn is_shared(&self, id: ObjectId) -> bool {
        let root = self.root(id);
        root.one_copy
            || root.space.is_some_and(|space| space != Space::Host)
            || match self.memory {
                MemoryModel::Separate => false,
                MemoryModel::Managed => matches!(root.lifetime, Lifetime::Heap | Lifetime::Unseen),
                MemoryModel::Unified => true,
            }
    }

    pub(super) fn used_by_cuda(&mut self, id: ObjectId) {
        if self.root(id).space.is_none() && !self.root(id).one_copy {
            self.invalidate(id, Loss::Freshness, ALIASED);
            self.root_mut(id).one_copy = true;
        }
    }

    pub(super) fn key(&self, id: ObjectId) -> Option<&PartKey> {
        self[id].parent.as_ref().map(|(_, key)| key)
    }

    fn find_part(&self, parent: ObjectId, key: &PartKey) -> Option<ObjectId> {
        self[parent].parts.iter().copied().find(|part| self.key(*part) == Some(key))
    }

    pub(super) fn part(&mut self, parent: ObjectId, key: PartKey) -> ObjectId {
        if let Some(part) = self.find_part(parent, &key) {
            return part;
        }
        let name = match &key {
            PartKey::Field(name) => name.clone(),
            PartKey::Element(_) => self[parent].name.clone(),
        };
        let part = self.new_object(name, Lifetime::Unseen, None, self[parent].blank.clone());
        self[part].root = self[parent].root;
        self[part].many = self[parent].many;
        self[part].parent = Some((parent, key));
        self[parent].parts.push(part);
        part
    }

    /// The element that stands for all those reached with a varying subscript.
    pub(super) fn representative(&self, array: ObjectId) -> Option<ObjectId> {
        let varies = |part: &ObjectId| matches!(self.key(*part), Some(PartKey::Element(offset)) if offset.as_constant().is_none());
        self[array].parts.iter().copied().find(varies)
    }

    pub(super) fn has_contents(&self, id: ObjectId) -> bool {
        self[id].value.values().any(|value| *value != self[id].blank)
            || self[id].parts.iter().any(|part| matches!(self.key(*part), Some(PartKey::Field(_))))
    }

    /// The object that holds the pointer or record at `view`.
    pub(super) fn cell(&mut self, view: &View) -> ObjectId {
        let array = view.object;
        let representative = self.representative(array);
        match view.offset.resolve().and_then(|offset| offset.as_constant()) {
            Some(0) if self.has_contents(array) => array,
            Some(0) => representative.unwrap_or(array),
            Some(offset) => {
                let key = PartKey::Element(offset.into());
                let known = self.find_part(array, &key).or(representative);
                known.unwrap_or_else(|| self.part(array, key))
            }
            None => match representative {
                Some(element) => element,
                None if self.device.is_some() && self.has_contents(array) => array,
                None => self.new_representative(array),
            },
        }
    }

    fn new_representative(&mut self, array: ObjectId) -> ObjectId {
        let was_filled = self.has_contents(array) || !self[array].parts.is_empty();
        for target in self.reachable(array).into_iter().skip(1) {
            self.invalidate(target, Loss::Identity, ALIASED);
        }
        let key = PartKey::Element(self.input("element", Origin::Index));
        let element = self.part(array, key);
        self[element].many = true;
        if was_filled {
            self[element].blank = UNKNOWN;
            self[element].value = Guarded::new(UNKNOWN);
        }
        element
    }

    /// Whether `cell` lies in an array that has been used with varying subscripts.
    pub(super) fn is_one_of_many(&self, cell: ObjectId) -> bool {
        self.ancestry(cell).any(|id| self[id].many || self.representative(id).is_some())
    }

    /// The object and those that contain it.
    pub(super) fn ancestry(&self, id: ObjectId) -> impl Iterator<Item = ObjectId> {
        std::iter::successors(Some(id), |id| self[*id].parent.as_ref().map(|(parent, _)| *parent))
    }

    /// The allocation of `id`, then those that the pointers in `id` lead to.
    pub(super) fn reachable(&self, id: ObjectId) -> Vec<ObjectId> {
        let mut roots = vec![self[id].root];
        let mut pending = vec![id];
        while let Some(next) = pending.pop() {
            pending.extend(&self[next].parts);
            for value in self[next].value.values() {
                if let Value::Pointer(view) = value
                    && !roots.contains(&self[view.object].root)
                {
                    roots.push(self[view.object].root);
                    pending.push(self[view.object].root);
                }
            }
        }
        roots
    }

    /// After `p = s.a` on the host, device code that uses `p` no longer reads the member `s.a`.
    pub(super) fn pass_on(&self, view: &mut View) {
        if self.device.is_none() {
            view.via = None;
        }
    }

    pub(super) fn set(&mut self, cell: ObjectId, mut value: Value) {
        if let Value::Pointer(view) = &mut value {
            self.pass_on(view);
        }
        if let Value::Parts(source) = value {
            return self.copy_parts(cell, source, MOST_NESTING);
        }
        if let Value::Pointer(view) = &value {
            if self.root(cell).global {
                self.expose(view.object);
            }
            if self.is_one_of_many(cell) {
                self.invalidate(view.object, Loss::Identity, ALIASED);
                self.weaken_table(cell, view.object);
                let bytes = self[view.object].bytes.as_ref().and_then(Sym::as_constant);
                self[view.object].many |=
                    self[cell].many && bytes.is_some_and(|it| it <= LARGEST_NUMBER);
            }
        }
        // Storing on all paths keeps the diagram small. It is exact if the other paths have stopped or
        // lack the object, and conservative if the value is an unknown number.
        let is_everywhere = self.path == self.alive || self.path == self.root(cell).scope;
        // Near the work limit, a number that is stored on only some paths becomes unknown.
        let is_saving = self.guards.is_straining();
        if is_saving && !is_everywhere && matches!(value, Value::Int(_) | Value::Real(_)) {
            value = UNKNOWN;
        }
        let forgets_number = matches!(value, Value::Unknown(origin) if is_saving || origin == Origin::Computed)
            && self[cell].value.values().all(|old| {
                matches!(old, Value::Int(_) | Value::Real(_) | Value::Unknown(Origin::Computed))
                    || is_saving && matches!(old, Value::Unknown(_))
            })
            && (is_saving || self.loops.sweep.is_some() || self.root(cell).device_local);
        let paths = if forgets_number || is_everywhere { super::ALWAYS } else { self.path };
        self.objects[cell.0 as usize].value.set(&mut self.guards, paths, value);
    }

    /// A pointer stored through a varying subscript may land in any element, or in none that is read.
    fn weaken_table(&mut self, cell: ObjectId, target: ObjectId) {
        let held: Vec<_> = self[cell].value.values().filter_map(|old| old.clone().view()).collect();
        if self[cell].many && held.iter().any(|old| self[old.object].bytes != self[target].bytes) {
            self[target].bytes = None;
        }
        for element in self.ancestry(cell).collect::<Vec<_>>() {
            let Some((table, PartKey::Element(offset))) = &self[element].parent else { continue };
            let table = *table;
            if offset.as_constant().is_none() {
                self[table].blank = UNKNOWN;
                self[table].value = Guarded::new(UNKNOWN);
                let others = self[table].parts.clone().into_iter().filter(|part| *part != element);
                others.for_each(|other| self.overwrite(other, Cells::All));
            }
        }
    }

    /// Makes the cells of `target` hold what those of `source` do.
    pub(super) fn copy_parts(&mut self, target: ObjectId, source: ObjectId, depth: u32) {
        if target == source {
            return;
        }
        self.overwrite(target, Cells::All);
        let value = self.current(source);
        self.set(target, value);
        for part in self[source].parts.clone().into_iter().filter(|_| depth > 0) {
            let Some(key) = self.key(part).cloned() else { continue };
            let varies = self.representative(source) == Some(part);
            let existing = self.representative(target).filter(|_| varies);
            let copy = existing.unwrap_or_else(|| self.part(target, key));
            self[copy].many |= varies;
            self.copy_parts(copy, part, depth - 1);
        }
    }

    /// What the cell holds on the current paths, as one value.
    pub(super) fn current(&mut self, cell: ObjectId) -> Value {
        if let Some(value) = self.objects[cell.0 as usize].value.only(&mut self.guards, self.path) {
            return value.clone();
        }
        let mut choices = self.objects[cell.0 as usize].value.on(&mut self.guards, self.path);
        if choices.len() > 1 {
            choices.retain(|(_, value)| *value != Value::Unset);
        }
        match choices.as_mut_slice() {
            [(_, only)] => std::mem::replace(only, UNKNOWN),
            [(_, Value::Int(otherwise)), (paths, Value::Int(then))] => {
                let test = self.condition_for(*paths);
                test.map(|test| Sym::apply(Op::Select, vec![test, then.clone(), otherwise.clone()]))
                    .into()
            }
            _ => {
                let views = choices.into_iter().filter_map(|(_, value)| value.view()).collect();
                self.one_of(views)
            }
        }
    }

    /// A recent condition that selects just `paths` among the current ones.
    fn condition_for(&mut self, paths: super::PathSet) -> Option<Sym> {
        const RECENT: usize = 16;
        let others = self.guards.without(self.path, paths);
        self.tested.iter().rev().take(RECENT).find_map(|(guard, condition)| {
            let selected = self.guards.and(self.path, *guard);
            (selected == paths)
                .then(|| condition.clone())
                .or_else(|| (selected == others).then(|| condition.not()))
        })
    }

    /// A pointer that has one of these targets, or none.
    pub(super) fn one_of(&mut self, mut views: Vec<View>) -> Value {
        let Some(mut last) = views.pop() else { return UNKNOWN };
        if views.iter().all(|view| view.object == last.object) {
            if !views.is_empty() {
                last.offset = Offset::Unknown;
                last.dims = None;
            }
            return Value::Pointer(last);
        }
        let space = self.root(last.object).space;
        let agreed = space.filter(|_| views.iter().all(|v| self.root(v.object).space == space));
        views
            .iter()
            .chain([&last])
            .for_each(|view| self.invalidate(view.object, Loss::Identity, ALIASED));
        let merged = self.temporary();
        self[merged].space = agreed.filter(|_| !last.mapped);
        self[merged].origin = self.root(last.object).origin;
        self[merged].device_local =
            views.iter().chain([&last]).any(|it| self.root(it.object).device_local);
        Value::Pointer(View::whole(merged))
    }
}

/// Whether a value of this type holds addresses or fields, which are followed element by element.
pub fn has_structure(ty: &Type) -> bool {
    matches!(ty, Type::Pointer(_) | Type::Record(_)) || is_deferred(ty)
}

pub fn is_deferred(ty: &Type) -> bool {
    ty.as_array().is_some_and(|array| array.shape == crate::ir::Shape::Deferred)
}
