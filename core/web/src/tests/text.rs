//! The escaping of what people and agents write.

use reins_view::*;

#[test]
fn text_stays_text_wherever_it_is_drawn() {
    let text = || r#""><evil a="b">`&amp;`</textarea></template>"#.to_owned();
    let spans = vec![Span { text: text(), bold: true, code: true, link: Some(text()), ..Span::default() }];
    let field = |kind| Field {
        label: text(),
        kind,
        hint: text(),
        value: text(),
        options: vec![Choice { value: text(), label: text() }],
    };
    let action = Action {
        label: text(),
        weight: Weight::Primary,
        icon: Some(Icon::Add),
        confirm: Some(text()),
        fields: [FieldKind::Line, FieldKind::Prose, FieldKind::Choice].map(field).into(),
        submit: text(),
        intent: text(),
    };
    let row = |kind| Row {
        key: text(),
        kind,
        icon: Some(Icon::Info),
        text: spans.clone(),
        status: text(),
        detail: text(),
        aside: text(),
        code: text(),
        marker: text(),
        table: vec![TableLine { cells: vec![spans.clone()] }; 2],
        mark: text(),
        chips: vec![Chip { text: text(), filled: true, spoken: text() }],
        chart: Some(Chart {
            columns: vec![ChartColumn { label: text(), spoken: text(), parts: Vec::new(), absent: text() }],
            levels: vec![text()],
            legend: vec![text()],
            is_strip: false,
        }),
        spoken: text(),
        open: Some(Link { path: text(), over: false }),
        actions: vec![action.clone()],
        menu: vec![action.clone()],
        ..Row::default()
    };
    use RowKind::*;
    let head = Head {
        title: text(),
        subtitle: text(),
        lines: [Heading, Session, Notice, Post, Paragraph, Title, Quote, Code, Table, Card, Qr].map(row).into(),
        actions: vec![action.clone()],
        form: Some(action.clone()),
        fold: Some(Fold { row: row(Run), faces: vec![text()], rows: vec![row(Run)] }),
        foot: vec![row(Run)],
        jump: Some(Jump { label: text(), key: text() }),
        composer: Some(Composer { placeholder: text(), send: action.clone(), others: vec![action.clone()] }),
        ..Head::default()
    };
    let mut drawn = crate::head::head(&head);
    // It holds no text until the script fills it.
    assert_eq!(drawn["slots"].as_object_mut().unwrap().remove("terminal").unwrap(), "");
    let suggestions = crate::action::suggestions(&[Suggestion { label: text(), text: text() }]).0;
    for html in drawn["slots"].as_object().unwrap().values().map(|it| it.as_str().unwrap()).chain([&*suggestions]) {
        assert!(html.contains("&quot;&gt;&lt;evil a=&quot;b&quot;&gt;"), "{html}");
        assert!(!html.contains("<evil") && !html.contains(r#"a="b""#), "{html}");
    }
}
