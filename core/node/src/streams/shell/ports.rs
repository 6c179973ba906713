//! The loopback ports on which a session's processes listen, and connections to them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use reins_link::{LinkError, Stream};
use reins_model::shell::Served;
use reins_model::{SessionId, limits};
use reins_runtimes::SupervisorReport;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::Shell;

const MOST_PORTS: usize = 20;
const PROGRAM_BYTES: usize = 60;

impl Shell {
    pub(super) async fn ports(&self, session: SessionId, mut stream: Stream) -> Result<(), LinkError> {
        let found = self.listening(session).await.into_iter();
        let mut served: Vec<_> = found.map(|(address, program)| Served { port: address.port(), program }).collect();
        served.sort_by_key(|it| it.port);
        served.dedup_by_key(|it| it.port);
        served.truncate(MOST_PORTS);
        stream.accept().await?;
        stream.writer.send(&served).await?;
        stream.writer.finish();
        Ok(())
    }

    pub(super) async fn connect(&self, session: SessionId, port: u16, mut stream: Stream) -> Result<(), LinkError> {
        // The very address, since a stranger can have the same port on the other loopback.
        let connected = match self.listening(session).await.into_iter().find(|(address, _)| address.port() == port) {
            Some((address, _)) => TcpStream::connect(address).await.map_err(|error| format!("Port {port}: {error}")),
            None => Err(format!("Nothing that this session started is listening on port {port}.")),
        };
        match connected {
            Ok(socket) => {
                stream.accept().await?;
                _ = carry(socket, stream).await;
            }
            Err(reason) => stream.refuse(&*reason).await,
        }
        Ok(())
    }

    /// Each address, with its program's name.
    async fn listening(&self, session: SessionId) -> Vec<(SocketAddr, String)> {
        let marker = format!("{}:{session}", self.machine);
        let look = move || {
            let members =
                SupervisorReport::census(&marker).into_iter().filter(|it| !it.is_supervisor && !it.is_runtime);
            let mut found = Vec::new();
            for member in members {
                let program = limits::first_line(&member.program, PROGRAM_BYTES);
                found.extend(listeners(member.pid).into_iter().filter_map(on_loopback).map(|it| (it, program.clone())));
            }
            found
        };
        tokio::task::spawn_blocking(look).await.unwrap_or_default()
    }
}

async fn carry(mut socket: TcpStream, Stream { mut writer, mut reader }: Stream) -> Option<()> {
    socket.set_nodelay(true).ok()?;
    let (mut from, mut to) = socket.split();
    let up = async {
        while let Some(bytes) = reader.read().await.ok()? {
            to.write_all(&bytes).await.ok()?;
        }
        to.shutdown().await.ok()?;
        std::future::pending().await
    };
    let down = async {
        let mut buffer = vec![0; 32 << 10];
        loop {
            let length = tokio::select! {
                read = from.read(&mut buffer) => read.ok()?,
                () = writer.unwanted() => return None,
            };
            if length == 0 {
                writer.finish();
                return Some(());
            }
            writer.write(&buffer[..length]).await.ok()?;
        }
    };
    tokio::select! {
        cut = up => cut,
        ended = down => ended,
    }
}

fn on_loopback(address: SocketAddr) -> Option<SocketAddr> {
    let ip = match address.ip().to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        ip => ip,
    };
    ip.is_loopback().then_some((ip, address.port()).into())
}

/// From this process's own tables, which leave out a sandbox's network: its ports are not the ones that we would reach.
#[cfg(target_os = "linux")]
fn listeners(pid: i32) -> Vec<SocketAddr> {
    const LISTEN: &str = "0A";
    let files = std::fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    let inode = |file: std::fs::DirEntry| {
        Some(std::fs::read_link(file.path()).ok()?.to_str()?.strip_prefix("socket:[")?.strip_suffix(']')?.to_owned())
    };
    let inodes: Vec<String> = files.filter_map(inode).collect();
    if inodes.is_empty() {
        return Vec::new();
    }
    let row = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let [_, local, _, LISTEN, _, _, _, _, _, inode, ..] = fields[..] else { return None };
        let (ip, port) = local.split_once(':').filter(|_| inodes.iter().any(|it| it == inode))?;
        let word = |at| u32::from_str_radix(ip.get(at..at + 8)?, 16).ok().map(u32::to_ne_bytes);
        let bytes: Vec<u8> = (0..ip.len()).step_by(8).filter_map(word).flatten().collect();
        let ip = <[u8; 4]>::try_from(bytes).map(IpAddr::from).or_else(|it| <[u8; 16]>::try_from(it).map(IpAddr::from));
        Some(SocketAddr::new(ip.ok()?, u16::from_str_radix(port, 16).ok()?))
    };
    let tables = ["tcp", "tcp6"].map(|name| std::fs::read_to_string(format!("/proc/net/{name}")).unwrap_or_default());
    tables.iter().flat_map(|table| table.lines()).filter_map(row).collect()
}

#[cfg(not(target_os = "linux"))]
fn listeners(pid: i32) -> Vec<SocketAddr> {
    let mut lsof = std::process::Command::new("/usr/sbin/lsof");
    let output = lsof.args(["-nP", "-a", "-iTCP", "-sTCP:LISTEN", "-Ftn", "-p", &pid.to_string()]).output();
    output.map(|output| listed(&String::from_utf8_lossy(&output.stdout))).unwrap_or_default()
}

/// Reads `lsof -Ftn`: a line with each socket's type, then one with its name.
#[cfg(any(test, not(target_os = "linux")))]
fn listed(fields: &str) -> Vec<SocketAddr> {
    let address = |(kind, name): (&str, &str)| {
        name.strip_prefix('n')?.replace('*', if kind == "tIPv6" { "[::]" } else { "0.0.0.0" }).parse().ok()
    };
    fields.lines().zip(fields.lines().skip(1)).filter_map(address).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_is_reached_on_its_own_familys_loopback_and_another_address_not_at_all() {
        let found = listed("p7\nf4\ntIPv6\nn*:80\nf5\ntIPv4\nn*:81\nf6\ntIPv6\nn[::1]:82\nf7\ntIPv4\nn192.0.2.1:83\n");
        let reached: Vec<String> = found.into_iter().filter_map(on_loopback).map(|it| it.to_string()).collect();
        assert_eq!(reached, ["[::1]:80", "127.0.0.1:81", "[::1]:82"]);
    }
}
