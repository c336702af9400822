//! The order of versions, as dpkg and rpm define it.

use std::cmp::Ordering;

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

/// Whether a version is in a range such as `>=1.2 <2`. A bare version stands for itself.
pub fn in_debian_range(range: &str, version: &str) -> bool {
    range.split_whitespace().all(|mut bound| {
        let operator = take(&mut bound, |character| "<>=".contains(character));
        let order = compare_debian(version, bound);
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

/// For pip and gem, `1.2` and `1.2.0` are one version.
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
            versions.iter().enumerate().for_each(|(j, b)| assert_eq!(compare(a, b), i.cmp(&j), "{a} and {b}"));
        }
    }

    #[test]
    fn debian_versions_are_ordered_as_dpkg_orders_them() {
        assert_ascending(
            compare_debian,
            &["1.0~~", "1.0~rc1", "1.0", "1.0-1", "1.0a", "1.0+b1", "1.9", "1.10", "1:0.1"],
        );
        assert!(
            in_debian_range("1.0", "0:1.00") && in_debian_range(">1.0 <=2", "2") && !in_debian_range(">1.0 <2", "2")
        );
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
