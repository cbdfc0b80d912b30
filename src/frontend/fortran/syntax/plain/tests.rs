//! The short cut must give the grammar's own tree.

use std::path::{Path, PathBuf};

use super::super::{FortranNode, FortranTree, UnitParts, parse_cleanly};
use super::{Plain, UnitPart};
use crate::index::Index;
use crate::source::{FileKind, Settings, SourceFile, Sources};

fn outline(node: FortranNode, depth: usize, out: &mut Vec<String>) {
    out.push(format!("{}{} {:?}", " ".repeat(depth), node.kind, node.range()));
    node.children().for_each(|child| outline(child, depth + 1, out));
}

/// The statements that are written in the unit, without those that were added around them.
fn written(tree: &FortranTree) -> Vec<String> {
    let mut out = Vec::new();
    let statements = tree.procedure().into_iter().flat_map(FortranNode::children);
    statements.filter(|node| !node.range().is_empty()).for_each(|node| outline(node, 0, &mut out));
    out
}

/// Compares both parts of a unit, wherever the grammar takes them without an error.
fn compare(code: &str, is_procedure: bool) {
    let parts = UnitParts::of(code, true);
    let header = parts.header.clone().filter(|_| is_procedure).unwrap_or(parts.nameless());
    let cases = [
        (header, &parts.specification, UnitPart::Specification),
        (parts.nameless(), &parts.body, UnitPart::Body),
    ];
    for (header, lines, part) in cases {
        let framed = parts.framed(header.clone(), lines.clone(), part);
        if let Some(expected) = parts.parse_procedure(&framed, &[]) {
            let tree = parts.parse_part(header, lines, part).expect(code);
            let (tree, expected) = (written(&tree), written(&expected));
            let differing = std::iter::zip(&tree, &expected).find(|(own, other)| own != other);
            assert_eq!((differing, tree.len()), (None, expected.len()), "{code}");
        }
    }
}

const PLAIN: &str = "subroutine s(a, b)
use m, only: p, q => r
use n
implicit none
integer :: i, j(3, 2:*), k = 3
real(kind=dp), allocatable, intent(in), dimension(:, :) :: x(:)
real*8 a, b(n)
double precision y
character(len=*), optional :: text
type(t), pointer :: w
parameter (e = 1, f = 2)
public :: e, f
private
x = -a*b + c**-2**3 - -1.5e-3_dp + 2_8 / .5
x = .not. a .and. 1.eq.c .or. .true. .and. .not. b /= 2.
w%b(1)%c(:, 1:, :2, ::2, 1:2:3) = (1.0, -2.0) // 'it''s' // \"\"
call f(a, b=c == d)
call w%g
if (a) call w%h(1)%f()
if (a > 1) then
return
else if (b) then
else
do 10 i = 1, 2, 3
do while (a)
exit
enddo
10 continue
end if
write(u, '(a)') a, b(1)
write(*, 100)
read(u, iostat=i) (a(i), b, i = 1, n)
open(1, file=text)
close(u)
w%p => x(1:)
x = [1, 2] + (/ a, (i, i = 1, 3) /)
allocate(a(1, 2:3), w%c(n), d, e(1)%f(2), stat=i)
deallocate(a, w%c, stat=i)
end subroutine
";

#[test]
fn common_statements_need_no_grammar_and_get_its_tree() {
    let parts = UnitParts::of(PLAIN, true);
    assert!(
        Plain::read(&parts.rewritten, &parts.specification, UnitPart::Specification).is_complete()
    );
    assert!(Plain::read(&parts.rewritten, &parts.body, UnitPart::Body).is_complete());
    compare(PLAIN, true);
}

#[test]
fn damaged_statements_get_the_grammars_tree() {
    let mut random = fastrand::Rng::with_seed(1);
    let lines: Vec<_> = PLAIN.lines().collect();
    for _ in 0..1500 {
        let mut lines = lines.clone();
        let (at, other) = (random.usize(1..lines.len()), lines[random.usize(..lines.len())]);
        let (start, end) = (random.usize(..=lines[at].len()), random.usize(..=other.len()));
        let spliced = format!("{}{}", &lines[at][..start], &other[end..]);
        // The grammar reads an unfinished statement on into the next line, which no compiler does.
        if parse_cleanly(format!("subroutine _\n{spliced};\nend\n").as_bytes()).is_some() {
            lines[at] = &spliced;
            compare(&lines.join("\n"), true);
        }
    }
}

#[test]
fn every_fixture_gets_the_grammars_tree() {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    // Any other tree of sources can be tried by naming it here.
    let root = std::env::var_os("PLAIN_SOURCES").map_or(own, Into::into);
    let paths = walkdir::WalkDir::new(root).into_iter().flatten().map(|entry| entry.into_path());
    let read = |path: PathBuf| {
        let (kind, text) = (FileKind::of(&path)?, std::fs::read_to_string(&path).ok()?);
        Some(SourceFile::new(path, kind, text))
    };
    let (sources, settings) = (Sources::new(paths.filter_map(read).collect()), Settings::default());
    let index = Index::build(&sources, &settings, None);
    let units: Vec<_> = index.unit_ids().filter(|unit| !index.is_c(*unit)).collect();
    assert!(units.len() > 50);
    for unit in units {
        let is_procedure = index.unit(unit).kind == crate::index::UnitKind::Procedure;
        compare(index.fortran_text(unit).code.as_str(), is_procedure);
    }
}
