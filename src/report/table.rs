//! Text in columns that fit a width.

/// No column is made narrower than this.
const NARROWEST: usize = 8;
const GAP: &str = "  ";

/// The rows without their empty columns; the first holds the headings. The widest cells wrap.
pub fn aligned<const N: usize>(rows: &[[String; N]], width: usize) -> String {
    let is_used = |column: &usize| rows.iter().skip(1).any(|row| !row[*column].is_empty());
    let widest =
        |column: usize| rows.iter().map(|row| textwrap::core::display_width(&row[column])).max();
    let mut columns: Vec<_> =
        (0..N).filter(is_used).map(|it| (it, widest(it).unwrap_or(0).min(width))).collect();
    let longest_word = |column: usize| {
        let words = rows.iter().flat_map(|row| row[column].split(' '));
        words.map(textwrap::core::display_width).max().unwrap_or(0).max(NARROWEST)
    };
    // A word such as `file:line` is split only once all cells are wrapped at every blank.
    for least in [std::array::from_fn(longest_word), [NARROWEST; N]] {
        while columns.iter().map(|it| it.1 + GAP.len()).sum::<usize>() > width {
            let spare = columns.iter_mut().filter(|it| it.1 > least[it.0]);
            let Some(widest) = spare.max_by_key(|it| it.1) else { break };
            widest.1 -= 1;
        }
    }
    let mut text = String::new();
    for row in rows {
        let cells: Vec<_> = columns
            .iter()
            .map(|(column, width)| (wrapped(&row[*column], *width), *width))
            .collect();
        for at in 0..cells.iter().map(|it| it.0.len()).max().unwrap_or(0) {
            let padded = cells
                .iter()
                .map(|(lines, width)| format!("{GAP}{:width$}", lines.get(at).map_or("", |it| it)));
            text += padded.collect::<String>().trim_end();
            text.push('\n');
        }
    }
    text
}

fn wrapped(text: &str, width: usize) -> Vec<std::borrow::Cow<'_, str>> {
    textwrap::wrap(
        text,
        textwrap::Options::new(width.max(1)).word_splitter(textwrap::WordSplitter::NoHyphenation),
    )
}

/// The text, with its end cut off if it has more than `most` characters.
pub fn shortened(text: &str, most: usize) -> String {
    match text.chars().count() > most {
        true => text.chars().take(most.saturating_sub(2)).chain("..".chars()).collect(),
        false => text.into(),
    }
}

/// One paragraph, whose later lines are indented further.
pub fn paragraph(text: &str, indent: &str, width: usize) -> String {
    let hanging = format!("{indent}  ");
    let options = textwrap::Options::new(width).initial_indent(indent).subsequent_indent(&hanging);
    textwrap::fill(text, options.word_splitter(textwrap::WordSplitter::NoHyphenation)) + "\n"
}
