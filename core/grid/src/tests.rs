use reins_model::codec::{decode, encode};

use crate::*;

fn line(text: &str) -> Line {
    Line::of(Run { text: text.into(), ..Run::default() }.cells(), limits::COLUMNS)
}

fn screen<T: AsRef<str>>(rows: impl IntoIterator<Item = T>) -> Screen {
    let mut screen = Screen::default();
    screen.lines.iter_mut().zip(rows).for_each(|(row, text)| *row = line(text.as_ref()));
    screen
}

fn mirror(of: &Screen) -> Mirror {
    let mut mirror = Mirror::default();
    mirror.apply(&Output::Update(Screen::default().update_to(of).unwrap()));
    mirror
}

fn bytes_between(old: &Screen, new: &Screen) -> usize {
    let update = old.update_to(new).unwrap();
    let mut reached = old.clone();
    reached.apply(&update);
    assert_eq!(&reached, new);
    encode(&Output::Update(update)).len()
}

fn text(text: &str) -> Input {
    Input::Text { text: text.into() }
}

#[test]
fn an_echo_in_the_middle_of_a_long_line_is_tens_of_bytes() {
    let mut new = screen([format!("│{}a{}│", "x".repeat(40), " ".repeat(30))]);
    new.cursor.column = 42;
    let bytes = bytes_between(&screen([format!("│{}{}│", "x".repeat(40), " ".repeat(31))]), &new);
    assert!(bytes < 60, "{bytes}");
}

#[test]
fn a_scroll_either_way_sends_only_the_new_line() {
    let from = |first: usize| screen((first..).map(|it| format!("{it} ").repeat(20)));
    assert!(bytes_between(&from(10), &from(11)) < 110);
    assert!(bytes_between(&from(11), &from(10)) < 110);
    assert_eq!(from(10).update_to(&from(10)), None);
}

#[test]
fn the_heaviest_screen_comes_in_bounded_messages_with_its_exit_last() {
    let mut heavy = Screen::blank(Size { rows: u16::MAX, columns: u16::MAX });
    let cluster = format!("e{}", "\u{301}".repeat(40));
    for (row, line) in heavy.lines.iter_mut().enumerate() {
        let colour = Colour::Rgb(row as u8, 200, 200);
        let style = Style { foreground: colour, background: colour, attributes: 255 };
        *line = Line::of(std::iter::repeat(Cell { text: &cluster, wide: false, style }), u16::MAX);
    }
    heavy.set_title(&"𐍈".repeat(9999));
    heavy.exit = Some(Exit::Closed);
    let mut copy = Screen::default();
    while let Some(update) = copy.update_to(&heavy) {
        assert_eq!(copy.exit, None);
        copy.apply(&update);
        assert!(encode(&Output::Update(update)).len() <= limits::MESSAGE_BYTES);
    }
    assert!(copy == heavy);
    let page = Page::of(u64::MAX, heavy.lines.into_iter());
    assert!(!page.lines.is_empty() && encode(&Output::Page(page)).len() <= limits::MESSAGE_BYTES);
    let paste = |bytes| Input::Paste { text: "x".repeat(bytes) };
    assert!(paste(limits::INPUT_BYTES).refusal().is_none() && paste(limits::INPUT_BYTES + 1).refusal().is_some());
    assert!(encode(&paste(limits::INPUT_BYTES)).len() <= limits::MESSAGE_BYTES);
}

#[test]
fn kinds_from_a_newer_peer_are_passed_over() {
    let newer = encode(&std::collections::BTreeMap::from([("kind", "hologram"), ("depth", "3")]));
    assert_eq!(decode::<Input>(&newer).unwrap(), Input::Unknown);
    assert_eq!(decode::<Output>(&newer).unwrap(), Output::Unknown);
    assert_eq!(decode::<Key>(&newer).unwrap(), Key::Unknown);
    assert_eq!(decode::<Exit>(&newer).unwrap(), Exit::Unknown);
    for input in [Key::Char { char: 'é' }.with(Modifiers::ALT), Input::Theme { theme: Theme::Light }, Input::Close] {
        assert_eq!(decode::<Input>(&encode(&input)).unwrap(), input);
    }
}

#[test]
fn no_message_breaks_a_mirror_or_commands_the_terminal_that_it_is_painted_on() {
    let mut random = fastrand::Rng::with_seed(8);
    let (mut mirror, mut painter) = (Mirror::default(), Painter::default());
    let texts = ["", "a", "界", "\x1b]52;c;aGk=\x07", "\u{9b}6n", "\x1b[6n\r\n\0\x7f", "e\u{301}\x1bc", "\u{202e}"];
    for _ in 0..3000 {
        let far = random.choice([0, 3, u64::MAX - 2, u64::MAX]).unwrap();
        let mut random_text = random.fork();
        let mut number = || random.choice([0, 0, 1, 1, 2, 3, 23, 80, 401, 0x8000, u16::MAX]).unwrap();
        let runs = vec![Run {
            text: random_text.choice(texts).unwrap().repeat(number().min(500).into()),
            wide: number() < 2,
            joined: number() < 2,
            style: Style {
                foreground: (u32::from(number()) << 9).into(),
                attributes: number() as u8,
                ..Style::default()
            },
        }];
        mirror.apply(&Output::Update(Update {
            reset: number() == 2,
            size: (number() == 3).then(|| Size { rows: number(), columns: number() }),
            scroll: number().cast_signed(),
            lines: vec![Patch { row: number(), head: number(), tail: number(), runs: runs.clone() }],
            cursor: Some(Cursor { row: number(), column: number(), hidden: false }),
            title: Some(runs[0].text.clone()),
            history: Some(History { first: far, count: number() }),
            ..Update::default()
        }));
        mirror.apply(&Output::Page(Page { first: far, lines: vec![runs; 4] }));
        let screen = mirror.screen();
        assert!(screen.lines.len() == screen.size.rows.into() && screen.cursor.row < screen.size.rows);
        assert!(screen.lines.iter().all(|line| line.width() <= screen.size.columns));
        assert!(!screen.title.contains(char::is_control));
        mirror.request(0..u64::MAX);
        assert!(mirror.draw(mirror.live(number()), Theme::Dark).len() <= screen.lines.len());

        let painted = String::from_utf8(painter.paint(screen, Size { rows: number(), columns: number() })).unwrap();
        for piece in painted.split("\x1b[").skip(1) {
            let rest = piece.strip_prefix("?25").unwrap_or(piece).trim_start_matches(|c| "0123456789;".contains(c));
            assert!(rest.starts_with(['h', 'l', 'm', 'G', 'H', 'J', 'K']), "{piece:?}");
            assert!(!rest.contains(|c: char| c.is_control() || c == '\u{202e}'), "{piece:?}");
        }
    }
}

#[test]
fn spans_have_their_columns_and_each_themes_colours() {
    let red = Style { foreground: Colour::Indexed(1), attributes: Style::BOLD, ..Style::default() };
    let inverse = Style { foreground: Colour::Indexed(208), attributes: Style::INVERSE, ..Style::default() };
    let cells = [("a", false, red), ("b", false, red), ("世", true, red), ("界", true, red), ("c", false, inverse)];
    let mut screen = Screen::default();
    screen.lines[0] = Line::of(cells.map(|(text, wide, style)| Cell { text, wide, style }), 80);
    let [light, dark] = [Theme::Light, Theme::Dark].map(|theme| mirror(&screen).draw(0..1, theme).remove(0));
    let places: Vec<_> = dark.spans.iter().map(|it| (it.text.as_str(), it.column, it.width)).collect();
    assert_eq!(places, [("ab", 0, 2), ("世", 2, 2), ("界", 4, 2), ("c", 6, 1)]);
    assert!(dark.spans[0].bold && dark.spans[0].background.is_none() && dark.cursor == Some(0));
    assert_ne!(light.spans[0].foreground, dark.spans[0].foreground);
    assert_eq!((light.spans[3].foreground, light.spans[3].background), (Rgb(0xffffff), Some(Rgb(0xff8700))));
    assert_eq!(Theme::Dark.indexed(255).to_string(), "#eeeeee");
    assert_eq!(screen.text(), "ab世界c");
}

#[test]
fn a_short_view_keeps_the_cursors_line() {
    let mut screen = Screen { history: History { first: 5, count: 95 }, ..Screen::default() };
    assert_eq!(mirror(&screen).live(10), 100..110);
    screen.cursor.row = 20;
    assert_eq!(mirror(&screen).live(10), 111..121);
    assert_eq!(mirror(&screen).live(50), 100..124);
}

#[test]
fn asking_for_scrollback_ends_even_when_pages_are_short() {
    let mut mirror = mirror(&Screen { history: History { first: 0, count: 500 }, ..Screen::default() });
    let mut pages = 0;
    while let Some(Input::Scrollback { first, count }) = mirror.request(300..324) {
        let lines = (first..).take(count.min(7).into()).map(|it| line(&it.to_string()));
        mirror.apply(&Output::Page(Page::of(first, lines)));
        pages += 1;
        assert!(pages < 100);
    }
    assert!((300..324).all(|it| mirror.line(it).unwrap().text() == it.to_string()));
    mirror.apply(&Output::Update(Update { history: Some(History { first: 310, count: 190 }), ..Update::default() }));
    assert!(mirror.line(309).is_none() && mirror.line(310).is_some());
}

#[test]
fn a_browsers_names_become_keys() {
    assert_eq!(Key::from_browser("ArrowUp"), Some(Key::Up));
    assert_eq!(Key::from_browser("F"), Some(Key::Char { char: 'F' }));
    assert_eq!(Key::from_browser("F12"), Some(Key::Function { number: 12 }));
    for name in ["", "Shift", "Dead", "Unidentified", "F13", "Fn"] {
        assert_eq!(Key::from_browser(name), None);
    }
}

#[test]
fn the_bars_ctrl_stays_down_for_one_key() {
    let mut latch = Latch::default();
    assert_eq!(latch.tap(BarAction::HoldCtrl), None);
    assert!(latch.is_down(BarAction::HoldCtrl) && !latch.is_down(BarAction::HoldAlt));
    assert_eq!(latch.modify(text("d")), Key::Char { char: 'd' }.with(Modifiers::CTRL));
    assert_eq!(latch.modify(text("d")), text("d"));
}

#[test]
fn a_real_terminals_bytes_become_input_across_reads() {
    let mut decoder = StdinDecoder::default();
    assert_eq!(decoder.decode(b"a\x1b[A\x03\xc3"), [text("a"), Key::Up.into(), text("\x03")]);
    assert_eq!(decoder.decode(b"\xa9\x1b[20"), [text("é")]);
    assert_eq!(decoder.decode(b"0~one\x1b[A\x1b"), []);
    assert_eq!(decoder.decode(b"[201~\x1b"), [Input::Paste { text: "one\x1b[A".into() }, text("\x1b")]);
    assert_eq!(decoder.decode(b"a\x03\x03"), [text("a"), text("\x03"), text("\x03")]);
    let long = decoder.decode(format!("\x1b[200~{}\x1b[201~z", "x".repeat(300 << 10)).as_bytes());
    assert!(long[0].refusal().is_some() && long[1] == text("z"));
}
