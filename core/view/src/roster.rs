//! A board's sessions, kept sorted and counted, so that a change to one costs the same however many there are.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use reins_model::*;
use reins_rules::Group;

/// A list that sessions are on: a project's, or with none, the board's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Shelf {
    Group(Option<ProjectId>, Group),
    /// That group, and those whose archiving needs approval.
    NeedsYou(Option<ProjectId>),
    Running,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Count {
    pub(crate) sessions: usize,
    pub(crate) unread: usize,
}

#[derive(Debug, Default, PartialEq)]
pub struct Roster {
    places: BTreeMap<SessionId, Place>,
    order: BTreeSet<(Shelf, Reverse<Time>, SessionId)>,
    counts: BTreeMap<Shelf, Count>,
    /// The threads that no agent is in.
    empty: BTreeSet<(ProjectId, ThreadId)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Place {
    project: ProjectId,
    group: Group,
    turned_at: Time,
    unread: bool,
    needs_you: bool,
    running: bool,
}

impl Roster {
    pub fn of(facts: &Facts) -> Roster {
        let mut roster = Roster::default();
        facts.all::<Session>().for_each(|session| roster.place(facts, session.id));
        facts.all::<Thread>().for_each(|thread| roster.note_thread(facts, thread.id));
        roster
    }

    /// Takes a record into `facts`, and follows whatever that changes.
    pub(crate) fn absorb(&mut self, facts: &mut Facts, record: &Record) {
        let id = record.id;
        let bearing = |facts: &Facts| match record.kind.as_str() {
            Session::NAME | Wait::NAME | Promise::NAME => facts.get::<Session>(SessionId(id)).map(|it| it.thread),
            Card::NAME => facts.get::<Session>(facts.get::<Card>(CardId(id))?.session).map(|it| it.thread),
            Delivery::NAME => facts.get::<Session>(facts.get::<Delivery>(DeliveryId(id))?.session).map(|it| it.thread),
            Thread::NAME => Some(ThreadId(id)),
            _ => None,
        };
        let in_terminal = |facts: &Facts| {
            let machine = facts.get::<Machine>(MachineId(id)).filter(|_| record.kind == Machine::NAME);
            machine.map(|machine| machine.in_terminal.clone()).unwrap_or_default()
        };
        let before = (bearing(facts), in_terminal(facts));
        if let Some(thread) = before.0.and_then(|thread| facts.get::<Thread>(thread)) {
            self.empty.remove(&(thread.project, thread.id));
        }
        facts.absorb(record);
        if in_terminal(facts) != before.1 {
            return *self = Roster::of(facts);
        }
        if record.kind == Session::NAME {
            self.place(facts, SessionId(id));
        }
        if let Some(thread) = bearing(facts).or(before.0) {
            facts.under::<Session>(thread).for_each(|session| self.place(facts, session.id));
            self.note_thread(facts, thread);
        }
    }

    /// The latest first.
    pub(crate) fn on(&self, shelf: Shelf) -> impl Iterator<Item = SessionId> {
        let from = self.order.range((shelf, Reverse(Time(i64::MAX)), SessionId(0))..);
        from.take_while(move |(on, ..)| *on == shelf).map(|(.., session)| *session)
    }

    pub(crate) fn count(&self, shelf: Shelf) -> Count {
        self.counts.get(&shelf).copied().unwrap_or_default()
    }

    pub(crate) fn is_on(&self, shelf: Shelf, session: SessionId) -> bool {
        self.places.get(&session).is_some_and(|place| place.shelves().any(|on| on == shelf))
    }

    pub(crate) fn empty_threads(&self, project: ProjectId) -> impl Iterator<Item = ThreadId> {
        self.empty.range((project, ThreadId(0))..=(project, ThreadId(u64::MAX))).map(|(_, thread)| *thread)
    }

    fn place(&mut self, facts: &Facts, id: SessionId) {
        let new = facts.get::<Session>(id).map(|session| Place {
            project: facts.get::<Thread>(session.thread).map(|thread| thread.project).unwrap_or_default(),
            group: reins_rules::status(facts, session).group(),
            turned_at: session.turned_at,
            unread: session.unread,
            needs_you: reins_rules::needs_you(facts, session),
            running: session.run.is_some(),
        });
        if self.places.get(&id) == new.as_ref() {
            return;
        }
        for (old, shelf) in self.places.remove(&id).into_iter().flat_map(|old| old.shelves().map(move |it| (old, it))) {
            self.order.remove(&(shelf, Reverse(old.turned_at), id));
            let Count { sessions, unread } = self.counts.remove(&shelf).unwrap_or_default();
            let left = Count { sessions: sessions - 1, unread: unread - usize::from(old.unread) };
            self.counts.extend((left.sessions > 0).then_some((shelf, left)));
        }
        let Some(new) = new else { return };
        for shelf in new.shelves() {
            self.order.insert((shelf, Reverse(new.turned_at), id));
            let count = self.counts.entry(shelf).or_default();
            (count.sessions, count.unread) = (count.sessions + 1, count.unread + usize::from(new.unread));
        }
        self.places.insert(id, new);
    }

    fn note_thread(&mut self, facts: &Facts, id: ThreadId) {
        let Some(thread) = facts.get::<Thread>(id) else { return };
        match facts.under::<Session>(id).next() {
            None => self.empty.insert((thread.project, id)),
            Some(_) => self.empty.remove(&(thread.project, id)),
        };
    }
}

impl Place {
    fn shelves(self) -> impl Iterator<Item = Shelf> {
        let within = move |project| {
            [Some(Shelf::Group(project, self.group)), self.needs_you.then_some(Shelf::NeedsYou(project))]
        };
        [None, Some(self.project)].into_iter().flat_map(within).flatten().chain(self.running.then_some(Shelf::Running))
    }
}
