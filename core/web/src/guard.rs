//! What every request must name, and what every response carries.

use std::str::FromStr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use crate::Site;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types reins";

const HEADERS: [(&str, &str); 7] = [
    ("content-security-policy", POLICY),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    // Under `no-referrer`, a browser may send the page's own requests with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("x-dns-prefetch-control", "off"),
];

const ELSEWHERE: &str = "Reins does not answer at this address. Open the link that `reins web` prints, or if this is \
    your proxy, name it with `reins web --origin`.\n";

/// An HTTPS origin, written as a browser writes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin(String);

/// The origins at which a site is reached.
pub(crate) struct Guard(Vec<String>);

impl Origin {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Origin {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Origin, Self::Err> {
        let lower = text.to_ascii_lowercase();
        let rest = lower.strip_prefix("https://").map(|rest| rest.strip_suffix('/').unwrap_or(rest));
        let authority = rest.filter(|rest| !rest.contains(['@', '*'])).and_then(|rest| rest.parse::<Authority>().ok());
        match authority.filter(|it| !it.host().is_empty()).map(|it| (it.port_u16(), it)) {
            Some((Some(443), it)) => Ok(Origin(format!("https://{}", it.host()))),
            Some((port, it)) if port.is_some() || it.as_str() == it.host() => Ok(Origin(format!("https://{it}"))),
            _ => Err("give the proxy's HTTPS address with no path, such as https://mac.example.net"),
        }
    }
}

impl Guard {
    pub(crate) fn of(site: &Site) -> Guard {
        // Not `localhost`, which a browser may take for the other loopback address, where another user could listen.
        let own = [format!("http://{}", site.address)];
        let own = own.iter().map(|origin| origin.strip_suffix(":80").unwrap_or(origin));
        Guard(own.chain(site.origin.as_ref().map(Origin::as_str)).map(str::to_owned).collect())
    }

    /// Host stops a name that has been pointed at loopback. Origin stops another site, or another port of this machine.
    fn allows(&self, request: &Request) -> bool {
        let mut hosts = self.0.iter().filter_map(|origin| Some(origin.split_once("://")?.1.as_bytes()));
        let header = |name| request.headers().get(name).map(HeaderValue::as_bytes);
        header(HOST).is_some_and(|host| hosts.any(|known| known.eq_ignore_ascii_case(host)))
            && header(ORIGIN).is_none_or(|origin| self.0.iter().any(|known| known.as_bytes() == origin))
    }
}

pub(crate) async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let mut response = match guard.allows(&request) {
        true => next.run(request).await,
        false => (StatusCode::FORBIDDEN, ELSEWHERE).into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
