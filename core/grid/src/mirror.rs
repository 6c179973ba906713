//! A device's copy of a terminal: its screen, and the scrollback that has been fetched.
//!
//! Lines are numbered straight through scrollback and screen, so a view that holds a number stays put as output comes.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::{DrawnLine, Input, Line, Output, Run, Screen, Theme, limits};

#[derive(Clone, Debug, Default)]
pub struct Mirror {
    screen: Screen,
    fetched: BTreeMap<u64, Line>,
}

impl Mirror {
    pub fn apply(&mut self, output: &Output) {
        match output {
            Output::Update(update) => {
                if update.reset {
                    self.fetched.clear();
                }
                self.screen.apply(update);
                self.fetched = self.fetched.split_off(&self.screen.history.first);
            }
            Output::Page(page) => {
                let first = self.screen.history.first;
                let kept = first..first.saturating_add(limits::SCROLLBACK_LINES.into());
                for (number, runs) in (page.first..u64::MAX).zip(&page.lines).filter(|(it, _)| kept.contains(it)) {
                    self.fetched.insert(number, Line::of(runs.iter().flat_map(Run::cells), limits::COLUMNS));
                }
                while self.fetched.len() > limits::SCROLLBACK_LINES.into() {
                    self.fetched.pop_last();
                }
            }
            Output::Refused { .. } | Output::Unknown => {}
        }
    }

    pub fn screen(&self) -> &Screen {
        &self.screen
    }

    /// Every line that can be scrolled to.
    pub fn extent(&self) -> Range<u64> {
        self.screen.history.first..self.screen.history.end().saturating_add(self.screen.size.rows.into())
    }

    /// What a view of `rows` shows when it is not scrolled back. If the screen is taller, as it is while a keyboard
    /// comes up, this has the cursor's line.
    pub fn live(&self, rows: u16) -> Range<u64> {
        let rows = rows.clamp(1, self.screen.size.rows);
        let top = self.screen.history.end().saturating_add((self.screen.cursor.row + 1).saturating_sub(rows).into());
        top..top.saturating_add(rows.into())
    }

    /// Nothing for scrollback that has not been fetched.
    pub fn line(&self, number: u64) -> Option<&Line> {
        match number.checked_sub(self.screen.history.end()) {
            Some(row) => self.screen.lines.get(usize::try_from(row).ok()?),
            None => self.fetched.get(&number),
        }
    }

    /// Lines that have not been fetched are blank.
    pub fn draw(&self, lines: Range<u64>, theme: Theme) -> Vec<DrawnLine> {
        let (cursor, extent, blank) = (self.screen.cursor, self.extent(), Line::default());
        let shown = !cursor.hidden && self.screen.exit.is_none();
        let at = self.screen.history.end().saturating_add(cursor.row.into());
        let draw = |number| {
            let cursor = (shown && number == at).then_some(cursor.column);
            DrawnLine::new(number, self.line(number).unwrap_or(&blank), cursor, theme)
        };
        (lines.start.max(extent.start)..lines.end.min(extent.end)).map(draw).collect()
    }

    /// The request to send if some of `lines` have not been fetched. It reaches ahead, towards older lines.
    pub fn request(&self, lines: Range<u64>) -> Option<Input> {
        let history = self.screen.history;
        let end = lines.end.min(history.end());
        let missing = |number: &u64| !self.fetched.contains_key(number);
        let needed = (lines.start.max(history.first)..end).find(missing)?;
        let first =
            (history.first..=needed).rev().take(usize::from(limits::PAGE_LINES / 2)).take_while(missing).last()?;
        Some(Input::Scrollback { first, count: (end - first).min(limits::PAGE_LINES.into()) as u16 })
    }
}
