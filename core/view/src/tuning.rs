//! The forms that change a machine's, an agent's or a project's settings.

use reins_model::*;

use crate::*;

/// A machine's own settings, as one row that opens their form.
pub(crate) fn machine_row(board: &Known, machine: &Machine) -> Row {
    let row = Row::new(RowKind::Item, format!("limits-{}", machine.id), "Permissions and limits").icon(Icon::Settings);
    let set = words::settings(&machine.settings);
    row.detail(if set.is_empty() { "All at their defaults".into() } else { set }).action(edit(board, machine, None))
}

pub(crate) fn edit(board: &Known, machine: &Machine, agent: Option<&AgentInfo>) -> Action {
    match agent {
        Some(agent) => form("Edit…", board, machine, Some(&agent.handle), &agent.settings),
        None => form("Edit Limits…", board, machine, None, &machine.settings),
    }
}

pub(crate) fn edit_project(board: &Known, machine: &Machine, project: &ProjectInfo) -> Action {
    form("Edit…", board, machine, Some(&project.path), &project.settings)
}

/// Only what the person changed, so that a form which was left open undoes no other change.
pub(crate) fn changes(owner: Option<String>, shown: &SettingValues, typed: &[String]) -> SettingsEdit {
    let fields = settings(owner.as_deref()).iter().zip(typed).map(|(setting, typed)| (setting.key, typed.trim()));
    let changed = fields.filter(|(key, typed)| shown.get(*key).map_or("", String::as_str) != *typed);
    let values = changed.map(|(key, typed)| (key.to_owned(), typed.to_owned())).collect();
    match owner {
        Some(dir) if names_a_project(&dir) => SettingsEdit::SetProject { dir, values },
        agent => SettingsEdit::Set { agent, values },
    }
}

/// [`Act::Set`] names an agent by its handle and a project by its path. No handle starts as a path does.
fn names_a_project(owner: &str) -> bool {
    owner.starts_with('/')
}

fn settings(owner: Option<&str>) -> &'static [Setting] {
    if owner.is_some_and(names_a_project) { PROJECT_SETTINGS } else { settings_of(owner.is_some()) }
}

fn form(title: &str, board: &Known, machine: &Machine, owner: Option<&str>, values: &SettingValues) -> Action {
    let field = |setting: &Setting| {
        let label = format!("{} ({})", setting.meaning, setting.key);
        let choice = |words: &[&str]| {
            let default = (String::new(), format!("Default: {}", setting.default));
            Field::choice(
                &label,
                [default].into_iter().chain(words.iter().map(|word| ((*word).into(), (*word).into()))),
            )
        };
        let field = match setting.kind {
            SettingKind::Choice(words) => choice(words),
            SettingKind::Switch => choice(&["true", "false"]),
            SettingKind::List => {
                Field::new(FieldKind::Lines, &label, &format!("One to a line. Default: {}", setting.default))
            }
            SettingKind::Script => Field::new(FieldKind::Lines, &label, setting.default),
            SettingKind::Text | SettingKind::Number => Field::new(FieldKind::Line, &label, setting.default),
        };
        field.value(values.get(setting.key).map_or("", String::as_str))
    };
    let act = Act::Set { board: board.id, machine: machine.id, agent: owner.map(Into::into), shown: values.clone() };
    Action::new(title, &act).form("Save", settings(owner).iter().map(field).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_projects_form_sends_only_what_changed_and_to_that_project() {
        let shown = SettingValues::from([("copy".into(), ".env".into())]);
        let typed = [".env", "npm ci ", "", ""].map(String::from);
        let values = [("setup".into(), "npm ci".into())].into();
        assert_eq!(
            changes(Some("/shop".into()), &shown, &typed),
            SettingsEdit::SetProject { dir: "/shop".into(), values }
        );
    }
}
