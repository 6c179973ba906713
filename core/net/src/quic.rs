//! QUIC's settings: timers, windows and the keys that outlive a restart.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::hmac;
use quinn::crypto::rustls::{QuicClientConfig, QuicServerConfig};
use quinn::{ClientConfig, EndpointConfig, ServerConfig, TransportConfig, VarInt};
use quinn_proto::HashedConnectionIdGenerator;

use crate::{Key, congestion, tls};

/// The streams that a trusted peer may have open at once.
pub(crate) const STREAMS: VarInt = VarInt::from_u32(256);
/// How many streams can sit unread with the rest unhindered. quinn renews a window an eighth at a time.
pub const STALLED_STREAMS: usize = (WINDOW.into_inner() / STREAM_WINDOW.into_inner()) as usize * 3 / 4;
pub(crate) const WINDOW: VarInt = VarInt::from_u32(64 << 20);
const STREAM_WINDOW: VarInt = VarInt::from_u32(1 << 20);
const UNTRUSTED_WINDOW: VarInt = VarInt::from_u32(16 << 10);
const KEEP_ALIVE: Duration = Duration::from_secs(2);
/// The dialer's first unanswered packet restarts this, so it notices silence after 4 to 6 s.
const IDLE_MILLISECONDS: VarInt = VarInt::from_u32(4000);
/// Long enough to find that a path is dead and take another. The lower of the two sides' timeouts applies.
const ROAMING_IDLE_MILLISECONDS: VarInt = VarInt::from_u32(10_000);

pub(crate) fn client(tls: rustls::ClientConfig) -> ClientConfig {
    let mut transport = transport(STREAMS, WINDOW);
    transport.keep_alive_interval(Some(KEEP_ALIVE)).max_idle_timeout(Some(IDLE_MILLISECONDS.into()));
    let tls = QuicClientConfig::try_from(tls).expect("the provider has QUIC's initial cipher suite");
    let mut config = ClientConfig::new(Arc::new(tls));
    config.transport_config(Arc::new(transport));
    config
}

/// For a dialer with relays. quinn is not told of a change of path, so it must not learn a packet size from one.
pub(crate) fn roaming() -> Arc<TransportConfig> {
    let mut transport = transport(STREAMS, WINDOW);
    transport.keep_alive_interval(Some(KEEP_ALIVE)).mtu_discovery_config(None);
    Arc::new(transport)
}

pub(crate) fn server(key: &Key) -> ServerConfig {
    let tls = QuicServerConfig::try_from(tls::server(key)).expect("the provider has QUIC's initial cipher suite");
    let mut config = ServerConfig::with_crypto(Arc::new(tls));
    config
        .transport_config(Arc::new(transport(VarInt::from_u32(1), UNTRUSTED_WINDOW)))
        .max_incoming(256)
        .incoming_buffer_size(16 << 10)
        .incoming_buffer_size_total(1 << 20);
    config
}

/// Lets a restarted host tell the peers of its last life that their connections are gone.
pub(crate) fn server_endpoint(key: &Key) -> EndpointConfig {
    let reset = hmac::Key::new(hmac::HMAC_SHA256, key.derive("reins stateless reset").as_ref());
    // quinn sends no reset for a connection id that it doesn't recognise as its own, so this key must last too.
    let mut ids = [0; 8];
    ids.copy_from_slice(&key.derive("reins connection ids").as_ref()[..8]);
    let mut config = EndpointConfig::new(Arc::new(reset));
    config.cid_generator(move || Box::new(HashedConnectionIdGenerator::from_key(u64::from_be_bytes(ids))));
    config
}

fn transport(streams: VarInt, window: VarInt) -> TransportConfig {
    let mut config = TransportConfig::default();
    config
        .congestion_controller_factory(Arc::new(congestion::Factory))
        .initial_rtt(Duration::from_millis(50))
        .max_idle_timeout(Some(ROAMING_IDLE_MILLISECONDS.into()))
        .max_concurrent_bidi_streams(streams)
        .max_concurrent_uni_streams(VarInt::from_u32(0))
        .datagram_receive_buffer_size(None)
        .stream_receive_window(STREAM_WINDOW)
        .receive_window(window)
        .send_window(WINDOW.into_inner());
    config
}
