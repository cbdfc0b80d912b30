//! The flags that users of other linters expect.

use crate::support::Project;

const RACE: &str = "subroutine s(a, n)\nreal :: a(n), t(2)\n!$acc parallel loop &\n!$acc copy(a)\ndo i = 1, n\n  t(1) = &\n    a(i)\n  a(i) = t(1)\nend do\nend\n";

fn project() -> Project {
    Project::with(&[
        ("src/s.f90", RACE),
        ("acclint.toml", "compiler = \"gcc\"\n"),
        ("lax.toml", "ignore = [\"races\"]\n"),
    ])
}

#[test]
fn another_settings_file_or_none_may_be_chosen() {
    let project = project();
    project.run(&["--config", "lax.toml"]).exits(0);
    project.run(&["--config", "missing.toml"]).exits(2).says("missing.toml");
    project.write("acclint.toml", "select = [\"bounds\"]\n");
    project.run(&[]).exits(0);
    project.run(&["--isolated"]).exits(1);
}

#[test]
fn the_shown_settings_read_back_as_themselves() {
    let project = project();
    let flags = [
        "--show-settings",
        "--select",
        "races",
        "-DX=2",
        "--severity",
        "races=note",
        "--per-file-ignores",
        "old/*=data",
    ];
    let shown =
        project.run(&flags).exits(0).says("compiler = \"gcc\"").says("missing-barrier").stdout;
    project.write("acclint.toml", &shown);
    assert_eq!(project.run(&["--show-settings"]).exits(0).stdout, shown);
    assert_eq!(project.run(&["--show-files"]).exits(0).stdout, "src/s.f90\n");
}

#[test]
fn a_report_can_go_to_a_file_as_junit() {
    let project = project();
    let run =
        project.run(&["--output-format", "junit", "--output-file", "out/report.xml"]).exits(1);
    assert_eq!(run.stdout, "");
    assert!(
        project
            .read("out/report.xml")
            .contains("<testcase name=\"missing-private at src/s.f90:6:3\"")
    );
    project.run(&["--format", "junit", "-o", "out/report.xml", "--ignore", "races"]).exits(0);
    assert!(project.read("out/report.xml").contains("failures=\"0\""));
}

#[test]
fn added_ignores_silence_the_findings_and_are_all_in_use() {
    let fixed = "      subroutine s(a, n)\r\n      real a(n), t(2)\r\nc$acc parallel loop\r\n      do i = 1, n\r\n        a(i) = 1\r\n     &   + a(i - 1)\r\n      end do\r\n      end\r\n";
    let kernel = "void f(float *a, int n) {\n#pragma acc parallel loop \\\n  copy(a[0:n])\nfor (int i = 1; i < n; i++)\n  a[i] = a[i - 1];\n}\n";
    let project = Project::with(&[("s.f90", RACE), ("old/t.f", fixed), ("f.c", kernel)]);
    project.run(&["--add-ignores"]).exits(0).says("Added 3 comments");
    assert!(project.report(&[]).findings.is_empty());
    assert!(project.read("s.f90").contains("  ! acclint: ignore[missing-private]\n  t(1) = &"));
    assert!(project.read("old/t.f").contains("loop-carried-dependence]\r\n        a(i)"));
    project.run(&["--add-ignores"]).exits(0).says("Added 0 comments");
}

#[test]
fn rules_shows_groups_and_fixes() {
    let table = project().run(&["rules"]).exits(0).stdout;
    let row = |name| {
        table
            .lines()
            .find(|it| it.starts_with(name))
            .unwrap()
            .split_whitespace()
            .take(3)
            .collect::<Vec<_>>()
    };
    assert_eq!(row("missing-private"), ["missing-private", "races", "fix"]);
    assert_eq!(row("transfer-in-loop"), ["transfer-in-loop", "performance", "-"]);
}

#[test]
fn map_takes_a_line_or_a_variable_and_lists_members() {
    let source = "subroutine s(g, b)\ntype grid\nreal :: x(8), y(8)\nend type\ntype(grid) :: g\nreal :: b(8)\n!$acc kernels\ng%x = 1\n!$acc end kernels\n!$acc kernels\nb = 2\n!$acc end kernels\nend\n";
    let project = Project::with(&[("s.f90", source)]);
    let first = project.run(&["map", "s.f90:8"]).exits(0).says("g%x").stdout;
    assert!(!first.contains("s.f90:10") && !first.contains("g%y"), "{first}");
    assert!(
        !project.run(&["map", "s.f90", "b"]).exits(0).says("s.f90:10").stdout.contains("s.f90:7")
    );
}
