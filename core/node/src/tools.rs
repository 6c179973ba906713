//! The agents' MCP server: who may call it, and how a call reaches the node.

mod arguments;
mod bench;
mod catalog;
mod kit;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use http_body_util::combinators::BoxBody;
use hyper::body::{Bytes, Incoming};
use hyper::header::{AUTHORIZATION, HeaderValue, WWW_AUTHENTICATE};
use hyper::http::request::Parts;
use hyper::server::conn::http1;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::task::{JoinHandle, JoinSet};

pub use bench::Bench;
pub use catalog::{INSTRUCTIONS, Tool};
pub use kit::Kit;
pub(crate) use kit::Lookout;

/// Serves the tools on loopback until it is dropped.
pub struct ToolServer {
    address: SocketAddr,
    tokens: Tokens,
    accepting: JoinHandle<()>,
}

/// One runtime process's right to call the tools, until it is dropped.
pub struct Grant {
    token: String,
    tokens: Tokens,
    bench: Option<Arc<Bench>>,
}

/// A call whose arguments are right. The agent waits for `reply`, and reads an `Err` as the tool's failure.
#[derive(Debug)]
pub struct Call {
    pub process: u64,
    pub tool: Tool,
    pub reply: oneshot::Sender<Result<String, String>>,
}

impl ToolServer {
    pub async fn start(calls: mpsc::Sender<Call>) -> io::Result<ToolServer> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let address = listener.local_addr()?;
        // No page in a browser has any business here, so every `Origin` is refused.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_allowed_hosts([address.to_string()])
            .enforce_origin_validation()
            .with_max_request_body_bytes(BODY_BYTES);
        let mcp = Mcp::new(move || Ok(Handler(calls.clone())), Arc::new(NeverSessionManager::default()), config);
        let tokens = Tokens::default();
        Ok(ToolServer { address, tokens: tokens.clone(), accepting: tokio::spawn(accept(listener, mcp, tokens)) })
    }

    pub fn url(&self) -> String {
        format!("http://{}/mcp", self.address)
    }

    /// A new bearer token, whose calls arrive as those of `process`.
    pub fn grant(&self, process: u64) -> Grant {
        let mut random = [0; 32];
        getrandom::fill(&mut random).expect("the system has a source of random bytes");
        let token: String = random.iter().map(|byte| format!("{byte:02x}")).collect();
        self.tokens.lock().insert(token.clone(), Caller { process, bench: None });
        Grant { token, tokens: self.tokens.clone(), bench: None }
    }
}

impl Drop for ToolServer {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

impl Grant {
    pub fn token(&self) -> &str {
        &self.token
    }

    /// Adds the tools of an agent's secrets and of the machine's extensions.
    pub fn with(mut self, bench: Bench) -> Grant {
        self.bench = Some(Arc::new(bench));
        self.tokens.lock().entry(self.token.clone()).and_modify(|caller| caller.bench = self.bench.clone());
        self
    }

    /// Gives up the requests and commands under way.
    pub fn interrupt(&self) {
        self.bench.iter().for_each(|bench| bench.give_up(false));
    }

    /// Gives them up, and refuses any more.
    pub fn stop(&self) {
        self.bench.iter().for_each(|bench| bench.give_up(true));
    }

    /// Ends the grant. If any of its commands is still there, the future is ready once all that they started is gone.
    pub fn end(self) -> Option<impl Future<Output = ()> + use<>> {
        self.stop();
        self.bench.clone().filter(|bench| bench.is_busy()).map(|bench| async move { bench.idle().await })
    }
}

impl Drop for Grant {
    fn drop(&mut self) {
        self.stop();
        self.tokens.lock().remove(&self.token);
    }
}

/// Room for the longest post, with its escapes.
const BODY_BYTES: usize = 4 << 20;
/// The connections that have not yet shown a token. More wait their turn in the kernel.
const STRANGERS: usize = 32;
const HEADER_BYTES: usize = 32 << 10;
const HEADER_WAIT: Duration = Duration::from_secs(10);

type Mcp = StreamableHttpService<Handler, NeverSessionManager>;

#[derive(Clone)]
struct Caller {
    process: u64,
    bench: Option<Arc<Bench>>,
}

#[derive(Clone, Default)]
struct Tokens(Arc<Mutex<HashMap<String, Caller>>>);

impl Tokens {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Caller>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The map's hash has a secret key, so the time that this takes says nothing of how near a guess was.
    fn caller(&self, request: &Request<Incoming>) -> Option<Caller> {
        let (scheme, token) = request.headers().get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        self.lock().get(token).cloned().filter(|_| scheme.eq_ignore_ascii_case("bearer"))
    }
}

async fn accept(listener: TcpListener, mcp: Mcp, tokens: Tokens) {
    let strangers = Arc::new(Semaphore::new(STRANGERS));
    let mut connections = JoinSet::new();
    while let Ok(stranger) = strangers.clone().acquire_owned().await {
        tokio::select! {
            Some(_) = connections.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(connections.spawn(serve(stream, stranger, mcp.clone(), tokens.clone()))),
                Err(error) => {
                    // Out of descriptors, the listener stays ready and would spin.
                    tracing::warn!(%error, "could not accept an agent's connection");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            },
        }
    }
}

/// One request to a connection, so that an idle runtime holds no buffer and no timer here.
async fn serve(stream: TcpStream, stranger: OwnedSemaphorePermit, mcp: Mcp, tokens: Tokens) {
    let stranger = Cell::new(Some(stranger));
    let service = hyper::service::service_fn(move |mut request| {
        let (caller, mcp) = (tokens.caller(&request), mcp.clone());
        drop(stranger.take());
        async move {
            let Some(caller) = caller else { return Ok::<_, Infallible>(unauthorized()) };
            request.extensions_mut().insert(caller);
            Ok(mcp.handle(request).await)
        }
    });
    let mut http = http1::Builder::new();
    http.keep_alive(false).max_buf_size(HEADER_BYTES).timer(TokioTimer::new()).header_read_timeout(HEADER_WAIT);
    if let Err(error) = http.serve_connection(TokioIo::new(stream), service).await {
        tracing::debug!(%error, "an agent's connection ended early");
    }
}

fn unauthorized() -> Response<BoxBody<Bytes, Infallible>> {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::UNAUTHORIZED;
    response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    response
}

struct Handler(mpsc::Sender<Call>);

impl Handler {
    async fn forward(&self, process: u64, tool: Tool) -> Result<String, String> {
        const UNANSWERED: &str = "Reins did not answer this call. The run may be ending.";
        let (reply, answer) = oneshot::channel();
        self.0.send(Call { process, tool, reply }).await.map_err(|_| UNANSWERED)?;
        answer.await.map_err(|_| UNANSWERED)?
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("reins", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut tools = catalog::described();
        if let Some(bench) = caller(&context)?.bench {
            tools.extend(bench.described().await);
        }
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (Caller { process, bench }, mut arguments) = (caller(&context)?, request.arguments.unwrap_or_default());
        // Gemini CLI adds this to every tool's schema, for its own use, and passes it on.
        arguments.remove("wait_for_previous");
        // Wrong arguments are the tool's failure, not the protocol's, so that the model reads why and tries again.
        let answer = match (catalog::read(&request.name, &arguments), bench) {
            (Some(Ok(tool)), _) => self.forward(process, tool).await,
            (Some(Err(why)), _) => Err(why),
            (None, Some(bench)) if Bench::serves(&request.name) => bench.call(request.name.into(), arguments).await,
            (None, _) => return Err(ErrorData::invalid_params("No such tool.", None)),
        };
        Ok(match answer {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(text)]).into(),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(text)]).into(),
        })
    }
}

fn caller(context: &RequestContext<RoleServer>) -> Result<Caller, ErrorData> {
    let caller = context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get::<Caller>());
    caller.cloned().ok_or_else(|| ErrorData::internal_error("The caller is not known.", None))
}
