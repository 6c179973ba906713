//! A session's files and changes: what a device knows of them, and what all their screens share.

mod browse;
mod changes;
mod code;
mod route;

use std::collections::{BTreeMap, VecDeque};

pub use browse::{Document, size};
pub use changes::{change_words, counts, summary};
pub use code::Quote;
use reins_model::files::{Changes, DiffPage, FilePage, FilePath, Listing};
use reins_model::*;
pub use route::{FilesRoute, Turn, Whose};
use serde::{Deserialize, Serialize};

use crate::screen::Page;
use crate::*;

/// A larger picture is described, and not fetched.
pub const PICTURE_BYTES: u64 = 8 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FilesAct {
    Refresh { whose: Whose },
    Comment { whose: Whose, on: Quote },
    Commit { whose: Whose, digest: String },
    Push { whose: Whose },
}

/// What a device knows of a board's folders. None of it is stored.
#[derive(Debug, Default)]
pub struct Files {
    pub looks: BTreeMap<FilesRoute, Look>,
    /// The closed screens whose looks are kept, oldest first.
    pub closed: VecDeque<FilesRoute>,
    pub reviews: BTreeMap<SessionId, Review>,
}

/// What a screen last had from the machine.
#[derive(Debug, Default)]
pub struct Look {
    pub shown: Option<Shown>,
    /// When it was read, by the device's clock.
    pub at: Time,
    /// It was read since the screen was opened, and the last reading did not fail.
    pub is_fresh: bool,
    pub trouble: Option<String>,
}

#[derive(Debug)]
pub enum Shown {
    Changes(Changes),
    Diff(DiffPage),
    Folder(Listing),
    /// With its bytes, if it is a picture that is small enough.
    File(FilePage, Option<Vec<u8>>),
    Live(Document),
}

/// What the person has done with one session's changes, on this device.
#[derive(Debug, Default)]
pub struct Review {
    /// Goes up to have its open screens read again.
    pub refreshes: u64,
    /// The version of each diff that was opened.
    pub seen: BTreeMap<FilePath, String>,
    pub comments: Vec<Comment>,
    /// The latest commit or push.
    pub progress: Option<Progress>,
}

#[derive(Debug)]
pub struct Comment {
    pub on: Quote,
    pub text: String,
    pub post: IntentId,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Progress {
    pub id: u64,
    pub is_push: bool,
    pub state: Publishing,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Publishing {
    UnderWay,
    /// The link was lost after it was sent.
    Unheard,
    Ended(Result<String, String>),
}

/// What a screen is drawn from.
struct Scene<'a> {
    board: &'a Known,
    session: &'a Session,
    route: &'a FilesRoute,
    whose: Whose,
    review: Option<&'a Review>,
    /// What is shown is current, and the machine can be asked to act.
    is_fresh: bool,
}

pub(crate) fn page(world: &World, route: &FilesRoute, clock: &Clock) -> Option<Page> {
    let (board, whose) = (world.board(route.whose().board)?, route.whose());
    let (session, look) = (board.facts.get::<Session>(whose.session)?, board.files.looks.get(route));
    let is_fresh = board.is_live() && look.is_some_and(|it| it.is_fresh);
    let scene = Scene { board, session, route, whose, review: board.files.reviews.get(&session.id), is_fresh };
    let (mut head, shown) = (scene.head(), look.and_then(|it| it.shown.as_ref()));
    let mut rows = match (route, shown) {
        (FilesRoute::Changes { .. }, Some(Shown::Changes(it))) => changes::rows(&scene, it),
        (FilesRoute::Diff { file, .. }, Some(Shown::Diff(it))) => code::diff(&scene, file, it),
        (FilesRoute::Folder { dir, .. }, Some(Shown::Folder(it))) => browse::folder(&scene, dir, it),
        (FilesRoute::File { file, .. }, Some(Shown::File(it, picture))) => {
            browse::file(&scene, file, it, picture.as_deref())
        }
        (FilesRoute::Live { .. }, Some(Shown::Live(it))) => browse::live(&scene, it),
        _ => Vec::new(),
    };
    rows.iter_mut().for_each(|row| row.dimmed |= !is_fresh);
    let trouble = look.and_then(|it| it.trouble.as_deref());
    match (look.filter(|_| shown.is_some()), trouble) {
        (None, None) => rows.push(Row::new(RowKind::Empty, "loading", "Loading…")),
        (None, Some(reason)) => {
            let again = Action::new("Try Again", &act(FilesAct::Refresh { whose }));
            rows.push(Row::new(RowKind::Empty, "failed", "That could not be shown").detail(reason).action(again));
        }
        (Some(look), Some(reason)) => {
            let text = format!("This is how it was at {}.", clock.at(look.at));
            head.foot.push(Row::new(RowKind::Notice, "stale", text).icon(Icon::Offline).detail(reason));
        }
        (Some(_), None) => {}
    }
    if let Some(look) = look.filter(|_| shown.is_some() && !matches!(route, FilesRoute::Live { .. })) {
        head.subtitle += &format!(" · as of {}", clock.at(look.at));
    }
    if matches!(route, FilesRoute::Changes { .. }) {
        head.foot.extend(scene.review.and_then(|it| it.progress.as_ref()).map(changes::progress));
    }
    Some((head, rows))
}

/// The way to them, for a thread's toolbar and a session's menu.
pub(crate) fn actions(board: &Known, session: &Session) -> Vec<Action> {
    let whose = Whose { board: board.id, session: session.id };
    let way = |project: &Project| match project.info.repository {
        true => Action::opens("Changes", Route::Files(FilesRoute::Changes { whose, from: 0 })).icon(Icon::Changes),
        false => Action::opens("Files", Route::Files(FilesRoute::folder(whose, FilePath::default()))).icon(Icon::File),
    };
    project(board, session).map(way).into_iter().collect()
}

impl Scene<'_> {
    fn head(&self) -> Head {
        let project = project(self.board, self.session).map_or("", Project::name);
        let whose = self.whose;
        let opens = |label, icon, route| Action::opens(label, Route::Files(route)).icon(icon);
        let (path, way) = match self.route {
            FilesRoute::Changes { .. } => {
                (None, Some(opens("Files", Icon::Folder, FilesRoute::folder(whose, FilePath::default()))))
            }
            FilesRoute::Folder { dir, .. } => (Some(dir).filter(|it| !it.0.is_empty()), None),
            FilesRoute::Diff { file, .. } => {
                (Some(file), Some(opens("Open File", Icon::File, FilesRoute::open(whose, file.clone()))))
            }
            FilesRoute::File { file, .. } => {
                let page = opens("Page", Icon::Read, FilesRoute::Live { whose, file: file.clone() });
                (Some(file), route::is_markdown(file).then_some(page))
            }
            FilesRoute::Live { file, .. } => {
                (Some(file), Some(opens("Source", Icon::File, FilesRoute::source(whose, file.clone()))))
            }
        };
        let title = match (path, self.route) {
            (Some(path), _) => shown(&path.name()),
            (None, FilesRoute::Changes { .. }) => "Changes".into(),
            (None, _) => "Files".into(),
        };
        let within = path.and_then(FilePath::parent).filter(|it| !it.0.is_empty());
        let subtitle = within.map_or(project.to_owned(), |dir| format!("{project}/{}", shown(&dir)));
        let refresh = Action::new("Refresh", &act(FilesAct::Refresh { whose })).icon(Icon::Refresh);
        let refresh = (!matches!(self.route, FilesRoute::Live { .. })).then_some(refresh);
        Head { subtitle, actions: way.into_iter().chain(refresh).collect(), ..Head::titled(title) }
    }

    fn next_page(&self, route: FilesRoute, detail: String) -> Row {
        Row::new(RowKind::Item, "next", "Next Page").icon(Icon::Next).detail(detail).opens(Route::Files(route))
    }
}

fn project<'a>(board: &'a Known, session: &Session) -> Option<&'a Project> {
    board.facts.get(reins_rules::workplace(&board.facts, session)?)
}

fn act(act: FilesAct) -> Act {
    Act::Files { act }
}

fn shown(path: &FilePath) -> String {
    words::visible(&path.to_string()).into_owned()
}
