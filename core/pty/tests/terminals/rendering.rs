//! The same program, given the same keys here and in tmux, shows the same text, styles and cursor.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use reins_grid::{Colour, Input, Key, Screen, Size, Style};

use crate::rig::{Device, Node, PATIENCE, ctrl, environment, paste, text};

#[tokio::test]
#[ignore = "needs vim and tmux: tests/run terminal"]
async fn vim_looks_as_it_does_in_tmux() {
    let settings = "set number ruler laststatus=2 background=dark t_Co=256 ttimeoutlen=20 | syntax on";
    let mut both = Both::run(&format!("vim -u NONE -i NONE -N -n -c '{settings}' sample.c"));
    both.agree_on("item_001").await;
    both.press(Key::PageDown, "NPage").await;
    both.agree_on("item_040").await;
    for _ in 0..3 {
        both.press(ctrl('e'), "C-e").await;
    }
    both.press(Key::Down, "Down").await;
    both.write("ccchar *s = \"日本語 e\u{301}\";").await;
    both.agree_on("日本語").await;
    both.paste("\nint pasted;\n\tint tabbed;").await;
    both.agree_on("tabbed").await;
    both.press(Key::Escape, "Escape").await;
    both.write(":vsplit | set hlsearch termguicolors | hi Search guibg=#123456 guifg=#fedcba\r/item_15\r").await;
    both.agree_on("item_150").await;
    let has_rgb = |screen: &Screen| {
        screen.lines.iter().flat_map(|it| it.runs()).any(|it| it.style.background == Colour::Rgb(0x12, 0x34, 0x56))
    };
    assert!(has_rgb(both.device.screen()));
    both.write(":set statusline=%{&columns}wide\r").await;
    both.agree_on("80wide").await;
    both.resize(Size { rows: 30, columns: 101 }).await;
    both.agree_on("101wide").await;
    both.write(":only\rG").await;
    both.agree_on("item_200").await;
    // tmux 3.3 spills the alternate screen onto the main one if it is left at another size.
    both.resize(Size::default()).await;
    both.agree_on("80wide").await;
    both.write(":qa!\r").await;
    both.agree_on("before\nafter").await;
}

#[tokio::test]
#[ignore = "needs less and tmux: tests/run terminal"]
async fn less_looks_as_it_does_in_tmux() {
    let mut both = Both::run("less -R coloured");
    both.agree_on("row 001").await;
    both.write(" ").await;
    both.agree_on("row 030").await;
    both.write("/row 120\r").await;
    both.agree_on("row 125").await;
    both.press(Key::Up, "Up").await;
    both.press(Key::Up, "Up").await;
    both.agree_on("row 119").await;
    both.write("G").await;
    both.agree_on("(END)").await;
    both.write("q").await;
    both.agree_on("before\nafter").await;
}

#[tokio::test]
#[ignore = "needs tmux: tests/run terminal"]
async fn tmux_looks_as_it_does_in_tmux() {
    let mut both = Both::run("tmux -S inner -f inner.conf new-session");
    both.agree_on("prompt>").await;
    both.write("tail -n 40 coloured\r").await;
    both.agree_on("row 200").await;
    both.press(ctrl('b'), "C-b").await;
    both.write("%").await;
    both.agree_on("│prompt>").await;
    both.write("seq 1000 1100\r").await;
    both.agree_on("│1100").await;
    both.press(ctrl('b'), "C-b").await;
    both.write("c").await;
    both.agree_on("1:window*").await;
    both.resize(Size { rows: 20, columns: 60 }).await;
    both.agree_on("60wide").await;
    both.write("head -n 9 coloured\r").await;
    both.agree_on("row 009").await;
}

const INNER: &str = "set -g default-command \"PS1='prompt> ' exec sh\"
set -g status-right '#{window_width}wide'
set -g window-status-format '#I:window#F'
set -g window-status-current-format '#I:window#F'
set -g assume-paste-time 0
set -g exit-unattached on
";

struct Both {
    device: Device,
    ours: Node,
    theirs: Node,
}

/// Each row's text, the style of each character that is not a space, and the cursor.
#[derive(Debug, PartialEq)]
struct Look {
    rows: Vec<String>,
    styles: Vec<(char, Style)>,
    cursor: String,
}

impl Both {
    fn run(command: &str) -> Self {
        let (ours, theirs) = (Node::new(), Node::new());
        let source = (1..=200).map(|it| format!("static int item_{it:03} = {it};\t/* 世界 */\n"));
        let coloured = (1..=200).map(|it| {
            let long = if it % 7 == 0 { "界".repeat(40) } else { String::new() };
            format!("row {it:03} \x1b[1;3{}mbold\x1b[0;4;38;5;{it}m e\u{301} under\x1b[0m{long}\n", it % 8)
        });
        let files = [
            ("sample.c", source.collect()),
            ("coloured", coloured.collect()),
            ("inner.conf", INNER.into()),
            ("outer.conf", "set -g status off\nset -g default-terminal tmux-256color\n".into()),
            ("script", format!("unset TMUX; echo before; {command}; echo after; exec cat")),
        ];
        for (name, contents) in files {
            for node in [&ours, &theirs] {
                std::fs::write(node.home.path().join(name), &contents).unwrap();
            }
        }
        let both = Self { device: ours.run("exec sh script"), ours, theirs };
        both.tmux(&["-f", "outer.conf", "new-session", "-d", "-x", "80", "-y", "24", "sh", "script"]);
        both
    }

    async fn write(&self, typed: &str) {
        self.device.send(text(typed)).await;
        // As bytes, since tmux takes a semicolon at the end of an argument for its own.
        let bytes: Vec<_> = typed.bytes().map(|byte| format!("{byte:x}")).collect();
        self.tmux(&["send-keys", "-H"].into_iter().chain(bytes.iter().map(String::as_str)).collect::<Vec<_>>());
    }

    async fn press(&self, key: impl Into<Input>, in_tmux: &str) {
        self.device.send(key).await;
        self.tmux(&["send-keys", in_tmux]);
    }

    async fn paste(&self, pasted: &str) {
        self.device.send(paste(pasted)).await;
        std::fs::write(self.theirs.home.path().join("pasted"), pasted).unwrap();
        self.tmux(&["load-buffer", "pasted", ";", "paste-buffer", "-p"]);
    }

    async fn resize(&self, size: Size) {
        self.device.send(Input::Resize { size }).await;
        self.tmux(&["resize-window", "-x", &size.columns.to_string(), "-y", &size.rows.to_string()]);
    }

    /// `mark` shows that the last keys have been acted on.
    async fn agree_on(&mut self, mark: &str) {
        let began = Instant::now();
        loop {
            let (ours, theirs) = (look(self.device.screen()), self.capture());
            if ours == theirs && ours.rows.join("\n").contains(mark) {
                return;
            }
            let style = ours.styles.iter().zip(&theirs.styles).find(|(ours, theirs)| ours != theirs);
            assert!(
                began.elapsed() < PATIENCE,
                "at {mark:?}, first differing in style at {style:?}\nours, at {}{:#?}\ntmux's, at {}{:#?}",
                ours.cursor,
                ours.rows,
                theirs.cursor,
                theirs.rows
            );
            tokio::time::timeout(Duration::from_millis(50), self.device.pull()).await.ok();
        }
    }

    fn capture(&self) -> Look {
        let captured = self.tmux(&["display", "-p", "#{cursor_y},#{cursor_x}", ";", "capture-pane", "-p", "-e"]);
        let (cursor, captured) = captured.split_once('\n').unwrap();
        let (mut plain, mut styles, mut style) = (String::new(), Vec::new(), Style::default());
        for piece in format!("0m{captured}").split("\x1b[") {
            let (codes, text) = piece.split_once('m').unwrap();
            select(&mut style, codes);
            plain += text;
            styles.extend(text.chars().filter(|c| !c.is_whitespace()).map(|c| (c, style)));
        }
        Look { rows: plain.lines().map(|row| row.trim_end().into()).collect(), styles, cursor: cursor.into() }
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let output = self.client(self.theirs.home.path().join("outer")).args(arguments).output().unwrap();
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn client(&self, socket: PathBuf) -> Command {
        let (mut command, home) = (Command::new("tmux"), self.theirs.home.path());
        command.env_clear().envs(environment(home)).current_dir(home).arg("-S").arg(socket);
        command
    }
}

impl Drop for Both {
    fn drop(&mut self) {
        for (node, name) in [(&self.ours, "inner"), (&self.theirs, "inner"), (&self.theirs, "outer")] {
            self.client(node.home.path().join(name)).arg("kill-server").output().ok();
        }
    }
}

fn look(screen: &Screen) -> Look {
    let runs = screen.lines.iter().flat_map(|line| line.runs());
    Look {
        rows: screen.lines.iter().map(|line| line.text()).collect(),
        styles: runs.flat_map(|run| run.text.chars().filter(|&c| c != ' ').map(|c| (c, run.style))).collect(),
        cursor: format!("{},{}", screen.cursor.row, screen.cursor.column),
    }
}

/// Written apart from the emulator, so that the two cannot share a mistake.
fn select(style: &mut Style, codes: &str) {
    let mut codes = codes.split(';').map(|code| code.parse::<u8>().unwrap());
    while let Some(code) = codes.next() {
        let mut next = || codes.next().unwrap();
        let colour = match code {
            30..38 | 40..48 => Colour::Indexed(code % 10),
            90..98 | 100..108 => Colour::Indexed(code % 10 + 8),
            38 | 48 if next() == 5 => Colour::Indexed(next()),
            38 | 48 => Colour::Rgb(next(), next(), next()),
            _ => Colour::Default,
        };
        match code {
            0 => *style = Style::default(),
            1 => style.attributes |= Style::BOLD,
            2 => style.attributes |= Style::DIM,
            3 => style.attributes |= Style::ITALIC,
            4 => style.attributes |= Style::UNDERLINE,
            7 => style.attributes |= Style::INVERSE,
            30..40 | 90..98 => style.foreground = colour,
            40..50 | 100..108 => style.background = colour,
            _ => panic!("tmux wrote the style {code}"),
        }
    }
}
