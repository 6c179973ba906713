//! Finds the directives in a prompt and acts on them.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::stage::{Cut, Stage};

const GLANCE: Duration = Duration::from_millis(5);

const RECAP_BEGINS: &str = "[Reins] Your conversation could not be resumed";
const RECAP_ENDS: &str = "[Reins] That was the thread so far.";

/// A recap quotes earlier posts, whose directives have been acted on already. Posts to others are theirs to act on.
pub(super) fn find(prompt: &str) -> Vec<&str> {
    let (before, recap) = prompt.split_once(RECAP_BEGINS).unwrap_or((prompt, ""));
    let after = recap.rsplit_once(RECAP_ENDS).map_or("", |(_, after)| after);
    let is_for_others = |part: &&str| part.lines().next().is_some_and(|line| line.ends_with(" wrote:"));
    let parts = [before, after].into_iter().flat_map(|part| part.split("[Reins] ")).filter(|it| !is_for_others(it));
    let openings = parts.flat_map(|part| part.split("[[").skip(1));
    openings.filter_map(|rest| Some(rest.split_once("]]")?.0)).collect()
}

pub(super) fn act(directive: &str, stage: &mut Stage) -> Result<(), Cut> {
    stage.pause(Duration::ZERO)?;
    let (name, rest) = first_word(directive);
    let (first, second) = first_word(rest);
    let unreadable = || Cut::Failed(format!("The scripted agent does not understand: {directive}"));
    let number = |text: &str| text.trim().parse::<usize>().map_err(|_| unreadable());
    let tell = |stage: &mut Stage, command: &str, answer: &str| stage.say(&format!("{command}: {answer}"));
    match name {
        "say" => stage.say(rest)?,
        "stream" => {
            let gap = Duration::from_millis(number(second)? as u64);
            stage.stream((1..=number(first)?).map(|piece| format!("{piece} ")), gap)?;
        }
        "step" => step(stage, first, second, ""),
        "begin" => drop(stage.begin(first, second)),
        "steps" => (1..=number(rest)?).for_each(|index| step(stage, "read", &format!("file-{index}.ts"), "")),
        "output" => step(stage, "run", "cat build.log", &filler(number(rest)?)),
        "write" => stage.write(first, second, Duration::ZERO)?,
        "ask" => stage.ask(&[rest.to_owned()], tell)?,
        "asks" => stage.ask(&(1..=number(rest)?).map(|index| format!("command {index}")).collect::<Vec<_>>(), tell)?,
        "await" => {
            while !stage.path(rest).exists() {
                stage.pause(GLANCE)?;
            }
        }
        "sh" => shell(stage, rest)?,
        "hang" => hang(stage)?,
        "garbage" => {
            stage.wire.raw(b"Segmentation fault? No, only noise.\n{\"jsonrpc\":\"2.0\",\"meth\n\xff\xfe\x00\n[1]\n");
            stage.wire.send(json!({"method": "session/novelty", "params": 7}));
            stage.update(json!({"sessionUpdate": "novelty"}));
        }
        "crash" => {
            writeln!(io::stderr(), "The scripted agent crashed, as it was told to.")?;
            std::process::exit(3);
        }
        "fail" => return Err(Cut::Failed(rest.to_owned())),
        "recall" => {
            // Quoted back in a later prompt, they must not be acted on again.
            let earlier = stage.earlier_prompts().join("\n\n").replace("[[", "(").replace("]]", ")");
            stage.say(if earlier.is_empty() { "Nothing came before this." } else { &earlier })?;
        }
        "plan" => {
            stage.update(json!({"sessionUpdate": "plan", "entries": rest.split('|').map(entry).collect::<Value>()}))
        }
        "used" => {
            let (input, output) = (number(first)?, number(second)?);
            let total = input.saturating_add(output);
            stage.usage = json!({"inputTokens": input, "outputTokens": output, "totalTokens": total});
        }
        "allowance" => {
            let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64().ceil() as u64;
            return Err(Cut::Spent { resets_at: now.saturating_add(number(rest)? as u64) });
        }
        "env" => stage.say(&std::env::var(rest).unwrap_or_else(|_| "unset".to_owned()))?,
        "mcp" => {
            // Inside the arguments, `<<` and `>>` stand for a directive's brackets, which cannot nest.
            let arguments = serde_json::from_str(&second.replace("<<", "[[").replace(">>", "]]"));
            let (_, said) = stage.call(first, arguments.map_err(|_| unreadable())?)?;
            stage.say(&format!("{first}: {}\n", said.replace("[[", "(").replace("]]", ")")))?;
        }
        "finish" => stage.finish(first, second)?,
        _ => return Err(unreadable()),
    }
    Ok(())
}

fn first_word(text: &str) -> (&str, &str) {
    text.split_once(char::is_whitespace).unwrap_or((text, ""))
}

fn entry(item: &str) -> Value {
    let (status, content) = match item.trim().split_once(':') {
        Some(("done", content)) => ("completed", content),
        Some(("doing", content)) => ("in_progress", content),
        _ => ("pending", item),
    };
    json!({"content": content.trim(), "status": status, "priority": "medium"})
}

fn step(stage: &mut Stage, verb: &str, subject: &str, output: &str) {
    let step = stage.begin(verb, subject);
    stage.end(&step, true, output);
}

fn filler(bytes: usize) -> String {
    const LINE: &str = "One more line of the scripted agent's long and uneventful output\n";
    let mut text = LINE.repeat(bytes.div_ceil(LINE.len()));
    text.truncate(bytes);
    text
}

fn shell(stage: &mut Stage, command: &str) -> Result<(), Cut> {
    let step = stage.begin("run", command);
    // A pipe would stay open for as long as anything that the command left running.
    let path = std::env::temp_dir().join(format!("reins-scripted-{}", uuid::Uuid::new_v4()));
    let mut log = File::options().read(true).append(true).create_new(true).open(&path)?;
    fs::remove_file(path)?;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", command]).current_dir(stage.path(".")).process_group(0);
    let mut child = shell.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?).spawn()?;
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if let Err(cut) = stage.pause(GLANCE) {
            let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
            child.wait()?;
            return Err(cut);
        }
    };
    let mut output = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut output)?;
    stage.end(&step, status.success(), &String::from_utf8_lossy(&output));
    Ok(())
}

fn hang(stage: &mut Stage) -> Result<(), Cut> {
    for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    let _ = stage.say("Hanging.");
    loop {
        std::thread::park();
    }
}
