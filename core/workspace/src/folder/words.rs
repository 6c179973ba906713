//! Which words differ between some removed lines and the lines that replaced them.

use std::ops::Range;
use std::time::Instant;

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

/// For each line of `old`, then of `new`, the bytes that changed. None are marked if the two have little in common.
pub(super) fn changed(old: &[&str], new: &[&str], deadline: Instant) -> Vec<Vec<Range<usize>>> {
    let mut marks = vec![Vec::<Range<usize>>::new(); old.len() + new.len()];
    let sides = [words(old, 0), words(new, old.len())];
    let texts = sides.each_ref().map(|side| side.iter().map(|it| it.text).collect::<Vec<_>>());
    let letters = |words: &[&str]| words.iter().map(|it| it.trim().len()).sum::<usize>();
    let steps = capture_diff_slices_deadline(Algorithm::Myers, &texts[0], &texts[1], Some(deadline));
    let (same, different): (Vec<_>, Vec<_>) = steps.into_iter().partition(|it| it.tag() == DiffTag::Equal);
    let shared: usize = same.iter().map(|it| letters(&texts[0][it.old_range()])).sum();
    if shared == 0 || shared * 3 < letters(&texts[0]).min(letters(&texts[1])) {
        return marks;
    }
    for step in different {
        for word in sides[0][step.old_range()].iter().chain(&sides[1][step.new_range()]) {
            let joined = marks[word.line].pop_if(|last| last.end == word.start);
            marks[word.line].push(joined.map_or(word.start, |it| it.start)..word.start + word.text.len());
        }
    }
    marks
}

struct Word<'a> {
    line: usize,
    start: usize,
    text: &'a str,
}

/// Names and numbers, runs of space, and each other character alone, which suits text written without spaces.
fn words<'a>(lines: &[&'a str], first: usize) -> Vec<Word<'a>> {
    let named = |it: char| it == '_' || it.is_alphanumeric() && it < '\u{0e00}';
    let mut words = Vec::new();
    for (line, text) in (first..).zip(lines) {
        let mut start = 0;
        while let Some(lead) = text[start..].chars().next() {
            let rest = &text[start..];
            let length = match lead {
                _ if named(lead) => rest.find(|it| !named(it)),
                _ if lead.is_whitespace() => rest.find(|it: char| !it.is_whitespace()),
                _ => Some(lead.len_utf8()),
            };
            let text = &rest[..length.unwrap_or(rest.len())];
            words.push(Word { line, start, text });
            start += text.len();
        }
    }
    words
}
