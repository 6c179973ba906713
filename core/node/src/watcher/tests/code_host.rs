//! The real `gh`, against a stand-in for GitHub's GraphQL API.

use std::convert::Infallible;
use std::sync::Mutex;

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::UnixListener;

use super::*;

/// It has the pull request acme/shop#12.
struct CodeHost {
    repository: Repository,
    path: OsString,
    stand: Arc<Mutex<Stand>>,
    asked: watch::Receiver<usize>,
}

#[derive(Clone)]
struct Stand {
    status: u16,
    state: &'static str,
    commit: char,
    checks: Vec<Value>,
}

impl CodeHost {
    fn new(token: &str) -> CodeHost {
        let gh = std::env::var("REINS_TEST_GH").expect("tests/tiers/code-host runs this, with no network");
        let repository = Repository::new();
        repository.git("remote add origin https://github.com/acme/shop.git");
        let root = repository.root.display();
        fs::write(repository.root.join("config.yml"), format!("version: \"1\"\nhttp_unix_socket: {root}/api\n"))
            .unwrap();
        repository.script("gh", &format!("HOME={root} GH_CONFIG_DIR={root} GH_TOKEN={token} exec {gh} \"$@\""));
        let stand = Arc::new(Mutex::new(Stand { status: 200, state: "OPEN", commit: 'a', checks: Vec::new() }));
        let (count, asked) = watch::channel(0);
        tokio::spawn(serve(UnixListener::bind(repository.root.join("api")).unwrap(), stand.clone(), count));
        let path = format!("{root}:{}", path().display()).into();
        CodeHost { repository, path, stand, asked }
    }

    fn set(&self, status: u16, state: &'static str, commit: char, checks: &[Value]) {
        *self.stand.lock().unwrap() = Stand { status, state, commit, checks: checks.into() };
    }

    async fn look(&self, pull: &str) -> Result<Sight, String> {
        look(&self.repository.dir, &Trigger::Checks { pull: pull.into() }, &self.path).await
    }
}

async fn serve(listener: UnixListener, stand: Arc<Mutex<Stand>>, count: watch::Sender<usize>) {
    while let Ok((stream, _)) = listener.accept().await {
        let (stand, count) = (stand.clone(), count.clone());
        let answer = hyper::service::service_fn(move |request: Request<Incoming>| {
            let stand = stand.lock().unwrap().clone();
            count.send_modify(|count| *count += 1);
            async move {
                let is_known = request.headers()["authorization"] == "token made-up";
                let body = request.collect().await.unwrap().to_bytes();
                let (status, body) = match if is_known { stand.status } else { 401 } {
                    200 => (200, graphql(&stand, &serde_json::from_slice(&body).unwrap_or_default())),
                    status => (status, json!({"message": "No.".repeat(10_000)})),
                };
                let response = Response::builder().status(status).header("content-type", "application/json");
                Ok::<_, Infallible>(response.body(Full::new(Bytes::from(body.to_string()))).unwrap())
            }
        });
        tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), answer));
    }
}

/// Checks come a hundred to a page, as they do from GitHub.
fn graphql(stand: &Stand, request: &Value) -> Value {
    let asked = &request["variables"];
    let from = asked["endCursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
    let to = stand.checks.len().min(from + 100);
    let page = json!({"hasNextPage": to < stand.checks.len(), "endCursor": to.to_string()});
    let rollup = (to > 0).then(|| json!({"contexts": {"nodes": stand.checks[from..to], "pageInfo": page}}));
    let pull = json!({
        "id": "PR_12",
        "number": 12,
        "state": stand.state,
        "headRefOid": stand.commit.to_string().repeat(40),
        "statusCheckRollup": {"nodes": [{"commit": {"statusCheckRollup": rollup}}]},
    });
    if from > 0 {
        return json!({"data": {"node": pull}});
    }
    if (&asked["owner"], &asked["repo"], &asked["pr_number"]) == (&json!("acme"), &json!("shop"), &json!(12)) {
        return json!({"data": {"repository": {"pullRequest": pull}}});
    }
    let message = format!("Could not resolve to a PullRequest with the number of {}.", asked["pr_number"]);
    let error = json!({"type": "NOT_FOUND", "path": ["repository", "pullRequest"], "message": message});
    json!({"data": {"repository": {"pullRequest": null}}, "errors": [error]})
}

/// A check run that took from one minute to another. With no conclusion, it is queued.
fn run(name: &str, conclusion: Option<&str>, minutes: [u8; 2]) -> Value {
    let [started, completed] = minutes.map(|minute| conclusion.map(|_| format!("2027-01-04T10:{minute:02}:00Z")));
    json!({
        "__typename": "CheckRun",
        "name": name,
        "checkSuite": {"workflowRun": {"workflow": {"name": "CI"}}},
        "status": if conclusion.is_some() { "COMPLETED" } else { "QUEUED" },
        "conclusion": conclusion,
        "startedAt": started,
        "completedAt": completed,
    })
}

fn done(name: &str, conclusion: &str) -> Value {
    run(name, Some(conclusion), [0, 5])
}

fn status(state: &str) -> Value {
    json!({"__typename": "StatusContext", "context": "deploy", "state": state, "createdAt": "2027-01-04T10:00:00Z"})
}

#[tokio::test]
#[ignore = "needs gh and a network namespace, which tests/tiers/code-host provides"]
async fn each_way_that_checks_can_stand_has_its_verdict() {
    use SightState::{Failed, Happened, NotYet};
    let host = CodeHost::new("made-up");
    let (passed, failed, queued) = (done("lint", "SUCCESS"), done("test", "FAILURE"), run("test", None, [0, 0]));
    let many =
        (0..250).map(|n| done(&format!("{n}\n`{}", "x".repeat(500)), if n < 200 { "SUCCESS" } else { "FAILURE" }));
    for (state, checks, verdict, words) in [
        ("OPEN", vec![], NotYet, "no checks"),
        ("OPEN", vec![passed.clone(), queued.clone()], NotYet, "1 of 2 checks are pending"),
        ("OPEN", vec![passed.clone(), status("PENDING")], NotYet, "1 of 2 checks are pending"),
        ("OPEN", vec![done("a", "SKIPPED"), done("b", "NEUTRAL"), status("SUCCESS")], Happened, "3 of 3 checks passed"),
        ("OPEN", vec![failed.clone(), status("PENDING")], Failed, "1 of 2 checks failed (\"test\")"),
        ("OPEN", vec![done("a", "CANCELLED"), status("ERROR")], Failed, "(\"a\", \"deploy\")"),
        ("OPEN", vec![failed.clone(), queued], NotYet, "1 of 1"),
        ("OPEN", vec![run("test", Some("SUCCESS"), [6, 9]), failed.clone()], Happened, "1 of 1"),
        ("OPEN", vec![failed, run("test", Some("SUCCESS"), [1, 9])], Failed, "1 of 2"),
        ("OPEN", many.collect(), Failed, "50 of 250 checks failed"),
        ("CLOSED", vec![passed.clone()], Failed, "closed"),
        ("MERGED", vec![passed], Happened, "passed"),
        ("MERGED", vec![], Failed, "merged with no checks"),
    ] {
        host.set(200, state, 'a', &checks);
        let Sight { value, state, text } = host.look("#12").await.unwrap();
        assert!(state == verdict && text.contains(words) && value.ends_with(&"a".repeat(40)), "{words}: {text}");
        assert!(text.len() < 500 && !text.contains(['\n', '`']), "{text}");
    }
}

#[tokio::test]
#[ignore = "needs gh and a network namespace, which tests/tiers/code-host provides"]
async fn a_look_says_why_checks_cannot_be_waited_for() {
    for token in ["", "expired"] {
        assert!(CodeHost::new(token).look("12").await.unwrap_err().contains("signed out"), "{token}");
    }
    let host = CodeHost::new("made-up");
    assert!(host.look("13").await.unwrap_err().contains("no pull request 13"));
    host.repository.git("remote remove origin");
    assert!(host.look("12").await.unwrap_err().contains("a remote on GitHub"));
    fs::remove_dir_all(host.repository.dir.join(".git")).unwrap();
    assert!(host.look("12").await.unwrap_err().contains("not in a git repository"));

    let address = "https://github.com/acme/shop/pull/12";
    assert_eq!(host.look(address).await.unwrap().state, SightState::NotYet);
    host.set(502, "OPEN", 'a', &[]);
    let reason = host.look(address).await.unwrap_err();
    assert!(reason.contains("502") && reason.len() < 500, "{reason}");
    fs::remove_file(host.repository.root.join("api")).unwrap();
    assert!(host.look(address).await.unwrap_err().contains("could not ask GitHub"));
}

#[tokio::test]
#[ignore = "needs gh and a network namespace, which tests/tiers/code-host provides"]
async fn checks_are_followed_through_an_outage_and_a_new_commit() {
    let (mut host, mut watcher) = (CodeHost::new("made-up"), Watcher::start());
    let passed = |commit: &str| at(1, &format!("passed {}", commit.repeat(40)));
    host.set(200, "OPEN", 'a', &[done("test", "SUCCESS")]);
    watcher.set(vec![host.repository.watch(1, Trigger::Checks { pull: "12".into() }, None)], host.path.clone());
    assert_eq!(next(&mut watcher).await, passed("a"));

    host.set(502, "OPEN", 'a', &[]);
    host.asked.mark_unchanged();
    tokio::time::timeout(LONG, host.asked.changed()).await.unwrap().unwrap();
    host.set(200, "OPEN", 'b', &[done("test", "SUCCESS")]);
    assert_eq!(next(&mut watcher).await, passed("b"));
}
