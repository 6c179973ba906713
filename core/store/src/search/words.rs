//! Cutting text into words, in the same way for a post and for a search. An index keeps them: see its `FORMAT`.

use std::ops::Range;

use unicode_normalization::char::{compose, decompose_compatible, is_combining_mark};

/// A longer word, such as a line of base64, is known by its start.
const WORD_BYTES: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Word {
    /// With no case and no accents.
    pub(super) text: String,
    /// Where it is in the original.
    pub(super) range: Range<usize>,
    /// It is one character of a script that has no spaces.
    pub(super) unspaced: bool,
    /// `text` also has the character after that one. Pairs are far rarer than characters, and so quicker to find.
    pub(super) paired: bool,
}

/// The text's words, and if that is different, its words with each of `applyDiscount`'s parts as one.
/// Both are needed, since `discount` must find that and `github` must find `GitHub`.
pub(super) fn readings(text: &str) -> Vec<Vec<Word>> {
    let (parts, has_humps) = words(text, true);
    if has_humps { vec![words(text, false).0, parts] } else { vec![parts] }
}

fn words(text: &str, at_humps: bool) -> (Vec<Word>, bool) {
    let (mut words, mut has_humps, mut before) = (Vec::<Word>::new(), false, ' ');
    let mut characters = text.char_indices().peekable();
    while let Some((at, original)) = characters.next() {
        let next = characters.peek().map_or(' ', |(_, next)| *next);
        let mut hump = at_humps && is_hump(before, original, next);
        has_humps |= hump;
        let end = at + original.len_utf8();
        fold(original, |c| {
            let open = words.last_mut().filter(|word| word.range.end >= at);
            if !c.is_ascii() && is_combining_mark(c) {
                return open.into_iter().for_each(|word| word.mark(c, end));
            }
            let unspaced = is_unspaced(c);
            match open {
                _ if !unspaced && !c.is_alphanumeric() => {}
                Some(word) if !unspaced && !word.unspaced && !hump => word.push(c, end),
                _ => words.push(Word { text: c.into(), range: at..end, unspaced, paired: false }),
            }
            hump = false;
        });
        if original.is_ascii() || !is_combining_mark(original) {
            before = original;
        }
    }
    for at in 1..words.len() {
        if let [word, next] = &mut words[at - 1..=at]
            && word.unspaced
            && next.unspaced
            && word.range.end >= next.range.start
        {
            word.text += &next.text;
            word.paired = true;
        }
    }
    (words, has_humps)
}

impl Word {
    fn push(&mut self, c: char, end: usize) {
        self.text.extend((self.text.len() < WORD_BYTES).then_some(c));
        self.range.end = end;
    }

    /// An accent is dropped. Other marks make another letter, as か becomes が.
    fn mark(&mut self, mark: char, end: usize) {
        if matches!(mark, '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}') {
            self.range.end = end;
        } else if let Some(composed) = self.text.chars().next_back().and_then(|last| compose(last, mark)) {
            self.text.pop();
            self.push(composed, end);
        } else {
            self.push(mark, end);
        }
    }
}

/// The `D` of `applyDiscount`, or the `S` of `HTTPServer`.
fn is_hump(before: char, c: char, next: char) -> bool {
    c.is_uppercase() && (before.is_lowercase() || before.is_numeric() || (before.is_uppercase() && next.is_lowercase()))
}

fn fold(c: char, mut emit: impl FnMut(char)) {
    if c.is_ascii() {
        return emit(c.to_ascii_lowercase());
    }
    decompose_compatible(c, |part| {
        for lower in part.to_lowercase() {
            // Unicode gives these no decomposition.
            match lower {
                'ß' => "ss".chars().for_each(&mut emit),
                'æ' => "ae".chars().for_each(&mut emit),
                'œ' => "oe".chars().for_each(&mut emit),
                'ø' => emit('o'),
                'ł' => emit('l'),
                'đ' => emit('d'),
                'ı' => emit('i'),
                'ς' => emit('σ'),
                other => emit(other),
            }
        }
    });
}

fn is_unspaced(c: char) -> bool {
    match u32::from(c) {
        // Thai and Lao, Tibetan and Myanmar, Khmer, 々 and 〇, kana and Bopomofo, Han.
        0xe00..=0x109f | 0x1780..=0x17ff | 0x3005..=0x3007 | 0x3040..=0x312f | 0x3400..=0x9fff | 0x20000..=0x3ffff => {
            c.is_alphanumeric()
        }
        // Emoji.
        0x2600..=0x27bf | 0x1f300..=0x1faff => true,
        _ => false,
    }
}
