//! A row as one HTML element. Whatever a person or an agent wrote goes through maud's escaping.

use maud::{Markup, html};
use reins_view::{Chip, Icon, Row, RowKind, Span, Syntax, TableLine};

use crate::{action, chart, icon};

/// How much of a row's text names its menu.
const MENU_SUBJECT: usize = 120;

pub(crate) fn row(row: &Row) -> Markup {
    if matches!(row.kind, RowKind::Line | RowKind::Added | RowKind::Removed) {
        return line(row);
    }
    let depth = Some(row.depth).filter(|depth| *depth > 0);
    let swipe = row.menu.iter().find(|it| row.kind == RowKind::Session && it.icon == Some(Icon::Archive));
    html! {
        div.row.(class(row.kind)).attention[row.attention].unread[row.unread].dimmed[row.dimmed]
            data-key=(row.key) data-depth=[depth]
        {
            @if let Some(it) = row.icon { span.mark title=[filled(&row.status)] { (icon::icon(it)) } }
            @if !row.marker.is_empty() { span.marker { (row.marker) } }
            @match &row.open {
                Some(link) => a.body href=(link.path) data-over[link.over] { (body(row)) (beneath(row)) },
                None => div.body { (body(row)) (beneath(row)) },
            }
            (action::buttons(&row.actions))
            (action::menu(&row.menu, &row.plain().chars().take(MENU_SUBJECT).collect::<String>()))
            @if let Some(it) = swipe { (action::swipe(it)) }
        }
    }
}

/// What a screen reader says unasked when the row appears. Streamed text and steps would never let it rest.
pub(crate) fn announcement(row: &Row) -> Option<&str> {
    let news = match row.kind {
        RowKind::Card | RowKind::Session | RowKind::Post => row.attention,
        RowKind::Ending => true,
        _ => false,
    };
    news.then_some(&row.spoken)
}

/// In the order of [`Row::spoken`], so a screen reader says the same as in the apps.
fn body(row: &Row) -> Markup {
    match row.kind {
        RowKind::Rule => return html! { hr; },
        RowKind::Table => return table(&row.table),
        RowKind::Qr => return qr(row),
        RowKind::Picture => return picture(row),
        _ => {}
    }
    let has_text = row.text.iter().any(|span| !span.text.is_empty());
    html! {
        @if has_text {
            @match row.kind {
                RowKind::Heading | RowKind::Byline => h2.text { (spans(&row.text)) },
                RowKind::Title => h3.text { (spans(&row.text)) },
                RowKind::Quote => blockquote.text dir="auto" { (spans(&row.text)) },
                RowKind::Post => { h2.unseen { "You" } p.text dir="auto" { (spans(&row.text)) } },
                RowKind::Paragraph => p.text dir="auto" { (spans(&row.text)) },
                RowKind::Notice => p.text { (commands(&row.plain())) },
                _ => p.text { (spans(&row.text)) },
            }
        }
        @if row.unread { span.unseen { "unread" } }
        @if row.kind == RowKind::Session { (chips(row)) }
        @if !row.code.is_empty() { pre data-key="code" { code { (row.code) } } }
        @if !row.status.is_empty() || !row.detail.is_empty() {
            p.detail data-key="detail" {
                @if !row.status.is_empty() { span.status { (row.status) } }
                @if !row.status.is_empty() && !row.detail.is_empty() { " · " }
                @match row.kind {
                    RowKind::Empty | RowKind::Notice => (commands(&row.detail)),
                    _ => (row.detail),
                }
            }
        }
        @if !row.aside.is_empty() { span.aside data-key="aside" { (row.aside) } }
    }
}

/// The style sheet draws the number and the sign, so that copying lines leaves them out.
fn line(row: &Row) -> Markup {
    let change = match row.kind {
        RowKind::Added => "Added: ",
        RowKind::Removed => "Removed: ",
        _ => "",
    };
    html! {
        div.row.(class(row.kind)).dimmed[row.dimmed] data-key=(row.key) {
            @if let Some(it) = row.actions.first() {
                button.number type="button" data-number=(row.marker) data-intent=(it.intent)
                    aria-label=(it.label) title=(it.label) { template { (action::dialog(it)) } }
            }
            p.text { @if !change.is_empty() { span.unseen { (change) } } (spans(&row.text)) }
        }
    }
}

/// Its type comes from its own bytes, so nothing that a machine sends can be drawn as SVG.
fn picture(row: &Row) -> Markup {
    let bytes = row.picture.as_deref().unwrap_or_default();
    html! {
        @if let Some(media) = reins_model::files::picture(bytes) {
            img alt=(row.plain()) src={ "data:" (media) ";base64," (data_encoding::BASE64.encode(bytes)) };
        }
    }
}

fn beneath(row: &Row) -> Markup {
    html! {
        // The row's own words say how far it has got.
        @if let Some(value) = row.progress { progress max="100" value=(value) aria-hidden="true" {} }
        @if !row.mark.is_empty() { p.flag data-key="flag" { (row.mark) } }
        @if row.kind != RowKind::Session { (chips(row)) }
        @if let Some(it) = &row.chart { (chart::chart(it)) }
    }
}

fn chips(row: &Row) -> Markup {
    let each = |chips: &[Chip]| {
        html! {
            @for chip in chips {
                span.chip.filled[chip.filled] role="img" aria-label=(chip.spoken) title=(chip.spoken) { (chip.text) }
            }
        }
    };
    html! {
        @if !row.chips.is_empty() { p.chips data-key="chips" { (each(&row.chips)) } }
        @if !row.narrow_chips.is_empty() { p.chips.narrow data-key="few" { (each(&row.narrow_chips)) } }
    }
}

/// Reins names a command in backticks.
pub(crate) fn commands(words: &str) -> Markup {
    let paired = words.matches('`').count().is_multiple_of(2);
    html! {
        @for (index, part) in words.split(|c| paired && c == '`').enumerate() {
            @if index % 2 == 1 { code { (part) } } @else { (part) }
        }
    }
}

fn spans(spans: &[Span]) -> Markup {
    html! { @for it in spans { (span(it)) } }
}

fn span(span: &Span) -> Markup {
    let mut inner = if span.code {
        html! { code { (span.text) } }
    } else {
        html! { (span.text) }
    };
    if let Some(it) = span.syntax {
        inner = html! { span class=(syntax(it)) { (inner) } };
    }
    if span.changed {
        inner = html! { mark { (inner) } };
    }
    if span.bold {
        inner = html! { strong { (inner) } };
    }
    if span.italic {
        inner = html! { em { (inner) } };
    }
    if span.struck {
        inner = html! { s { (inner) } };
    }
    match &span.link {
        Some(link) => html! { a href=(link) title=(link) target="_blank" rel="noopener noreferrer" { (inner) } },
        None => inner,
    }
}

fn table(lines: &[TableLine]) -> Markup {
    let Some((header, lines)) = lines.split_first() else { return Markup::default() };
    html! {
        // It scrolls sideways, which a keyboard can do only to what it can reach.
        div.sideways tabindex="0" role="group" aria-label="Table" {
            table {
                thead { tr { @for cell in &header.cells { th scope="col" { (spans(cell)) } } } }
                tbody { @for line in lines { tr { @for cell in &line.cells { td { (spans(cell)) } } } } }
            }
        }
    }
}

fn qr(row: &Row) -> Markup {
    let side = row.code.lines().count();
    let modules = row.code.lines().enumerate().flat_map(|(y, line)| line.match_indices('#').map(move |(x, _)| (x, y)));
    let path: String = modules.map(|(x, y)| format!("M{x} {y}h1v1h-1z")).collect();
    html! {
        svg role="img" aria-label=(row.spoken) viewBox={ "0 0 " (side) " " (side) } shape-rendering="crispEdges" {
            rect width=(side) height=(side) fill="#fff" {}
            path d=(path) fill="#000" {}
        }
    }
}

fn filled(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

fn class(kind: RowKind) -> &'static str {
    match kind {
        RowKind::Heading => "heading",
        RowKind::Item => "item",
        RowKind::Session => "session",
        RowKind::Notice => "notice",
        RowKind::Empty => "empty",
        RowKind::Post => "post",
        RowKind::Byline => "byline",
        RowKind::Paragraph => "paragraph",
        RowKind::Title => "title",
        RowKind::Quote => "quote",
        RowKind::Code => "code",
        RowKind::Table => "table",
        RowKind::Rule => "rule",
        RowKind::Step => "step",
        RowKind::Card => "card",
        RowKind::Ending => "ending",
        RowKind::Run => "run",
        RowKind::Qr => "qr",
        RowKind::Line => "line",
        RowKind::Added => "line added",
        RowKind::Removed => "line removed",
        RowKind::Picture => "picture",
    }
}

fn syntax(syntax: Syntax) -> &'static str {
    match syntax {
        Syntax::Keyword => "keyword",
        Syntax::Quoted => "quoted",
        Syntax::Comment => "comment",
        Syntax::Literal => "literal",
        Syntax::TypeName => "type",
        Syntax::Function => "function",
        Syntax::Property => "property",
    }
}
