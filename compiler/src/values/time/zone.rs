//! Time zones as Puppet knows them: fixed offsets, written in digits or as an abbreviation.

use jiff::tz::Offset;

use crate::{Error, Result};

/// Minutes east of Greenwich.
const ABBREVIATIONS: [(i32, &[&str]); 28] = [
    (-660, &["nt", "x"]),
    (-600, &["hst", "hast", "w"]),
    (-540, &["akst", "hadt", "v"]),
    (-480, &["pst", "akdt", "u"]),
    (-420, &["mst", "pdt", "t"]),
    (-360, &["cst", "mdt", "s"]),
    (-300, &["est", "cdt", "r"]),
    (-240, &["edt", "ast", "clt", "q"]),
    (-210, &["nst"]),
    (-180, &["adt", "art", "brt", "clst", "p"]),
    (-150, &["ndt"]),
    (-120, &["brst", "o"]),
    (0, &["utc", "ut", "gmt", "wet", "z"]),
    (60, &["cet", "bst", "met", "mez", "wat", "west", "a"]),
    (120, &["cest", "eet", "mest", "mesz", "sast", "cat", "b"]),
    (180, &["eest", "msk", "eat", "c"]),
    (240, &["msd", "gst", "d"]),
    (300, &["pkt", "e"]),
    (330, &["ist"]),
    (420, &["ict", "wib", "g"]),
    (480, &["sgt", "hkt", "awst", "pht", "h"]),
    (540, &["jst", "kst", "i"]),
    (570, &["acst"]),
    (600, &["aest", "k"]),
    (630, &["acdt"]),
    (660, &["aedt", "l"]),
    (720, &["nzst", "nzt", "m"]),
    (780, &["nzdt"]),
];

/// The offset of a zone that code names. `current` is the zone of this machine.
pub(super) fn offset(zone: &str) -> Result<Offset> {
    if zone.eq_ignore_ascii_case("current") {
        return Ok(jiff::ZonedDateTime::now().offset());
    }
    parse(zone).ok_or_else(|| {
        Error::new(format!("the time zone '{zone}' is not known"))
            .help("use an offset such as '+02:00', an abbreviation such as 'CET', or 'current'")
    })
}

pub(super) fn parse(zone: &str) -> Option<Offset> {
    let zone = zone.to_ascii_lowercase();
    let seconds = match zone.split_at(zone.find(['+', '-']).unwrap_or(zone.len())) {
        (name, "") => ABBREVIATIONS.iter().find(|(_, names)| names.contains(&name))?.0 * 60,
        ("" | "utc" | "gmt", signed) => match signed.split_at(1) {
            ("-", digits) => -seconds_in(digits)?,
            (_, digits) => seconds_in(digits)?,
        },
        _ => return None,
    };
    Offset::from_seconds(seconds).ok()
}

/// `2`, `0230`, `2:30` or `02:30:15`.
fn seconds_in(digits: &str) -> Option<i32> {
    let digits = digits.replace(':', "");
    let padded = format!("{digits:0>width$}", width = digits.len().next_multiple_of(2));
    let field = |index: usize| padded.get(2 * index..2 * index + 2).unwrap_or("0").parse::<u8>().ok().map(i32::from);
    (1..=6).contains(&digits.len()).then(|| Some(field(0)? * 3600 + field(1)? * 60 + field(2)?))?
}
