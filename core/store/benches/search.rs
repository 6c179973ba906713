//! The figures in `docs/search.md`: `cargo bench -p reins-store --bench search`. Fails if the target is missed.
#![allow(clippy::print_stdout, reason = "the figures are its output")]

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use reins_model::wire::search::Wanted;
use reins_model::*;
use reins_store::{Batch, Index, Store};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SIZES: [u64; 2] = [10_000, 1_000_000];
const VOCABULARY: f64 = 50_000.0;
const RARE: &str = "quixotic";
const RARE_JAPANESE: &str = "割引";
const RARE_POSTS: u64 = 10;
const ROUNDS: usize = 101;

struct Board {
    store: Store,
    index: Index,
    folder: tempfile::TempDir,
}

fn main() -> Result<()> {
    let mut boards = [fill(SIZES[0])?, fill(SIZES[1])?];
    println!("\n| Search | Hits | 10,000 posts | 1,000,000 posts | Ratio |\n|---|---|---|---|---|");
    let ratio = compare(&mut boards, "A rare word", RARE)?;
    compare(&mut boards, "A rare Japanese word", RARE_JAPANESE)?;
    compare(&mut boards, "The commonest word", &word(1))?;
    compare(&mut boards, "Both the rare and the commonest", &format!("{RARE} {}", word(1)))?;
    compare(&mut boards, "The first three letters of the commonest", &word(1)[..3])?;
    commits(&mut boards[1])?;
    if ratio > 2.0 { Err("A rare word took more than twice as long.".into()) } else { Ok(()) }
}

fn fill(posts: u64) -> Result<Board> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("board.db");
    let (mut store, mut index, mut random) = (Store::open(&path)?, Index::of(&path), fastrand::Rng::with_seed(1));
    for first in (0..posts).step_by(10_000) {
        let mut batch = Batch::default();
        for number in first..first + 10_000 {
            let mut text = prose(&mut random, 20);
            if number % (posts / RARE_POSTS) == 7 {
                text += &format!("{RARE} 合計の{RARE_JAPANESE}を直す");
            } else if number % 10 == 0 {
                text += "割合を引く";
            }
            batch.entries.insert((ThreadId(number / 100), number % 100), reply(number % 100, number, text));
        }
        store.commit(&batch)?;
    }
    let began = Instant::now();
    while !index.advance()? {}
    let megabytes = |name| std::fs::metadata(folder.path().join(name)).map(|file| file.len() as f64 / 1e6);
    let (seconds, own, board) = (began.elapsed().as_secs_f64(), megabytes("search.db")?, megabytes("board.db")?);
    // The smaller board is still in its write-ahead log.
    if posts == SIZES[1] {
        println!("{posts} posts: indexed in {seconds:.1} s, {own:.0} MB beside the board's {board:.0} MB");
    }
    Ok(Board { store, index, folder })
}

/// The boards take turns, so that whatever else the machine is doing falls on both.
fn compare(boards: &mut [Board; 2], name: &str, words: &str) -> Result<f64> {
    let wanted = Wanted { words: words.into(), agents: Vec::new(), threads: None, most: 100 };
    let (mut times, mut hits) = ([Vec::new(), Vec::new()], [0, 0]);
    for turn in (0..2 * ROUNDS).map(|turn| turn % 2) {
        let began = Instant::now();
        boards[turn].index.advance()?;
        hits[turn] = boards[turn].index.search(&wanted)?.hits.len();
        times[turn].push(began.elapsed().as_secs_f64() * 1e3);
    }
    if hits.contains(&0) {
        return Err(format!("{name} was not found.").into());
    }
    let [small, large] = times.map(median);
    println!("| {name} | {} and {} | {small:.3} ms | {large:.3} ms | {:.2} |", hits[0], hits[1], large / small);
    Ok(large / small)
}

/// Text that is not yet a reply is stored as one is, but leaves no word for the index.
fn commits(Board { store, index, folder }: &mut Board) -> Result<()> {
    println!("\n| Synced commit | Not searchable | Searchable | While 1 MiB posts are indexed | Indexing it, later |");
    println!("|---|---|---|---|---|");
    let (mut random, mut position) = (fastrand::Rng::with_seed(2), 0);
    let large = prose(&mut random, limits::POST_BYTES / 7);
    for (name, text) in [("20 words", prose(&mut random, 20)), ("1 MiB", large.clone())] {
        let mut commit = |state| -> Result<f64> {
            position += 1;
            let entry = Entry { body: Body::Text { text: text.clone(), state }, ..reply(position, 0, String::new()) };
            let mut batch = Batch::default();
            batch.entries.insert((ThreadId(u64::MAX), position), entry);
            let began = Instant::now();
            store.commit(&batch)?;
            Ok(began.elapsed().as_secs_f64() * 1e3)
        };
        let mut times: [Vec<f64>; 4] = Default::default();
        for _ in 0..ROUNDS / 3 {
            times[0].push(commit(TextState::Said)?);
            times[1].push(commit(TextState::Reply)?);
            let began = Instant::now();
            while !index.advance()? {}
            times[3].push(began.elapsed().as_secs_f64() * 1e3);
        }
        let (mut other, mut backlog) = (Store::open(&folder.path().join("board.db"))?, Batch::default());
        let thread = ThreadId(random.u64(..));
        backlog.entries.extend((0..40).map(|at| ((thread, at), reply(at, 0, large.clone()))));
        other.commit(&backlog)?;
        let done = AtomicBool::new(false);
        let mut is_over = || done.load(Ordering::Relaxed) || index.advance().unwrap_or(true);
        times[2] = std::thread::scope(|scope| {
            scope.spawn(move || while !is_over() {});
            let times = (0..ROUNDS / 3).map(|_| commit(TextState::Reply)).collect::<Result<_>>();
            done.store(true, Ordering::Relaxed);
            times
        })?;
        while !index.advance()? {}
        println!("| {name} | {} |", times.map(|times| format!("{:.2} ms", median(times))).join(" | "));
    }
    Ok(())
}

fn reply(position: Position, at: u64, text: String) -> Entry {
    let body = Body::Text { text, state: TextState::Reply };
    Entry { position, at: Time(at as i64), handle: Some("fixer".into()), body, reactions: Vec::new() }
}

/// Words whose frequencies follow Zipf's law.
fn prose(random: &mut fastrand::Rng, words: usize) -> String {
    (0..words).map(|_| word(VOCABULARY.powf(random.f64()) as u64) + " ").collect()
}

fn word(rank: u64) -> String {
    derive_id(rank, &[]).to_le_bytes()[..6].iter().map(|byte| char::from(b'a' + byte % 26)).collect()
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}
