//! Renders `acclint why`: a timeline with a column for each side.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};

use super::table::{aligned, paragraph, shortened};
use super::{ShownPlace, count, escape};
use crate::analysis::story::{Gap, Missing, Step, StepKind, Story};
use crate::driver::OpenCheck;
use crate::ir::Space;
use crate::pipeline::why::Explanation;
use crate::rules::Advice;
use crate::source::{Project, Span};

const MOST_ROWS: usize = 40;
const MOST_ROWS_ON_HOVER: usize = 8;
const HOVER_WIDTH: usize = 80;
const MOST_PLACES: usize = 3;

/// Words of an undecided check's cause, and what would decide it. The first that fits is taken.
const REMEDIES: &[(&[&str], &str)] = &[
    (&["caller", "out of sight", "not seen"], "the code that calls this, in the same project"),
    (
        &["not followed", "library", "not found", "a call "],
        "the callee's source, or its signature in the `functions` setting",
    ),
    (
        &["syntax", "not understood", "only implied"],
        "source that acclint can read; `--verbose` lists what it skipped",
    ),
    (
        &["size", "extent", "cut the ends"],
        "sizes that the source ties together; `acclint confirm --all` tries some",
    ),
    (
        &["data", "linear", "complex", "one value", "too many", "too large"],
        "a run: `acclint confirm --all`",
    ),
    (&["compilers"], "the `compiler` setting"),
    (&["either side"], "the `stdpar` setting"),
    (
        &["paths", "options", "queue", "streams"],
        "the values of the conditions and queues; the timeline shows the candidates",
    ),
];

pub struct Page<'a> {
    pub project: &'a Project,
    pub cwd: &'a Path,
    pub width: usize,
}

fn remedy(cause: &str) -> &'static str {
    let row = REMEDIES.iter().find(|(words, _)| words.iter().any(|it| cause.contains(it)));
    row.map_or("nothing that acclint can be told; read the code", |it| it.1)
}

fn event_name(kind: &StepKind) -> &'static str {
    match kind {
        StepKind::Declare => "declared",
        StepKind::Allocate(_) => "allocated",
        StepKind::Free => "freed",
        StepKind::Read => "read",
        StepKind::Write => "written",
        StepKind::Enter { .. } => "mapped",
        StepKind::Exit { .. } => "removed",
        StepKind::Send => "sent",
        StepKind::Fetch => "fetched",
        StepKind::Require => "required",
        StepKind::Wait => "waited",
        StepKind::Pass => "passed",
        StepKind::Call => "call",
    }
}

/// What the host's and the device's column say.
fn cells(step: &Step) -> [String; 2] {
    let word = &step.word;
    let device = |text: &str| [String::new(), format!("{text} ({word})")];
    let mut cells = match step.kind {
        StepKind::Enter { .. } if step.is_idle => device("there already, so not copied"),
        StepKind::Exit { .. } if step.is_idle => device("stays, so not copied"),
        StepKind::Enter { copies: true } => [format!("{word} -->"), "mapped".into()],
        StepKind::Enter { .. } => device("mapped with no values"),
        StepKind::Exit { copies: true } => ["copied back".into(), format!("<-- {word}, removed")],
        StepKind::Exit { .. } => device("removed"),
        StepKind::Send => [format!("{word} -->"), "updated".into()],
        StepKind::Fetch => ["updated".into(), format!("<-- {word}")],
        StepKind::Require => device("must be there"),
        _ => {
            let text = match step.kind {
                StepKind::Call => format!("calls {word}"),
                StepKind::Pass => format!("given to {word}"),
                StepKind::Wait => format!("waits ({word})"),
                StepKind::Declare => format!("declared as {word}"),
                StepKind::Allocate(Space::Managed) => "allocated as managed".into(),
                _ => event_name(&step.kind).into(),
            };
            if step.on_device { [String::new(), text] } else { [text, String::new()] }
        }
    };
    let more = format!("{} times", step.more + 1);
    let remarks = [
        (step.more > 0, more.as_str()),
        (step.is_queued, "async"),
        (step.is_conditional, "on some paths"),
        (step.is_earlier_trip, "earlier trip"),
        (step.is_elsewhere, "not on this way"),
    ];
    let cell = &mut cells[usize::from(!cells[1].is_empty())];
    remarks.iter().filter(|it| it.0).for_each(|it| *cell += &format!("; {}", it.1));
    cells
}

fn advice(story: &Story, gap: Gap, name: &str, advice: Advice) -> String {
    match gap.missing {
        // A mapping belongs with the variable's owner, where the name that was asked may mean another.
        Missing::Mapping => advice.enter(story.owners_name.as_deref().unwrap_or(name)),
        Missing::Send => advice.send(name),
        Missing::Fetch => advice.fetch(name),
    }
}

/// The steps that are worth a row: each place's last visit, and of too many the most telling.
fn shown(story: &Story, most: usize) -> Vec<usize> {
    let is_needed = |at: usize| {
        story.gap.is_some_and(|it| it.after == at || it.before == at) || at == story.arrival
    };
    let mut seen = rustc_hash::FxHashSet::default();
    let is_last = |at: &usize| {
        seen.insert((story.steps[*at].span, event_name(&story.steps[*at].kind))) || is_needed(*at)
    };
    let mut all: Vec<_> = (0..story.steps.len()).rev().filter(is_last).collect();
    let is_plain = |step: &Step| {
        matches!(
            step.kind,
            StepKind::Read | StepKind::Write | StepKind::Require | StepKind::Pass | StepKind::Wait
        ) || step.is_idle
    };
    let recent = all.get(most / 3).copied().unwrap_or(0);
    all.sort_by_key(|at| (!is_needed(*at), *at < recent && is_plain(&story.steps[*at])));
    all.truncate(most);
    all.sort_unstable();
    all
}

impl Page<'_> {
    fn place(&self, span: Span) -> ShownPlace<'_> {
        ShownPlace::of(self.project, span, self.cwd)
    }

    fn label(&self, span: Span) -> String {
        let place = self.place(span);
        format!("{}:{}", escape::line(&place.path), place.start.line)
    }

    fn short_label(&self, span: Span) -> String {
        self.label(span).rsplit('/').next().unwrap_or_default().into()
    }

    fn timeline(&self, name: &str, story: &Story, answer: &Explanation, most: usize) -> String {
        let shown = shown(story, most);
        let mut rows = vec![["", "place", "in", "host", "device"].map(String::from)];
        for &at in &shown {
            let step = &story.steps[at];
            let [host, device] = cells(step).map(|it| escape::line(&it));
            let mark = if at >= story.arrival { ">" } else { "" };
            rows.push([
                mark.into(),
                self.short_label(step.span),
                shortened(&escape::line(&step.procedure), self.width / 5),
                host,
                device,
            ]);
            if let Some(gap) = story.gap.filter(|it| it.after == at) {
                let (host, device) = match gap.missing {
                    Missing::Mapping => ("", "NOT MAPPED"),
                    Missing::Send => ("NOT SENT -->", ""),
                    Missing::Fetch => ("", "<-- NOT FETCHED"),
                };
                rows.push(["?", "", "", host, device].map(String::from));
            }
        }
        let mut text = aligned(&rows, self.width);
        let left_out = story.steps.len() - shown.len();
        if left_out > 0 && most == MOST_ROWS {
            text += &paragraph(
                &format!("{} left out; `--format json` has them.", count(left_out, "other step")),
                "  ",
                self.width,
            );
        }
        if story.is_cut {
            text += &paragraph("The way here is too long to follow to its end.", "  ", self.width);
        }
        if let Some(gap) = story.gap {
            let [after, before] =
                [gap.after, gap.before].map(|at| self.label(story.steps[at].span));
            let step = escape::line(&advice(story, gap, name, Advice(answer.notation)));
            text += &paragraph(
                &format!(
                    "If one run takes these steps, {step} belongs after {after} and before {before}."
                ),
                "  ",
                self.width,
            );
        }
        text
    }

    pub fn text(&self, answer: &Explanation) -> String {
        let line = |text: &str, indent| paragraph(&escape::line(text), indent, self.width);
        let mut text = String::new();
        if let Some((span, procedure)) = &answer.place {
            for (name, story) in &answer.stories {
                text += &line(&format!("`{name}` at {}, in `{procedure}`", self.label(*span)), "");
                text += &(self.timeline(name, story, answer, MOST_ROWS) + "\n");
            }
            if answer.stories.is_empty() {
                text += &line(&format!("{} names no array.", self.label(*span)), "");
            }
            if !answer.untold.is_empty() {
                text += &(line(
                    &format!("Also there, told if you name one: {}", answer.untold.join(", ")),
                    "",
                ) + "\n");
            }
        } else {
            text += &line(
                &format!(
                    "Faults of these rules can cause this error: {}.",
                    answer.suspects.join(", ")
                ),
                "",
            );
        }
        let scope = if answer.place.is_some() { "there" } else { "in the project" };
        text += &if answer.findings.is_empty() {
            format!("No findings {scope}.\n")
        } else {
            format!("Findings {scope}:\n")
        };
        for finding in &answer.findings {
            let (at, level) = (self.label(finding.span), finding.severity.name());
            text += &line(&format!("{at}: {level}[{}]: {}", finding.rule, finding.message), "  ");
            if !finding.help.is_empty() {
                text += &line(&format!("help: {}", finding.help), "    ");
            }
        }
        let mut open = BTreeMap::<_, (Vec<&str>, Vec<String>)>::new();
        for OpenCheck { span, rule, cause } in &answer.open {
            let (rules, places) = open.entry(cause).or_default();
            rules.extend(Some(rule).filter(|it| !rules.contains(it)));
            places.extend(Some(self.label(*span)).filter(|it| places.last() != Some(it)));
        }
        text += if open.is_empty() { "" } else { "Undecided:\n" };
        for (cause, (rules, places)) in open {
            let more =
                places.len().checked_sub(MOST_PLACES + 1).map(|it| format!(" and {} more", it + 1));
            let places = places[..places.len().min(MOST_PLACES)].join(", ");
            text += &line(
                &format!("{} at {places}{}: {cause}", rules.join(", "), more.unwrap_or_default()),
                "  ",
            );
            text += &line(&format!("it would be decided by {}", remedy(cause)), "    ");
        }
        text
    }

    /// The last steps of the first story, in Markdown.
    pub fn hover(project: &Project, answer: &Explanation) -> Option<String> {
        let (name, story) = answer.stories.first()?;
        let page = Page { project, cwd: &project.root, width: HOVER_WIDTH };
        let is_about_device = story.steps.iter().any(|it| {
            it.on_device
                || matches!(it.kind, StepKind::Enter { .. } | StepKind::Send | StepKind::Fetch)
        });
        is_about_device.then(|| {
            format!("````text\n{}````", page.timeline(name, story, answer, MOST_ROWS_ON_HOVER))
        })
    }

    pub fn json(&self, answer: &Explanation) -> Value {
        let at = |span: Span, mut fields: Value| {
            let place = self.place(span);
            (fields["path"], fields["line"]) = (json!(place.path), json!(place.start.line));
            fields
        };
        let story = |(name, story): &(String, Story)| {
            let step = |(number, step): (usize, &Step)| {
                at(
                    step.span,
                    json!({
                        "event": event_name(&step.kind),
                        "side": if step.on_device { "device" } else { "host" },
                        "procedure": step.procedure.as_str(),
                        "by": step.word.as_str(),
                        "copies": matches!(step.kind, StepKind::Enter { copies: true } | StepKind::Exit { copies: true } | StepKind::Send | StepKind::Fetch) && !step.is_idle,
                        "conditional": step.is_conditional,
                        "async": step.is_queued,
                        "earlier_trip": step.is_earlier_trip,
                        "elsewhere": step.is_elsewhere,
                        "here": number >= story.arrival,
                    }),
                )
            };
            let missing = |gap: Gap| {
                json!({
                    "event": match gap.missing { Missing::Mapping => "mapped", Missing::Send => "sent", Missing::Fetch => "fetched" },
                    "after": gap.after,
                    "before": gap.before,
                    "help": advice(story, gap, name, Advice(answer.notation)),
                })
            };
            let steps: Vec<_> = story.steps.iter().enumerate().map(step).collect();
            json!({"name": name, "steps": steps, "missing": story.gap.map(missing), "complete": !story.is_cut})
        };
        let finding = |it: &crate::finding::Finding| {
            at(
                it.span,
                json!({"rule": it.rule, "severity": it.severity, "symbol": it.symbol, "message": it.message, "help": it.help}),
            )
        };
        let open = |it: &OpenCheck| {
            at(it.span, json!({"rule": it.rule, "cause": it.cause, "decided_by": remedy(it.cause)}))
        };
        json!({
            "place": answer.place.as_ref().map(|(span, procedure)| at(*span, json!({"procedure": procedure}))),
            "variables": answer.stories.iter().map(story).collect::<Vec<_>>(),
            "findings": answer.findings.iter().map(finding).collect::<Vec<_>>(),
            "undecided": answer.open.iter().map(open).collect::<Vec<_>>(),
            "rules": answer.suspects,
        })
    }
}
