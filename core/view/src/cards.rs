//! A card's row, in its thread and in lists.

use reins_model::*;

use crate::*;

pub(crate) fn key(card: CardId) -> String {
    format!("card-{card}")
}

/// `whole` is where the request can be read in full.
pub(crate) fn in_thread(
    board: &Known,
    id: CardId,
    handle: &str,
    request: &Request,
    verdict: Option<&Verdict>,
    whole: Route,
) -> Row {
    if verdict.is_none() && board.facts.get::<Card>(id).is_some() {
        return open(board, id, handle, request, true);
    }
    let mut row = card(id, handle, request)
        .icon(Icon::Info)
        .detail(words::verdict(request, verdict.unwrap_or(&Verdict::Withdrawn)));
    if row.code.len() > limits::CARD_PREVIEW_BYTES {
        row.code = limits::clip(&row.code, limits::CARD_PREVIEW_BYTES);
        row.actions.push(Action::opens("Show All", whole));
    }
    row
}

/// The open cards of a session. One that did not fit whole cannot be allowed from a list.
pub(crate) fn in_list(board: &Known, session: &Session) -> Vec<Row> {
    let mut cards: Vec<&Card> = board.facts.under(session.id).collect();
    cards.sort_by_key(|card| card.position);
    let row = |card: &Card| {
        let mut row = open(board, card.id, &session.handle, &card.request, !card.abridged);
        if card.abridged {
            row.actions.insert(0, Action::opens("Review", Route::Thread(board.id, session.thread)).primary());
        }
        row
    };
    cards.into_iter().map(row).collect()
}

pub(crate) fn approve(board: &Known, card: CardId) -> Action {
    Action::new("Approve", &Act::send(board.id, Command::AnswerCard { card, answer: Answer::Allow })).primary()
}

fn open(board: &Known, id: CardId, handle: &str, request: &Request, whole: bool) -> Row {
    let mut row = Row { reference: id.to_string(), ..card(id, handle, request).icon(Icon::NeedsYou) };
    let saved = board.pending().find_map(|command| match command {
        Command::AnswerCard { card, answer } if *card == id => Some(answer),
        _ => None,
    });
    if let Some(given) = saved {
        return row.detail(format!("{} · {}", words::answer(request, given), board.saved()));
    }
    let send = |label: &str, answer| Action::new(label, &Act::send(board.id, Command::AnswerCard { card: id, answer }));
    let words = |text: &str| Answer::Text { text: text.to_owned() };
    match request {
        Request::Permission { always, .. } => {
            if whole {
                row.actions.push(send("Allow", Answer::Allow).primary());
                let always = always.as_ref().map(|what| format!("Allow this without asking again?\n{what}"));
                row.actions.extend(always.map(|question| send("Always Allow", Answer::Always).confirm(question)));
            }
            row.actions.push(send("Deny", Answer::Deny));
            let session = board.facts.get::<Card>(id).and_then(|card| board.facts.get::<Session>(card.session));
            if session
                .and_then(|it| board.facts.get::<Agent>(it.agent()))
                .is_none_or(|it| it.info.runtime.takes_reasons())
            {
                let reason = Field::new(FieldKind::Prose, "Reason", "What it should do instead");
                row.actions.push(send("Deny with a Reason…", words("")).form("Deny", [reason]));
            }
        }
        Request::Question { options, .. } => {
            row.actions.extend(options.iter().map(|option| send(option, words(option))));
            row.actions.push(send("Answer…", words("")).form("Answer", [Field::new(FieldKind::Prose, "Answer", "")]));
        }
        Request::Archive { said } => {
            row = row.detail(said).action(approve(board, id)).action(send("Keep Session", Answer::Deny));
        }
        Request::Unknown => row.actions.push(send("Deny", Answer::Deny)),
    }
    Row { attention: true, dimmed: !board.is_live(), ..row }
}

fn card(id: CardId, handle: &str, request: &Request) -> Row {
    let code = match request {
        Request::Permission { detail, .. } => words::visible(detail.trim_end()).into_owned(),
        _ => String::new(),
    };
    Row { code, ..Row::new(RowKind::Card, key(id), words::request(handle, request)) }
}
