//! Events: what each node is to look out for, and the waits and workflows that an event sets off.

use reins_model::*;

use crate::draft::Draft;
use crate::{waits, workflows};

/// The names whose latest emitting is remembered.
const REMEMBERED: usize = 256;

/// All that a machine's node is to look out for.
pub fn watches(facts: &Facts, machine: MachineId) -> Vec<Watch> {
    let waits = facts.all::<Wait>().filter_map(|wait| match &wait.on {
        Awaited::Event { trigger, dir, seen } if facts.get::<Session>(wait.id)?.machine == machine => {
            Some(Watch { id: WatchId(wait.id.0), dir: dir.clone(), trigger: trigger.clone(), seen: seen.clone() })
        }
        _ => None,
    });
    let workflows = facts.under::<Project>(machine).flat_map(|project| {
        facts.under::<Workflow>(project.id).filter(|workflow| workflow.is_on()).filter_map(|workflow| {
            let (dir, seen) = (project.info.path.clone(), workflow.seen.clone());
            Some(Watch { id: WatchId(workflow.id.0), dir, trigger: workflow.info.trigger.clone()?, seen })
        })
    });
    waits.chain(workflows).filter(|watch| !matches!(watch.trigger, Trigger::Emit { .. })).collect()
}

/// When an event that reaches a machine was last emitted.
pub(crate) fn last(facts: &Facts, machine: MachineId, name: &str) -> Option<Time> {
    [None, Some(machine)].into_iter().filter_map(|from| Some(facts.get::<Signal>(id(from, name))?.at)).max()
}

pub(crate) fn saw(draft: &mut Draft, machine: MachineId, watch: WatchId, sight: &Sight) {
    let (session, text) = (SessionId(watch.0), limits::clip(&sight.text, limits::SUMMARY_BYTES));
    let is_own = draft.get::<Session>(session).is_some_and(|session| session.machine == machine);
    match draft.get::<Wait>(session).filter(|_| is_own).map(|wait| wait.on) {
        Some(Awaited::Event { trigger: Trigger::Emit { .. }, .. }) => {}
        Some(Awaited::Event { seen, .. })
            if sight.state != SightState::NotYet && seen.as_ref() != Some(&sight.value) =>
        {
            waits::end(draft, session, &text);
        }
        Some(_) => {}
        None => workflows::saw(draft, machine, WorkflowId(watch.0), sight, &text),
    }
}

/// An event that was emitted `at` some time. One `from` a machine reaches only that machine's waits and workflows.
pub(crate) fn emit(draft: &mut Draft, from: Option<MachineId>, typed: &str, at: Time) -> Result<(), Refusal> {
    let (facts, name, at) = (draft.facts, event_name(typed).map_err(Refusal)?, at.min(draft.now));
    let reaches = |machine: Option<MachineId>| from.is_none() || from == machine;
    let is_it = |trigger: &Trigger| matches!(trigger, Trigger::Emit { name: wanted } if *wanted == name);
    let why = format!("The event {name} was emitted.");
    for wait in facts.all::<Wait>().filter(|wait| wait.since <= at) {
        let waits = matches!(&wait.on, Awaited::Event { trigger, .. } if is_it(trigger));
        if waits && reaches(facts.get::<Session>(wait.id).map(|session| session.machine)) {
            waits::end(draft, wait.id, &why);
        }
    }
    for workflow in facts.all::<Workflow>().filter(|it| it.is_on() && it.info.trigger.as_ref().is_some_and(is_it)) {
        if reaches(facts.get::<Project>(workflow.project).map(|project| project.machine)) {
            workflows::set_off(draft, workflow.clone(), &why);
        }
    }
    if let Some(oldest) =
        facts.all::<Signal>().min_by_key(|it| it.at).filter(|_| facts.all::<Signal>().count() >= REMEMBERED)
    {
        draft.remove::<Signal>(oldest.id);
    }
    draft.put(Signal { id: id(from, &name), at });
    Ok(())
}

fn id(from: Option<MachineId>, name: &str) -> WatchId {
    WatchId(derive_id(from.unwrap_or_default().0, name.as_bytes()))
}
