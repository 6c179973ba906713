//! Posts that are only good manners.

use crate::mentions;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Courtesy {
    Thanks,
    /// "Ok, thanks", or a thumb. After a question it is an answer.
    Nod,
}

const LONGEST_BYTES: usize = 200;
const THANKS: &[&str] = &[
    "thanks",
    "thank",
    "thankyou",
    "thx",
    "thanx",
    "ty",
    "tysm",
    "ta",
    "cheers",
    "merci",
    "danke",
    "gracias",
    "grazie",
    "obrigado",
    "obrigada",
    "спасибо",
    "ありがとう",
    "ありがとうございます",
    "谢谢",
    "🙏",
];
const FILLER: &[&str] = &["you", "u", "a", "lot", "so", "very", "much", "many", "all", "both", "everyone", "again"];
const PRAISE: &[&str] =
    &["ok", "okay", "great", "perfect", "nice", "cool", "awesome", "good", "job", "work", "👍", "👌", "🎉", "❤", "🙌"];

/// None if `text` may ask for something.
pub(crate) fn courtesy(text: &str) -> Option<Courtesy> {
    if text.len() > LONGEST_BYTES {
        return None;
    }
    let (lower, handles) = (text.to_lowercase(), mentions(text));
    let spaced: String = lower.chars().flat_map(spaced).collect();
    let is_mention = |word: &&str| word.strip_prefix('@').is_some_and(|handle| handles.iter().any(|it| it == handle));
    let words: Vec<&str> = spaced.split_whitespace().filter(|word| !is_mention(word)).collect();
    let has = |list: &[&str]| words.iter().any(|word| list.contains(word));
    let polite = words.iter().all(|word| [THANKS, FILLER, PRAISE].iter().any(|list| list.contains(word)));
    let wordless = !words.iter().any(|word| word.contains(char::is_alphabetic));
    match (polite, has(THANKS), has(PRAISE)) {
        (true, true, false) => Some(Courtesy::Thanks),
        (true, true, true) => Some(Courtesy::Nod),
        (true, false, true) if wordless => Some(Courtesy::Nod),
        _ => None,
    }
}

/// Drops punctuation that asks nothing and what only tints an emoji, and sets each emoji apart as a word.
fn spaced(c: char) -> impl Iterator<Item = char> {
    let (dropped, apart) = match c {
        '.' | ',' | '!' | ':' | ')' | '…' | '。' | '！' | '、' | '\u{fe0f}' | '\u{1f3fb}'..='\u{1f3ff}' => {
            (true, true)
        }
        _ => (false, !c.is_ascii() && !c.is_alphabetic()),
    };
    [apart.then_some(' '), (!dropped).then_some(c), apart.then_some(' ')].into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_asks_nothing_is_a_courtesy() {
        for text in ["Thanks!", "thank you so much 🙏", "@Fixer thanks.", "thx @scout_2 :)", "ありがとう！"] {
            assert_eq!(courtesy(text), Some(Courtesy::Thanks), "{text}");
        }
        for text in ["ok, thanks", "👍🏽", "Great work, thank you ❤️"] {
            assert_eq!(courtesy(text), Some(Courtesy::Nod), "{text}");
        }
        for text in
            ["thanks, now fix the tests", "ok", "yes", "no thanks", "thanks?", "again", "@fixer", "👎", "2", "both"]
        {
            assert_eq!(courtesy(text), None, "{text}");
        }
    }
}
