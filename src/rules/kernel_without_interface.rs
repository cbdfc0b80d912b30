//! A CUDA Fortran kernel is launched with no explicit interface, or with a wrong one.

use super::{Context, Sink};
use crate::evidence::{Doubt, Evidence};
use crate::finding::{Fault, Finding, Outcome, Witness};
use crate::ir::{
    Call, Expr, Language, Procedure, Shape, Side, Space, StmtKind, Symbol, SymbolRef, Target, Type,
    walk_stmts,
};
use crate::source::Compiler;

pub fn check(context: &Context, sink: &mut Sink) {
    walk_stmts(&context.procedure.body, &mut |stmt| {
        let StmtKind::Launch(launch) = &stmt.kind else { return };
        let call = &launch.call;
        let kernel = match call.target {
            _ if call.language != Language::Fortran => return,
            Target::Defined(_) => return sink.count(call.span, Outcome::Proved),
            _ => context
                .program
                .callee(call)
                .filter(|kernel| kernel.side == Side::Kernel && kernel.language == call.language),
        };
        let Some(kernel) = kernel else {
            return sink.count(call.span, Outcome::Undecided("the kernel was not found"));
        };
        let interface = context.program.interface(call);
        let finding = match &interface {
            None => Some(no_interface(call, &kernel, context.program.compiler(context.procedure))),
            Some(interface) => wrong_interface(call, &kernel, interface),
        };
        let Some(finding) = finding else { return sink.count(call.span, Outcome::Proved) };
        let site = context.sites().iter().find(|site| site.span == stmt.span).cloned();
        let fault = as_passed(call, &kernel, interface.as_deref());
        sink.report(finding.witness(site.zip(fault).map(|(site, fault)| Witness::at(site, fault))));
    });
}

/// What goes wrong when each argument is passed by its bare address, unless the interface says otherwise.
fn as_passed(call: &Call, kernel: &Procedure, interface: Option<&Procedure>) -> Option<Fault> {
    let takes_address = |dummy: &Symbol| dummy.attributes.by_reference && !is_assumed_shape(dummy);
    let declared = |at: usize| interface.and_then(|it| it.parameters.get(at));
    let mut addressed: Vec<_> = call.bind(&kernel.parameters).enumerate().collect();
    addressed.retain(|(at, _)| declared(*at).is_none_or(|it| takes_address(it)));
    addressed.sort_by_key(|(_, (dummy, _))| (!is_assumed_shape(dummy), takes_address(dummy)));
    addressed.into_iter().find_map(|(_, (dummy, actual))| {
        let (symbol, members) = (dummy.clone(), Vec::new());
        match takes_address(dummy) {
            true => is_on_host(actual?).then_some(Fault::HostMemory { symbol, members }),
            false => Some(Fault::Misread { symbol }),
        }
    })
}

fn is_on_host(actual: &Expr) -> bool {
    actual.root().is_none_or(|it| it.space == Space::Host)
}

fn is_assumed_shape(dummy: &Symbol) -> bool {
    dummy
        .ty
        .as_array()
        .is_some_and(|array| !matches!(array.shape, Shape::Explicit | Shape::AssumedSize))
}

fn no_interface(call: &Call, kernel: &Procedure, compiler: Compiler) -> Finding {
    let name = &kernel.name;
    let shaped = kernel.parameters.iter().find(|dummy| is_assumed_shape(dummy));
    let by_value = kernel.parameters.iter().find(|dummy| !dummy.attributes.by_reference);
    let (consequence, mut evidence) = match (shaped, by_value) {
        (Some(dummy), _) => {
            (format!(", so its dummy `{}` gets no shape", dummy.name), Evidence::PROVEN)
        }
        (None, Some(dummy)) => (
            format!(", so its `value` dummy `{}` may get a host address", dummy.name),
            Doubt::assuming("the compiler then passes scalars by address, as older ones do").into(),
        ),
        (None, None) => (
            String::new(),
            Doubt::assuming("the compiler needs an interface to pass device arrays").into(),
        ),
    };
    if compiler == Compiler::Nvhpc && shaped.is_none() && is_guessable(call, kernel) {
        evidence
            .add(Doubt::Harmless("NVHPC passes host scalars by value, and device data by address"));
    }
    Finding::new(
        evidence,
        call.span,
        name.as_str(),
        format!("the kernel `{name}` is launched with no explicit interface{consequence}"),
    )
    .help("put the kernel in a module and `use` that, or write an interface block for it")
    .caused_at(kernel.name_span)
    .related(kernel.name_span, "it is defined outside any module")
}

/// Whether the dummies are what the arguments alone suggest.
fn is_guessable(call: &Call, kernel: &Procedure) -> bool {
    let fits = |(dummy, actual): (&SymbolRef, Option<&Expr>)| {
        actual.is_some_and(|it| {
            kind(&it.ty) == kind(&dummy.ty) && is_on_host(it) != dummy.attributes.by_reference
        })
    };
    call.args.len() == kernel.parameters.len() && call.bind(&kernel.parameters).all(fits)
}

fn wrong_interface(call: &Call, kernel: &Procedure, interface: &Procedure) -> Option<Finding> {
    let name = &kernel.name;
    let (declared, defined) = (&interface.parameters, &kernel.parameters);
    let (difference, places) = if declared.len() == defined.len() {
        declared
            .iter()
            .zip(defined)
            .find_map(|(a, b)| Some((difference(a, b)?, [a.span, b.span])))?
    } else {
        let counts =
            format!("it has {} dummies, and the kernel has {}", declared.len(), defined.len());
        (counts, [interface.name_span, kernel.name_span])
    };
    let message = format!("the interface of the kernel `{name}` disagrees with it: {difference}");
    Some(
        Finding::new(Evidence::PROVEN, call.span, name.as_str(), message)
            .help("make the two agree, or put the kernel in a module so that it needs no interface block")
            .related(places[0], "the interface says this")
            .related(places[1], "the kernel says this"),
    )
}

fn difference(declared: &Symbol, defined: &Symbol) -> Option<String> {
    let name = &defined.name;
    match (kind(&declared.ty), kind(&defined.ty)) {
        _ if declared.attributes.unchecked => None,
        _ if declared.attributes.by_reference != defined.attributes.by_reference => {
            Some(format!("only one of them gives `{name}` the `value` attribute"))
        }
        _ if is_assumed_shape(declared) != is_assumed_shape(defined) => {
            Some(format!("only one of them passes `{name}` with its shape"))
        }
        (Some(a), Some(b)) if a != b => {
            Some(format!("`{name}` is `{a}` there and `{b}` in the kernel"))
        }
        _ => None,
    }
}

fn kind(ty: &Type) -> Option<String> {
    match *ty.scalar() {
        Type::Int { bytes, .. } => Some(format!("integer({bytes})")),
        Type::Real { bytes } => Some(format!("real({bytes})")),
        Type::Complex { bytes } => Some(format!("complex({bytes})")),
        _ => None,
    }
}
