//! Several agents at once, each named by its handle.

use super::*;

/// Something that is done to a table.
pub(super) type Deed = fn(&mut Table);

pub(super) const MINUTE: i64 = 60_000;
pub(super) const HOUR: i64 = 60 * MINUTE;

impl Table {
    /// Fixer is at work, on a machine with this limit and more agents: the built-in `claude` and `codex`.
    pub(super) fn team(per_hour: u32) -> Table {
        let mut table = Table::new();
        table.apply(presence(&table.facts, MACHINE, true, table.now));
        table.offer(|inventory| inventory.limits.per_hour = per_hour);
        table.start("@fixer go");
        assert_eq!(table.woken(), ["fixer"]);
        table
    }

    pub(super) fn offer(&mut self, change: impl FnOnce(&mut Inventory)) {
        let agent = |(handle, runtime): (&str, Runtime)| AgentInfo {
            handle: handle.into(),
            runtime,
            built_in: handle == runtime.word(),
            ..AgentInfo::default()
        };
        let agents = [
            ("fixer", Runtime::Claude),
            ("scout", Runtime::Codex),
            ("claude", Runtime::Claude),
            ("codex", Runtime::Codex),
        ];
        let projects = vec![ProjectInfo { path: "/shop".into(), repository: true, ..ProjectInfo::default() }];
        let mut inventory = Inventory { projects, agents: agents.map(agent).into(), ..Inventory::default() };
        change(&mut inventory);
        self.event(Event::Inventory { inventory });
    }

    /// The one in `THREAD`, if there are several.
    pub(super) fn of(&self, handle: &str) -> Session {
        let named = self.facts.all::<Session>().filter(|session| session.handle == handle);
        named.min_by_key(|session| session.thread != THREAD).unwrap().clone()
    }

    pub(super) fn status_of(&self, handle: &str) -> Status {
        status(&self.facts, &self.of(handle))
    }

    /// The node carries out every order, and each runtime reads what it is sent. Returns that, by handle.
    pub(super) fn work(&mut self) -> Vec<(String, Vec<String>)> {
        let mut sent = Vec::new();
        while !self.orders.is_empty() {
            for task in self.take() {
                let (session, posts) = match task {
                    Task::Start { session, run, wake } => {
                        let (conversation, folder) = ("c1".into(), "/shop".into());
                        let report = Report::Began { run, conversation, steering: Steering::Live, folder };
                        self.event(Event::Session { session, report });
                        (session, wake.posts)
                    }
                    Task::Steer { session, posts, .. } => (session, posts),
                    _ => continue,
                };
                let report = Report::Read { posts: posts.iter().filter_map(|post| post.id).collect() };
                self.event(Event::Session { session, report });
                let handle = self.facts.get::<Session>(session).unwrap().handle.clone();
                sent.push((handle, posts.into_iter().map(|post| post.text).collect()));
            }
        }
        sent
    }

    pub(super) fn woken(&mut self) -> Vec<String> {
        let mut handles: Vec<String> = self.work().into_iter().map(|(handle, _)| handle).collect();
        handles.sort();
        handles
    }

    pub(super) fn says(&mut self, handle: &str, report: Report) {
        self.event(Event::Session { session: self.of(handle).id, report });
    }

    pub(super) fn call_as(&mut self, session: &Session, what: Call) -> Result<String, Refusal> {
        let run = session.run.as_ref().map(|run| run.id).unwrap_or_default();
        let (decision, said) = call(&self.facts, caller(&self.facts, MACHINE, session.id, run)?, what, self.now)?;
        self.apply(decision);
        Ok(said)
    }

    pub(super) fn call(&mut self, handle: &str, what: Call) -> Result<String, Refusal> {
        self.call_as(&self.of(handle), what)
    }

    pub(super) fn tells(&mut self, handle: &str, text: &str) -> String {
        self.call(handle, message(text, None, &[])).unwrap()
    }

    pub(super) fn spawns(&mut self, parent: &str, handle: &str) {
        self.call(parent, spawn(handle, |_| {})).unwrap();
        assert_eq!(self.woken(), [handle]);
    }

    pub(super) fn waits(&mut self, handle: &str, on: Wish, ms: i64) -> String {
        self.call(handle, Call::Wait { on: Some(on), ms }).unwrap()
    }

    pub(super) fn ends(&mut self, handle: &str, ending: Ending) {
        self.says(handle, Report::Text { text: format!("{handle} replies") });
        self.says(handle, Report::Ended { run: self.of(handle).run.unwrap().id, ending });
    }

    pub(super) fn finishes(&mut self, handle: &str, outcome: Outcome) {
        self.ends(handle, Ending::Reported { outcome, summary: format!("{handle} sums up") });
    }

    /// Lets time pass, with a tick whenever one is due.
    pub(super) fn pass(&mut self, ms: i64) {
        let end = self.now + ms;
        while let Some(due) = next_tick(&self.facts).filter(|due| *due <= end) {
            self.now = self.now.max(due);
            let ticked = self.now;
            self.apply(tick(&self.facts, self.now));
            assert!(next_tick(&self.facts).is_none_or(|next| next > ticked), "the timer would spin");
        }
        self.now = self.now.max(end);
    }

    pub(super) fn notes(&self) -> Vec<Note> {
        self.entries
            .iter()
            .filter_map(|it| if let Body::Note { note } = &it.body { Some(note.clone()) } else { None })
            .collect()
    }
}

pub(super) fn message(text: &str, expect_ms: Option<i64>, waiting_on: &[&str]) -> Call {
    let waiting_on = waiting_on.iter().map(|handle| (*handle).to_owned()).collect();
    Call::Post { to: Destination::Here, text: text.into(), expect_ms, waiting_on }
}

pub(super) fn spawn(handle: &str, change: impl FnOnce(&mut Spawn)) -> Call {
    let mut spawn = Spawn { handle: handle.into(), task: format!("the task of {handle}"), ..Spawn::default() };
    change(&mut spawn);
    Call::Spawn { spawn }
}

pub(super) fn all_helpers() -> Wish {
    Wish::Helpers { handles: Vec::new() }
}

pub(super) fn event(name: &str) -> Wish {
    Wish::Event { trigger: Trigger::Emit { name: name.into() }, dir: String::new(), seen: None }
}

#[track_caller]
pub(super) fn assert_refused<T: std::fmt::Debug>(result: Result<T, Refusal>, words: &str) {
    let refusal = result.unwrap_err();
    assert!(refusal.0.contains(words), "{refusal}");
}
