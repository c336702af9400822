//! Looks up SRV records (RFC 2782) through the name servers of `/etc/resolv.conf`.

use std::io::{Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, UdpSocket};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use simple_dns::rdata::{RData, SRV};
use simple_dns::{CLASS, Name, Packet, PacketFlag, Question, RCODE, TYPE};

use super::routing::Server;
use crate::random;

const TIMEOUT: Duration = Duration::from_secs(5);

/// The servers in the order in which to try them.
pub(super) fn look_up(name: &str) -> Result<Vec<Server>> {
    let config = std::fs::read_to_string("/etc/resolv.conf")?;
    let addresses = config.lines().filter_map(|line| line.strip_prefix("nameserver")?.trim().parse::<IpAddr>().ok());
    let mut outcome = Err(anyhow!("/etc/resolv.conf names no server"));
    for address in addresses {
        outcome = outcome.or_else(|_| ask((address, 53).into(), name));
    }
    outcome
}

fn ask(resolver: SocketAddr, name: &str) -> Result<Vec<Server>> {
    let mut query = Packet::new_query((random::fraction() * 65_536.0) as u16);
    query.set_flags(PacketFlag::RECURSION_DESIRED);
    query.questions.push(Question::new(Name::new(name)?, TYPE::SRV.into(), CLASS::IN.into(), false));
    let question = query.build_bytes_vec()?;
    let mut bytes = over_udp(resolver, &question)?;
    if simple_dns::header_buffer::has_flags(&bytes, PacketFlag::TRUNCATION)? {
        bytes = over_tcp(resolver, &question)?;
    }
    let answer = Packet::parse(&bytes)?;
    ensure!(answer.id() == query.id(), "{resolver} answered another question");
    ensure!(matches!(answer.rcode(), RCODE::NoError | RCODE::NameError), "{resolver} answered {:?}", answer.rcode());
    let records =
        answer.answers.iter().filter_map(|record| if let RData::SRV(it) = &record.rdata { Some(it) } else { None });
    Ok(in_order(records, random::fraction))
}

/// By priority, and within one by lot: a record comes first with a chance in proportion to its weight.
fn in_order<'a>(records: impl Iterator<Item = &'a SRV<'a>>, mut draw: impl FnMut() -> f64) -> Vec<Server> {
    let mut lots: Vec<_> = records.map(|record| (-draw().ln() / (f64::from(record.weight) + 0.1), record)).collect();
    lots.sort_by(|(a, first), (b, second)| first.priority.cmp(&second.priority).then(a.total_cmp(b)));
    let servers = lots.iter().map(|(_, record)| Server { host: record.target.to_string().into(), port: record.port });
    servers.filter(|server| !server.host.is_empty()).collect()
}

fn over_udp(resolver: SocketAddr, question: &[u8]) -> Result<Vec<u8>> {
    let any: IpAddr = if resolver.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect(resolver)?;
    socket.set_read_timeout(Some(TIMEOUT))?;
    socket.send(question)?;
    let mut answer = vec![0; 4096];
    let length = socket.recv(&mut answer)?;
    answer.truncate(length);
    Ok(answer)
}

fn over_tcp(resolver: SocketAddr, question: &[u8]) -> Result<Vec<u8>> {
    let mut stream = TcpStream::connect_timeout(&resolver, TIMEOUT)?;
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.write_all(&[&u16::try_from(question.len())?.to_be_bytes(), question].concat())?;
    let mut length = [0; 2];
    stream.read_exact(&mut length)?;
    let mut answer = vec![0; u16::from_be_bytes(length).into()];
    stream.read_exact(&mut answer)?;
    Ok(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn priority_comes_before_weight() {
        let record = |priority, weight, host| SRV { priority, weight, port: 1, target: Name::new(host).unwrap() };
        let records = [record(2, 90, "last"), record(1, 0, "light"), record(1, 50, "heavy")];
        let hosts: Vec<_> = in_order(records.iter(), || 0.5).into_iter().map(|server| server.host).collect();
        assert_eq!(hosts, ["heavy", "light", "last"]);
    }
}
