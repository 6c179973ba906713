//! The screen that lists a session's dev servers.

use reins_model::shell::Served;
use reins_model::*;

use crate::screen::Page;
use crate::*;

/// Whether it has any process that could be one.
pub fn may_serve(session: &Session) -> bool {
    session.run.is_some() || !session.leftovers.is_empty()
}

pub(super) fn page(board: &Known, session: &Session) -> Page {
    let head = Head { subtitle: words::name(&session.handle), ..Head::titled("Preview") };
    let row = |served: &Served| {
        let link = board.shell.links.get(&(session.id, served.port)).cloned();
        let port = Span { text: format!("Port {}", served.port), link, ..Span::default() };
        let text = vec![port, Span { text: format!(" · {}", served.program), ..Span::default() }];
        // The apps draw links only in a paragraph.
        Row { text, dimmed: !board.is_live(), ..Row::new(RowKind::Paragraph, format!("port-{}", served.port), "") }
    };
    let rows = match board.shell.served.get(&session.id) {
        None => vec![Row::new(RowKind::Empty, "none", "Looking…")],
        Some(Err(reason)) => vec![Row::new(RowKind::Notice, "trouble", reason).icon(Icon::Failed)],
        Some(Ok(served)) if served.is_empty() => vec![
            Row::new(RowKind::Empty, "none", "No dev server is running")
                .detail(format!("Ask {} to start one, and it will be listed here.", head.subtitle)),
        ],
        Some(Ok(served)) => served.iter().map(row).collect(),
    };
    (head, rows)
}
