//! Which of the node's variables a runtime does not get.

use reins_model::Runtime;

/// Whether `name` is removed. Only names are judged: the values are never looked at.
pub fn is_withheld(name: &str, runtime: Runtime, pass_env: &[String]) -> bool {
    let is_own_login = match runtime {
        Runtime::Claude => matches!(name, "CLAUDE_CODE_OAUTH_TOKEN" | "CLAUDE_CODE_OAUTH_REFRESH_TOKEN"),
        Runtime::Codex => name == "CODEX_ACCESS_TOKEN",
        Runtime::Gemini => name == "GOOGLE_CLOUD_ACCESS_TOKEN",
        Runtime::Acp | Runtime::Unknown => false,
    };
    looks_secret(name) && !is_own_login && !pass_env.iter().any(|passed| passed == name)
}

/// These also end longer words, as in `PGPASSWORD`.
const ENDINGS: [&str; 9] =
    ["KEY", "KEYS", "TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIALS"];
const WORDS: [&str; 4] = ["PASS", "PAT", "CREDENTIAL", "CREDS"];

fn looks_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    // These name settings of git, which refuses to run with one missing.
    if name.starts_with("GIT_CONFIG_KEY_") {
        return false;
    }
    let mut words = name.split(|letter: char| !letter.is_ascii_alphabetic());
    words.any(|word| WORDS.contains(&word) || ENDINGS.iter().any(|ending| word.ends_with(ending)))
        // Alone, `PWD` is the folder, and `SSH_AUTH_SOCK` is a socket.
        || name.ends_with("_PWD")
        || name.ends_with("_AUTH")
        || name == "ANTHROPIC_CUSTOM_HEADERS"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_judged_by_its_words() {
        let secret = "ANTHROPIC_AUTH_TOKEN AWS_SECRET_ACCESS_KEY AWS_ACCESS_KEY_ID PGPASSWORD MYSQL_PWD DB_PASS \
                      GITHUB_PAT npm_config__authToken GOOGLE_APPLICATION_CREDENTIALS APIKEY2 npm_config__auth";
        for name in secret.split_whitespace() {
            assert!(is_withheld(name, Runtime::Claude, &[]), "{name}");
        }
        let plain = "PATH PWD OLDPWD SSH_AUTH_SOCK SSH_ASKPASS GIT_AUTHOR_NAME GIT_CONFIG_KEY_0 XKB_KEYMAP \
                     MAX_THINKING_TOKENS TOKENIZERS_PARALLELISM";
        for name in plain.split_whitespace() {
            assert!(!is_withheld(name, Runtime::Claude, &[]), "{name}");
        }
    }

    #[test]
    fn a_subscription_login_stays_only_for_its_own_runtime() {
        let withheld = Runtime::BUILT_IN.map(|runtime| is_withheld("CLAUDE_CODE_OAUTH_TOKEN", runtime, &[]));
        assert_eq!(withheld, [false, true, true]);
    }
}
