//! A host to push to, as the command line or a hosts file names it.

use std::fmt;
use std::net::Ipv6Addr;
use std::str::FromStr;

use anyhow::{Context, Result, ensure};

/// `[NODE=][USER@]ADDRESS[:PORT]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Host {
    /// The name that the catalog is compiled for. The host has no say in it, or it could ask for another's secrets.
    pub node: String,
    pub(super) user: Option<String>,
    pub(super) address: String,
    pub(super) port: Option<u16>,
    label: String,
}

impl Host {
    /// The hosts of a text, which has one on each line and comments after `#`. `origin` names it in errors.
    pub fn all_in(text: &str, origin: impl fmt::Display) -> Result<Vec<Self>> {
        let lines = text.trim_start_matches('\u{feff}').lines();
        let lines = (1..).zip(lines.map(|line| line.split('#').next().unwrap_or(line).trim()));
        let parse = |(number, line): (usize, &str)| line.parse().with_context(|| format!("{origin}:{number}"));
        lines.filter(|(_, line)| !line.is_empty()).map(parse).collect()
    }

    /// A node chooses its own name, so that must not pass for another node's name with an address after it.
    pub fn of_node(name: &str) -> Result<Self> {
        ensure!(is_plain(name, ""), "the node's name `{name}` is not that of a host");
        name.parse()
    }
}

impl FromStr for Host {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (node, rest) = text.split_once('=').map_or((None, text), |(node, rest)| (Some(node), rest));
        let (user, rest) = rest.rsplit_once('@').map_or((None, rest), |(user, rest)| (Some(user), rest));
        let has_port = !rest.ends_with(']') && rest.parse::<Ipv6Addr>().is_err();
        let (address, port) = rest.rsplit_once(':').filter(|_| has_port).map_or((rest, None), |(a, p)| (a, Some(p)));
        let address = address.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(address);
        let port = port.map(str::parse).transpose().with_context(|| format!("the port of `{text}` is not valid"))?;
        let is_valid = is_plain(address, ":%")
            && node.is_none_or(|node| is_plain(node, ""))
            && user.is_none_or(|user| is_plain(user, "@"));
        ensure!(is_valid, "`{text}` is not a host; write [NODE=][USER@]ADDRESS[:PORT]");
        Ok(Self {
            node: node.unwrap_or(address).to_lowercase(),
            user: user.map(Into::into),
            address: address.into(),
            port,
            label: node.unwrap_or(text).into(),
        })
    }
}

/// ssh puts names into the shell commands of `ProxyCommand` and `Match exec`, so they must mean nothing to a shell.
fn is_plain(name: &str, also: &str) -> bool {
    name.starts_with(|first| first != '-' && first != '.')
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "._-".contains(it) || also.contains(it))
}

impl fmt::Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.label)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_is_optional_but_the_address() {
        let parts = |text: &str| {
            let host: Host = text.parse().unwrap();
            format!("{} {:?} {} {:?}", host.node, host.user, host.address, host.port)
        };
        assert_eq!(parts("Web1"), "web1 None Web1 None");
        assert_eq!(parts("db=ops@192.0.2.1:2222"), "db Some(\"ops\") 192.0.2.1 Some(2222)");
        assert_eq!(parts("2001:db8::1"), "2001:db8::1 None 2001:db8::1 None");
        assert_eq!(parts("db=[2001:db8::1]:22"), "db None 2001:db8::1 Some(22)");
    }

    #[test]
    fn options_and_shell_words_are_not_hosts() {
        for text in ["", "-oProxyCommand=x", "a=-F", "-l@a", "a b", "$(a)", "a;b", "`a`@b", "a:", "a:70000", "../a=b"] {
            assert!(text.parse::<Host>().is_err(), "{text}");
        }
        for name in ["db=elsewhere", "root@db", "db:2222"] {
            assert!(Host::of_node(name).is_err(), "{name}");
        }
    }
}
