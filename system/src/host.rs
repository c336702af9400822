//! This machine's name, which is both a fact and the default `certname`.

use std::sync::OnceLock;

use kukla_model::Set;

use crate::command::Command;

#[derive(Debug, PartialEq, Eq)]
pub struct HostName {
    pub short: String,
    pub domain: Option<String>,
}

impl HostName {
    /// The name when first asked.
    pub fn get() -> &'static Self {
        static NAME: OnceLock<HostName> = OnceLock::new();
        NAME.get_or_init(Self::read)
    }

    /// The name now.
    pub fn read() -> Self {
        let read = |path| std::fs::read_to_string(path).unwrap_or_default();
        let name = nix::unistd::gethostname().unwrap_or_default();
        Self::qualify(&name.to_string_lossy(), &read("/etc/hosts"), &read("/etc/resolv.conf"), ask_resolver)
    }

    /// The domain comes from the kernel's name, else from the hosts file, else from the resolver's settings.
    /// Where those leave a choice of domains, the resolver is asked.
    fn qualify(name: &str, hosts: &str, resolver: &str, ask: fn(&str) -> Option<String>) -> Self {
        let canonical = || {
            let mut lines = hosts.lines().map(|line| line.split('#').next().unwrap_or(line).split_whitespace().skip(1));
            lines.find(|names| names.clone().any(|alias| alias.eq_ignore_ascii_case(name)))?.next()
        };
        let setting = |key| {
            let mut lines = resolver.lines().map(str::split_whitespace);
            lines.find_map(|mut words| words.next().filter(|&word| word == key).and_then(|_| words.next()))
        };
        let lists = resolver.lines().filter_map(|line| line.strip_prefix("search").or(line.strip_prefix("domain")));
        let domains: Set<_> = lists.flat_map(str::split_whitespace).collect();
        let answer = (!name.contains('.') && canonical().is_none() && domains.len() > 1).then(|| ask(name)).flatten();
        let (short, domain) = name.split_once('.').map_or((name, None), |(short, domain)| (short, Some(domain)));
        let domain = domain
            .or_else(|| canonical().or(answer.as_deref())?.strip_prefix(short)?.strip_prefix('.'))
            .or_else(|| setting("domain").or_else(|| setting("search")))
            .map(|domain| domain.trim_end_matches('.'));
        Self { short: short.into(), domain: domain.filter(|domain| !domain.is_empty()).map(Into::into) }
    }

    pub fn full(&self) -> String {
        self.domain.as_ref().map_or_else(|| self.short.clone(), |domain| format!("{}.{domain}", self.short))
    }
}

/// The canonical name, as `getaddrinfo` gives it.
fn ask_resolver(name: &str) -> Option<String> {
    Command::new(["getent", "ahosts", name]).run().ok()?.split_whitespace().nth(2).map(String::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_domain_comes_from_the_first_source_that_has_one() {
        let hosts = "# 10.0.0.9 web.old web\n127.0.0.1 localhost\n10.0.0.1\tweb.example.com web\n";
        let full = |name, resolver| {
            HostName::qualify(name, hosts, resolver, |name| (name == "mail").then(|| "mail.other".into())).full()
        };
        assert_eq!(full("mail", "search lan other"), "mail.other");
        assert_eq!(full("db.example.org", "search lan"), "db.example.org");
        assert_eq!(full("web", "search lan"), "web.example.com");
        assert_eq!(full("db", "nameserver ::1\nsearch lan other"), "db.lan");
        assert_eq!(full("db", "search lan\ndomain example.net."), "db.example.net");
        assert_eq!(full("db", "search ."), "db");
    }
}
