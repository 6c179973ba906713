//! Search, from the command line.

use serde_json::{Value, json};

use crate::rig::{Home, Rig, list, text, until};

/// One key of each hit.
fn found(home: &Home, typed: &str, key: &str) -> Vec<Value> {
    list(&home.json(&["search", typed])).iter().map(|hit| hit[key].clone()).collect()
}

fn notes(home: &Home, args: &[&str]) -> String {
    let output = home.command(args).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn posts_and_replies_are_found_newest_first_in_archived_threads_too() {
    let rig = Rig::new();
    let old = rig.phone.start("@fixer 合計金額が負になる [[say Mended applyDiscount in src/cart.rs]]");
    until(|| rig.phone.entries(&old, "ending").len(), |endings| *endings == 1);
    rig.phone.json(&["archive", &old]);
    let new = rig.phone.start("A Café discount");

    let hits = list(&rig.mac.json(&["search", "discount"]));
    let brief = |hit: &Value| json!([hit["thread"], hit["author"], hit["matches"], hit["archived"], hit["cached"]]);
    let expected = [
        json!([new, "person", ["discount"], false, false]),
        json!([old, "agent", ["Discount"], true, false]),
        json!([old, "person", ["Discount"], true, false]),
    ];
    assert_eq!(hits.iter().map(brief).collect::<Vec<_>>(), expected);
    assert_eq!(hits[1]["snippet"], "Mended applyDiscount in src/cart.rs");
    assert_eq!(found(&rig.phone, "src/cart.rs", "thread"), [&*old, &*old]);
    assert_eq!(found(&rig.phone, "金額 負", "matches"), [json!(["金額", "負"])]);
    assert!(rig.phone.text(&["search", "CAFE"]).contains(&format!("{}  A Café discount", &new[..8])));

    assert_eq!(list(&rig.phone.json(&["search", "discount", "--limit", "2"])), hits[..2]);
    assert!(notes(&rig.phone, &["search", "discount", "--limit", "2"]).contains("There are more"));
    assert_eq!(notes(&rig.phone, &["search", "discount", "--limit", "3"]), "");
}

#[test]
fn a_label_or_an_agent_narrows_a_search_or_is_one() {
    let rig = Rig::new();
    rig.mac.add_agent("scout", &rig.shop);
    let [fixers, scouts] = ["fixer", "scout"].map(|handle| {
        let thread = rig.phone.start(&format!("@{handle} check the total [[say Done]]"));
        until(|| rig.phone.entries(&thread, "ending").len(), |endings| *endings == 1);
        thread
    });
    rig.phone.json(&["label", &fixers, "Needs review"]);
    let threads = |typed| found(&rig.phone, typed, "thread");
    assert_eq!(threads("total"), [&*scouts, &*fixers]);
    assert_eq!(threads("total label:\"needs review\""), [&*fixers]);
    assert_eq!(threads("agent:@Scout total"), [&*scouts]);
    assert_eq!(threads("agent:\"scout\" agent:fixer"), [&*scouts, &*fixers]);
    assert_eq!(found(&rig.phone, "label:\"Needs review\"", "snippet"), ["Done"]);
    for typed in ["label:needs", "total agent:nobody", "agent:scout label:\"needs review\""] {
        assert_eq!(threads(typed), [""; 0], "{typed}");
    }
}

#[test]
fn a_post_is_found_as_it_is_now_even_if_the_host_was_killed_as_soon_as_it_had_it() {
    let mut rig = Rig::new();
    let thread = rig.phone.start("@fixer [[say Busy]] [[await go]]");
    rig.phone.says(&thread, "Busy");
    let posts = ["red apple", "red brick"].map(|post| text(&rig.phone.json(&["post", &thread, post])["post"]));
    assert_eq!(found(&rig.phone, "red", "snippet"), ["red brick", "red apple"]);
    rig.phone.json(&["edit", &posts[0], "red plum"]);
    rig.phone.json(&["withdraw", &posts[1]]);
    rig.phone.start("red cherry");
    rig.host.kill();
    rig.host = rig.mac.host();
    assert_eq!(found(&rig.mac, "red", "snippet"), ["red cherry", "red plum"]);
    assert_eq!(found(&rig.mac, "apple", "snippet"), [""; 0]);
}

#[test]
fn every_board_is_searched_and_for_one_that_is_away_the_cache_is() {
    let (mut rig, other) = (Rig::new(), Rig::new());
    rig.mac.json(&["post", &rig.mac.start("Never opened"), "a walrus out of reach"]);
    let titled = rig.mac.start("A walrus in a title");
    let opened = rig.mac.start("Opened");
    rig.mac.json(&["post", &opened, "a walrus in the cache"]);
    rig.phone.entries(&opened, "post");
    let elsewhere = other.mac.start("A walrus elsewhere");
    rig.phone.json(&["connect", &other.mac.code(false)]);
    assert_eq!(found(&rig.phone, "walrus", "cached"), [false; 4]);

    rig.host.kill();
    assert_eq!(found(&rig.phone, "walrus", "thread"), [&*elsewhere, &*opened, &*titled]);
    assert_eq!(found(&rig.phone, "walrus", "cached"), [false, true, true]);
    assert_eq!(notes(&rig.phone, &["search", "nothing"]).matches("only this device's cache").count(), 1);
}

#[test]
fn quotes_and_operators_are_text_and_what_cannot_be_searched_for_is_explained() {
    let rig = Rig::new();
    let thread = rig.phone.start("this AND that, or not \x1b[2J near");
    rig.phone.start("this alone");
    for typed in ["\"this\" AND (that", "-this OR that*", "NOT this", "NEAR( this, ^that)", "{this}: 'that';--"] {
        assert_eq!(found(&rig.phone, typed, "thread"), [&*thread], "{typed}");
    }
    assert!(!rig.phone.text(&["search", "near"]).contains('\x1b'));
    assert!(rig.phone.text(&["search", "\"\"\" * ()"]).contains("Punctuation is not searched"));
    rig.phone.fails(&["search", " "], "Type what to look for");
    rig.phone.fails(&["search", &"word ".repeat(300)], "at most 1000 bytes");
}
