//! A project's workflows, and the screen on which one is read and approved.

use reins_model::*;

use crate::screen::Page;
use crate::*;

pub fn workflow_state(workflow: &Workflow) -> &'static str {
    match &workflow.approved {
        _ if workflow.info.problem.is_some() => "Cannot run",
        _ if workflow.is_on() => "Approved",
        Some(_) => "Changed: needs approval",
        None => "Needs approval",
    }
}

/// "When the branch main moves".
pub fn trigger(trigger: &Trigger) -> String {
    match trigger {
        Trigger::Schedule { text } => format!("On the schedule {text}"),
        Trigger::Branch { name } => format!("When the branch {name} moves"),
        Trigger::Checks { pull } => format!("When the checks of pull request {pull} pass"),
        Trigger::Emit { name } => format!("When {name} is emitted"),
        Trigger::Unknown => words::NEWER.into(),
    }
}

pub fn workflow_row(board: &Known, workflow: &Workflow, clock: &Clock) -> Row {
    let (id, info) = (workflow.id, &workflow.info);
    let send = |label, command| Action::new(label, &Act::send(board.id, command));
    let next =
        info.next.filter(|_| workflow.is_on()).map(|next| format!("next {}", clock.at(next))).unwrap_or_default();
    let what =
        words::dotted([&*info.trigger.as_ref().map(trigger).unwrap_or_default(), &format!("@{}", info.agent), &next]);
    let waits = workflow.due.as_ref().map(|_| "It is due, and waits for its machine.".to_owned());
    let lines = [info.problem.clone().or(Some(what)), waits, workflow.missed.clone()];
    let row = Row::new(RowKind::Item, format!("workflow-{id}"), &info.name).icon(Icon::Workflow);
    let mut row =
        row.detail(lines.into_iter().flatten().collect::<Vec<_>>().join("\n")).opens(Route::Workflow(board.id, id));
    if workflow.is_on() {
        row.menu.push(send("Run Now", Command::RunWorkflow { workflow: id }));
        row.menu.push(send("Turn Off", Command::ApproveWorkflow { workflow: id, digest: None }));
    }
    let attention = workflow.approved.is_some() && !workflow.is_on();
    Row {
        status: workflow_state(workflow).into(),
        attention,
        dimmed: !board.is_live(),
        reference: id.to_string(),
        ..row
    }
}

pub(crate) fn rows(board: &Known, project: ProjectId, clock: &Clock) -> Vec<Row> {
    let mut workflows: Vec<&Workflow> = board.facts.under(project).collect();
    workflows.sort_by_key(|workflow| &workflow.info.name);
    let heading = workflows.first().map(|_| Row::new(RowKind::Heading, "workflows", "Workflows"));
    heading.into_iter().chain(workflows.into_iter().map(|workflow| workflow_row(board, workflow, clock))).collect()
}

/// Approve is offered only beside the whole of the file that it approves.
pub(crate) fn review(board: &Known, id: WorkflowId, clock: &Clock) -> Option<Page> {
    let (workflow, route) = (board.facts.get::<Workflow>(id)?, Route::Workflow(board.id, id));
    let mut row = Row { open: None, ..workflow_row(board, workflow, clock) };
    row.actions = std::mem::take(&mut row.menu);
    let text = match board.fetched.get(&route) {
        Some(Fetched::Workflow { file }) if file.digest != workflow.info.digest => {
            let again = Action::new("Read It Again", &Act::Refetch { route });
            Row::new(RowKind::Empty, "stale", "The file has changed").action(again)
        }
        Some(Fetched::Workflow { file }) => {
            let approve = Command::ApproveWorkflow { workflow: id, digest: Some(file.digest.clone()) };
            if board.pending().any(|command| *command == approve) {
                row.detail = format!("Approve: {}", board.saved());
            } else if !workflow.is_on() && workflow.info.problem.is_none() {
                row.actions.push(Action::new("Approve", &Act::send(board.id, approve)).primary());
            }
            Row { code: words::visible(&file.text).into_owned(), ..Row::new(RowKind::Code, "file", "") }
        }
        _ => steps::unfetched(board, route),
    };
    Some((Head::titled("Workflow"), vec![row, text]))
}
