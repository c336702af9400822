//! Guesses at the slip behind a syntax error.

use super::Rule;
use super::faults::{Fault, token};

/// The words that start a statement.
const LEADING_WORDS: [&str; 12] = [
    "node", "class", "define", "function", "include", "contain", "require", "import", "unless", "elsif", "else", "case",
];
const KEYWORDS: [&str; 14] = [
    "and", "attr", "case", "class", "define", "function", "if", "in", "inherits", "node", "or", "private", "type",
    "unless",
];

pub(super) fn for_fault(fault: &Fault) -> Option<String> {
    let misspelt = fault.open.iter().rev().filter(|(rule, _)| *rule == Rule::assignment).find_map(|(_, start)| {
        // In `clas web {`, the statement that fails starts at the second word.
        let line = fault.source.line_span(fault.source.line(*start as u32));
        let text = fault.source.text.get(line.range())?.trim_start_matches([' ', '\t', '}']);
        let word = token(text);
        let next = text[word.len()..].strip_prefix(' ')?.trim_start();
        for_word(word).filter(|_| !next.starts_with(['{', '=']))
    });
    misspelt.or_else(|| for_token(fault))
}

/// For a bare word that is one slip away from a keyword.
pub(super) fn for_word(word: &str) -> Option<String> {
    let nearest = LEADING_WORDS.iter().min_by_key(|keyword| strsim::osa_distance(word, keyword))?;
    (strsim::osa_distance(word, nearest) == 1).then(|| format!("did you mean `{nearest}` instead of `{word}`?"))
}

fn for_token(fault: &Fault) -> Option<String> {
    let rest = fault.rest();
    let found = token(rest);
    let previous = fault.source.text.get(..fault.offset)?.trim_end();
    let starts_item = rest.starts_with(|first: char| first.is_ascii_alphanumeric() || "$'\"[{".contains(first));
    let is_in_list = !matches!(fault.innermost(), Some(Rule::block | Rule::group | Rule::embedded | Rule::options));
    let hint = match (fault.rule, found) {
        (Rule::no_pattern, _) => {
            return Some(format!("put the pattern in quotes: `import '{}'`", rest.split_whitespace().next()?));
        }
        (_, "“" | "”" | "‘" | "’") => "this is a typographic quote; use a plain `'` or `\"`",
        (Rule::no_rocket, "=" | ":") => "a name and its value are joined by `=>`",
        (Rule::no_title_colon, "=>") => "an attribute's name is written without quotes",
        (Rule::no_title_colon, _) => "a resource is written `type { 'title': attribute => value }`",
        (Rule::no_block, "if") => "`else if` is written `elsif`",
        (Rule::no_name, "'" | "\"") => "this name is written without quotes",
        (_, "&" | "|") if rest.starts_with("&&") || rest.starts_with("||") => "Puppet spells these `and` and `or`",
        (Rule::no_block, "=") => "to compare, write `==`",
        (Rule::no_statement, _) if previous.ends_with(';') => "`;` only separates statements; remove the last one",
        (Rule::no_statement, "}" | ")" | "]") => "there is nothing here for it to close",
        (_, "else" | "elsif") => "this must directly follow the `}` of an `if`",
        (Rule::no_capital, _) => "a type is written like `Apache::Vhost`, and a name like `apache::vhost`",
        (Rule::no_brace | Rule::no_bracket | Rule::no_paren | Rule::no_pipe, _)
            if starts_item && is_in_list && !previous.ends_with([',', '(', '{', '[', '|']) =>
        {
            "is a comma missing before this?"
        }
        _ if KEYWORDS.contains(&found) => {
            return Some(format!("`{found}` is a reserved word; as text, it needs quotes"));
        }
        (Rule::no_value, "/") => "a path needs quotes",
        _ => return None,
    };
    Some(hint.to_owned())
}
