//! A tool's arguments: their schema, and reading them as models really write them.

use reins_model::ThreadId;
use reins_model::limits::{LINE_BYTES, POST_BYTES, clip};
use rmcp::model::JsonObject;
use serde_json::{Map, Value, json};

pub(super) struct Argument {
    name: &'static str,
    shape: Shape,
    meaning: &'static str,
    required: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Shape {
    Text,
    OneOf(&'static [&'static str]),
    List,
    Number,
    Switch,
}

/// Arguments that have the right names and shapes.
pub(super) struct Arguments<'a>(&'a JsonObject);

pub(super) const fn required(name: &'static str, shape: Shape, meaning: &'static str) -> Argument {
    Argument { name, shape, meaning, required: true }
}

pub(super) const fn optional(name: &'static str, shape: Shape, meaning: &'static str) -> Argument {
    Argument { name, shape, meaning, required: false }
}

/// A JSON Schema with no references, which not every model's API takes.
pub(super) fn schema(arguments: &[Argument]) -> Value {
    let property = |argument: &Argument| {
        let mut property = match argument.shape {
            Shape::Text => json!({"type": "string"}),
            Shape::OneOf(words) => json!({"type": "string", "enum": words}),
            Shape::List => json!({"type": "array", "items": {"type": "string"}}),
            Shape::Number => json!({"type": "integer"}),
            Shape::Switch => json!({"type": "boolean"}),
        };
        property["description"] = argument.meaning.into();
        (argument.name.to_owned(), property)
    };
    let required: Vec<&str> = arguments.iter().filter(|it| it.required).map(|it| it.name).collect();
    json!({"type": "object", "properties": arguments.iter().map(property).collect::<Map<_, _>>(), "required": required})
}

impl<'a> Arguments<'a> {
    pub(super) fn check(wanted: &[Argument], given: &'a JsonObject) -> Result<Self, String> {
        // A misspelt name that was passed over could be a promise or a limit that the agent believes that it has set.
        let mut strangers = given.keys().filter(|name| wanted.iter().all(|argument| argument.name != *name));
        if let Some(stranger) = strangers.next().filter(|_| wanted.iter().any(|argument| !argument.required)) {
            return Err(format!("There is no argument `{}`. {}", clip(stranger, LINE_BYTES), usage(wanted)));
        }
        if serde_json::to_vec(given).map_or(0, |bytes| bytes.len()) > 2 * POST_BYTES {
            return Err("That is over the limit of 1 MiB.".to_owned());
        }
        for Argument { name, shape, required, .. } in wanted {
            let value = given.get(*name).unwrap_or(&Value::Null);
            let is_list = || value.as_array().is_some_and(|items| items.iter().all(Value::is_string));
            let fits = match shape {
                _ if value.is_null() => !required,
                Shape::Text => value.is_string() || (value.is_u64() && !required),
                Shape::OneOf(words) => value.as_str().is_some_and(|word| words.contains(&word.trim())),
                Shape::List => value.is_string() || is_list(),
                Shape::Number => value.is_u64(),
                Shape::Switch => value.is_boolean(),
            };
            if !fits {
                return Err(format!("`{name}` is missing or wrong. {}", usage(wanted)));
            }
        }
        Ok(Arguments(given))
    }

    /// None if it is left out or blank.
    pub(super) fn maybe(&self, name: &str) -> Option<String> {
        let value = self.0.get(name).filter(|value| !value.is_null())?;
        Some(value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned()))
            .filter(|it| !it.is_empty())
    }

    pub(super) fn text(&self, name: &str) -> String {
        self.maybe(name).unwrap_or_default()
    }

    pub(super) fn filled(&self, name: &str) -> Result<String, String> {
        self.maybe(name).ok_or_else(|| format!("`{name}` is empty."))
    }

    pub(super) fn list(&self, name: &str) -> Vec<String> {
        let value = self.0.get(name);
        let items = value.and_then(Value::as_array).into_iter().flatten().chain(value).filter_map(Value::as_str);
        items.map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
    }

    pub(super) fn handles(&self, name: &str) -> Vec<String> {
        let all = self.list(name).join(" ");
        let words = all.split([' ', ',']).filter(|word| !["", "the", "and"].contains(word));
        words.map(|word| clip(word, LINE_BYTES)).collect()
    }

    pub(super) fn number(&self, name: &str) -> Option<u64> {
        self.0.get(name)?.as_u64()
    }

    pub(super) fn switch(&self, name: &str) -> bool {
        self.0.get(name) == Some(&Value::Bool(true))
    }

    pub(super) fn thread(&self) -> Result<Option<ThreadId>, String> {
        self.maybe("thread").map(|id| id.parse().map_err(|_| "`thread` is not a thread's id.".to_owned())).transpose()
    }

    /// In milliseconds, of which there may be `most`, which is `in_words`.
    pub(super) fn duration(&self, name: &str, most: i64, in_words: &str) -> Result<Option<i64>, String> {
        let read = |text: String| match reins_rules::duration(&text) {
            None => Err(format!("`{name}` is not a length of time. Write one such as 45m, 1h30m or 2h.")),
            Some(ms) if ms > most => Err(format!("`{name}` is at most {in_words}.")),
            Some(ms) => Ok(ms),
        };
        self.maybe(name).map(read).transpose()
    }
}

fn usage(arguments: &[Argument]) -> String {
    let one = |Argument { name, shape, .. }: &Argument| match shape {
        Shape::Text => format!("`{name}` is text"),
        Shape::OneOf(words) => format!("`{name}` is one of {}", words.join(", ")),
        Shape::List => format!("`{name}` is a list of texts"),
        Shape::Number => format!("`{name}` is a whole number"),
        Shape::Switch => format!("`{name}` is true or false"),
    };
    format!("{}.", arguments.iter().map(one).collect::<Vec<_>>().join("; "))
}
