use reins_model::Runtime;

use super::super::scratch::{Scratch, add_agent};
use super::*;

const MINE: &str = "# Mine\npermission_mode  =  'ask'   # for now\n\n# The shop's\n[[agents]]\n  handle = '@Fixer'\n  \
        dir = '~/shop'\n  permission_mode = 'plan'\n  model = 'opus' # dear\n  type = 'claude'\n\n# The end\n";

fn with(text: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.folder("shop");
    scratch.folder("blog");
    assert_eq!(scratch.load(text).problem, None);
    scratch
}

fn remove_agent(handle: &str) -> SettingsEdit {
    SettingsEdit::RemoveAgent { handle: handle.into() }
}

fn add_project(dir: &str) -> SettingsEdit {
    SettingsEdit::AddProject { dir: dir.into() }
}

fn remove_project(dir: &str) -> SettingsEdit {
    SettingsEdit::RemoveProject { dir: dir.into() }
}

fn scout(handle: &str, runtime: Option<Runtime>, command: Option<&str>) -> SettingsEdit {
    let command = command.map(Into::into);
    SettingsEdit::AddAgent { handle: handle.into(), dir: Some("~/shop".into()), runtime, model: None, command }
}

#[test]
fn adding_twice_is_adding_once_and_removing_restores_every_byte() {
    for text in [MINE.to_owned(), format!("\u{feff}{}", MINE.replace('\n', "\r\n"))] {
        let scratch = with(&text);
        let blog = scratch.folder("blog");
        for _ in 0..2 {
            scratch.file().edit(&add_agent("@Scout", Some("~/shop/../blog/"))).unwrap();
            scratch.file().edit(&add_project(&blog)).unwrap();
        }
        let added = format!("\n[[projects]]\ndir = \"{blog}\"\n\n[[agents]]\nhandle = \"scout\"\ndir = \"{blog}\"\n");
        let added = if text.contains('\r') { added.replace('\n', "\r\n") } else { added };
        assert_eq!(scratch.text(), format!("{text}{added}"));

        scratch.file().edit(&remove_agent("SCOUT")).unwrap();
        scratch.file().edit(&remove_project("~/blog")).unwrap();
        assert_eq!(scratch.text(), text);
    }
}

#[test]
fn adding_an_agent_again_replaces_its_settings_but_not_its_mode_or_comments() {
    for newline in ["\n", "\r\n"] {
        let text = format!("{MINE}[[projects]]\ndir = '~/shop'\n");
        let scratch = with(&text.replace('\n', newline));
        scratch.file().edit(&scout("fixer", None, Some("goose acp"))).unwrap();
        let expected = text.replace("model = 'opus' ", "").replace("  type = 'claude'", "command = \"goose acp\"");
        assert_eq!(scratch.text(), expected.replace('\n', newline));

        scratch.file().edit(&scout("fixer", Some(Runtime::Codex), Some(r#"codex -c 'a="b"'"#))).unwrap();
        let fixer = scratch.file().load().settings.unwrap().agents.remove(0);
        assert_eq!((fixer.runtime, fixer.args), (Runtime::Codex, vec!["-c".into(), "a=\"b\"".into()]));
    }
}

#[test]
fn a_file_with_no_final_newline_can_be_added_to() {
    let scratch = with("[[agents]]\nhandle = 'fixer' # last");
    scratch.file().edit(&add_agent("fixer", Some("~/shop"))).unwrap();
    let dir = format!("dir = \"{}\"\n", scratch.folder("shop"));
    assert_eq!(scratch.text(), format!("[[agents]]\nhandle = 'fixer' # last\n{dir}\n[[projects]]\n{dir}"));
}

#[test]
fn removing_an_agent_keeps_the_comments_around_it() {
    let scratch = with(MINE);
    scratch.file().edit(&remove_agent("fixer")).unwrap();
    assert_eq!(scratch.text(), "# Mine\npermission_mode  =  'ask'   # for now\n\n# The shop's\n\n# The end\n");
}

#[test]
fn removing_the_last_project_leaves_the_defaults_even_if_its_folder_has_gone() {
    let scratch = with("[[projects]]\ndir = '~/gone'\n\n[[projects]]\ndir = '~/gone/'");
    scratch.file().edit(&remove_project("~/gone")).unwrap();
    assert_eq!(scratch.text(), HEADER);
}

#[test]
fn a_folder_is_added_once_by_its_real_path_whatever_its_name() {
    let scratch = Scratch::new();
    std::fs::remove_dir(scratch.home.join("config")).unwrap();
    let odd = scratch.folder("it's \"my\" \\ #1\n日本");
    std::os::unix::fs::symlink(&odd, scratch.home.join("link")).unwrap();
    scratch.file().edit(&add_project("~/link")).unwrap();
    scratch.file().edit(&add_project(&odd)).unwrap();
    assert_eq!(scratch.text().matches("[[projects]]").count(), 1);
    assert_eq!(scratch.file().load().settings.unwrap().projects, [odd]);
}

#[test]
fn a_refused_edit_says_why_and_changes_nothing() {
    let scratch = with(MINE);
    for (edit, cause) in [
        (add_project("shop"), "needs its full path"),
        (add_project("~/gone"), "no folder \"~/gone\""),
        (add_project("~/config/wake.toml"), "is a file"),
        (add_agent("scout", Some("~/gone")), "no folder"),
        (add_agent("two words", Some("~/blog")), "cannot be a handle"),
        (scout("scout", Some(Runtime::Acp), None), "needs a command"),
        (scout("scout", Some(Runtime::Unknown), None), "not a type"),
        (scout("scout", None, Some(" ")), "command is empty"),
        (scout("scout", None, Some(&"x".repeat(FILE_BYTES))), "1 MiB"),
        (remove_agent("scout"), "no agent @scout"),
        (remove_project("~/blog"), "blog\" is not one of"),
        (remove_project("~/shop"), "@fixer works in"),
        (set_project("~/blog", &[("setup", "make")]), "blog\" is not one of"),
        (set_project("~/shop", &[("model", "opus")]), "not a setting of a project"),
        (set_project("~/shop", &[("copy", "../blog/.env")]), "not a path inside"),
        (set_project("~/shop", &[("copy", "~/.netrc")]), "not a path inside"),
        (set_project("~/shop", &[("build_output", "/tmp")]), "not a path inside"),
        (set_project("~/shop", &[("build_output", "./")]), "not a path inside"),
        (set_project("~/shop", &[("setup", "npm\u{a0}ci")]), "no-break space"),
        (SettingsEdit::Unknown, "Update it"),
    ] {
        let error = scratch.file().edit(&edit).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
        assert_eq!(scratch.text(), MINE);
    }
}

fn set_project(dir: &str, values: &[(&str, &str)]) -> SettingsEdit {
    let values = values.iter().map(|(key, value)| ((*key).into(), (*value).into())).collect();
    SettingsEdit::SetProject { dir: dir.into(), values }
}

#[test]
fn a_projects_settings_go_in_its_own_entry_and_unsetting_restores_every_byte() {
    for newline in ["\n", "\r\n"] {
        let text = format!("[[projects]]\ndir = '~/blog' # mine\n\n{}", &MINE[MINE.find("# The shop").unwrap()..]);
        let scratch = with(&text.replace('\n', newline));
        let values = [
            ("copy", ".env\n./web/.env"),
            ("setup", "npm ci\nmake 'all'"),
            ("build_output", "dist/"),
            ("archive_helpers", "on"),
        ];
        scratch.file().edit(&set_project("~/blog/", &values)).unwrap();
        let settings = scratch.file().load().settings.unwrap();
        let blog = settings.project(&scratch.folder("blog"));
        assert_eq!((blog.copy, blog.build_output), (vec![".env".into(), "web/.env".into()], vec!["dist".into()]));
        assert_eq!((blog.setup.as_deref(), blog.archive_helpers), (Some("npm ci\nmake 'all'"), true));
        assert_eq!(settings.project(&scratch.folder("shop")), Default::default());

        scratch.file().edit(&set_project("~/blog", &values.map(|(key, _)| (key, "")))).unwrap();
        assert_eq!(scratch.text(), text.replace('\n', newline));
    }
}

#[test]
fn a_project_that_is_only_an_agents_folder_gets_an_entry_for_its_settings() {
    let scratch = with(MINE);
    scratch.file().edit(&set_project("~/shop", &[("setup", "make")])).unwrap();
    let shop = scratch.folder("shop");
    assert_eq!(scratch.text(), format!("{MINE}\n[[projects]]\ndir = \"{shop}\"\nsetup = \"make\"\n"));
}

#[test]
fn a_project_listed_twice_is_changed_where_its_settings_are() {
    let text = "[[projects]]\ndir = '~/shop'\n[[projects]]\ndir = '~/shop/'\nsetup = 'make'\n";
    let scratch = with(text);
    scratch.file().edit(&set_project("~/shop", &[("copy", ".env")])).unwrap();
    assert_eq!(scratch.text(), format!("{text}copy = [\".env\"]\n"));
    let problem = scratch.load(&format!("{text}[[projects]]\ndir = '~/shop'\ncopy = []")).problem.unwrap();
    assert!(problem.contains("line 7") && problem.contains("earlier entry"), "{problem}");
}

#[test]
fn a_built_in_agent_is_taken_off_and_comes_back_as_built_in() {
    let scratch = with(MINE);
    let (clis, shop) = (scratch.install(&["claude", "codex"]), scratch.folder("shop"));
    let codex = || scratch.file().load().inventory(&clis).agents.into_iter().find(|agent| agent.handle == "codex");
    for _ in 0..2 {
        scratch.file().edit(&remove_agent("@Codex")).unwrap();
    }
    assert_eq!(scratch.text(), MINE.replace("# Mine\n", "# Mine\nnever_wake = [\"codex\"]\n"));
    assert_eq!(codex(), None);
    assert!(scratch.file().load().plan("codex", Some(&shop), &clis).unwrap_err().contains("taken off"));
    std::fs::remove_file(scratch.path()).unwrap();
    assert_eq!(codex(), None, "an editor may have moved the file aside");

    scratch.file().edit(&add_agent("codex", None)).unwrap();
    assert_eq!(scratch.text(), MINE);
    assert!(codex().unwrap().built_in);
}

#[test]
fn removing_a_listed_agent_does_not_bring_back_the_built_in_one() {
    let scratch = with("[[agents]]\nhandle = 'codex'\nmodel = 'small'\n");
    let clis = scratch.install(&["codex"]);
    scratch.file().edit(&remove_agent("codex")).unwrap();
    assert_eq!(scratch.text(), "never_wake = [\"codex\"]\n");
    assert_eq!(scratch.file().load().inventory(&clis).agents, []);

    scratch.file().edit(&add_agent("codex", Some("~/shop"))).unwrap();
    let agents = scratch.file().load().inventory(&clis).agents;
    assert_eq!((agents[0].built_in, &agents[0].dir), (false, &Some(scratch.folder("shop"))));
}
