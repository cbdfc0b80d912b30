//! `acclint why`, and finding a rule by what a run has printed.

use serde_json::Value;

use crate::support::Project;

const FIELDS: &str = "\
module fields
  real, allocatable :: u(:), v(:)
contains
  subroutine set_up(n)
    allocate(u(n), v(n))
    u = 1
    !$acc enter data copyin(u)
  end subroutine
  subroutine advance(a, n)
    real :: a(n)
    !$acc parallel loop present(a)
    do i = 1, n
      a(i) = 2 * a(i)
    end do
  end subroutine
  subroutine show(x)
    real :: x(:)
    print *, x(1)
  end subroutine
end module
";
const MAIN: &str = "\
program main
  use fields
  call set_up(100)
  do k = 1, 9
    call show(u)
    call advance(u, 100)
  end do
  !$acc kernels present(v)
  v = 0
  !$acc end kernels
end program
";
const KERNEL: &str = "\
__global__ void fill(float *a) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  a[i] = 1;
}
int main() {
  float *on_device;
  cudaMalloc(&on_device, 1000 * sizeof(float));
  fill<<<(1000 + 255) / 256, 256>>>(on_device);
  cudaDeviceSynchronize();
}
";

fn project() -> Project {
    Project::with(&[("src/fields.f90", FIELDS), ("src/main.f90", MAIN), ("fill.cu", KERNEL)])
}

fn first_answer(stdout: &str) -> Value {
    serde_json::from_str::<Value>(stdout).unwrap()["answers"][0].clone()
}

/// The missing step, and the lines of the steps around it.
fn gap(args: &[&str]) -> (String, u64, u64) {
    let answer = first_answer(
        &project().run(&[&["why", "--format", "json"], args].concat()).exits(0).stdout,
    );
    let story = &answer["variables"][0];
    let line = |end: &str| {
        story["steps"][story["missing"][end].as_u64().unwrap() as usize]["line"].as_u64().unwrap()
    };
    (story["missing"]["event"].as_str().unwrap().into(), line("after"), line("before"))
}

#[test]
fn a_story_follows_the_calls_and_the_earlier_trips_to_the_missing_step() {
    assert_eq!(gap(&["src/fields.f90:18", "x"]), ("fetched".into(), 13, 18));
    assert_eq!(gap(&["src/main.f90:8:25"]), ("mapped".into(), 5, 8));
    let run = project().run(&["why", "src/fields.f90:18"]).exits(0);
    run.says("copyin -->")
        .says("NOT FETCHED")
        .says("calls show")
        .says("`update self(x)` belongs after");
}

#[test]
fn a_whole_program_has_no_gap() {
    let project = project();
    project.write(
        "src/main.f90",
        MAIN.replace("    call show", "    !$acc update self(u)\n    call show"),
    );
    let answer =
        first_answer(&project.run(&["why", "src/fields.f90:18", "x", "--format", "json"]).stdout);
    assert_eq!(answer["variables"][0]["missing"], Value::Null);
}

#[test]
fn a_kernels_argument_is_followed_to_its_allocation_and_the_finding_closes_the_story() {
    project()
        .run(&["why", "fill.cu:3"])
        .exits(0)
        .says("fill.cu:7")
        .says("allocated")
        .says("unbounded-thread-index");
}

#[test]
fn undecided_checks_say_what_would_decide_them() {
    let source = "subroutine s(a, n)\nreal :: a(n)\n!$acc kernels present(a)\na = 0\n!$acc end kernels\nend\n";
    let run = Project::with(&[("s.f90", source)]).run(&["why", "s.f90:3"]).exits(0);
    run.says("a caller may hold the data").says("it would be decided by the code that calls this");
}

#[test]
fn answers_and_maps_fit_the_terminal() {
    let project = project();
    for args in [["why", "src/fields.f90:18"], ["map", "src/fields.f90"], ["explain", "700"]] {
        let output = project
            .command(env!("CARGO_BIN_EXE_acclint"))
            .args(args)
            .env("COLUMNS", "72")
            .output()
            .unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(
            text.lines().count() > 3 && text.lines().all(|it| it.chars().count() <= 72),
            "{text}"
        );
    }
}

#[test]
fn a_wrong_question_is_told_what_is_wrong() {
    let project = project();
    project.run(&["why", "src/main.f90"]).exits(2).says("needs a line");
    project.run(&["why", "src/main.f90:99"]).exits(2).says("lines");
    project.run(&["why", "src/main.f90:9", "vv"]).exits(2).says("`vv`");
    project.run_with_input(&["why", "--log", "-"], "all is well\n").exits(2).says("no error");
}

#[test]
fn a_log_leads_to_the_place_and_the_variable() {
    let logs = [
        (
            "FATAL ERROR: data in PRESENT clause was not found on device 1: name=v(:) host:0x6045a0\n file:/scratch/run/src/main.f90 main line:8\n",
            "src/main.f90",
            8,
            "v",
        ),
        (
            "Accelerator Fatal Error: call to cuStreamSynchronize returned error 700 (CUDA_ERROR_ILLEGAL_ADDRESS): Illegal address during kernel execution\n File: /b/src/fields.f90\n Function: advance:9\n Line: 11\n",
            "src/fields.f90",
            11,
            "a",
        ),
        (
            "========= Invalid __global__ write of size 4 bytes\n=========     at fill(float *)+0x70 in fill.cu:3\n=========         Host Frame: main in fill.cu:8\n",
            "fill.cu",
            3,
            "a",
        ),
        (
            "========= Invalid __global__ write of size 4 bytes\n=========     at fill(float *)+0x70\n",
            "fill.cu",
            1,
            "a",
        ),
        (
            "========= Invalid __global__ read of size 4\n=========     at 0x000000f0 in fields_advance_11_gpu\n",
            "src/fields.f90",
            11,
            "a",
        ),
    ];
    for (log, path, line, name) in logs {
        let answer = first_answer(
            &project()
                .run_with_input(&["why", "--log", "-", "--format", "json"], log)
                .exits(0)
                .stdout,
        );
        let found =
            (&answer["place"]["path"], &answer["place"]["line"], &answer["variables"][0]["name"]);
        assert_eq!(found, (&path.into(), &line.into(), &name.into()), "{log}");
    }
}

#[test]
fn a_log_with_no_place_lists_what_can_cause_its_error() {
    let ask = |log: &str| {
        first_answer(
            &project()
                .run_with_input(&["why", "--log", "-", "--format", "json"], log)
                .exits(0)
                .stdout,
        )
    };
    let rules = |answer: Value| {
        Vec::from_iter(answer["findings"].as_array().unwrap().iter().map(|it| it["rule"].clone()))
    };
    assert_eq!(
        rules(ask("CUDA error: an illegal memory access was encountered\n")),
        ["unbounded-thread-index"]
    );
    assert_eq!(
        rules(ask("\nlibgomp: present clause: !acc_is_present (0x55d0, 400 (0x190))\n")),
        ["data-not-present"]
    );
}

#[test]
fn explain_finds_pages_by_a_message() {
    let project = project();
    project
        .run(&["explain", "700"])
        .exits(0)
        .says("host-pointer-to-kernel")
        .says("unbounded-thread-index");
    project
        .run(&["explain", "not", "found", "in", "present", "table"])
        .exits(0)
        .says("# data-not-present");
    project.run(&["explain", "70"]).exits(2);
}

#[test]
fn what_runtimes_print_leads_to_its_rule_and_to_no_other() {
    let project = project();
    let printed = [
        ("libgomp: [0x55d0,400] is not mapped", "data-not-present"),
        ("libgomp: use_device_ptr pointer wasn't mapped", "data-not-present"),
        (
            "libgomp: Copying of dev object [0x7f00..0x7f90) to host object [0x3c00..0x3c90) failed",
            "data-clause-bounds",
        ),
        ("0: copyin Memcpy (dev=0x7f00, host=0x3c00, size=400) FAILED: 11", "bad-memcpy"),
    ];
    for (message, rule) in printed {
        project.run(&["explain", message]).exits(0).says(&format!("# {rule}"));
    }
    project.run(&["explain", "failed to run the command"]).exits(2);
}

#[test]
fn memory_that_a_routine_maps_is_on_the_device() {
    let source = "program p\nuse openacc\nreal, allocatable :: c(:)\nreal, device, allocatable :: d(:)\nallocate(c(9), d(9))\n\
                  call acc_map_data(c, d, 36)\n!$acc kernels present(c)\nc = 1\n!$acc end kernels\nprint *, c(1)\nend\n";
    let run = Project::with(&[("a.cuf", source)]).run(&["why", "a.cuf:10", "c"]);
    run.says("NOT FETCHED").says("belongs after a.cuf:8 and before a.cuf:10");
}

#[test]
fn a_long_place_stays_on_one_line() {
    let name = "a_module_with_a_really_long_file_name.f90";
    let source = FIELDS.replace("print *, x(1)", "if (x(2) > 0) print *, x(1)");
    let run = Project::with(&[(name, &source), ("main.f90", MAIN)]).run(&[
        "why",
        &format!("{name}:18"),
        "x",
    ]);
    run.says(&format!("{name}:7  ")).says(&format!("{name}:13  "));
}

#[test]
fn a_missing_callee_that_follows_an_upload_works_on_the_device() {
    let ask = |before: &str| {
        let source = format!(
            "real :: a(9)\na = 1\n!$acc data copyin(a)\n{before}\ncall solve(a)\nprint *, a\n!$acc end data\nend\n"
        );
        Project::with(&[("a.f90", &source)]).run(&["why", "a.f90:6", "a"]).stdout
    };
    assert!(ask("!$acc update device(a)").contains("belongs after a.f90:5 and before a.f90:6"));
    assert!(!ask("a = 2").contains("belongs"));
}

#[test]
fn a_missing_mapping_belongs_before_the_regions_that_copy_for_themselves() {
    let source = "real, allocatable :: a(:)\nallocate(a(9))\n!$acc kernels\na = 1\n!$acc end kernels\n!$acc update self(a)\nend\n";
    let run = Project::with(&[("a.f90", source)]).run(&["why", "a.f90:6", "a"]);
    run.says("NOT MAPPED").says("after a.f90:2");
}

/// What `why` says of `a` at the last line of `body` that names it.
fn story_of(body: &str) -> String {
    let source =
        format!("real :: a(9), b(9)\nread *, a, x\n!$acc enter data create(a)\n{body}\nend\n");
    let line =
        Vec::from_iter(source.lines()).iter().rposition(|it| it.contains("= a")).unwrap() + 1;
    Project::with(&[("a.f90", &source)]).run(&["why", &format!("a.f90:{line}"), "a"]).stdout
}

#[test]
fn the_first_trip_of_a_loop_counts() {
    let step = "!$acc kernels\nb = a\na = b + 1\n!$acc end kernels";
    for nest in
        [format!("do k = 1, 5\n{step}\nend do"), format!("do while (x > 0)\n{step}\nend do")]
    {
        assert!(story_of(&nest).contains("belongs after a.f90:2"), "{nest}");
    }
    let guarded = "do k = 1, 5\nif (k > 1) then\n!$acc kernels\nb = a\n!$acc end kernels\nend if\n\
                   !$acc kernels\na = 1\n!$acc end kernels\nend do";
    assert!(!story_of(guarded).contains("belongs"));
}

#[test]
fn a_write_on_some_paths_does_not_hide_the_devices() {
    let set = "!$acc kernels\na = 1\n!$acc end kernels";
    let used = "!$acc kernels\nb = a\n!$acc end kernels";
    assert!(story_of(&format!("{set}\nif (x > 0) a = 2\nb = a")).contains("belongs after a.f90:5"));
    assert!(
        story_of(&format!("{set}\nif (x > 0) a = 2\n{used}")).contains("belongs after a.f90:7")
    );
    assert!(!story_of(&format!("{set}\na = 2\nb = a")).contains("belongs"));
    assert!(!story_of(&format!("if (x > 0) then\n{set}\nend if\n{used}")).contains("belongs"));
}

#[test]
fn an_update_for_one_branch_is_no_help_to_another() {
    let set = "!$acc kernels\na = 1\n!$acc end kernels";
    let (fetch, send) = ("!$acc update self(a)", "!$acc update device(a)");
    let used = "!$acc kernels\nb = a\n!$acc end kernels";
    let lacking = [
        format!("{set}\nif (x > 0) then\n{fetch}\nprint *, a\nend if\nif (y > 0) b = a"),
        format!("{set}\nif (x > 0) then\n{fetch}\ncall dump(a)\nend if\nb = a"),
        format!("if (x > 0) then\n{send}\n{used}\nend if\n{used}"),
    ];
    for body in lacking {
        assert!(story_of(&body).contains("belongs"), "{body}");
    }
    let shown = format!("{fetch}\nprint *, a");
    let whole = [
        format!("{set}\nif (x > 0) then\n{shown}\nend if\nif (x > 0) b = a"),
        format!("{set}\nif (x > 0) then\n{fetch}\nend if\nb = a"),
        format!("{set}\nif (x > 0) then\n{shown}\nelse\n{shown}\nend if\nb = a"),
        format!("if (x > 0) then\n{set}\n{shown}\nend if\nb = a"),
    ];
    for body in whole {
        let story = story_of(&body);
        assert!(story.contains("updated") && !story.contains("belongs"), "{body}");
    }
}

#[test]
fn of_the_arrays_that_a_helper_is_given_the_stale_one_is_followed() {
    let helper = "subroutine show(x)\nreal :: x(9)\nprint *, x\nend\n";
    let set = "real :: a(9), b(9), c(9)\n!$acc enter data create(a, b)\n\
               !$acc kernels\na = 1\nb = 2\n!$acc end kernels\n!$acc update self(b)\nc = 3";
    let on_host: String = (0..20)
        .map(|at| format!("subroutine s{at}\nreal :: h(9)\nh = 0\ncall show(h)\nend\n"))
        .collect();
    let callers = [
        format!("{set}\ncall show(a)\ncall show(c)\nend\n"),
        format!("{set}\ncall show(b)\ncall show(a)\ncall show(b)\nend\n"),
        format!("{on_host}subroutine work\n{set}\ncall show(a)\nend\n"),
    ];
    for caller in callers {
        let project = Project::with(&[("show.f90", helper), ("a.f90", &caller)]);
        let story = project.run(&["why", "show.f90:3", "x"]).stdout;
        assert!(story.contains("declared as a") && story.contains("belongs"), "{caller}{story}");
    }
}

#[test]
fn of_the_arrays_that_a_kernel_needs_the_absent_one_is_followed() {
    let helper = "subroutine clear(x)\nreal :: x(9)\n!$acc kernels present(x)\nx = 0\n!$acc end kernels\nend\n";
    for (mapped, lacks_step) in [("a, c", true), ("a, b, c", false)] {
        let main = format!(
            "real :: a(9), b(9), c(9)\n!$acc enter data create({mapped})\n\
             call clear(a)\ncall clear(b)\ncall clear(c)\nend\n"
        );
        let project = Project::with(&[("clear.f90", helper), ("a.f90", &main)]);
        let story = project.run(&["why", "clear.f90:3", "x"]).stdout;
        assert_eq!(
            story.contains("copyin(b)` or a `data` construct belongs"),
            lacks_step,
            "{story}"
        );
    }
}

#[test]
fn a_pending_receive_does_not_hide_what_a_send_lacks() {
    let set = "!$acc kernels\na = 1\n!$acc end kernels";
    let receive = "call MPI_Irecv(a, 1, halo, 0, 0, comm, r1, e)";
    let send = "call MPI_Isend(a, 1, edge, 0, 0, comm, r2, e) ! = a";
    let stories = [
        (format!("{set}\n{receive}\n{send}"), true),
        (format!("{set}\n{receive}\nif (x > 0) {receive}\n{send}"), true),
        (format!("{set}\n!$acc update self(a)\n{receive}\n{send}"), false),
        (format!("{set}\n{receive}\ncall MPI_Wait(r1, s, e)\nb = a"), false),
    ];
    for (body, lacks_step) in stories {
        let story = story_of(&body);
        assert!(story.contains("written"), "{story}");
        assert_eq!(story.contains("`update self(a)` belongs"), lacks_step, "{story}");
    }
}
