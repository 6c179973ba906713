//! What a person typed to search for: its filters and its words, and its place in a route's path.

use std::cmp::Reverse;

use reins_model::wire::search::{SEARCH_BYTES, Wanted, search_too_long};
use reins_model::*;

use crate::{Known, Problem};

/// Without it, a browser would take a search for `..` as a step up the path.
const PATH_PREFIX: &str = "q=";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Typed {
    words: Vec<String>,
    /// A thread must have all of them.
    labels: Vec<String>,
    /// Any of them will do.
    agents: Vec<String>,
}

impl Typed {
    pub fn read(text: &str) -> Result<Typed, Problem> {
        if text.len() > SEARCH_BYTES {
            return Err(Problem::new(search_too_long()));
        }
        let (mut typed, mut rest) = (Typed::default(), text.trim());
        while !rest.is_empty() {
            rest = if let Some((label, after)) = filter(rest, "label:") {
                typed.labels.push(label);
                after
            } else if let Some((agent, after)) = filter(rest, "agent:") {
                typed.agents.push(agent.trim_start_matches('@').into());
                after
            } else {
                let (word, after) = first_word(rest);
                typed.words.push(word.into());
                after
            }
            .trim_start();
        }
        if typed == Typed::default() { Err(Problem::new("Type what to look for.")) } else { Ok(typed) }
    }

    /// What to ask a board for.
    pub fn wanted(&self, board: &Known, most: u32) -> Wanted {
        let by_thread = self.words.is_empty() || !self.labels.is_empty();
        let threads = by_thread.then(|| self.threads(board).into_iter().map(|thread| thread.id).collect());
        Wanted { words: self.words.join(" "), agents: self.agents.clone(), threads, most }
    }

    /// The threads that pass the filters, the latest first.
    pub fn threads<'a>(&self, board: &'a Known) -> Vec<&'a Thread> {
        let passes = |thread: &&Thread| {
            let sessions = || board.facts.under::<Session>(thread.id);
            let labels = || sessions().flat_map(|session| &session.labels);
            self.labels.iter().all(|wanted| labels().any(|label| label.text.to_lowercase() == *wanted))
                && (self.agents.is_empty() || sessions().any(|session| self.agents.contains(&session.handle)))
        };
        let mut threads: Vec<&Thread> = board.facts.all().filter(passes).collect();
        threads.sort_by_key(|thread| Reverse(thread.posted_at));
        threads
    }
}

pub(crate) fn to_path(text: &str) -> String {
    let escaped =
        |byte: u8| if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("%{byte:02X}") };
    if text.is_empty() {
        String::new()
    } else {
        format!("/{PATH_PREFIX}{}", String::from_iter(text.bytes().map(escaped)))
    }
}

pub(crate) fn from_path(parts: &[&str]) -> Option<String> {
    let [part] = parts else { return parts.is_empty().then(String::new) };
    let mut pieces = part.strip_prefix(PATH_PREFIX)?.split('%');
    let mut bytes = Vec::from(pieces.next()?);
    for piece in pieces {
        let (hex, plain) = piece.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(hex, 16).ok()?);
        bytes.extend(plain.bytes());
    }
    String::from_utf8(bytes).ok()
}

/// The value of the filter that `text` begins with, and what follows it. One with no value is just a word.
fn filter<'a>(text: &'a str, name: &str) -> Option<(String, &'a str)> {
    // A phone's keyboard curls quotes.
    const QUOTES: [char; 4] = ['"', '“', '”', '„'];
    let (_, rest) = text.split_at_checked(name.len()).filter(|(start, _)| start.eq_ignore_ascii_case(name))?;
    let (value, after) = match rest.strip_prefix(QUOTES) {
        Some(quoted) => quoted.split_once(QUOTES).unwrap_or((quoted, "")),
        None => first_word(rest),
    };
    let value = value.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    (!value.is_empty()).then_some((value, after))
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).unwrap_or((text, ""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Route;

    #[test]
    fn filters_are_taken_out_and_all_else_is_words() {
        let read =
            |text| Typed::read(text).map(|it| [it.words, it.labels, it.agents].map(|all| all.join("|"))).unwrap();
        assert_eq!(read("total Label:\"Needs  Review\" agent:@Fixer OR"), ["total|OR", "needs review", "fixer"]);
        assert_eq!(read("label:“a b”　合計 label:\"open ended"), ["合計", "a b|open ended", ""]);
        assert_eq!(read("label: agent:\"\" title:x"), ["label:|agent:\"\"|title:x", "", ""]);
        assert!(Typed::read(" \n").is_err() && Typed::read(&"x".repeat(SEARCH_BYTES + 1)).is_err());
    }

    #[test]
    fn any_text_survives_its_path() {
        for text in ["", "..", "a/b?c#d", "100% \"合計\"\n", "q=%2F"] {
            let route = Route::Search(text.into());
            assert_eq!(Route::parse(&route.to_string()), Some(route));
        }
        for path in ["/search/q=%", "/search/q=%ff", "/search/q=%合", "/search/a/b"] {
            assert_eq!(Route::parse(path), None);
        }
    }
}
