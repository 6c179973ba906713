use std::collections::BTreeMap;

use reins_grid::{Colour, Input, Mirror, Output, Painter, Style};
use reins_model::codec::{decode, encode};

use super::*;

fn fed(rows: u16, columns: u16, output: &str) -> Emulator {
    let mut emulator = Emulator::new(Size { rows, columns }, Theme::Dark);
    emulator.feed(output.as_bytes());
    emulator
}

fn numbers(numbers: std::ops::Range<u32>) -> String {
    numbers.map(|number| format!("{number}\r\n")).collect()
}

fn texts(page: &Page) -> Vec<String> {
    page.lines.iter().map(|runs| runs.iter().map(|run| run.text.as_str()).collect()).collect()
}

#[test]
fn colours_of_all_three_kinds_and_attributes_are_kept() {
    let screen = fed(2, 20, "\x1b[31;104ma\x1b[0;38;5;208;1;3mb\x1b[0;48;2;1;2;3;4;7mc\x1b[0;8msecret").screen();
    let styles: Vec<_> = screen.lines[0].runs().iter().map(|run| run.style).collect();
    let style = |foreground, background, attributes| Style { foreground, background, attributes };
    assert_eq!(styles[0], style(Colour::Indexed(1), Colour::Indexed(12), 0));
    assert_eq!(styles[1], style(Colour::Indexed(208), Colour::Default, Style::BOLD | Style::ITALIC));
    assert_eq!(styles[2], style(Colour::Default, Colour::Rgb(1, 2, 3), Style::UNDERLINE | Style::INVERSE));
    assert_eq!(screen.text(), "abc");
}

#[test]
fn wide_and_combining_characters_keep_their_columns() {
    let screen = fed(3, 6, "e\u{301}世界x界\r\n\x1b(0lqk").screen();
    let cells: Vec<_> = screen.lines[0].cells().map(|cell| (cell.text, cell.width())).collect();
    assert_eq!(cells, [("e\u{301}", 1), ("世", 2), ("界", 2), ("x", 1)]);
    assert_eq!(screen.text(), "e\u{301}世界x\n界\n┌─┐");
}

#[test]
fn a_resize_reflows_and_loses_nothing() {
    let mut emulator = fed(5, 10, "ab世界cd\r\n$");
    emulator.resize(Size { rows: 5, columns: 3 });
    let (screen, history) = (emulator.screen(), emulator.history);
    assert_eq!(
        [texts(&emulator.page(history.first, 9)).join("\n"), screen.text()].join("\n").trim(),
        "ab\n世\n界c\nd\n$"
    );
    emulator.resize(Size { rows: 5, columns: 10 });
    assert_eq!(emulator.screen().text(), "ab世界cd\n$");
}

#[test]
fn scrollback_is_bounded_and_its_lines_keep_their_numbers() {
    let mut emulator = fed(5, 20, &numbers(0..5004));
    assert_eq!(emulator.screen().history, History { first: 3000, count: 2000 });
    assert_eq!(texts(&emulator.page(2998, 4)), ["3000", "3001"]);
    assert_eq!(texts(&emulator.page(4999, 100)), ["4999"]);
    assert_eq!(emulator.page(3000, u16::MAX).lines.len(), usize::from(limits::PAGE_LINES));
    assert!(emulator.page(u64::MAX, 9).lines.is_empty());
    emulator.feed(b"\x1b[3J");
    assert_eq!(emulator.screen().history.count, 0);
}

#[test]
fn the_alternate_screen_gives_back_the_main_one() {
    let mut emulator = fed(3, 20, &numbers(0..9));
    let main = emulator.screen();
    emulator.feed(format!("\x1b[?1049h{}", numbers(50..70)).as_bytes());
    let alternate = emulator.screen();
    assert_eq!((alternate.text().as_str(), alternate.history.count, alternate.takes_wheel), ("68\n69", 0, true));
    emulator.feed(b"\x1b[?1049l");
    assert_eq!(emulator.screen(), main);
}

#[test]
fn queries_are_answered_but_not_those_for_the_clipboard_or_the_title() {
    let mut emulator = fed(24, 80, "\x1b]2;hi\x07\x1b[3;7H");
    emulator.theme = Theme::Light;
    for (query, answer) in [
        ("\x1b[6n", "\x1b[3;7R"),
        ("\x1b[5n", "\x1b[0n"),
        ("\x1b[c", "\x1b[?6c"),
        ("\x1b[18t", "\x1b[8;24;80t"),
        ("\x1b[?2004$p", "\x1b[?2004;2$y"),
        ("\x1b]11;?\x07", "\x1b]11;rgb:ffff/ffff/ffff\x07"),
        ("\x1b]10;?\x1b\\", "\x1b]10;rgb:1f1f/2121/2626\x1b\\"),
        ("\x1b]4;208;?\x07", "\x1b]4;208;rgb:ffff/8787/0000\x07"),
        ("\x1b]52;c;?\x07\x1b[21t", ""),
    ] {
        assert_eq!(String::from_utf8(emulator.feed(query.as_bytes())).unwrap(), answer);
    }
    assert!(emulator.feed(b"\x1b[>c").starts_with(b"\x1b[>0;"));
    assert_eq!(emulator.screen().title, "hi");
}

#[test]
fn endless_titles_and_marks_are_cut_short() {
    let emulator = fed(2, 9, &format!("\x1b]2;{}\x07e{}", "t".repeat(50_000), "\u{301}".repeat(50_000)));
    assert!(emulator.title.len() <= 2048);
    assert_eq!(rows::marks(&emulator.term.grid()[index::Line(0)][index::Column(0)]).len(), limits::CELL_BYTES);
}

fn random_output(random: &mut fastrand::Rng) -> String {
    let (a, b) = (random.u8(0..14), random.u8(0..30));
    match random.u8(0..16) {
        0..4 => format!("line {}\r\n", random.u16(..)),
        4 => random
            .choice(["世界", "e\u{301}", "👍🏽", "\t", "\x08", "\u{202e}", "\u{301}", "  "])
            .unwrap()
            .repeat(a.into()),
        5 => format!("\x1b[{a};{b}H"),
        6 | 7 => format!("\x1b[{}{}", a % 4, random.choice("@ABCDJKLMPSTXb".chars().collect::<Vec<_>>()).unwrap()),
        8 => format!("\x1b[{};{}m", a % 10, 30 + b),
        9 => format!("\x1b[38;5;{b};48;2;{a};{b};9m"),
        10 => format!("\x1b[{a};{b}r"),
        11 => format!("\x1b[?{}{}", random.choice([1049, 25, 7, 6, 1000]).unwrap(), ["h", "l"][usize::from(a % 2)]),
        12 => random
            .choice(["\x1bM", "\x1b[r", "\x1b[m", "\x1b[4h", "\x1b[4l", "\x1bc", "\x1b7", "\x1b8"])
            .unwrap()
            .into(),
        13 => format!("\x1b]0;title {a}\x07"),
        14 => format!("\x1b[3J{}", numbers(b.into()..40)),
        _ => (0..b).map(|_| random.char('\0'..'\u{17f}')).collect(),
    }
}

#[test]
fn a_devices_copy_equals_the_screen_however_many_states_it_skips() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut emulator = fed(8, 20, "");
        let mut devices = [1, 3, 25].map(|odds| (odds, Mirror::default()));
        let mut numbered = BTreeMap::new();
        for _ in 0..200 {
            if random.u8(..25) == 0 {
                emulator.resize(Size { rows: random.u16(..12), columns: random.u16(..30) });
            }
            emulator.feed(random_output(&mut random).as_bytes());
            let screen = emulator.screen();
            let history = screen.history;
            for (number, runs) in (history.first..).zip(emulator.page(history.first, 20).lines) {
                assert_eq!(*numbered.entry(number).or_insert_with(|| runs.clone()), runs, "seed {seed}");
            }
            for (_, mirror) in devices.iter_mut().filter(|(odds, _)| random.u8(..*odds) == 0) {
                if let Some(update) = mirror.screen().update_to(&screen) {
                    mirror.apply(&decode(&encode(&Output::Update(update))).unwrap());
                }
                assert_eq!(mirror.screen(), &screen, "seed {seed}");
                let newest = history.end() - u64::from(history.count.min(3))..history.end();
                while let Some(Input::Scrollback { first, count }) = mirror.request(newest.clone()) {
                    mirror.apply(&Output::Page(emulator.page(first, count)));
                }
                for number in newest {
                    assert_eq!(mirror.line(number).unwrap().runs(), emulator.page(number, 1).lines[0], "seed {seed}");
                }
            }
        }
    }
}

#[test]
fn a_painted_terminal_shows_the_same_screen() {
    let visible = |screen: &Screen| -> Vec<Line> {
        let trimmed = |line: &Line| {
            let mut cells: Vec<_> = line.cells().collect();
            while cells.pop_if(|cell| cell.text == " " && cell.style == Style::default()).is_some() {}
            Line::of(cells, limits::COLUMNS)
        };
        screen.lines.iter().map(trimmed).collect()
    };
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut remote, mut local, mut painter) = (fed(8, 20, ""), fed(8, 20, Painter::ENTER), Painter::default());
        for _ in 0..100 {
            remote.feed(random_output(&mut random).as_bytes());
            let screen = remote.screen();
            assert!(local.feed(&painter.paint(&screen, local.size())).is_empty());
            let shown = local.screen();
            assert_eq!((visible(&shown), shown.cursor, shown.title), (visible(&screen), screen.cursor, String::new()));
        }
    }
}
