//! Shows fixes as a patch.

use similar::TextDiff;

use super::escape;
use crate::source::SourceFile;

/// A unified diff from `old` to the file's text, in the file's encoding, and whether it is exact:
/// lines that would act on a terminal are escaped, and then the patch no longer applies.
pub fn unified(path: &str, old: &str, file: &SourceFile) -> (Vec<u8>, bool) {
    let mark = file.encoding.mark();
    let [old, new] = [old, &file.text].map(|text| format!("{mark}{text}"));
    let [old, new] = [&old, &new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().newline_terminated(true).diff_slices(&old, &new);
    let hunks = diff.unified_diff().to_string();
    let (safe_hunks, safe_path) = (escape::block(&hunks), escape::line(path));
    // `patch` takes a name to end at a blank, unless a tab follows it.
    let end = if path.contains(' ') { "\t" } else { "" };
    let header = format!("--- a/{safe_path}{end}\n+++ b/{safe_path}{end}\n");
    let patch = [header.into_bytes(), file.encoding.encode_part(&safe_hunks)].concat();
    (patch, safe_hunks == hunks && safe_path == path)
}
