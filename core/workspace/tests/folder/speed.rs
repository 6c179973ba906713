//! The figures in docs/worktrees.md.
#![allow(clippy::print_stdout)]

use std::time::Instant;

use reins_model::files::Place;
use reins_workspace::Baseline;

use crate::rig::Rig;

async fn timed<T>(what: &str, work: impl Future<Output = T>) -> T {
    let (start, result) = (Instant::now(), work.await);
    println!("{what}: {} ms", start.elapsed().as_millis());
    result
}

#[tokio::test]
#[ignore = "it writes 200,000 files, to measure"]
async fn a_repository_of_100_000_files() {
    let rig = Rig::new();
    rig.run(
        "for dir in $(seq 500); do mkdir $dir; (cd $dir; seq 200 | xargs touch); done
        seq 50000 | sed 's/.*/let value_& = old;/' >x.rs; git add .; git commit -qm many
        seq 5000 >huge; dd if=/dev/null of=huge bs=1048576 seek=2048",
    );
    let baseline = timed("baseline", Baseline::take(&rig.project, &rig.path, rig.moment())).await.unwrap();
    rig.run("seq 50000 | sed 's/.*/let value_& = new;/' >x.rs");
    assert_eq!(timed("count", baseline.changed()).await.unwrap().added, 50_000);
    timed("git status", async { rig.run("git --no-optional-locks status -s") }).await;
    let folder = rig.folder();
    assert_eq!(timed("changes", folder.changes(0)).await.unwrap().total, 2);
    assert_eq!(timed("diff", folder.diff(&"x.rs".into(), None, 70_000)).await.unwrap().total, 100_001);
    timed("page", folder.read(&"huge".into(), Place { offset: 1 << 30, lines: 0 })).await.unwrap();
    let worktree = rig.worktree("01");
    timed("make", worktree.ensure(&rig.path)).await.unwrap();
    assert!(timed("remove", worktree.remove(&rig.path)).await.unwrap().removed);
}
