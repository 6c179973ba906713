//! What a run's commands show, whatever its agent says.

use reins_model::*;

const FAILURES_KEPT: usize = 3;
/// Programs that only run tests.
const RUNNERS: &[&str] = &["pytest", "unittest", "jest", "vitest", "mocha", "rspec", "phpunit", "ctest", "tox", "bats"];
/// Programs that run them when asked to.
const TOOLS: &[&str] = &[
    "cargo",
    "go",
    "npm",
    "pnpm",
    "yarn",
    "bun",
    "deno",
    "node",
    "make",
    "just",
    "rake",
    "rails",
    "swift",
    "xcodebuild",
    "mvn",
    "mvnw",
    "gradle",
    "gradlew",
    "dotnet",
    "mix",
    "bazel",
    "zig",
    "flutter",
    "playwright",
    "manage.py",
];
/// Words that come before the program that matters.
const LEAD_INS: &[&str] = &[
    "sh", "bash", "zsh", "env", "time", "timeout", "npx", "uv", "poetry", "bundle", "run", "exec", "python", "python3",
];

pub(crate) fn step_ended(proof: &mut Proof, step: OpenStep, failed: bool) {
    if step.activity.verb != Verb::Run || step.denied {
        return;
    }
    let command = step.activity.subject;
    if runs_tests(&command) {
        proof.failing_test = failed.then(|| command.clone());
    }
    if failed {
        proof.failed += 1;
        proof.failures.retain(|old| *old != command);
        proof.failures.push(command);
        proof.failures.drain(..proof.failures.len().saturating_sub(FAILURES_KEPT));
    }
}

fn runs_tests(command: &str) -> bool {
    command.split(['&', ';', '|', '\n']).any(|part| {
        let leads_in = |word: &&str| {
            (LEAD_INS.contains(&name(word)) && !word.contains("test"))
                || word.contains('=')
                || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        };
        let mut words =
            part.split_whitespace().map(|word| word.trim_matches(['\'', '"', '(', ')'])).skip_while(leads_in);
        let Some(program) = words.next() else { return false };
        let is_script = program.contains(['/', '.'])
            && name(program) != "test"
            && program.split(|c: char| !c.is_alphabetic()).any(|word| matches!(word, "test" | "tests"));
        let asked = |word: &str| matches!(word.trim_start_matches('-').split(':').next(), Some("test" | "nextest"));
        RUNNERS.contains(&name(program)) || is_script || (TOOLS.contains(&name(program)) && words.any(asked))
    })
}

fn name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_runs_tests_by_its_program_and_not_by_its_arguments() {
        let tests = [
            "npm test",
            "cd web && CI=1 pnpm run test:unit",
            "/bin/bash -lc 'cargo test -p shop'",
            "uv run python -m pytest -x",
            "timeout 60 ./run_tests.sh",
            "tests/run rust",
        ];
        tests.into_iter().for_each(|command| assert!(runs_tests(command), "{command}"));
        for command in
            ["grep -r total tests/", "test -f .env", "/usr/bin/test -d x", "cargo build", "cat latest.sh", ""]
        {
            assert!(!runs_tests(command), "{command}");
        }
    }
}
