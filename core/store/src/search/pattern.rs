//! What a search's words match: as an FTS5 expression, and in a text, where the matches make a snippet.

use std::ops::Range;

use reins_model::wire::search::Piece;

use super::words::{Word, readings};
use crate::Result;

/// A shorter term matches only a whole word. So many begin with `a` that the index would be no help.
const PREFIX_BYTES: usize = 3;
/// FTS5 gathers every match of a prefix before it gives the first, but reads those of a word only as they are wanted.
/// So a search's prefixes are spelt out, into this many words at most.
const COMPLETIONS: usize = 256;
const SNIPPET_BYTES: usize = 200;
/// How much of a snippet comes before its first match.
const LEAD_BYTES: usize = 50;

pub(super) struct Pattern {
    /// What was typed between spaces, each with the ways to read it. A text must have them all.
    terms: Vec<Vec<Phrase>>,
    /// Something was typed, and none of it is a word.
    hopeless: bool,
}

/// Words that must follow one another.
struct Phrase {
    words: Vec<Word>,
    /// The last may be only the start of a word.
    open: bool,
}

impl Pattern {
    pub(super) fn new(typed: &str) -> Pattern {
        let phrase = |words: Vec<Word>| {
            let open = words.iter().map(|word| word.text.len()).sum::<usize>() >= PREFIX_BYTES;
            (!words.is_empty()).then_some(Phrase { words, open })
        };
        let terms = typed.split_whitespace().map(|term| Vec::from_iter(readings(term).into_iter().filter_map(phrase)));
        let terms: Vec<_> = terms.filter(|term| !term.is_empty()).collect();
        Pattern { hopeless: terms.is_empty() && !typed.is_empty(), terms }
    }

    /// None if there is no word to look for. A word has no ASCII but letters and digits, so none is syntax.
    /// `complete` gives up to so many of the indexed words that begin with some text.
    pub(super) fn expression(&self, complete: impl Fn(&str, usize) -> Result<Vec<String>>) -> Result<Option<String>> {
        let (mut all, most) = (Vec::new(), COMPLETIONS / self.terms.len().max(1));
        for term in &self.terms {
            let any = term.iter().map(|phrase| phrase.expression(most, &complete)).collect::<Result<Vec<_>>>()?;
            all.push(format!("({})", any.join(" OR ")));
        }
        Ok((!all.is_empty()).then(|| all.join(" AND ")))
    }

    /// The text around the first match, on one line. None unless it has every term.
    pub(super) fn snippet(&self, text: &str) -> Option<Vec<Piece>> {
        let matches = self.matches(text)?;
        let first = matches.first().map_or(0, |first| first.start);
        let mut start = text.ceil_char_boundary(first.saturating_sub(LEAD_BYTES));
        let mut end = text.floor_char_boundary(start + SNIPPET_BYTES);
        if start > 0 {
            start += text[start..first].find([' ', '\n']).map_or(0, |space| space + 1);
        }
        if end < text.len() {
            let kept = matches.iter().take_while(|it| it.start < end).last().map_or(start, |it| it.end.min(end));
            end = text[kept..end].rfind([' ', '\n']).map_or(end, |space| kept + space);
        }
        let (mut pieces, mut at) = (Vec::new(), start);
        add(&mut pieces, if start > 0 { "…" } else { "" }, false);
        for found in matches.iter().take_while(|found| found.start < end) {
            let (from, to) = (found.start.max(at), found.end.clamp(at, end));
            add(&mut pieces, &text[at..from], false);
            add(&mut pieces, &text[from..to], true);
            at = to;
        }
        add(&mut pieces, text[at..end].trim_end(), false);
        add(&mut pieces, if end < text.len() { "…" } else { "" }, false);
        Some(pieces)
    }

    /// In order of their starts. They may overlap.
    fn matches(&self, text: &str) -> Option<Vec<Range<usize>>> {
        if self.terms.is_empty() {
            return (!self.hopeless).then(Vec::new);
        }
        let (readings, mut matches) = (readings(text), Vec::new());
        for term in &self.terms {
            let before = matches.len();
            // The finest reading that has it, so that `apply` marks no more of `applyDiscount` than itself.
            for words in readings.iter().rev() {
                let finer: Vec<usize> = matches[before..].iter().map(|it: &Range<usize>| it.start).collect();
                let mut found: Vec<_> = term.iter().flat_map(|it| it.find(words).take(SNIPPET_BYTES)).collect();
                found.retain(|it| !finer.contains(&it.start));
                matches.extend(found);
            }
            if matches.len() == before {
                return None;
            }
        }
        matches.sort_by_key(|found| found.start);
        Some(matches)
    }
}

impl Phrase {
    fn expression(&self, most: usize, complete: impl Fn(&str, usize) -> Result<Vec<String>>) -> Result<String> {
        let (before, last) = (joined(&self.words[..self.words.len() - 1]), &self.words[self.words.len() - 1].text);
        // A pair has the last character already.
        if let [.., Word { paired: true, .. }, _] = self.words[..] {
            return Ok(format!("\"{before}\""));
        }
        let endings = if self.open { complete(last, most + 1)? } else { vec![last.clone()] };
        Ok(match endings.is_empty() || (self.open && endings.len() > most) {
            true => format!("\"{before} {last}\"*"),
            false => endings.iter().map(|word| format!("\"{before} {word}\"")).collect::<Vec<_>>().join(" OR "),
        })
    }

    fn find<'a>(&'a self, words: &'a [Word]) -> impl Iterator<Item = Range<usize>> + 'a {
        let last = self.words.len() - 1;
        let fits = move |(at, (own, word)): (usize, (&Word, &Word))| {
            if self.open && at == last { word.text.starts_with(&own.text) } else { word.text == own.text }
        };
        let runs = words.windows(last + 1).filter(move |run| self.words.iter().zip(*run).enumerate().all(fits));
        runs.map(move |run| run[0].range.start..run[last].range.end)
    }
}

pub(super) fn joined(words: &[Word]) -> String {
    words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ")
}

fn add(pieces: &mut Vec<Piece>, text: &str, matched: bool) {
    for c in text.chars().map(|c| if c.is_whitespace() { ' ' } else { c }) {
        match pieces.last_mut() {
            last if c == ' ' && last.as_ref().is_none_or(|last| last.text.ends_with(' ')) => {}
            Some(last) if last.matched == matched => last.text.push(c),
            _ => pieces.push(Piece { text: c.into(), matched }),
        }
    }
}
