//! The signatures that a user gives, and the assumptions that are printed without them.

use crate::support::Project;

const SENDS_STALE: &str = "program main\nreal :: a(100)\ninteger :: i\n!$acc data create(a)\n!$acc parallel loop\ndo i = 1, 100\na(i) = i\nend do\ncall post(a, 100)\n!$acc end data\nend program\n";

#[test]
fn a_signature_in_the_settings_decides_a_call() {
    let project = Project::with(&[("main.f90", SENDS_STALE)]);
    let unknown = project.report(&[]);
    assert_eq!((unknown.alarms().count(), unknown.gap()), (0, None));
    project.write("acclint.toml", "functions = ['post(buffer: host in [n], n)']");
    project.run(&[]).exits(1).says("stale-host-data");
    project.run(&["--function", "post(buffer: host out [n], n)"]).exits(0);
    project
        .run(&["--function", "post(buffer: host out [2 * n], n)"])
        .exits(1)
        .says("uses 200 elements");
}

#[test]
fn a_wrong_signature_is_named_with_its_place() {
    let project = Project::with(&[("main.f90", SENDS_STALE)]);
    project
        .run(&["--function", "post(a: gpu in)"])
        .exits(2)
        .says("expected `host`, `device` or `any`");
    project.write("acclint.toml", "\nfunctions = ['post(buffer: host in [count], n)']");
    project.run(&[]).exits(2).says("acclint.toml:2:14: `count` is not one of its parameters");
}

#[test]
fn a_warning_says_what_it_assumes_in_every_format() {
    let text = "module m\nreal :: a(9)\nend module\nprogram main\nuse m\ncall set_up\n!$acc update self(a)\nend program\n";
    let project = Project::with(&[("main.f90", text)]);
    for format in ["human", "concise", "json", "sarif", "github", "gitlab"] {
        project
            .run(&["--format", format])
            .exits(1)
            .says("`set_up`, whose source is not in the project, does not put it on the device");
    }
}

#[test]
fn code_that_may_be_offloaded_is_counted_as_not_checked() {
    let text = "subroutine s(a)\nreal :: a(9)\ndo concurrent (i = 1:9)\na(i) = 0\nend do\n!$acc parallel loop\ndo concurrent (i = 1:9)\na(i) = 1\nend do\n!$omp target\na(1) = 2\n!$omp end target\nend\n";
    Project::with(&[("a.f90", text)])
        .run(&[])
        .exits(0)
        .says("1 do concurrent loop taken for host code");
}
