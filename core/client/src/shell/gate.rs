//! What a preview lets through, and how it rewrites the heads of HTTP messages. No sockets.

const COOKIE: &str = "reins-preview-";
const ENTRANCE: &str = "/.reins-preview/";
const KEEP_OUT: &str = "This is a Reins preview. Open it by its link, from Preview or `reins preview`.";

pub(super) struct Gate {
    /// The name and port at which the device serves it.
    pub(super) host: String,
    /// The dev server's.
    pub(super) port: u16,
    pub(super) secret: String,
}

#[derive(Debug, PartialEq)]
pub(super) enum Verdict {
    Answer(String),
    Pass { head: String, upgrade: bool },
}

impl Gate {
    pub(super) fn link(&self) -> String {
        format!("http://{}{ENTRANCE}{}", self.host, self.secret)
    }

    pub(super) fn judge(&self, head: &str) -> Verdict {
        let (first, headers) = split(head);
        let all = |wanted| headers.iter().filter(move |(name, _)| name.eq_ignore_ascii_case(wanted)).map(|it| it.1);
        let refused = Verdict::Answer(answer("403 Forbidden", KEEP_OUT));
        if !all("host").eq([&*self.host]) {
            return refused;
        }
        let name = format!("{COOKIE}{}=", self.host.rsplit(':').next().unwrap_or_default());
        if first.split(' ').nth(1).and_then(|it| it.strip_prefix(ENTRANCE)).is_some_and(|it| self.is_secret(it)) {
            // After a redirect, the request would still count as from the site that had the link, and lack the cookie.
            return Verdict::Answer(format!(
                "HTTP/1.1 200 OK\r\nSet-Cookie: {name}{}; Path=/; HttpOnly; SameSite=Strict\r\nRefresh: 0; url=/\r\n\
                 Referrer-Policy: no-referrer\r\nCache-Control: no-store\r\nContent-Type: text/html\r\n\
                 Content-Length: 0\r\nConnection: close\r\n\r\n",
                self.secret
            ));
        }
        let cookies = || all("cookie").flat_map(|it| it.split(';')).map(str::trim);
        // A page on another port of the same name is sent the cookie too.
        let is_own = all("origin").all(|it| it.strip_prefix("http://") == Some(&self.host))
            && all("sec-fetch-site").all(|it| matches!(it, "same-origin" | "none"));
        if !is_own || !cookies().filter_map(|it| it.strip_prefix(&name)).any(|it| self.is_secret(it)) {
            return refused;
        }
        let (upgrade, server) = (all("upgrade").next().is_some(), format!("localhost:{}", self.port));
        let mut head = format!("{first}\r\n");
        for (name, value) in &headers {
            match name.to_ascii_lowercase().as_str() {
                "connection" | "keep-alive" | "cookie" => {}
                "host" | "origin" | "referer" => head += &format!("{name}: {}\r\n", value.replace(&self.host, &server)),
                _ => head += &format!("{name}: {value}\r\n"),
            }
        }
        let kept: Vec<&str> = cookies().filter(|it| !it.starts_with(COOKIE)).collect();
        if !kept.is_empty() {
            head += &format!("Cookie: {}\r\n", kept.join("; "));
        }
        Verdict::Pass {
            head: head + if upgrade { "Connection: Upgrade\r\n\r\n" } else { "Connection: close\r\n\r\n" },
            upgrade,
        }
    }

    /// A connection carries one request, so that each is judged, and none that is idle holds a stream.
    pub(super) fn reply(&self, head: &str) -> String {
        if is_interim(head) || head.split(' ').nth(1) == Some("101") {
            return head.into();
        }
        let (first, headers) = split(head);
        let mut head = format!("{first}\r\n");
        for (name, value) in headers {
            let own =
                |host| value.strip_prefix(&format!("http://{host}:{}", self.port)).filter(|it| it.starts_with('/'));
            match (name.to_ascii_lowercase().as_str(), own("localhost").or(own("127.0.0.1"))) {
                ("connection" | "keep-alive", _) => {}
                ("location", Some(path)) => head += &format!("{name}: http://{}{path}\r\n", self.host),
                _ => head += &format!("{name}: {value}\r\n"),
            }
        }
        head + "Connection: close\r\n\r\n"
    }

    /// In a time that does not tell how much was right.
    fn is_secret(&self, given: &str) -> bool {
        given.len() == self.secret.len()
            && given.bytes().zip(self.secret.bytes()).fold(0, |sum, (a, b)| sum | (a ^ b)) == 0
    }
}

/// Whether another head follows this response's.
pub(super) fn is_interim(head: &str) -> bool {
    head.split(' ').nth(1).is_some_and(|status| status.starts_with('1') && status != "101")
}

pub(super) fn answer(status: &str, text: &str) -> String {
    format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; charset=utf-8\r\nCache-Control: no-store\r\n\
         Content-Length: {}\r\nConnection: close\r\n\r\n{text}",
        text.len()
    )
}

fn split(head: &str) -> (&str, Vec<(&str, &str)>) {
    let mut lines = head.lines();
    let first = lines.next().unwrap_or_default();
    (
        first,
        lines
            .filter_map(|line| line.split_once(':'))
            .map(|(name, value)| (name, value.trim_matches([' ', '\t'])))
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gate() -> Gate {
        Gate { host: "localhost:9".into(), port: 5173, secret: "sesame".into() }
    }

    #[test]
    fn only_the_previews_own_page_with_its_secret_is_let_through() {
        let passes = |headers: &str| {
            matches!(gate().judge(&format!("GET / HTTP/1.1\r\n{headers}\r\n\r\n")), Verdict::Pass { .. })
        };
        let good = "Host: localhost:9\r\nCookie: reins-preview-9=sesame";
        assert!(passes(good));
        for (from, to) in
            [("sesame", "sesamo"), ("sesame", ""), ("preview-9", "preview-8"), ("localhost", "example.com")]
        {
            assert!(!passes(&good.replace(from, to)), "{to}");
        }
        for extra in ["Origin: http://localhost:8", "Sec-Fetch-Site: same-site", "Host: localhost:8"] {
            assert!(!passes(&format!("{good}\r\n{extra}")), "{extra}");
        }
    }

    #[test]
    fn the_server_sees_its_own_name_and_no_previews_secret() {
        let head =
            "GET /a HTTP/1.1\r\nHost: localhost:9\r\nCookie: reins-preview-8=x; cart=2; reins-preview-9=sesame\r\n\r\n";
        let passed = "GET /a HTTP/1.1\r\nHost: localhost:5173\r\nCookie: cart=2\r\nConnection: close\r\n\r\n";
        assert_eq!(gate().judge(head), Verdict::Pass { head: passed.into(), upgrade: false });
        let reply =
            gate().reply("HTTP/1.1 302 Found\r\nLocation: http://localhost:5173/b\r\nConnection: keep-alive\r\n\r\n");
        assert_eq!(reply, "HTTP/1.1 302 Found\r\nLocation: http://localhost:9/b\r\nConnection: close\r\n\r\n");
    }
}
