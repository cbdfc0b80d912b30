//! The commands that answer a question: `why`, `map`, `explain` and `rules`.

use std::path::{Path, PathBuf};

use super::args::{AnswerFormat, WhyArgs};
use super::console;
use super::input::Invocation;
use crate::pipeline::why::{self, Query};
use crate::pipeline::{self, Plan};
use crate::report::table::{aligned, paragraph};
use crate::report::why::Page;
use crate::report::{escape, map};
use crate::source::{self, Options, Project, spelling};

const WIDTH: usize = 100;
/// In a pipe, most rows of a map should keep to one line, for `grep`.
const MAP_WIDTH: usize = 140;

/// The file and the line of `FILE:LINE`, or of `FILE:LINE:COLUMN` as findings have it.
fn split_place(place: &Path) -> (PathBuf, Option<usize>) {
    let (mut path, mut line) = (place.to_str().unwrap_or_default().trim_end_matches(':'), None);
    while let Some((rest, Ok(number))) =
        path.rsplit_once(':').map(|it| (it.0, it.1.parse())).filter(|_| !Path::new(path).exists())
    {
        (path, line) = (rest, Some(number));
    }
    (if line.is_some() { path.into() } else { place.into() }, line)
}

fn project_of(file: &Path, options: &Options, command: &str) -> Result<(Project, PathBuf), String> {
    let input = Invocation::new(&[file.into()], None)?;
    let project = input
        .load(options)?
        .into_iter()
        .next()
        .filter(|it| file.is_file() && it.reported.len() == 1);
    Ok((
        project
            .ok_or_else(|| format!("{command} needs one source file, not {}", file.display()))?,
        input.cwd,
    ))
}

pub fn why(args: &WhyArgs) -> Result<(), String> {
    let (project, cwd, answers) = match (&args.log, &args.place) {
        (Some(log), folder) => {
            let text = match log.as_os_str() == "-" {
                true => source::read_stream(std::io::stdin()),
                false => std::fs::File::open(log)
                    .map_err(|it| source::describe(&it))
                    .and_then(source::read_stream),
            };
            let (text, _) = text.map_err(|why| format!("{}: {why}", log.display()))?;
            let input = Invocation::new(folder.as_slice(), None)?;
            let project =
                input.load(&args.options)?.into_iter().next().ok_or("there is no project here")?;
            let answers = why::of_log(&project, &text, Plan::default())?;
            (project, input.cwd, answers)
        }
        (None, place) => {
            let (file, line) = split_place(place.as_deref().unwrap_or(Path::new("")));
            let line = line.ok_or_else(|| {
                format!("why needs a line, as in {}:12, or --log", file.display())
            })?;
            let (project, cwd) = project_of(&file, &args.options, "why")?;
            let query = Query { file: project.reported[0], line, name: args.name.clone() };
            let answer = why::at_place(&project, &query, Plan::default())?;
            (project, cwd, vec![answer])
        }
    };
    let page = Page { project: &project, cwd: &cwd, width: console::width(WIDTH) };
    console::print(match args.format {
        AnswerFormat::Human => {
            escape::block(&answers.iter().map(|it| page.text(it)).collect::<Vec<_>>().join("\n"))
        }
        AnswerFormat::Json => escape::json(
            &serde_json::json!({"answers": answers.iter().map(|it| page.json(it)).collect::<Vec<_>>()}),
        ),
    })
}

pub fn map(place: &Path, name: Option<&str>, options: &Options) -> Result<(), String> {
    let (file, line) = split_place(place);
    let (project, _) = project_of(&file, options, "map")?;
    let (file, wanted) =
        (project.reported[0], map::Selection { line, name, width: console::width(MAP_WIDTH) });
    let mut tables = pipeline::for_each_build(&project, Plan::default(), |plan| {
        pipeline::analyze(&project, &[file], plan, true, |program, report| {
            map::render(program, file, &report.regions, &wanted)
        })
    });
    tables.dedup();
    console::print(escape::block(&tables.join("\n")))
}

pub fn explain(text: &str) -> Result<(), String> {
    let catalog = pipeline::catalog();
    if let Some(rule) = catalog.iter().find(|it| it.name == text) {
        return console::print(rule.page);
    }
    let found: Vec<_> =
        catalog.iter().filter(|it| it.group == text || it.is_found_by(text)).collect();
    match found[..] {
        [] => Err(spelling::unknown("rule", text, catalog.iter().map(|rule| rule.name))),
        [rule] => console::print(rule.page),
        _ => {
            let headings = ["rule", "fault"].map(String::from);
            let rows: Vec<_> = [headings]
                .into_iter()
                .chain(found.iter().map(|it| [it.name.into(), it.summary()]))
                .collect();
            let advice = "`acclint explain RULE` prints a rule's page, and `acclint why --log FILE` looks for these faults in your code.";
            console::print(
                aligned(&rows, console::width(WIDTH))
                    + &paragraph(advice, "", console::width(WIDTH)),
            )
        }
    }
}

/// A rule keeps to one line, for scripts.
pub fn rules() -> Result<(), String> {
    let catalog = pipeline::catalog();
    let width = catalog.iter().map(|rule| rule.name.len()).max().unwrap_or(0);
    let rows = catalog.iter().map(|rule| {
        let default = if rule.on_by_default { "" } else { " (Off unless selected.)" };
        let fix = if rule.has_fix { "fix" } else { "-" };
        format!("{:width$}  {:11}  {fix:3}  {}{default}\n", rule.name, rule.group, rule.summary())
    });
    console::print(rows.collect::<String>())
}
