//! What can be done with a session that has no run: past a limit, out of its allowance, in a terminal, or as a branch.

use reins_model::*;
use reins_rules::Status;

use crate::screen::Page;
use crate::*;

/// What a handed-over session is asked, if the person adds nothing.
pub const HANDOVER: &str = "Carry on with this work.";

/// The start of the key of a [`next_step`].
pub(crate) const NEXT_STEP: &str = "next-";

/// What keeps a session from running, with the ways round it.
pub fn obstacle(board: &Known, session: &Session, clock: &Clock) -> Option<Row> {
    let (facts, name, thread) = (&board.facts, words::name(&session.handle), session.thread);
    let send = |label: &str, command| Action::new(label, &Act::send(board.id, command));
    let notice = |text: String| Row::new(RowKind::Notice, format!("obstacle-{}", session.id), text).icon(Icon::Paused);
    let at = |time: Time| clock.at(time + -board.skew);
    let handovers = reins_rules::successors(facts, session).into_iter().map(|agent| {
        let command = Command::Branch { session: session.id, at: None, to: Some(agent.id), text: HANDOVER.into() };
        send(&format!("Continue with @{}", agent.info.handle), command)
    });
    let mut row = match reins_rules::status(facts, session) {
        Status::HourlyLimit => {
            let anyway = |label, always| send(label, Command::RunAnyway { thread, session: session.id, always });
            let always = "Let your own posts past the hourly limit from now on, for every agent on that machine?";
            let own = facts
                .under::<Delivery>(session.id)
                .any(|it| (it.state, it.author) == (Progress::Limited, Author::Person));
            let row = notice(format!(
                "{name} has reached its hourly limit. {} post is kept.",
                if own { "Your" } else { "The" }
            ));
            let always = own.then(|| anyway("Always Run My Posts", true).confirm(always.into()));
            Row { actions: [anyway("Run anyway", false).primary()].into_iter().chain(always).collect(), ..row }
        }
        Status::AllowanceRanOut => {
            let reset = reins_rules::reset_time(facts, session);
            let wait =
                reset.map(|_| send("Continue at the reset", Command::ContinueAtReset { thread, session: session.id }));
            let row = notice(format!("{name}: {}", words::status(Status::AllowanceRanOut)));
            let row = row.detail(reset.map(|reset| format!("It resets at {}", at(reset))).unwrap_or_default());
            Row { actions: wait.into_iter().chain(handovers).collect(), ..row }
        }
        Status::Waiting => {
            let (wait, standing) = (facts.get::<Wait>(session.id), board.standing(session, clock));
            let until = wait.map(|wait| at(wait.until)).unwrap_or_default();
            let for_whom = || foot::waiting(board, session, &standing, clock).map(|row| row.plain());
            let (text, deadline) = match wait.map(|wait| &wait.on) {
                Some(Awaited::Reset) => (format!("{name} carries on at {until}, when its allowance resets"), false),
                Some(Awaited::Pace) => (format!("{name} is put off until {until} by its hourly limit"), false),
                Some(Awaited::Time) => (format!("{name} waiting until {until}"), false),
                Some(Awaited::Event { trigger, .. }) => {
                    (format!("{name} waiting for {}", reins_rules::awaited(trigger)), true)
                }
                Some(Awaited::Helpers { .. }) => {
                    (for_whom().unwrap_or(format!("{name} waiting for its helpers")), true)
                }
                None => (for_whom()?, false),
            };
            let row = notice(text).icon(Icon::Waiting).detail(if deadline {
                format!("Until {until} at the latest")
            } else {
                String::new()
            });
            let label = if wait.is_some_and(|wait| wait.on == Awaited::Pace) { "Run anyway" } else { "Carry on" };
            let actions = [send(label, Command::CarryOn { thread, session: session.id })]
                .into_iter()
                .chain(stop_action(board, session));
            foot::line(Row { actions: actions.collect(), ..row }, board, &standing, clock)
        }
        Status::HeldByTerminal | Status::OpenInTerminal => {
            let has_posts = facts.under::<Delivery>(session.id).next().is_some();
            let take = send(
                "Take over",
                Command::TakeOver { thread, session: session.id, text: (!has_posts).then(String::new) },
            );
            let take = match has_posts {
                true => take.confirm(format!("Close {name} in the terminal, and carry on here?")),
                false => take.form(
                    "Close the Terminal and Send",
                    [Field::new(FieldKind::Prose, "Message", "What should it do?")],
                ),
            };
            notice(format!("A terminal has {name}’s session")).action(take).action(branch(
                "Branch…",
                board,
                session,
                None,
            ))
        }
        _ => return None,
    };
    if let Some(command) = board.pending().find(|command| settles(command, session)) {
        (row.detail, row.actions) = (format!("{}: {}", words::command(command), board.saved()), Vec::new());
    }
    Some(Row { dimmed: !board.is_live(), ..row }.voiced())
}

/// What a session's ending leaves for the person to do, other than reply.
pub(crate) fn next_step(board: &Known, session: &Session) -> Option<Row> {
    let (thread, id, status) = (session.thread, session.id, reins_rules::status(&board.facts, session));
    let (label, command) = match status {
        Status::Blocked => ("Carry on", Command::CarryOn { thread, session: id }),
        Status::OutcomeUnknown => ("Mark as Done", Command::MarkDone { thread, session: id, seen: session.turned_at }),
        Status::Archived => ("Bring Back", Command::BringBack { thread, session: Some(id) }),
        _ => return None,
    };
    let text = format!("{}: {}", words::name(&session.handle), words::status(status));
    let row = Row::new(RowKind::Notice, format!("{NEXT_STEP}{id}"), text).icon(words::group_icon(status.group()));
    Some(match board.pending().find(|command| settles(command, session)) {
        Some(command) => row.detail(format!("{}: {}", words::command(command), board.saved())),
        None => {
            let actions =
                [Action::new(label, &Act::send(board.id, command))].into_iter().chain(stop_action(board, session));
            Row { actions: actions.collect(), dimmed: !board.is_live(), ..row }
        }
    })
}

pub(crate) fn stop_action(board: &Known, session: &Session) -> Option<Action> {
    let offered = reins_rules::can_stop(&board.facts, session) && !board.pending().any(|it| ends(it, session));
    offered.then(|| {
        Action::new("Stop", &Act::send(board.id, stop(&board.facts, session.thread, Some(session.id)))).destructive()
    })
}

/// Whether a command stops a session.
pub(crate) fn ends(command: &Command, session: &Session) -> bool {
    match *command {
        Command::Stop { thread, session: only, .. } | Command::Archive { thread, session: only, .. } => {
            thread == session.thread && only.is_none_or(|only| only == session.id)
        }
        Command::Despawn { session: id, .. } => id == session.id,
        _ => false,
    }
}

/// Whether a command changes where a session stands.
pub(crate) fn settles(command: &Command, session: &Session) -> bool {
    match *command {
        Command::RunAnyway { session: id, .. }
        | Command::ContinueAtReset { session: id, .. }
        | Command::TakeOver { session: id, .. }
        | Command::CarryOn { session: id, .. }
        | Command::MarkDone { session: id, .. }
        | Command::MarkUnread { session: id, .. }
        | Command::Label { session: id, .. } => id == session.id,
        Command::BringBack { thread, session: only } => {
            thread == session.thread && only.is_none_or(|it| it == session.id)
        }
        _ => ends(command, session),
    }
}

/// Starts a thread from a session: from the turn that ended `at` an entry, or from now.
pub(crate) fn branch(label: &str, board: &Known, session: &Session, at: Option<(Position, Option<Fork>)>) -> Action {
    let command = Command::Branch { session: session.id, at, to: None, text: String::new() };
    let field = Field::new(FieldKind::Prose, "Message", "What should the branch do? Both share the folder's files.");
    Action::new(label, &Act::send(board.id, command)).form("Branch", [field])
}

/// The sessions that were begun in a terminal in a project, and are not yet threads.
pub(crate) fn adoptable(board: &Known, project: ProjectId, clock: &Clock) -> Page {
    let (route, head) = (Route::Adopt(board.id, project), Head::titled("Adopt a Session"));
    let Some(Fetched::TerminalSessions { found }) = board.fetched.get(&route) else {
        return (head, vec![steps::unfetched(board, route)]);
    };
    let row = |found: &TerminalSession| {
        let adopt = Action::new("Adopt", &Act::send(board.id, Command::Adopt { project, found: found.clone() }));
        let row = Row::new(RowKind::Item, format!("{}-{}", found.runtime.word(), found.conversation), &found.title);
        Row { aside: clock.at(found.at), ..row.icon(Icon::Run).detail(found.runtime.name()).action(adopt) }
    };
    let mut rows: Vec<Row> = found.iter().map(row).collect();
    let none = Row::new(RowKind::Empty, "none", "No session to adopt");
    rows.extend(
        rows.is_empty()
            .then(|| none.detail("Those that you begin in a terminal, in this project's folder, are listed here.")),
    );
    (head, rows)
}
