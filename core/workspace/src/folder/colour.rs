//! Syntax colour, and cutting text into rows and spans.

use std::ops::Range;

use hl_lite::{Kind, Lang};
use reins_model::files::{CodeSpan, FilePath, ROW_BYTES, Token};

/// A comment or a string can begin far above a page. Past this much text, nobody looks back for one.
pub(super) const CONTEXT_BYTES: u64 = 1 << 20;
/// The library has no lexer for C's other relatives. TypeScript's finds their strings, comments and numbers.
const RELATIVES: [&str; 18] = [
    "c", "h", "cc", "cpp", "cxx", "hpp", "m", "mm", "cs", "go", "java", "kt", "kts", "swift", "scala", "dart", "php",
    "proto",
];
const THEIR_KEYWORDS: [&str; 30] = [
    "chan",
    "defer",
    "extension",
    "extern",
    "final",
    "fun",
    "func",
    "go",
    "goto",
    "guard",
    "include",
    "init",
    "inline",
    "internal",
    "nil",
    "package",
    "protocol",
    "range",
    "select",
    "self",
    "sizeof",
    "struct",
    "template",
    "throws",
    "typedef",
    "union",
    "unsigned",
    "using",
    "val",
    "when",
];

/// A text, and where each of its tokens ends.
pub(super) struct Coloured {
    pub(super) text: String,
    tokens: Vec<(usize, Token)>,
}

impl Coloured {
    pub(super) fn new(file: &FilePath, text: String) -> Coloured {
        let path = String::from_utf8_lossy(&file.0).to_ascii_lowercase();
        let kind = path.rsplit(['/', '.']).next().unwrap_or_default();
        let relative = RELATIVES.contains(&kind);
        let language = match kind {
            _ if relative => Some(Lang::TypeScript),
            "mts" | "cts" => Some(Lang::TypeScript),
            "svg" | "vue" | "svelte" | "plist" => Some(Lang::Html),
            "env" | "bashrc" | "zshrc" | "makefile" => Some(Lang::Bash),
            _ => Lang::from_slug(kind),
        };
        let (mut tokens, mut end) = (Vec::<(usize, Token)>::new(), 0);
        for span in language.map(|it| hl_lite::highlight(it, &text)).unwrap_or_default() {
            // A plain span can hold several words.
            let by_word = relative && !matches!(span.kind, Kind::String | Kind::Comment | Kind::Property);
            let named = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
            for word in span.text.as_bytes().chunk_by(|a, b| !by_word || named(a) == named(b)) {
                let keyword = by_word && THEIR_KEYWORDS.iter().any(|it| it.as_bytes() == word);
                let token = if keyword { Token::Keyword } else { token(span.kind) };
                end += word.len();
                tokens.pop_if(|last| last.1 == token);
                tokens.push((end, token));
            }
        }
        Coloured { text, tokens }
    }

    /// The spans of `range`. Those of `changed` are in order, and count from its start.
    pub(super) fn spans(&self, range: Range<usize>, changed: &[Range<usize>]) -> Vec<CodeSpan> {
        let (mut spans, mut at) = (Vec::new(), range.start);
        while at < range.end {
            let found = self.tokens.get(self.tokens.partition_point(|(end, _)| *end <= at));
            let (end, token) = found.copied().unwrap_or((range.end, Token::Plain));
            let (edge, changed) = match changed.iter().find(|it| range.start + it.end > at) {
                Some(mark) if range.start + mark.start <= at => (range.start + mark.end, true),
                Some(mark) => (range.start + mark.start, false),
                None => (range.end, false),
            };
            let end = self.text.ceil_char_boundary(end.min(edge).min(range.end));
            spans.push(CodeSpan { text: self.text[at..end].into(), token, changed });
            at = end;
        }
        spans
    }
}

/// At least what a row takes up when it is encoded.
pub(super) fn weight(spans: &[CodeSpan]) -> usize {
    40 + spans.iter().map(|it| it.text.len() + 40).sum::<usize>()
}

/// How much of `line` goes in one row, without cutting a character.
pub(super) fn row_length(line: &[u8]) -> usize {
    if line.len() <= ROW_BYTES {
        return line.len();
    }
    (ROW_BYTES - 3..=ROW_BYTES).rev().find(|&at| line[at] & 0xc0 != 0x80).unwrap_or(ROW_BYTES)
}

fn token(kind: Kind) -> Token {
    match kind {
        Kind::Keyword | Kind::Tag => Token::Keyword,
        Kind::String => Token::String,
        Kind::Comment => Token::Comment,
        Kind::Number | Kind::Constant => Token::Literal,
        Kind::Type => Token::Type,
        Kind::Function => Token::Function,
        Kind::Attribute | Kind::Property | Kind::Variable => Token::Property,
        _ => Token::Plain,
    }
}
