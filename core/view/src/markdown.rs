//! An agent's Markdown as rows, one to a block. HTML stays text, and pictures are only named.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::{Row, RowKind, Span, TableLine};

const DEEPEST: usize = 6;

pub(crate) fn rows(key: &str, text: &str) -> Vec<Row> {
    parse(key, text, Blocks::default(), usize::MAX)
}

/// A file's, whose lines are often wrapped by hand. It stops once it has more than `most`.
pub(crate) fn document(key: &str, text: &str, most: usize) -> Vec<Row> {
    parse(key, text, Blocks { reflows: true, ..Blocks::default() }, most)
}

fn parse(key: &str, text: &str, mut blocks: Blocks, most: usize) -> Vec<Row> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    for event in Parser::new_ext(text, options) {
        if blocks.rows.len() > most {
            break;
        }
        blocks.take(event);
    }
    blocks.flush();
    blocks.rows.into_iter().enumerate().map(|(index, row)| Row { key: format!("{key}.{index}"), ..row }).collect()
}

#[derive(Default)]
struct Blocks {
    reflows: bool,
    rows: Vec<Row>,
    spans: Vec<Span>,
    bold: u32,
    italic: u32,
    struck: u32,
    links: Vec<Option<String>>,
    quotes: u32,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    marker: String,
    /// A code block or a table that is being filled.
    open: Option<Row>,
}

impl Blocks {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => match &mut self.open {
                Some(row) if row.kind == RowKind::Code => row.code.push_str(&text),
                _ => self.write(&text, false),
            },
            Event::Code(text) => self.write(&text, true),
            Event::SoftBreak if self.reflows => self.write(" ", false),
            // Agents break a line where they mean to.
            Event::SoftBreak | Event::HardBreak => self.write("\n", false),
            Event::TaskListMarker(done) => self.marker = if done { "☑" } else { "☐" }.into(),
            Event::Rule => {
                self.flush();
                self.rows.push(Row { kind: RowKind::Rule, ..Row::default() });
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        match tag {
            Tag::Strong => self.bold += 1,
            Tag::Emphasis => self.italic += 1,
            Tag::Strikethrough => self.struck += 1,
            Tag::Link { dest_url, .. } => self.links.push(safe(&dest_url)),
            Tag::Image { dest_url, .. } => {
                self.links.push(safe(&dest_url));
                self.write("Picture: ", false);
            }
            Tag::TableHead | Tag::TableRow => self.open.iter_mut().for_each(|row| row.table.push(TableLine::default())),
            Tag::TableCell => {}
            block => {
                self.flush();
                match block {
                    Tag::BlockQuote(_) => self.quotes += 1,
                    Tag::List(first) => self.lists.push(first),
                    Tag::Item => {
                        let number = self.lists.last_mut().and_then(Option::as_mut);
                        self.marker =
                            number.map_or("•".into(), |next| format!("{}.", std::mem::replace(next, *next + 1)));
                    }
                    Tag::CodeBlock(CodeBlockKind::Fenced(info)) => {
                        let aside = info.split_whitespace().next().unwrap_or_default().to_owned();
                        self.open = Some(Row { aside, ..self.block(RowKind::Code) });
                    }
                    Tag::CodeBlock(_) => self.open = Some(self.block(RowKind::Code)),
                    Tag::Table(_) => self.open = Some(self.block(RowKind::Table)),
                    _ => {}
                }
            }
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::Strong => self.bold -= 1,
            TagEnd::Emphasis => self.italic -= 1,
            TagEnd::Strikethrough => self.struck -= 1,
            TagEnd::Link | TagEnd::Image => _ = self.links.pop(),
            TagEnd::TableCell => {
                if let Some(line) = self.open.as_mut().and_then(|row| row.table.last_mut()) {
                    line.cells.push(std::mem::take(&mut self.spans));
                }
            }
            TagEnd::CodeBlock | TagEnd::Table => {
                let done = self.open.take().map(|row| Row { code: row.code.trim_end_matches('\n').into(), ..row });
                self.rows.extend(done);
            }
            TagEnd::Heading(level) => {
                let row = Row { depth: level as u8, ..self.block(RowKind::Title) };
                self.rows.push(row);
            }
            block => {
                self.flush();
                match block {
                    TagEnd::BlockQuote(_) => self.quotes -= 1,
                    TagEnd::List(_) => _ = self.lists.pop(),
                    TagEnd::Item if !self.marker.is_empty() => {
                        let row = self.block(RowKind::Paragraph);
                        self.rows.push(row);
                    }
                    _ => {}
                }
            }
        }
    }

    fn write(&mut self, text: &str, code: bool) {
        let link = self.links.last().cloned().flatten();
        let style = (self.bold > 0, self.italic > 0, self.struck > 0, code);
        match self.spans.last_mut() {
            Some(last) if (last.bold, last.italic, last.struck, last.code) == style && last.link == link => {
                last.text.push_str(text);
            }
            _ => {
                let (bold, italic, struck, _) = style;
                self.spans.push(Span { text: text.into(), bold, italic, struck, code, link, ..Span::default() });
            }
        }
    }

    fn flush(&mut self) {
        if !self.spans.is_empty() {
            let row = self.block(if self.quotes > 0 { RowKind::Quote } else { RowKind::Paragraph });
            self.rows.push(row);
        }
    }

    fn block(&mut self, kind: RowKind) -> Row {
        let (text, marker) = (std::mem::take(&mut self.spans), std::mem::take(&mut self.marker));
        Row { kind, text, marker, depth: self.lists.len().min(DEEPEST) as u8, ..Row::default() }
    }
}

fn safe(address: &str) -> Option<String> {
    let (scheme, _) = address.split_once(':')?;
    ["http", "https", "mailto"].iter().any(|known| scheme.eq_ignore_ascii_case(known)).then(|| address.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_block_is_a_row() {
        let text = "## Plan\n\nFirst **this**\n\n3. one\n   - [x] deep\n4. two\n\n> said\n\n```ts x\nlet a;\n```\n\n\
                    | a | b |\n|---|---|\n| 1 | `2` |\n\n---";
        let rows = rows("k", text);
        let outline: Vec<_> = rows.iter().map(|row| (row.kind, row.depth, row.marker.as_str(), row.plain())).collect();
        use RowKind::*;
        let expected = [
            (Title, 2, "", "Plan"),
            (Paragraph, 0, "", "First this"),
            (Paragraph, 1, "3.", "one"),
            (Paragraph, 2, "☑", "deep"),
            (Paragraph, 1, "4.", "two"),
            (Quote, 0, "", "said"),
            (Code, 0, "", ""),
            (Table, 0, "", ""),
            (Rule, 0, "", ""),
        ];
        assert_eq!(outline, expected.map(|(kind, depth, marker, text)| (kind, depth, marker, text.to_owned())));
        assert!(rows[1].text[1].bold && rows[7].table[1].cells[1][0].code);
        assert_eq!((rows[6].code.as_str(), rows[6].aside.as_str()), ("let a;", "ts"));
    }

    #[test]
    fn html_is_text_and_only_plain_addresses_are_links() {
        let rows = rows("k", "a <b onclick=x>[run](javascript:alert(1)) ![cat](https://x.dev/c.png)");
        assert_eq!(rows[0].plain(), "a <b onclick=x>run Picture: cat");
        assert_eq!(
            rows[0].text.iter().filter_map(|span| span.link.as_deref()).collect::<Vec<_>>(),
            ["https://x.dev/c.png"]
        );
    }
}
