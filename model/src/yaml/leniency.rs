//! Text that Ruby reads and the parser refuses. It is mended, and read again.

use std::borrow::Cow;
use std::ops::Range;

use super::builder::Builder;
use super::{Document, Objects, YamlError};

type Parsed = Result<Document, YamlError>;

/// Ruby ends the name of an alias or an anchor at a colon, and the parser needs a space there. Only the parser can
/// tell such a name from the inside of a string, so all that look like one are tried first.
pub(super) fn read(text: &str, objects: Objects) -> Parsed {
    let (outcome, _) = read_with_blanks(text, objects);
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
fn read_with_spaces(text: &str, places: &[usize], objects: Objects) -> (Parsed, Vec<usize>) {
    let mut spaced = String::with_capacity(text.len() + places.len());
    let mut spaces = Vec::new();
    for &place in places {
        spaced.push_str(&text[spaced.len() - spaces.len()..place]);
        spaces.push(spaced.len());
        spaced.push(' ');
    }
    spaced.push_str(&text[spaced.len() - spaces.len()..]);
    let original = |offset: usize| offset - spaces.partition_point(|&space| space < offset);
    let (mut outcome, name_ends) = read_with_blanks(&spaced, objects);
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

#[derive(Clone, Copy)]
pub(super) enum Space {
    /// Straight after a quote or a bracket.
    Comment,
    /// At the start of a line between brackets or braces.
    Tabs,
}

impl Space {
    fn find(self, text: &str, error: usize) -> Option<Range<usize>> {
        let (before, after) = text.split_at_checked(error)?;
        let range = match self {
            Self::Comment => error..error + after.lines().next().filter(|rest| rest.starts_with('#'))?.len(),
            Self::Tabs => before.trim_end_matches([' ', '\t']).len()..error,
        };
        text[range.clone()].contains(|c| c != ' ').then_some(range)
    }
}

/// Blanks out each [`Space`], within a bound on the work.
fn read_with_blanks(text: &str, objects: Objects) -> (Parsed, Vec<usize>) {
    const MAX_BYTES_READ: usize = 64 << 20;
    let mut text = Cow::from(text);
    let mut bytes_read = 0;
    loop {
        let mut builder = Builder::new(&text, objects);
        let outcome = builder.document();
        let refused = outcome.as_ref().err().and_then(|error| builder.refused_space?.find(&text, error.offset));
        let Some(space) = refused.filter(|_| bytes_read < MAX_BYTES_READ) else { return (outcome, builder.name_ends) };
        drop(builder);
        bytes_read += space.start;
        text.to_mut().replace_range(space.clone(), &" ".repeat(space.len()));
    }
}
