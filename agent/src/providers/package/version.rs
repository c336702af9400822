//! The order of versions, as dpkg, rpm and pip define it.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;

/// Debian policy, section 5.6.12.
pub fn compare_debian(a: &str, b: &str) -> Ordering {
    let parts = |version| {
        let (epoch, upstream, revision) = split(version);
        [epoch.unwrap_or("0"), upstream, revision.unwrap_or_default()]
    };
    parts(a).into_iter().zip(parts(b)).fold(Ordering::Equal, |order, (a, b)| order.then_with(|| debian_part(a, b)))
}

fn debian_part(mut a: &str, mut b: &str) -> Ordering {
    // A tilde comes before the end, the end before letters, and letters before everything else.
    let rank = |byte: u8| match byte {
        b'~' => -1,
        letter if letter.is_ascii_alphabetic() => i32::from(letter),
        other => 256 + i32::from(other),
    };
    let mut order = Ordering::Equal;
    while order.is_eq() && !(a.is_empty() && b.is_empty()) {
        let is_digit = |character: char| character.is_ascii_digit();
        let (x, y) = (take(&mut a, |other| !is_digit(other)), take(&mut b, |other| !is_digit(other)));
        order = x.bytes().map(rank).chain([0]).cmp(y.bytes().map(rank).chain([0]));
        let (x, y) = (take(&mut a, is_digit), take(&mut b, is_digit));
        order = order.then(numbers(x, y));
    }
    order
}

/// A wanted version that leaves out the epoch or the release agrees with any.
pub fn compare_rpm(wanted: &str, installed: &str) -> Ordering {
    let ((epoch, version, release), other) = (split(wanted), split(installed));
    let optional = |ours: Option<&str>, theirs| ours.map_or(Ordering::Equal, |ours| rpm_part(ours, theirs));
    optional(epoch, other.0.unwrap_or("0"))
        .then(rpm_part(version, other.1))
        .then(optional(release, other.2.unwrap_or_default()))
}

fn rpm_part(a: &str, b: &str) -> Ordering {
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    enum Token<'a> {
        Tilde,
        End,
        Caret,
        Letters(&'a str),
        Digits(usize, &'a str),
    }

    fn next<'a>(rest: &mut &'a str) -> Token<'a> {
        take(rest, |character| !character.is_ascii_alphanumeric() && !matches!(character, '~' | '^'));
        let Some(first) = rest.chars().next() else { return Token::End };
        if first.is_ascii_digit() {
            let digits = take(rest, |character| character.is_ascii_digit()).trim_start_matches('0');
            Token::Digits(digits.len(), digits)
        } else if first.is_ascii_alphabetic() {
            Token::Letters(take(rest, |character| character.is_ascii_alphabetic()))
        } else {
            *rest = &rest[1..];
            if first == '~' { Token::Tilde } else { Token::Caret }
        }
    }

    let (mut a, mut b) = (a, b);
    loop {
        match (next(&mut a), next(&mut b)) {
            (Token::End, Token::End) => return Ordering::Equal,
            (x, y) if x != y => return x.cmp(&y),
            _ => {}
        }
    }
}

/// A version of Python's packaging standard, in its order. Spellings of one version are equal.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct PythonVersion {
    epoch: u128,
    /// Without zeros at the end.
    release: Vec<u128>,
    stage: (Stage, u128),
    post: Option<u128>,
    /// A version that is not a development one comes after all that are.
    development: u128,
    local: Vec<Local>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Development,
    Alpha,
    Beta,
    Candidate,
    Final,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Local {
    Word(String),
    Number(u128),
}

impl PythonVersion {
    pub fn parse(text: &str) -> Option<Self> {
        static FORM: LazyLock<Option<Regex>> = LazyLock::new(|| {
            let form = r"(?x-u) ^v? (?:(?<epoch>\d+)!)? (?<release>\d+(?:\.\d+)*)
                (?: [-_.]? (?<stage>alpha|a|beta|b|preview|pre|rc|c) [-_.]? (?<step>\d*) )?
                (?: -(?<bare_post>\d+) | [-_.]? (?:post|rev|r) [-_.]? (?<post>\d*) )?
                (?: [-_.]? dev [-_.]? (?<development>\d*) )?
                (?: \+(?<local>[a-z0-9]+(?:[-_.][a-z0-9]+)*) )? $";
            Regex::new(form).ok()
        });
        let text = text.trim().to_lowercase();
        let found = FORM.as_ref()?.captures(&text)?;
        let part = |name| found.name(name).map(|part| part.as_str());
        let number = |name| part(name).map(|digits| digits.parse().unwrap_or(0));
        let mut release = part("release")?.split('.').map(str::parse).collect::<Result<Vec<u128>, _>>().ok()?;
        while release.pop_if(|last| *last == 0).is_some() {}
        let post = number("bare_post").or(number("post"));
        let stage = match part("stage") {
            Some("a" | "alpha") => Stage::Alpha,
            Some("b" | "beta") => Stage::Beta,
            Some(_) => Stage::Candidate,
            None if post.is_none() && part("development").is_some() => Stage::Development,
            None => Stage::Final,
        };
        let local = part("local").into_iter().flat_map(|local| local.split(['-', '_', '.']));
        Some(Self {
            epoch: number("epoch").unwrap_or(0),
            release,
            stage: (stage, number("step").unwrap_or(0)),
            post,
            development: number("development").unwrap_or(u128::MAX),
            local: local.map(|part| part.parse().map_or_else(|_| Local::Word(part.into()), Local::Number)).collect(),
        })
    }

    pub fn is_final(&self) -> bool {
        self.stage.0 == Stage::Final && self.development == u128::MAX
    }
}

/// Versions outside the standard come first, as they do for pip.
pub fn compare_python(a: &str, b: &str) -> Ordering {
    match [a, b].map(PythonVersion::parse) {
        [None, None] => a.cmp(b),
        [a, b] => a.cmp(&b),
    }
}

pub fn is_range(wanted: &str) -> bool {
    wanted.starts_with(['<', '>'])
}

/// Whether a version is in a range such as `>=1.2 <2`. A bare version stands for itself.
pub fn in_range(range: &str, version: &str, compare: fn(&str, &str) -> Ordering) -> bool {
    range.split_whitespace().all(|mut bound| {
        let operator = take(&mut bound, |character| "<>=".contains(character));
        let order = compare(version, bound);
        match operator {
            "" => order.is_eq(),
            ">" => order.is_gt(),
            ">=" => order.is_ge(),
            "<" => order.is_lt(),
            "<=" => order.is_le(),
            _ => false,
        }
    })
}

/// For gem, `1.2` and `1.2.0` are one version.
pub fn without_zeros(version: &str) -> &str {
    version.trim_end_matches(".0")
}

/// `epoch:version-release`.
fn split(text: &str) -> (Option<&str>, &str, Option<&str>) {
    let (epoch, rest) = text.split_once(':').map_or((None, text), |(epoch, rest)| (Some(epoch), rest));
    rest.rsplit_once('-').map_or((epoch, rest, None), |(version, release)| (epoch, version, Some(release)))
}

fn take<'a>(rest: &mut &'a str, belongs: impl Fn(char) -> bool) -> &'a str {
    let (taken, remainder) = rest.split_at(rest.find(|character| !belongs(character)).unwrap_or(rest.len()));
    *rest = remainder;
    taken
}

fn numbers(a: &str, b: &str) -> Ordering {
    let (a, b) = (a.trim_start_matches('0'), b.trim_start_matches('0'));
    (a.len(), a).cmp(&(b.len(), b))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_ascending(compare: fn(&str, &str) -> Ordering, versions: &[&str]) {
        for (i, a) in versions.iter().enumerate() {
            for (j, b) in versions.iter().enumerate() {
                assert_eq!(compare(a, b), i.cmp(&j), "{a} and {b}");
            }
        }
    }

    #[test]
    fn debian_versions_are_ordered_as_dpkg_orders_them() {
        assert_ascending(
            compare_debian,
            &["1.0~~", "1.0~rc1", "1.0", "1.0-1", "1.0a", "1.0+b1", "1.9", "1.10", "1:0.1"],
        );
        let in_debian_range = |range, version| in_range(range, version, compare_debian);
        assert!(
            in_debian_range("1.0", "0:1.00") && in_debian_range(">1.0 <=2", "2") && !in_debian_range(">1.0 <2", "2")
        );
    }

    #[test]
    fn python_versions_are_ordered_as_pip_orders_them() {
        let versions =
            "latest 1.0.dev1 1.0a1.dev1 1.0a1 1.0b2 1.0rc1 1.0 1.0+abc 1.0+5 1.0.post1.dev1 1.0.post1 1.10 1!0.1";
        assert_ascending(compare_python, &versions.split(' ').collect::<Vec<_>>());
        for (a, b) in [("2023.07.22", "2023.7.22"), ("v1.0.0-RC.1", "1rc1"), ("1.0-1", "1.0.post1"), ("1a", "1.alpha0")]
        {
            assert!(compare_python(a, b).is_eq(), "{a} and {b}");
        }
    }

    #[test]
    fn rpm_versions_are_ordered_as_rpm_orders_them() {
        assert_ascending(
            compare_rpm,
            &["0:1.0~rc1-1", "0:1.0-1", "0:1.0-2", "0:1.0^git-1", "0:1.0a-1", "0:1.0.1-1", "1:0.1-1"],
        );
        assert!(compare_rpm("1.0", "2:1.0-5.el9").is_eq());
    }
}
