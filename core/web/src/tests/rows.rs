//! What a row can carry beneath its text, and the fold.

use reins_view::*;

use crate::row::row;

fn chip(text: &str, filled: bool) -> Chip {
    Chip { text: text.into(), filled, spoken: format!("label {text}") }
}

fn action(label: &str, icon: Option<Icon>) -> Action {
    let (label, intent) = (label.to_owned(), label.to_lowercase());
    Action { submit: label.clone(), label, weight: Weight::Plain, icon, confirm: None, fields: Vec::new(), intent }
}

#[test]
fn every_kind_of_row_draws_its_chips_bar_and_mark() {
    use RowKind::*;
    for kind in [Item, Session, Post, Byline, Paragraph, Code, Table, Rule, Run] {
        let chips = vec![chip("bug", true), chip("ui", false)];
        let html = row(&Row { kind, chips, progress: Some(35), mark: "Approve it".into(), ..Row::default() }).0;
        for part in [r#"class="chip filled""#, r#"aria-label="label ui""#, r#"value="35""#, "Approve it"] {
            assert_eq!(html.matches(part).count(), 1, "{part} in {html}");
        }
        assert!(!html.contains("narrow"));
    }
}

#[test]
fn only_a_sessions_archive_is_its_swipe() {
    let menu = vec![action("Stop", None), action("Archive", Some(Icon::Archive))];
    let drawn = |kind| row(&Row { kind, menu: menu.clone(), ..Row::default() }).0;
    let html = drawn(RowKind::Session);
    let (_, swipe) = html.split_once("swipe").unwrap();
    assert!(swipe.contains(r#"data-intent="archive""#) && !swipe.contains("Stop"), "{html}");
    assert!(!drawn(RowKind::Item).contains("swipe"));
}

#[test]
fn a_fold_holds_its_rows_above_the_foot() {
    let keyed = |key: &str| Row { key: key.into(), ..Row::default() };
    let fold = Fold { row: keyed("line"), faces: vec!["Fx".into()], rows: vec![keyed("inside")] };
    let drawn = crate::head::head(&Head { fold: Some(fold), foot: vec![keyed("below")], ..Head::default() });
    let html = drawn["slots"]["foot"].as_str().unwrap();
    assert!(["Fx", "folded", "inside", "below"].map(|part| html.find(part).unwrap()).is_sorted(), "{html}");
}
