//! Tells when what an inventory says of its projects' workflows may no longer be so.

use std::path::PathBuf;

use reins_model::{ProjectInfo, Time};

use super::FOLDER;
use crate::watcher::{Post, Sentry, reach};

pub(crate) struct Vigil {
    post: Post,
    /// When a schedule's `next` will have passed.
    due: Option<Time>,
}

impl Vigil {
    pub(crate) fn new() -> Vigil {
        Vigil { post: Sentry::default().post(), due: None }
    }

    pub(crate) async fn keep(&mut self, projects: &[ProjectInfo]) {
        self.due = projects.iter().flat_map(|project| &project.workflows).filter_map(|workflow| workflow.next).min();
        let places = |project: &ProjectInfo| {
            [format!("{FOLDER}/*"), ".git".to_owned()].map(|place| (PathBuf::from(&project.path), PathBuf::from(place)))
        };
        self.post.follow(projects.iter().flat_map(places).collect()).await;
    }

    /// Cancel-safe.
    pub(crate) async fn outdated(&mut self) {
        tokio::select! {
            () = self.post.changed() => {}
            () = reach(self.due) => self.due = None,
        }
    }
}
