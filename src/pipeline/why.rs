//! Answers `why`: the stories of the variables at a place, and what the rules have said there.

use std::sync::Arc;

use super::log::{self, Clue};
use super::{Plan, analyze, catalog, for_each_build, review};
use crate::analysis::story::{self, Story};
use crate::driver::OpenCheck;
use crate::finding::Finding;
use crate::ir::{Notation, Procedure, ProcedureKind, SymbolRef, walk_exprs, walk_stmts};
use crate::resolve::Program;
use crate::source::{FileId, Project, Span, spelling};

const MOST_STORIES: usize = 3;
const MOST_CANDIDATES: usize = 24;
/// A longer log is read up to here.
const MOST_LOG_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub struct Query {
    pub file: FileId,
    pub line: usize,
    pub name: Option<String>,
}

#[derive(Default)]
pub struct Explanation {
    /// The line that was asked about, with its procedure.
    pub place: Option<(Span, String)>,
    pub stories: Vec<(String, Story)>,
    /// The other variables there.
    pub untold: Vec<String>,
    pub notation: Notation,
    pub findings: Vec<Finding>,
    pub open: Vec<OpenCheck>,
    /// The rules whose faults can cause what a log shows.
    pub suspects: Vec<&'static str>,
}

/// Of several builds, the first that has a finding there answers, or else the first that has the line.
pub fn at_place(project: &Project, query: &Query, plan: Plan) -> Result<Explanation, String> {
    let answers = for_each_build(project, plan, |it| in_build(project, query, it)).into_iter();
    let rank = |it: &Result<Explanation, String>| {
        it.as_ref()
            .map_or((true, true, true), |it| (it.findings.is_empty(), it.stories.is_empty(), false))
    };
    answers.min_by_key(rank).unwrap_or_else(|| Err("there is no build".into()))
}

fn in_build(project: &Project, query: &Query, plan: Plan) -> Result<Explanation, String> {
    let (files, source) = ([query.file], project.sources.get(query.file));
    let label = format!("{}:{}", source.path.display(), query.line);
    if !(1..=source.line_count()).contains(&query.line) {
        return Err(format!("{label}: the file has {} lines", source.line_count()));
    }
    let line = source.line_range(query.line);
    let place = Span::new(query.file, line.start as u32, line.end as u32);
    analyze(project, &files, plan, true, |program, mut report| {
        let procedure = procedure_at(program, place)
            .ok_or(format!("{label} is in no procedure of the GPU build"))?;
        let (open, extent) = (std::mem::take(&mut report.open), extent_of(&procedure, place));
        let findings: Vec<_> = review(project, &files, plan, program, report)?
            .findings
            .into_iter()
            .map(|it| it.0)
            .collect();
        let variables = match &query.name {
            Some(name) => {
                vec![named(&procedure, place, name).map_err(|why| format!("{label}: {why}"))?]
            }
            None => story::variables_at(&procedure, place),
        };
        let is_here = |span: Span| {
            span.file == extent.file && (extent.start..=extent.end).contains(&span.start)
        };
        let is_about = |finding: &Finding, symbol: &SymbolRef| {
            words(&finding.symbol).any(|it| it.eq_ignore_ascii_case(&symbol.name))
        };
        let is_blamed = |symbol: &SymbolRef| {
            findings.iter().any(|it| it.places().any(is_here) && is_about(it, symbol))
        };
        let is_told = |(symbol, _): &(SymbolRef, String)| {
            query.name.is_some() || symbol.ty.element().is_some() || is_blamed(symbol)
        };
        let (mut told, untold): (Vec<_>, Vec<_>) = variables.into_iter().partition(is_told);
        told.sort_by_key(|it| !is_blamed(&it.0));
        let tell = |(symbol, name): (SymbolRef, String)| {
            (story::tell(program, &procedure, &symbol, place), symbol, name)
        };
        let rest = told.split_off(told.len().min(MOST_CANDIDATES));
        let mut stories: Vec<_> = told.into_iter().map(tell).collect();
        stories.sort_by_key(|(story, symbol, _)| (!is_blamed(symbol), story.gap.is_none()));
        let more = stories.split_off(stories.len().min(MOST_STORIES));
        let is_on_the_way = |finding: &Finding| {
            let passes = |story: &Story| {
                finding.places().any(|at| story.steps.iter().any(|it| it.span.contains(at)))
            };
            stories.iter().any(|(story, symbol, _)| is_about(finding, symbol) && passes(story))
        };
        let is_asked = |it: &OpenCheck| {
            let text =
                source.text.get(it.span.start as usize..it.span.end as usize).unwrap_or_default();
            query.name.is_none()
                || stories.iter().any(|(_, symbol, _)| {
                    words(text).any(|it| it.eq_ignore_ascii_case(&symbol.name))
                })
        };
        Ok(Explanation {
            place: Some((place, procedure.name.to_string())),
            notation: program.notation(&procedure),
            findings: findings
                .iter()
                .filter(|it| it.places().any(is_here) || is_on_the_way(it))
                .cloned()
                .collect(),
            open: open.into_iter().filter(|it| is_here(it.span) && is_asked(it)).collect(),
            untold: more
                .into_iter()
                .map(|it| it.2)
                .chain(rest.into_iter().chain(untold).map(|it| it.1))
                .collect(),
            stories: stories.into_iter().map(|(story, _, name)| (name, story)).collect(),
            suspects: Vec::new(),
        })
    })
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty())
}

/// The innermost one.
fn procedure_at(program: &Program, place: Span) -> Option<Arc<Procedure>> {
    let holds = |it: &Arc<Procedure>| {
        let mut found =
            it.span.file == place.file && it.span.start <= place.end && place.start < it.span.end;
        walk_stmts(&it.body, &mut |stmt| found |= place.contains(stmt.span));
        found && it.kind != ProcedureKind::Interface
    };
    program
        .procedures_in(place.file)
        .into_iter()
        .filter(holds)
        .min_by_key(|it| it.span.end - it.span.start)
}

/// The line, or all of the region or kernel that starts on it.
fn extent_of(procedure: &Procedure, place: Span) -> Span {
    let mut extent = if place.contains(procedure.name_span) { procedure.span } else { place };
    walk_stmts(&procedure.body, &mut |stmt| {
        let starts_here = stmt.directive().is_some_and(|it| story::overlap(it, place));
        if starts_here && matches!(stmt.kind, crate::ir::StmtKind::Region(_)) {
            extent = place.to(stmt.span);
        }
    });
    extent
}

/// The variable of this name on the line, or else in the procedure. Subscripts and records before it do not matter.
fn named(procedure: &Procedure, place: Span, name: &str) -> Result<(SymbolRef, String), String> {
    let mut depth = 0;
    let outside = name.chars().filter(|c| {
        depth += i32::from("([".contains(*c)) - i32::from(")]".contains(*c));
        depth == 0
    });
    let outside: String = outside.collect();
    let wanted = words(&outside).next_back().unwrap_or_default();
    let mut known = story::variables_at(procedure, place);
    known.extend(story::variables_at(procedure, procedure.span));
    walk_exprs(&procedure.body, &mut |it| {
        known.extend(
            it.as_var().filter(|it| it.name == wanted).map(|it| (it.clone(), wanted.into())),
        )
    });
    let exact = known.iter().find(|it| it.0.name == wanted);
    let found = exact.or_else(|| known.iter().find(|it| it.0.name.eq_ignore_ascii_case(wanted)));
    let names = known.iter().map(|it| it.0.name.as_str());
    found.cloned().ok_or_else(|| {
        format!("{} in `{}`", spelling::unknown("variable", wanted, names), procedure.name)
    })
}

/// Answers for the first place that the log names and the project has. If no finding is there, the
/// project's findings and undecided checks that can cause the error follow.
pub fn of_log(project: &Project, log: &str, plan: Plan) -> Result<Vec<Explanation>, String> {
    let log = &log
        [..(0..=log.len().min(MOST_LOG_BYTES)).rfind(|at| log.is_char_boundary(*at)).unwrap_or(0)];
    let suspects: Vec<_> =
        catalog().iter().filter(|it| it.can_cause(log)).map(|it| it.name).collect();
    let clues = log::clues(log);
    let (places, open) = analyze(project, &project.reported, plan, true, |program, report| {
        (
            clues.iter().filter_map(|it| place_of(project, program, it)).collect::<Vec<_>>(),
            report.open,
        )
    });
    let ask = |&(file, line): &(FileId, usize)| {
        let names = [log::variable(log), None].into_iter();
        names.map(|name| at_place(project, &Query { file, line, name }, plan)).find_map(Result::ok)
    };
    let mut answers = Vec::from_iter(
        places
            .iter()
            .take(MOST_STORIES)
            .filter_map(ask)
            .find(|it| !it.stories.is_empty() || !it.findings.is_empty()),
    );
    if answers.is_empty() && suspects.is_empty() {
        return Err("the log has no error of a GPU runtime that acclint knows, and no place in this project".into());
    }
    if answers.iter().all(|it| it.findings.is_empty()) && !suspects.is_empty() {
        let checked = super::check(project, &project.reported, plan)?;
        let findings = checked
            .findings
            .into_iter()
            .map(|it| it.0)
            .filter(|it| suspects.contains(&it.rule))
            .collect();
        let open = open
            .into_iter()
            .filter(|it| suspects.contains(&it.rule) && answers.is_empty())
            .collect();
        answers.push(Explanation { findings, open, suspects, ..Explanation::default() });
    }
    Ok(answers)
}

fn place_of(project: &Project, program: &Program, clue: &Clue) -> Option<(FileId, usize)> {
    if let Some(path) = &clue.file {
        // The run may have been on another machine, so the file is the one whose path ends most like it.
        let shared = |own: &std::path::Path| {
            own.iter()
                .rev()
                .zip(path.rsplit(['/', '\\']).filter(|it| *it != "."))
                .take_while(|(a, b)| a == b)
                .count()
        };
        let files =
            project.sources.iter().map(|(id, file)| (shared(&file.path), std::cmp::Reverse(id)));
        return Some((files.max().filter(|it| it.0 > 0)?.1.0, clue.line?));
    }
    let kernel = clue.kernel.as_ref()?.trim_end_matches('_').to_lowercase();
    // Fortran compilers put the module's name first, and C++ ones the length of each name.
    let is_meant = |it: &Arc<Procedure>| {
        let name = it.name.to_lowercase();
        kernel == name
            || kernel.ends_with(&format!("_{name}"))
            || kernel.contains(&format!("{}{name}", name.len()))
    };
    let units = program.index.unit_ids().filter(|it| program.index.unit(*it).accelerated);
    let mut procedures: Vec<_> = units
        .flat_map(|it| program.procedures(it))
        .filter(|it| it.kind != ProcedureKind::Interface && is_meant(it))
        .collect();
    procedures.sort_by_key(|it| std::cmp::Reverse(it.name.len()));
    procedures.iter().find_map(|it| {
        let line_of = |offset: u32| project.sources.get(it.span.file).line_of(offset as usize);
        let line = clue.line.unwrap_or(line_of(it.name_span.start));
        (line_of(it.span.start)..=line_of(it.span.end))
            .contains(&line)
            .then_some((it.span.file, line))
    })
}
