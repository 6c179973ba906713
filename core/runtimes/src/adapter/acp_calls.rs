//! An ACP tool call, which arrives in parts, as a step and as a permission request.

use reins_model::{Activity, Verb};
use serde_json::Value;

use super::SERVER;
use super::json::{text, tolerant};
use super::wording::{activity, diff, file_name, is_own_tool, pretty};

tolerant! {
    #[serde(rename_all = "camelCase")]
    pub(super) struct ToolCall {
        pub(super) tool_call_id: String,
        pub(super) status: String,
        title: String,
        kind: String,
        locations: Vec<Location>,
        content: Vec<Content>,
        raw_input: Value,
        raw_output: Value,
        #[serde(rename = "_meta")]
        meta: Value,
    }

    struct Location {
        path: String,
    }

    #[serde(rename_all = "camelCase")]
    struct Content {
        r#type: String,
        content: Value,
        path: String,
        old_text: String,
        new_text: String,
    }
}

impl ToolCall {
    /// Takes the fields that `update` has.
    pub(super) fn merge(&mut self, update: ToolCall) {
        fn keep<T>(old: &mut T, new: T, absent: fn(&T) -> bool) {
            if !absent(&new) {
                *old = new;
            }
        }
        self.tool_call_id = update.tool_call_id;
        keep(&mut self.status, update.status, String::is_empty);
        keep(&mut self.title, update.title, String::is_empty);
        keep(&mut self.kind, update.kind, String::is_empty);
        keep(&mut self.locations, update.locations, Vec::is_empty);
        keep(&mut self.content, update.content, Vec::is_empty);
        keep(&mut self.raw_input, update.raw_input, Value::is_null);
        keep(&mut self.raw_output, update.raw_output, Value::is_null);
        keep(&mut self.meta, update.meta, Value::is_null);
    }

    /// The model chooses the title of a command or an edit, so those are never taken for Reins's own tools.
    /// Gemini CLI names the server only when it asks for permission. Otherwise there is just the id to go `by_id`.
    pub(super) fn is_own(&self, by_id: bool) -> bool {
        if let Some(server) = self.meta["gemini-cli"]["mcp"]["server_name"].as_str() {
            return server == SERVER;
        }
        let by_id = by_id && self.tool_call_id.starts_with(&format!("mcp_{SERVER}_"));
        by_id || (matches!(self.kind.as_str(), "" | "other") && is_own_tool(&self.title))
    }

    pub(super) fn is_command(&self) -> bool {
        self.kind == "execute"
    }

    pub(super) fn is_edit(&self) -> bool {
        self.kind == "edit"
    }

    /// Whether it was announced before the model had finished writing its input.
    pub(super) fn is_sketchy(&self) -> bool {
        let no_input = self.raw_input.as_object().is_none_or(|input| input.is_empty());
        self.status == "pending" && no_input && self.locations.is_empty()
    }

    pub(super) fn activity(&self) -> Activity {
        let paths = self.locations.iter().map(|at| &at.path).chain(self.content.iter().map(|content| &content.path));
        let file = paths.map(|path| file_name(path)).find(|name| !name.is_empty());
        let input = |field: &str| self.raw_input[field].as_str();
        let (verb, subject) = match self.kind.as_str() {
            "read" => (Verb::Read, file),
            "edit" => (Verb::Edit, file),
            "delete" => (Verb::Delete, file),
            "move" => (Verb::Move, file),
            "search" => (Verb::Search, input("pattern").or(input("query"))),
            "fetch" => (Verb::Fetch, input("url")),
            "execute" => return activity(Verb::Run, &self.command()),
            _ => (Verb::Other, None),
        };
        match subject {
            Some(subject) => activity(verb, subject),
            None if self.title.is_empty() => activity(Verb::Use, "a tool"),
            None => activity(Verb::Other, &self.title),
        }
    }

    /// Exactly what would be done.
    pub(super) fn detail(&self) -> String {
        if self.is_command() {
            return self.command();
        }
        let content = self.content();
        if self.content.iter().any(|content| content.r#type == "diff") {
            return content;
        }
        let input = if self.raw_input.is_null() { String::new() } else { pretty(&self.raw_input) };
        [self.title.as_str(), &content, &input]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join("\n")
    }

    pub(super) fn output(&self) -> String {
        match (self.content(), &self.raw_output) {
            (content, raw) if !content.is_empty() || raw.is_null() => content,
            (_, Value::String(raw)) => raw.clone(),
            (_, raw) => pretty(raw),
        }
    }

    fn command(&self) -> String {
        match &self.raw_input["command"] {
            Value::String(command) => command.clone(),
            Value::Array(words) => shell_words::join(words.iter().map(text)),
            _ => self.title.clone(),
        }
    }

    fn content(&self) -> String {
        let parts = self.content.iter().filter_map(|content| match content.r#type.as_str() {
            "diff" => Some(diff(&content.path, &content.old_text, &content.new_text)),
            _ => content.content["text"].as_str().map(str::to_owned),
        });
        parts.collect::<Vec<_>>().join("\n")
    }
}
