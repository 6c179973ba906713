//! The guards, over real sockets.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::time::SystemTime;

use aws_lc_rs::hmac;
use data_encoding::HEXLOWER;
use reins_client::{Client, Home, Options};
use reins_view::Route;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::task::JoinHandle;

use crate::admission::LINK_LIFE;
use crate::{Error, Origin, Server, Site, forget_browsers};

const PROXY: &str = "https://mac.example.net";

struct Served {
    home: Home,
    site: Site,
    /// The origin that requests come from.
    origin: String,
    server: JoinHandle<std::io::Result<()>>,
}

struct Answer {
    status: u16,
    head: String,
    body: String,
}

impl Served {
    async fn start(folder: &TempDir) -> Served {
        let home = Home::at(folder);
        let server = Server::bind(&home, None, PROXY.parse().ok()).await.unwrap();
        let (site, client) = (server.site().clone(), Client::open(Options::home(&home).unwrap()).unwrap());
        Served { origin: format!("http://{}", site.address), home, site, server: tokio::spawn(server.run(client)) }
    }

    async fn stop(self) {
        self.server.abort();
        assert!(self.server.await.unwrap_err().is_cancelled());
    }

    fn link(&self) -> String {
        self.site.link(Route::Home).unwrap().split_once("/#link=").unwrap().1.to_owned()
    }

    async fn send(&self, request: &str, headers: &[String], body: &str) -> Answer {
        let mut stream = BufReader::new(TcpStream::connect(self.site.address).await.unwrap());
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let whole = format!("{request} HTTP/1.1\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(whole.as_bytes()).await.unwrap();
        let mut head = String::new();
        while stream.read_line(&mut head).await.unwrap() > 2 {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        stream.read_exact(&mut body).await.unwrap();
        Answer { status: head[9..12].parse().unwrap(), head, body: String::from_utf8(body).unwrap() }
    }

    fn headers(&self) -> Vec<String> {
        let origin = Some(&self.origin).filter(|origin| !origin.is_empty()).map(|origin| format!("Origin: {origin}"));
        [format!("Host: {}", self.site.address)].into_iter().chain(origin).collect()
    }

    async fn hello(&self, mut body: Value) -> Answer {
        body["nonce"] = "n".into();
        self.send("POST /hello", &self.headers(), &body.to_string()).await
    }

    /// The name and key of a new token, and a pass made with it.
    async fn enter(&self) -> (String, String, String) {
        let answer = self.hello(json!({"link": self.link()})).await;
        let token = answer.get("token");
        let (name, key) = token.split_once('.').unwrap();
        (name.into(), key.into(), format!("{name}.{}", sign(key, &format!("page {}", answer.get("challenge")))))
    }

    async fn socket(&self, pass: &str) -> u16 {
        let upgrade = ["Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13"].map(String::from);
        let own =
            ["Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==".into(), format!("Sec-WebSocket-Protocol: reins, {pass}")];
        self.send("GET /socket", &[&self.headers()[..], &upgrade, &own].concat(), "").await.status
    }
}

impl Answer {
    fn get(&self, key: &str) -> String {
        serde_json::from_str::<Value>(&self.body).unwrap()[key].as_str().unwrap_or_default().to_owned()
    }
}

fn sign(key: &str, message: &str) -> String {
    HEXLOWER.encode(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), message.as_bytes()).as_ref())
}

async fn served() -> (TempDir, Served) {
    let folder = TempDir::new().unwrap();
    let served = Served::start(&folder).await;
    (folder, served)
}

#[tokio::test]
async fn it_listens_on_loopback_only() {
    let folder = TempDir::new().unwrap();
    for address in ["0.0.0.0:0", "[::]:0", "192.0.2.1:0"] {
        let refused = Server::bind(&Home::at(&folder), address.parse().ok(), None).await;
        assert!(matches!(refused, Err(Error::NotLoopback(_))), "{address}");
    }
    assert!(Served::start(&folder).await.site.address.ip().is_loopback());
}

#[tokio::test]
async fn it_answers_only_under_its_own_names() {
    let (_folder, served) = served().await;
    let port = served.site.address.port();
    let own = [format!("127.0.0.1:{port}"), "Mac.Example.net".into()];
    let others = [format!("rebound.example:{port}"), format!("localhost:{port}"), "127.0.0.1:1".into(), "".into()];
    for (hosts, status) in [(&own[..], 200), (&others, 403)] {
        for (host, path) in hosts.iter().flat_map(|host| [(host, "/"), (host, "/page/main.js")]) {
            assert_eq!(
                served.send(&format!("GET {path}"), &[format!("Host: {host}")], "").await.status,
                status,
                "{host}"
            );
        }
    }
    let nameless = served.send("GET /", &[], "").await;
    assert!(nameless.status == 403 && nameless.body.contains("--origin"));
}

#[tokio::test]
async fn another_origin_can_neither_spend_a_link_nor_open_a_socket() {
    let (_folder, mut served) = served().await;
    let (link, (.., pass), own) = (served.link(), served.enter().await, served.origin.clone());
    for origin in ["http://127.0.0.1:1", "https://example.com", "http://mac.example.net", "null", ""] {
        served.origin = origin.into();
        assert_eq!(served.hello(json!({"link": link})).await.status, 403, "{origin}");
        assert_eq!(served.socket(&pass).await, if origin.is_empty() { 401 } else { 403 }, "{origin}");
    }
    served.origin = own;
    assert_eq!((served.hello(json!({"link": link})).await.status, served.socket(&pass).await), (200, 101));
}

#[tokio::test]
async fn a_link_works_once_and_sets_no_cookie() {
    let (_folder, served) = served().await;
    let link = json!({"link": served.link()});
    let mut answers = <[Answer; 2]>::from(tokio::join!(served.hello(link.clone()), served.hello(link)));
    answers.sort_by_key(|answer| answer.status);
    let [first, second] = answers;
    assert!(first.status == 200 && !first.get("token").is_empty() && !first.head.contains("cookie"));
    assert_eq!((second.status, second.get("refused").as_str()), (401, "used-link"));
    for guess in ["", "0", "../site"] {
        assert_eq!(served.hello(json!({"link": guess})).await.get("refused"), "used-link");
        assert_eq!(served.hello(json!({"name": guess})).await.get("refused"), "no-link");
    }
}

#[tokio::test]
async fn a_link_expires() {
    let (_folder, served) = served().await;
    let link = served.link();
    let file = fs::read_dir(served.home.data.join("web/links")).unwrap().next().unwrap().unwrap().path();
    File::open(file).unwrap().set_modified(SystemTime::now() - LINK_LIFE).unwrap();
    assert_eq!(served.hello(json!({"link": link})).await.get("refused"), "used-link");
}

#[tokio::test]
async fn a_browser_that_is_in_already_spends_the_link_and_gets_no_second_token() {
    let (_folder, served) = served().await;
    let (link, (name, ..)) = (served.link(), served.enter().await);
    let again = served.hello(json!({"name": name, "link": link})).await;
    assert_eq!((again.status, again.get("token").as_str()), (200, ""));
    assert_eq!(served.hello(json!({"link": link})).await.status, 401);
}

#[tokio::test]
async fn a_socket_needs_a_pass_made_with_a_token_of_its_origin() {
    let (_folder, mut served) = served().await;
    let (name, key, pass) = served.enter().await;
    let hello = served.hello(json!({"name": name})).await;
    assert_eq!(hello.get("proof"), sign(&key, &format!("server {} n", hello.get("challenge"))));
    let wrong_key = sign("guess", &format!("page {}", hello.get("challenge")));
    for wrong in ["", &key, &hello.get("proof"), &wrong_key] {
        assert_eq!(served.socket(&format!("{name}.{wrong}")).await, 401);
    }
    assert_eq!(served.socket(&pass).await, 101);
    served.origin = PROXY.into();
    assert_eq!(served.socket(&pass).await, 401);
    assert_eq!(served.socket(&served.enter().await.2).await, 101);
}

#[tokio::test]
async fn a_restart_keeps_the_port_and_the_tokens_and_ends_the_passes() {
    let (folder, first) = served().await;
    let ((name, key, pass), address, home) = (first.enter().await, first.site.address, first.home.clone());
    assert_eq!(
        Site::running(&home).next().map(|site| (site.address, site.origin)),
        Some((address, PROXY.parse().ok()))
    );
    first.stop().await;
    assert!(Site::running(&home).next().is_none());
    let second = Served::start(&folder).await;
    assert_eq!((second.site.address, second.socket(&pass).await), (address, 401));
    let challenge = second.hello(json!({"name": name})).await.get("challenge");
    assert_eq!(second.socket(&format!("{name}.{}", sign(&key, &format!("page {challenge}")))).await, 101);
}

#[tokio::test]
async fn a_taken_port_is_passed_over_unless_it_was_asked_for() {
    let (folder, first) = served().await;
    let second = Served::start(&folder).await;
    assert_ne!(second.site.address, first.site.address);
    let running: Vec<_> = Site::running(&first.home).map(|site| site.address).collect();
    assert_eq!(running, [first.site.address, second.site.address]);
    assert!(matches!(Server::bind(&first.home, Some(first.site.address), None).await, Err(Error::Listen(..))));
}

#[tokio::test]
async fn forgetting_ends_every_token_and_link() {
    let (_folder, served) = served().await;
    let (link, (.., pass)) = (served.link(), served.enter().await);
    forget_browsers(&served.home).unwrap();
    assert_eq!((served.socket(&pass).await, served.hello(json!({"link": link})).await.status), (401, 401));
}

#[tokio::test]
async fn a_stranger_can_send_only_a_little() {
    let (_folder, served) = served().await;
    assert_eq!(served.hello(json!({"link": "0".repeat(5000)})).await.status, 413);
    assert_eq!(served.send("POST /hello", &served.headers(), "{").await.status, 400);
}

#[tokio::test]
async fn every_response_carries_the_content_policy() {
    let (_folder, served) = served().await;
    for (request, status) in [("GET /", 200), ("GET /page/icon.svg", 200), ("GET /nowhere", 404), ("POST /", 405)] {
        let answer = served.send(request, &served.headers(), "").await;
        assert_eq!(answer.status, status, "{request}");
        let policy = answer.head.lines().find_map(|line| line.strip_prefix("content-security-policy: ")).unwrap();
        assert!(policy.starts_with("default-src 'none';") && policy.contains("frame-ancestors 'none'"));
        let sources = policy.split("; ").filter_map(|directive| directive.split_once("-src "));
        let is_own = |source| matches!(source, (_, "'self'" | "'none'") | ("img", "'self' data:"));
        assert!(sources.clone().count() > 1 && sources.clone().all(is_own));
    }
}

#[tokio::test]
async fn the_file_that_a_browser_is_opened_with_is_private() {
    let (_folder, served) = served().await;
    let path = served.site.launcher(Route::NeedsYou).unwrap();
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o077, 0);
    assert!(fs::read_to_string(path).unwrap().contains(&format!("{}/needs-you#link=", served.origin)));
}

#[test]
fn an_origin_is_an_https_address_and_no_more() {
    let parse = |text: &str| text.parse::<Origin>().ok().map(|origin| origin.as_str().to_owned());
    for same in [PROXY, "HTTPS://Mac.Example.net/", "https://mac.example.net:443"] {
        assert_eq!(parse(same).as_deref(), Some(PROXY));
    }
    assert_eq!(parse("https://[fd00::1]:8443").as_deref(), Some("https://[fd00::1]:8443"));
    for bad in ["", "*", "mac", "http://mac", "https://", "https://*.net", "https://a/b", "https://a@b", "https://a:x"]
    {
        assert_eq!(parse(bad), None, "{bad}");
    }
}
