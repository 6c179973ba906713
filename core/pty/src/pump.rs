//! A terminal's own thread, which moves bytes both ways and publishes the screen.

use std::io;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::time::{Duration, Instant};

use alacritty_terminal::term::TermMode;
use pty_process::blocking::Pty;
use reins_grid::{Exit, Input, Output, Screen};
use rustix::termios::{self, LocalModes, QueueSelector, SpecialCodeIndex};
use tokio::io::Interest;
use tokio::io::unix::AsyncFd;
use tokio::sync::{mpsc, watch};

use crate::emulator::Emulator;
use crate::encode;
use crate::launch::{self, Started};
use crate::processes::Processes;
use crate::queue::{Kind, Queue};
use crate::viewer::Request;

pub(crate) struct Ends {
    pub(crate) requests: mpsc::Receiver<Request>,
    pub(crate) closing: watch::Receiver<bool>,
    pub(crate) screen: watch::Sender<Arc<Screen>>,
}

struct Pump<'a> {
    ends: &'a mut Ends,
    emulator: Emulator,
    /// Gone once the program has exited.
    line: Option<Line>,
    queue: Queue,
    /// Bytes written since the kernel's input was last emptied.
    written: usize,
    exit: Option<Exit>,
    changed: bool,
    next_frame: Instant,
}

struct Line {
    master: AsyncFd<Pty>,
    slave: OwnedFd,
}

/// The least time between screens, unless input came between them.
const FRAME: Duration = Duration::from_millis(8);
const SLICE: usize = 4096;
/// More than a kernel holds of a program's last output, yet a bound on a flood that outlives the program.
const LAST_SLICES: usize = 256;
const QUEUE_BYTES: usize = 1 << 20;
/// Room past that for keys that interrupt.
const RESERVE: usize = 4096;
/// Less input than this cannot have filled any kernel's buffer.
const HARMLESS: usize = 256;

/// Returns when the terminal has been closed and its processes have gone.
pub(crate) fn run(started: Started, emulator: Emulator, mut ends: Ends) {
    let Started { master, slave, mut processes } = started;
    let served = tokio::runtime::Builder::new_current_thread().enable_all().build().and_then(|runtime| {
        runtime.block_on(async {
            #[allow(
                deprecated,
                reason = "unsound only for a type that does not own its file, and its successor is unsafe"
            )]
            let line = Some(Line { master: AsyncFd::new(master)?, slave });
            let (queue, next_frame) = (Queue::default(), Instant::now());
            let pump =
                Pump { ends: &mut ends, emulator, line, queue, written: 0, exit: None, changed: false, next_frame };
            pump.serve(&mut processes).await
        })
    });
    ends.requests.close();
    drop(processes);
    let exit = if served.is_ok() { Exit::Closed } else { Exit::Unknown };
    ends.screen.send_modify(|screen| _ = Arc::make_mut(screen).exit.get_or_insert(exit));
}

impl Pump<'_> {
    async fn serve(mut self, processes: &mut Processes) -> io::Result<()> {
        let mut exit = processes.exit()?;
        let mut buffer = [0; SLICE];
        loop {
            let read = |master: &Pty| Ok(rustix::io::read(master, &mut buffer)?);
            let write = |master: &Pty| Ok(rustix::io::write(master, self.queue.front())?);
            tokio::select! {
                _ = self.ends.closing.changed() => break,
                Some(request) = self.ends.requests.recv() => self.handle(request),
                exit = &mut exit, if self.exit.is_none() => {
                    processes.find();
                    self.finish(exit.unwrap_or(Exit::Unknown));
                }
                () = at(self.emulator.sync_deadline()) => {
                    let answers = self.emulator.end_sync();
                    self.answer(&answers);
                }
                () = at(self.changed.then_some(self.next_frame)) => {}
                written = when(&self.line, Interest::WRITABLE, write), if self.queue.len() > 0 => self.wrote(written),
                read = when(&self.line, Interest::READABLE, read) => match read {
                    Ok(count @ 1..) => {
                        let answers = self.emulator.feed(&buffer[..count]);
                        self.answer(&answers);
                    }
                    Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                    _ => self.line = None,
                },
            }
            if self.changed && Instant::now() >= self.next_frame {
                self.publish();
            }
            // In a flood nothing above waits, so timers and writability would go unnoticed.
            tokio::task::yield_now().await;
        }
        processes.find();
        self.publish();
        Ok(())
    }

    fn handle(&mut self, Request { input, replies }: Request) {
        let mode = self.emulator.mode();
        let refusal = input.refusal();
        let taken = match input {
            _ if refusal.is_some() => false,
            Input::Text { text } => self.keys(text.as_bytes()),
            Input::Key { key, modifiers } => self.keys(&encode::key(key, modifiers, mode)),
            Input::Paste { text } => self.paste(&encode::paste(&text), mode.contains(TermMode::BRACKETED_PASTE)),
            Input::Wheel { lines, row, column } => self.keys(&encode::wheel(lines, row, column, mode)),
            Input::Click { row, column } => self.keys(&encode::click(row, column, mode)),
            Input::Resize { size } => {
                self.emulator.resize(size);
                self.changed = true;
                if let Some(line) = &self.line {
                    launch::resize(line.master.get_ref(), self.emulator.size()).ok();
                }
                return;
            }
            Input::Theme { theme } => return self.emulator.theme = theme,
            Input::Scrollback { first, count } => {
                replies.page.send_replace(Output::Page(self.emulator.page(first, count)));
                return;
            }
            Input::Close | Input::Unknown => return,
        };
        if !taken {
            let why =
                if self.line.is_some() { "The program is not reading its input" } else { "The program has exited" };
            replies.refusal.send_replace(Output::Refused { reason: refusal.unwrap_or_else(|| why.into()) });
        }
        // The echo is not kept waiting for a frame.
        if !self.changed {
            self.next_frame = Instant::now();
        }
    }

    fn keys(&mut self, bytes: &[u8]) -> bool {
        let urgent = matches!(bytes, &[byte] if self.clear_way_for(byte));
        let fits = self.has_room(bytes.len(), if urgent { QUEUE_BYTES + RESERVE } else { QUEUE_BYTES });
        if fits {
            self.queue.push(Kind::Keys, bytes);
            self.write();
        }
        fits
    }

    fn paste(&mut self, bytes: &[u8], bracketed: bool) -> bool {
        let (start, end) = if bracketed { (encode::PASTE_START, encode::PASTE_END) } else { ("", "") };
        let fits = self.has_room(start.len() + bytes.len() + end.len(), QUEUE_BYTES);
        if fits {
            self.queue.push(Kind::Keys, start.as_bytes());
            self.queue.push(Kind::Pasted, bytes);
            self.queue.push(Kind::Keys, end.as_bytes());
            self.write();
        }
        fits
    }

    fn has_room(&self, bytes: usize, limit: usize) -> bool {
        self.line.is_some() && self.queue.len() + bytes <= limit
    }

    /// If `byte` interrupts, drops the input that it would wait behind, and says so.
    fn clear_way_for(&mut self, byte: u8) -> bool {
        let Some(line) = self.line.as_ref().filter(|_| (1..0x20).contains(&byte)) else { return false };
        let signals = termios::tcgetattr(&line.slave).is_ok_and(|settings| {
            let keys = [SpecialCodeIndex::VINTR, SpecialCodeIndex::VQUIT, SpecialCodeIndex::VSUSP];
            settings.local_modes.contains(LocalModes::ISIG) && keys.iter().any(|&it| settings.special_codes[it] == byte)
        });
        if signals {
            // The kernel drops unread input on such a key too, but never sees the key while its buffer is full.
            if self.written > HARMLESS {
                termios::tcflush(&line.slave, QueueSelector::IFlush).ok();
                self.written = 0;
                self.queue = Queue::default();
            }
        } else if byte == 0x03 {
            self.queue.abandon_pastes();
        }
        signals || byte == 0x03
    }

    fn answer(&mut self, answers: &[u8]) {
        self.changed = true;
        if self.has_room(answers.len(), QUEUE_BYTES) {
            self.queue.push(Kind::Keys, answers);
        }
    }

    fn write(&mut self) {
        while let Some(line) = self.line.as_ref().filter(|_| self.queue.len() > 0) {
            let Ok(written @ 1..) = rustix::io::write(&line.master, self.queue.front()) else { break };
            self.wrote(Ok(written));
        }
    }

    fn wrote(&mut self, written: io::Result<usize>) {
        match written {
            Ok(written) => {
                self.queue.advance(written);
                self.written = self.written.saturating_add(written);
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(_) => self.queue = Queue::default(),
        }
    }

    fn finish(&mut self, exit: Exit) {
        if let Some(line) = self.line.take() {
            let mut buffer = [0; SLICE];
            for _ in 0..LAST_SLICES {
                let Ok(count @ 1..) = rustix::io::read(&line.master, &mut buffer) else { break };
                self.emulator.feed(&buffer[..count]);
            }
        }
        self.emulator.end_sync();
        self.queue = Queue::default();
        self.exit = Some(exit);
        self.publish();
    }

    fn publish(&mut self) {
        let began = Instant::now();
        self.ends.screen.send_replace(Arc::new(Screen { exit: self.exit, ..self.emulator.screen() }));
        self.changed = false;
        // Copying a huge screen must not take most of the time that parsing needs.
        self.next_frame = began + FRAME.max(4 * began.elapsed());
    }
}

async fn at(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) => tokio::time::sleep_until(deadline.into()).await,
        None => std::future::pending().await,
    }
}

async fn when(line: &Option<Line>, ready: Interest, act: impl FnMut(&Pty) -> io::Result<usize>) -> io::Result<usize> {
    match line {
        Some(line) => line.master.async_io(ready, act).await,
        None => std::future::pending().await,
    }
}
