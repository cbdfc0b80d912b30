//! An `update` of one element says that the device has the newest values, and that the host needs this one.

use super::access::AccessMode;
use super::{DefectKind, Interpreter, Staleness, Subject, View};
use crate::ir::{Expr, ExprKind};
use crate::solve::{Origin, Sym};

impl Interpreter<'_> {
    pub(super) fn note_fetch(&mut self, subject: &Subject, to_host: bool) {
        let element = one_element(&subject.view, subject.expr)
            .filter(|_| to_host && !self.is_shared(subject.view.object));
        // This is only for data that a caller holds. If the run has seen the mapping, marks are more exact.
        let is_unseen =
            !self.is_present(subject.view.object) || self.may_be_held(subject.view.object);
        let fetched = &mut self[subject.view.object].freshness.fetched;
        match element.filter(|_| is_unseen) {
            Some(offset) => fetched.push((offset, subject.span)),
            // An unknown offset stands for any element.
            None => *fetched = vec![(Sym::input(0, "".into(), Origin::Index), subject.span)],
        }
    }

    /// Reports the host's first use after such updates, if it reads another element.
    pub(super) fn check_fetched(&mut self, view: &View, expr: &Expr, access: AccessMode) {
        let fetched = std::mem::take(&mut self[view.object].freshness.fetched);
        let Some((_, update)) = fetched.last().filter(|_| access == AccessMode::Read) else {
            return;
        };
        let is_other = |read: Sym| fetched.iter().all(|it| it.0 != read && is_fixed(&it.0));
        let is_own = self.frames.last().is_some_and(|it| it.procedure.span.contains(*update));
        if is_own && one_element(view, expr).is_some_and(is_other) {
            let defect = self.defect(
                DefectKind::StaleHost(Staleness::PartlyUpdated),
                &Subject::new(view.clone(), expr),
            );
            self.report(super::Defect {
                access: Some(*update),
                ..defect.assuming("the two subscripts differ")
            });
        }
    }
}

fn one_element(view: &View, expr: &Expr) -> Option<Sym> {
    let is_element = matches!(&expr.kind, ExprKind::Index(_, subscripts) if !super::section::is_range(subscripts))
        && expr.ty.is_number()
        && view.dims.is_none();
    is_element.then(|| view.offset.resolve())?.filter(is_fixed)
}

fn is_fixed(offset: &Sym) -> bool {
    !offset.mentions(&|input| input.origin == Origin::Index)
}
