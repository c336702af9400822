//! Text that Ruby reads and the parser refuses. It is mended, and read again.

use std::borrow::Cow;

use super::builder::Builder;
use super::{Document, Objects, YamlError};

type Outcome = Result<Document, YamlError>;

/// Ruby ends the name of an alias or an anchor at a colon, and the parser needs a space there. Only the parser can
/// tell such a name from the inside of a string, so all that look like one are tried first.
pub(super) fn read(text: &str, objects: Objects) -> Outcome {
    let (outcome, _) = read_with_tight_comments(text, objects);
    let mut colons = if outcome.is_ok() { Vec::new() } else { colons_after_names(text) };
    if colons.is_empty() {
        return outcome;
    }
    let (outcome, name_ends) = read_with_spaces(text, &colons, objects);
    let tried = colons.len();
    colons.retain(|colon| name_ends.binary_search(colon).is_ok());
    if outcome.is_err() || colons.len() == tried { outcome } else { read_with_spaces(text, &colons, objects).0 }
}

fn colons_after_names(text: &str) -> Vec<usize> {
    let follows_name = |&colon: &usize| {
        let before = text[..colon].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "-_".contains(c));
        before.len() < colon && before.ends_with(['*', '&'])
    };
    text.match_indices(':').map(|(colon, _)| colon).filter(follows_name).collect()
}

/// Reads with a space put in at each place. The offsets that come back are those of the text as it is.
fn read_with_spaces(text: &str, places: &[usize], objects: Objects) -> (Outcome, Vec<usize>) {
    let mut spaced = String::with_capacity(text.len() + places.len());
    let mut spaces = Vec::new();
    for &place in places {
        spaced.push_str(&text[spaced.len() - spaces.len()..place]);
        spaces.push(spaced.len());
        spaced.push(' ');
    }
    spaced.push_str(&text[spaced.len() - spaces.len()..]);
    let original = |offset: usize| offset - spaces.partition_point(|&space| space < offset);
    let (mut outcome, name_ends) = read_with_tight_comments(&spaced, objects);
    match &mut outcome {
        Ok(document) => {
            for (_, range) in &mut document.keys {
                *range = original(range.start)..original(range.end);
            }
        }
        Err(error) => error.offset = original(error.offset),
    }
    (outcome, name_ends.into_iter().map(original).collect())
}

/// Ruby takes a `#` straight after a quote or a bracket as a comment. Each is blanked out, within a bound on the work.
fn read_with_tight_comments(text: &str, objects: Objects) -> (Outcome, Vec<usize>) {
    const MAX_BYTES_READ: usize = 64 << 20;
    let mut text = Cow::from(text);
    let mut bytes_read = 0;
    loop {
        let mut builder = Builder::new(&text, objects);
        let outcome = builder.document();
        let comment = outcome.as_ref().err().filter(|_| builder.met_tight_comment).and_then(|error| {
            let line = text.get(error.offset..)?.lines().next().filter(|rest| rest.starts_with('#'))?;
            Some(error.offset..error.offset + line.len())
        });
        let Some(comment) = comment.filter(|_| bytes_read < MAX_BYTES_READ) else {
            return (outcome, builder.name_ends);
        };
        drop(builder);
        bytes_read += comment.start;
        text.to_mut().replace_range(comment.clone(), &" ".repeat(comment.len()));
    }
}
