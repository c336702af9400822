//! Whatever takes a pattern: `Regexp`, `MatchData`, and the searching methods of strings.

use itertools::Itertools;
use kukla_model::Str;
use kukla_model::regex::{self, Groups, Regex};

use super::slice::{byte_offset, position};
use super::{ANY, Call, Rows};
use crate::format::{self, Occurrences, Separator};
use crate::interpreter::eval::Outcome;
use crate::interpreter::tree::Pattern;
use crate::interpreter::value::{Entries, Match, Object, Val};

pub const STRING: Rows = &[
    ("=~", 1, |c| offset_of(c, as_pattern(c, c.argument(0)?)?, c.this)),
    ("match", 1, |c| match_data(c, &source_pattern(c)?, c.this)),
    ("match?", 1, |c| c.give(source_pattern(c)?.is_match(&c.text()?)?)),
    ("sub", 2, |c| substitute(c, Occurrences::First)),
    ("gsub", 2, |c| substitute(c, Occurrences::All)),
    ("sub! gsub!", 2, |c| {
        c.in_place().map(|this| if c.frame.home().last_match.get().is_nil() { Val::Nil } else { this })
    }),
    ("scan", 1, scan),
    ("split", 2, split),
    ("index", 2, index),
    ("partition", 1, |c| {
        let (text, found) = (c.text()?, super::slice::select_text(c, &[searched(c)?])?);
        let at = found.unwrap_or(text.len()..text.len());
        c.give_all([&text[..at.start], &text[at.clone()], &text[at.end..]])
    }),
    ("rpartition", 1, |c| {
        let (text, separator) = (c.text()?, c.str(0)?);
        c.give_all(text.rsplit_once(&*separator).map_or(["", "", &text], |(before, after)| [before, &separator, after]))
    }),
];

pub const REGEXP: Rows = &[
    ("=~", 1, |c| offset_of(c, as_pattern(c, c.this)?, c.argument(0)?)),
    ("match", 1, |c| match_data(c, &as_pattern(c, c.this)?.regex, c.argument(0)?)),
    ("match?", 1, |c| c.give(!c.argument(0)?.is_nil() && as_pattern(c, c.this)?.regex.is_match(&c.name(0)?)?)),
    ("names", 0, |c| c.give_all(as_pattern(c, c.this)?.regex.names().map(|(name, _)| name).unique())),
    ("source", 0, |c| c.give(as_pattern(c, c.this)?.source.clone())),
];

pub const MATCH: Rows = &[
    ("[]", 2, |c| match c.arguments {
        [which] if which.as_range().is_none() => group(c, *which),
        indexes => c.vm.send(groups_from(c, this(c)?, 0)?, "[]", indexes, c.frame),
    }),
    ("names", 0, |c| c.give_all(this(c)?.regex.names().map(|(name, _)| name).unique())),
    ("begin end", 1, |c| {
        let (text, bytes) = (&this(c)?.text, c.sure(this(c)?.groups.get(c.count(0)?))?.clone());
        c.give(bytes.map(|bytes| text[..if c.method.name == "end" { bytes.end } else { bytes.start }].chars().count()))
    }),
    ("values_at", ANY, |c| c.try_give_all(c.arguments.iter().map(|&which| group(c, which)))),
    ("to_a", 0, |c| groups_from(c, this(c)?, 0)),
    ("captures", 0, |c| groups_from(c, this(c)?, 1)),
    ("size length", 0, |c| c.give(this(c)?.groups.len())),
    ("pre_match", 0, |c| c.give(&this(c)?.text[..this(c)?.whole().start])),
    ("post_match", 0, |c| c.give(&this(c)?.text[this(c)?.whole().end..])),
    ("named_captures", 0, |c| {
        let entries = this(c)?.regex.names().map(|(name, _)| Ok((name.into(), group(c, Val::Sym(name))?)));
        c.give(entries.collect::<Outcome<'_, Entries>>()?)
    }),
];

pub const CONSTANTS: Rows = &[
    ("Regexp::IGNORECASE", 0, |_| Ok(Val::Int(1))),
    ("Regexp::EXTENDED", 0, |_| Ok(Val::Int(2))),
    ("Regexp::MULTILINE", 0, |_| Ok(Val::Int(4))),
];

pub const FUNCTIONS: Rows = &[
    ("Regexp.escape Regexp.quote", 1, |c| c.give(regex::escape(&c.name(0)?))),
    ("Regexp.new Regexp.compile", 2, |c| match *c.arguments {
        [pattern @ Val::Regex(_)] => Ok(pattern),
        [_] | [_, Val::Nil | Val::Bool(false)] => c.vm.regex(&c.str(0)?, ""),
        [_, Val::Bool(true)] => c.vm.regex(&c.str(0)?, "i"),
        [_, Val::Int(options @ 0..8)] => {
            let flags = [(4, 'm'), (1, 'i'), (2, 'x')].into_iter().filter(|(bit, _)| options & bit != 0);
            c.vm.regex(&c.str(0)?, &String::from_iter(flags.map(|(_, letter)| letter)))
        }
        _ => Err(c.odd()),
    }),
    ("Regexp.last_match", 1, |c| match (c.frame.home().last_match.get(), c.arguments) {
        (last @ Val::Nil, _) | (last, []) => Ok(last),
        (last, which) => c.vm.send(last, "[]", which, c.frame),
    }),
    ("Regexp.union", ANY, |c| {
        let choice = |choice| {
            if let Val::Regex(_) = choice { c.vm.text(choice) } else { Ok(regex::escape(&c.as_str(choice)?).into()) }
        };
        let choices = if let [Val::Array(list)] = c.arguments { c.vm.snapshot(list) } else { c.arguments.to_vec() };
        match choices[..] {
            [] => c.vm.regex("(?!)", ""),
            [only @ Val::Regex(_)] => Ok(only),
            _ => c.vm.regex(&choices.into_iter().map(choice).collect::<Outcome<'_, Vec<_>>>()?.join("|"), ""),
        }
    }),
];

fn this<'a>(c: &Call<'a, '_>) -> Outcome<'a, &'a Match> {
    c.sure(c.this.as_match())
}

fn as_pattern<'a>(c: &Call<'a, '_>, value: Val<'a>) -> Outcome<'a, &'a Pattern> {
    if let Val::Regex(pattern) = value { Ok(pattern) } else { Err(c.odd()) }
}

/// The first argument, which must be a string or a pattern.
fn searched<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    c.sure(c.optional(0).filter(|value| matches!(value, Val::Str(_) | Val::Regex(_))))
}

/// The first argument, where a string is the source of a pattern.
fn source_pattern<'a>(c: &Call<'a, '_>) -> Outcome<'a, Regex> {
    if let Val::Regex(pattern) = searched(c)? { Ok(pattern.regex.clone()) } else { Ok(Regex::cached(&c.str(0)?)?) }
}

/// The first argument, where a string stands for itself.
fn literal_pattern<'a>(c: &Call<'a, '_>) -> Outcome<'a, Regex> {
    if let Val::Str(text) = searched(c)? { Ok(Regex::cached(&regex::escape(&text.get()))?) } else { source_pattern(c) }
}

fn match_data<'a>(c: &Call<'a, '_>, regex: &Regex, subject: Val<'a>) -> Outcome<'a> {
    let last_match = &c.frame.home().last_match;
    if subject.is_nil() {
        last_match.set(Val::Nil);
    } else {
        c.vm.search(regex, c.sure(subject.as_name())?, 0, c.frame)?;
    }
    Ok(last_match.get())
}

fn offset_of<'a>(c: &Call<'a, '_>, pattern: &Pattern, subject: Val<'a>) -> Outcome<'a> {
    let found = match_data(c, &pattern.regex, subject)?.as_match();
    c.give(found.map(|found| found.text[..found.whole().start].chars().count()))
}

pub fn group_number<'a>(c: &Call<'a, '_>, found: &Match, which: Val<'a>) -> Outcome<'a, Option<usize>> {
    match which {
        Val::Int(number) if number >= 0 => Ok(usize::try_from(number).ok()),
        Val::Int(number) => c.sure(position(number, found.groups.len()).filter(|&number| number > 0)).map(Some),
        _ => c.sure(which.as_name().and_then(|name| found.regex.group_named(&name, &found.groups))).map(Some),
    }
}

fn group<'a>(c: &Call<'a, '_>, which: Val<'a>) -> Outcome<'a> {
    let found = this(c)?;
    c.give(group_number(c, found, which)?.and_then(|number| found.group(number)))
}

fn groups_from<'a>(c: &Call<'a, '_>, found: &Match, first: usize) -> Outcome<'a> {
    c.give_all((first..found.groups.len()).map(|number| found.group(number)))
}

/// Makes a match the last match.
fn note<'a>(c: &Call<'a, '_>, text: &Str, regex: &Regex, groups: Groups) -> Outcome<'a, &'a Match> {
    c.vm.reserve(8 + groups.len())?;
    let found = c.vm.make(Object::Match(Match { text: text.clone(), regex: regex.clone(), groups }));
    c.frame.home().last_match.set(found);
    c.sure(found.as_match())
}

fn substitute<'a>(c: &Call<'a, '_>, which: Occurrences) -> Outcome<'a> {
    let (text, regex, last_match) = (c.text()?, literal_pattern(c)?, &c.frame.home().last_match);
    let block = if c.arguments.len() == 1 { Some(c.sure(c.optional_block())?) } else { None };
    let mut last = Val::Nil;
    let result = format::replace_with(&text, &regex, which, |out, groups| -> Outcome<'a, ()> {
        let found = note(c, &text, &regex, groups)?;
        last = last_match.get();
        let new = match (block, c.optional(1)) {
            (Some(block), _) => block.on(c.vm.make(found.group(0)))?,
            (_, Some(table @ Val::Hash(_))) => c.vm.send(table, "[]", &[c.vm.make(found.group(0))], c.frame)?,
            _ => return Ok(format::expand(out, &c.str(1)?, &text, &regex, &found.groups)?),
        };
        out.push_str(&c.vm.text(new)?);
        Ok(())
    })?;
    // Ruby checks the replacement even where nothing matches.
    c.sure(c.optional(1).is_none_or(|new| matches!(new, Val::Str(_) | Val::Hash(_))).then_some(()))?;
    last_match.set(last);
    c.give(result)
}

fn scan<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let (text, regex, block) = (c.text()?, literal_pattern(c)?, c.optional_block());
    let (mut results, mut last) = (Vec::new(), Val::Nil);
    for groups in regex.matches(&text) {
        let found = note(c, &text, &regex, groups?)?;
        last = c.frame.home().last_match.get();
        results.push(c.mapped(if found.groups.len() > 1 {
            groups_from(c, found, 1)?
        } else {
            c.vm.make(found.group(0))
        })?);
    }
    c.frame.home().last_match.set(last);
    if block.is_some() { Ok(c.this) } else { c.give(results) }
}

fn split<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let (text, limit) = (c.text()?, c.int_or(1, 0)?);
    c.vm.reserve(text.len() / 2)?;
    c.give_all(match c.optional(0).unwrap_or_default() {
        Val::Regex(pattern) => format::split(&text, Separator::Regex(&pattern.regex), limit)?,
        Val::Nil => format::split(&text, Separator::Text(" "), limit)?,
        other => format::split(&text, Separator::Text(&c.as_str(other)?), limit)?,
    })
}

fn index<'a>(c: &Call<'a, '_>) -> Outcome<'a> {
    let text = c.text()?;
    let length = text.chars().count();
    let from = byte_offset(&text, c.sure(position(c.int_or(1, 0)?, length).filter(|&from| from <= length))?);
    let at = match searched(c)? {
        Val::Regex(pattern) => {
            c.vm.search(&pattern.regex, text.clone(), from, c.frame)?.map(|found| found.whole().start)
        }
        part => text[from..].find(&*c.as_str(part)?).map(|at| from + at),
    };
    c.give(at.map(|at| text[..at].chars().count()))
}
